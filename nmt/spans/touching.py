"""Spans that touch a word, as in `%sthe book%s`, `{n}th` or a footnote's mark.

Shown to a model as a stand-in, such a span would spoil the word. So a short affix becomes part of
the span, and otherwise the span is hidden like a tag, and put back against the word's translation.
"""

from collections.abc import Callable
from dataclasses import replace

import regex

from nmt.spans.marked import ATTACHED, FOOTNOTE, HOLE, PLACEHOLDER, Marked, Role, Span, TextOrSpan

# Only scripts with case: in Korean or Arabic, what touches a placeholder is a particle.
_LETTERS = r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*+"
_FIRST_WORD, _LAST_WORD = regex.compile(_LETTERS), regex.compile(r"(?r)[\p{Lu}\p{Ll}\p{M}]++")
_SUFFIX = regex.compile(r"\p{Ll}{1,2}|\p{Lu}{2,4}|\p{Lu}iB")  # {n}th, %sKB
_PREFIX = regex.compile(r"\p{L}|\p{Lu}{2,4}")  # v%s
_BASE = regex.compile(r"(?r)(?<![\w.,])(?:\d[\d.,]*\p{L}{0,2}|\p{L}|[cdkm]m|ft|\p{Lu}{2,3})")  # m²
_ELEMENT = regex.compile(r"\p{Lu}\p{Ll}?(?!\p{Ll})")  # the O of H₂O
_NUMERIC = regex.compile(r"#|%[^{]*[diufgex]|%L?n")
_SIGNS = regex.compile(rf" ?[^\w\s&<>{HOLE}]{{1,3}} ?")
_TAGGED_SIGN = regex.compile(HOLE + _SIGNS.pattern + HOLE)
_SUPERSCRIPT = regex.compile(r"[¹²³⁰⁴-⁹⁺⁻₀-₉]++")


def settle_touching_spans(text: Marked) -> Marked:
    text = _merge_tagged_signs(text) if _TAGGED_SIGN.search(text.text) else text
    if not any(span.name in (PLACEHOLDER, FOOTNOTE) for span in text.spans):
        return text
    texts = [piece for piece in text.pieces() if isinstance(piece, str)]
    spans = _pair_placeholders(texts, list(text.spans))
    pieces: list[TextOrSpan] = []
    for index, span in enumerate(spans):
        before, after = texts[index], texts[index + 1]
        if span.name == FOOTNOTE:
            settled, texts[index + 1] = _settle_footnote(before, span, after)
        elif span.name == PLACEHOLDER and span.role is Role.WORD:
            settled, texts[index + 1] = _settle_placeholder(before, span, after, is_first=not index)
        else:
            settled = [before, span]
        pieces += settled
    return replace(Marked.of([*pieces, texts[-1]]), syntax=text.syntax)


def protect_superscripts(text: Marked, is_letter: Callable[[str], bool]) -> Marked:
    """Protect exponents and footnote marks, unless the language spells its tones with them."""
    if text.text.isascii():
        return text
    marks = [mark.span() for mark in _SUPERSCRIPT.finditer(text.text) if not is_letter(mark[0][0])]
    if not marks:
        return text
    return settle_touching_spans(text.protecting(marks, FOOTNOTE, Role.CLOSE))


def _merge_tagged_signs(text: Marked) -> Marked:
    """Make one span of an element that holds only a sign, such as a required field's asterisk."""
    pieces: list[TextOrSpan] = []
    for piece in text.pieces():
        pieces.append(piece)
        match pieces[-4:]:
            case [
                str(before),
                Span(role=Role.OPEN) as first,
                str(sign),
                Span(role=Role.CLOSE) as last,
            ]:
                whole = replace(first, text=first.text + sign + last.text, role=Role.WORD, name="")
                whole = replace(whole, parts=(first, sign, last))
                # In a document, the sign may have been written as an entity.
                is_as_written = first.start is None or last.start == first.start + len(
                    first.text + sign
                )
                if first.name == last.name and _SIGNS.fullmatch(sign) and is_as_written:
                    is_mark = before[-1:].isalnum() or sign.strip() in "*†‡"
                    pieces[-3:] = [
                        replace(whole, role=Role.CLOSE, name=FOOTNOTE) if is_mark else whole
                    ]
    return replace(Marked.of(pieces), syntax=text.syntax)


def _pair_placeholders(texts: list[str], spans: list[Span]) -> list[Span]:
    """Turn two placeholders that hug some words between them into a pair of tags."""
    opening = None
    for index, span in enumerate(spans):
        if span.role is Role.BREAK:
            opening = None
        if span.name != PLACEHOLDER or span.role is not Role.WORD or _NUMERIC.fullmatch(span.text):
            continue
        before, starts_word = texts[index], _FIRST_WORD.match(texts[index + 1])
        ends_word = _LAST_WORD.match(before.rstrip(".!?…:"))
        if starts_word and not _LAST_WORD.match(before):
            opening = index
        elif opening is not None and ends_word and not starts_word:
            spans[opening] = replace(spans[opening], role=Role.OPEN, name=f"pair {index}")
            spans[index] = replace(span, role=Role.CLOSE, name=f"pair {index}")
            opening = None
    return spans


def _settle_placeholder(
    before: str, span: Span, after: str, is_first: bool
) -> tuple[list[TextOrSpan], str]:
    """Return the pieces that take the place of `before` and `span`, and what is left of `after`."""
    left = found[0] if (found := _LAST_WORD.match(before)) else ""
    right = found[0] if (found := _FIRST_WORD.match(after)) else ""
    is_number = bool(_NUMERIC.fullmatch(span.text))
    if _PREFIX.fullmatch(left):
        before, span, left = before.removesuffix(left), replace(span, text=left + span.text), ""
    if _SUFFIX.fullmatch(right) or (is_number and len(right) <= 2):
        after, span, right = after.removeprefix(right), replace(span, text=span.text + right), ""
    if is_number or bool(left) == bool(right):
        return [before, span], after
    if left:
        return _attach_to_word(before, left, span), after
    if is_first and not before.strip():
        return [before, replace(span, role=Role.MARK, name="")], after
    opening, closing = replace(span, role=Role.OPEN, name=ATTACHED), Span("", Role.CLOSE, ATTACHED)
    return [before, opening, right, closing], after.removeprefix(right)


def _settle_footnote(before: str, span: Span, after: str) -> tuple[list[TextOrSpan], str]:
    if (base := _BASE.match(before)) and not span.text.startswith("[^"):
        rest = found[0] if (found := _ELEMENT.match(after)) else ""
        whole = Span(base[0] + span.text + rest, markup=span.markup, parts=(base[0], span, rest))
        return [before[: base.start()], whole], after.removeprefix(rest)
    if word := _LAST_WORD.match(before):
        return _attach_to_word(before, word[0], span), after
    return [before, replace(span, role=Role.CLOSE)], after


def _attach_to_word(before: str, word: str, span: Span) -> list[TextOrSpan]:
    """Enclose the word in a pair of tags, of which the first is empty and the second is `span`."""
    opening, closing = Span("", Role.OPEN, ATTACHED), replace(span, role=Role.CLOSE, name=ATTACHED)
    return [before.removesuffix(word), opening, word, closing]
