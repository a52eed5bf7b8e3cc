"""Find the spans of a text that must come out exactly as they went in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import regex

from nmt.spans import icu, syntaxes
from nmt.spans.marked import (
    FOOTNOTE,
    HOLE,
    IDENTIFIER,
    LINK,
    PLACEHOLDER,
    Marked,
    Role,
    Span,
    Syntax,
    TextOrSpan,
    partners,
)
from nmt.spans.patterns import MAY_HAVE_SPAN, any_span
from nmt.spans.touching import settle_touching_spans

BLOCK_TAGS = {
    *("br", "hr", "p", "div", "li", "ul", "ol", "td", "th", "tr", "title", "blockquote"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "dt", "dd"),
}
_PLACEHOLDER_KINDS = (
    *("percent", "ordered_percent", "numbered_percent", "ordered_braces", "braces", "variable"),
    *("named", "ordered"),
)
# The role and the name of a span, by the name of the group that matched it.
_KINDS = {
    **dict.fromkeys(_PLACEHOLDER_KINDS, (Role.WORD, PLACEHOLDER)),
    **dict.fromkeys(("break", "options"), (Role.BREAK, "")),
    **dict.fromkeys(("footnote", "suffix"), (Role.CLOSE, FOOTNOTE)),
    "link": (Role.WORD, LINK),
    "identifier": (Role.WORD, IDENTIFIER),
    "emoji": (Role.EMOJI, ""),
    "mark": (Role.MARK, ""),
    "open": (Role.OPEN, "directive"),
    "close": (Role.CLOSE, "directive"),
}
_POSITIONAL = regex.compile(r"(?<!%)%(?:\.?\d)?l{0,2}[sdiufx](?![a-zA-Z0-9])")
_PRINTF = regex.compile(r"%(?:\d++\$|\([^()]++\))?[-+#0-9.*$]*+(?:l{0,2}[sdiuf@]|%)")
_ENTITY_IN_WORD = regex.compile(r"\w&(?:apos|quot);|&quot;\w")  # Moses would put a space there
_MAY_HAVE_SYNTAX = regex.compile(r"[%{}<\[]")
_CONNECTORS = {"", "-", "/", ":", ".", "_", "x"}


def protect(*pieces: TextOrSpan, syntax: Syntax | None = None) -> Marked:
    """Return the pieces as one text, with a hole for each span given or found in the strings.

    `syntax` is the one that the message states. Without it, the message's content decides.
    """
    only = pieces[0] if len(pieces) == 1 and not syntax else None
    if isinstance(only, str) and not MAY_HAVE_SPAN.search(only):
        return Marked(only)
    found, syntax = _mark_directives(pieces, syntax)
    text = Marked.of(
        _join_connected_spans(inner for piece in found for inner in _find_spans(piece))
    )
    text = settle_touching_spans(_turn_lone_tags_into_words(text))
    return replace(text, syntax=syntax or _likely_syntax(text))


def placeholders(message: str, original: str, syntax: Syntax | None = None) -> tuple[str, ...]:
    """Return what a program would find to fill in `message`, a translation of `original` or itself.

    A translation is sound if this is the same for both. One that is filled in by position gets its
    number, so %s becomes %1$s. A sign that is left over, and so is bad syntax, is listed too.
    """
    if not (syntax or _MAY_HAVE_SYNTAX.search(message + original)):
        return ()
    _, syntax = _mark_directives([original], syntax)
    found, _ = _mark_directives([message], syntax)
    spans = [piece for piece in found if isinstance(piece, Span)]
    for piece in found:
        if isinstance(piece, str):
            guessed = (_span(match) for match in _matches(piece) if _is_syntax(match, original))
            spans += [] if syntax and syntax.directives else guessed
    # An escape such as %% or '{' is text.
    spans = [span for span in spans if span.name or span.role is not Role.WORD]
    ordered = enumerate((span.text for span in spans if span.ordered), 1)
    others = Counter(f"{text[0]}{number}${text[1:]}" for number, text in ordered)
    others.update(span.text for span in spans if not span.ordered)
    if syntax and syntax.directives:
        plain = "".join(piece for piece in found if isinstance(piece, str))
        others.update({sign: plain.count(sign) for sign in {*plain} if syntax.escape(sign) != sign})
    elif "{" in original and not syntax:
        others.update({"{": message.count("{"), "}": message.count("}")})
    # An argument may be repeated in each branch.
    return tuple(sorted(others if syntax in syntaxes.MESSAGE_FORMATS else others.elements()))


def _is_syntax(found: "regex.Match[str]", original: str) -> bool:
    """A percent sign is prose, unless the original has placeholders that begin with one."""
    kind = str(found.lastgroup)
    if "percent" in kind:
        others = (str(match.lastgroup) for match in _matches(original))
        return not found[0].endswith("%%") and any("percent" in other for other in others)
    return kind in ("tag", "ordered_braces", "braces")


def _matches(text: str) -> Iterator["regex.Match[str]"]:
    for found in any_span().finditer(text) if MAY_HAVE_SPAN.search(text) else ():
        yield from _matches(found["inner"]) if found.lastgroup == "pair" else [found]


def _mark_directives(
    pieces: Sequence[TextOrSpan], syntax: Syntax | None
) -> tuple[Sequence[TextOrSpan], Syntax | None]:
    """Return the pieces with a span for each directive of the syntax, and that syntax."""
    if syntax and syntax.directives:
        pattern = _compiled(syntax.directives)
        return [inner for piece in pieces for inner in _split(piece, pattern)], syntax
    flat = "".join(piece if isinstance(piece, str) else HOLE for piece in pieces)
    if syntax not in syntaxes.MESSAGE_FORMATS and not icu.looks_like_icu(flat):
        return pieces, syntax
    stretches = icu.parse(flat)
    if stretches is None:
        return pieces, syntax
    text = Marked.of(inner for piece in pieces for inner in _split(piece, _compiled(f"({HOLE})")))
    parts = text.cut([place for each in stretches for place in (each.start, each.end)])
    found = list(parts[0].pieces())
    for stretch, part, following in zip(stretches, parts[1::2], parts[2::2], strict=True):
        name = PLACEHOLDER if part.text[0] in "{#" and stretch.role is Role.WORD else ""
        own = (
            Span(p, stretch.role, name) if p and isinstance(p, str) else p for p in part.pieces()
        )
        found += [*own, *following.pieces()]
    if icu.has_choice(flat):
        return found, syntaxes.JAVA_CHOICE
    if syntax is syntaxes.JAVA:
        return found, syntax
    return found, syntaxes.STRICT_ICU if "''" in flat else syntaxes.ICU


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern)


def _split(piece: TextOrSpan, pattern: "regex.Pattern[str]") -> Iterator[TextOrSpan]:
    """Yield the piece with a span for each match."""
    if isinstance(piece, Span):
        yield piece
        return
    end = 0
    for found in pattern.finditer(piece):
        yield piece[end : found.start()]
        if found.lastgroup == "pair":
            yield Span(found["open"], Role.OPEN, found["open"])
            yield from _find_spans(found["inner"])
            ordered = bool(_POSITIONAL.search(found["close"]))
            yield Span(found["close"], Role.CLOSE, found["open"], ordered=ordered)
        else:
            yield _span(found)
        end = found.end()
    yield piece[end:]


def _find_spans(piece: TextOrSpan) -> Iterable[TextOrSpan]:
    if isinstance(piece, str) and MAY_HAVE_SPAN.search(piece):
        return _split(piece, any_span())
    return [piece]


def _span(found: "regex.Match[str]") -> Span:
    kind, text = str(found.lastgroup), found[0]
    ordered = kind.startswith(("ordered", "suffix")) or (
        "%" in text and bool(_POSITIONAL.search(text))
    )
    if kind != "tag":
        return Span(text, *_KINDS.get(kind, (Role.WORD, "")), ordered=ordered)
    name = found["name"].lower()
    if name in BLOCK_TAGS:
        return Span(text, Role.BREAK)
    if text.endswith("/>") or name == "img":
        return Span(text, ordered=ordered)
    return Span(text, Role.CLOSE if found["closing"] else Role.OPEN, name, ordered=ordered)


def _join_connected_spans(pieces: Iterable[TextOrSpan]) -> Iterator[TextOrSpan]:
    """Yield the pieces, with spans such as those of %Y-%m-%d joined into one word."""
    run: list[Span] = []
    texts: list[str] = []  # of the run's spans, and of what stands between them
    between = ""
    for piece in [*pieces, None]:
        if isinstance(piece, str):
            between += piece
            continue
        is_word = piece is not None and piece.role is Role.WORD and not piece.markup
        if not (run and is_word and between in _CONNECTORS):
            if run:
                ordered = any(span.ordered for span in run)
                yield Span("".join(texts), name=run[-1].name, ordered=ordered)
            yield between
            run, texts, between = [], [], ""
        if piece and is_word:
            run.append(piece)
            texts += [between, piece.text]
        elif piece:
            yield piece
        between = ""


def _turn_lone_tags_into_words(text: Marked) -> Marked:
    """Turn each unpaired opening tag that touches no word into a word, as in "Press <Enter>"."""
    if not text.spans:
        return text
    paired, spans = partners(text.spans), list(text.spans)
    for index, (at, span) in enumerate(zip(text.holes(), text.spans, strict=True)):
        lone = span.role is Role.OPEN and not span.markup and index not in paired
        if lone and not any(map(str.isalnum, text.text[max(at - 1, 0) : at + 2])):
            spans[index] = Span(span.text, ordered=True)
    return Marked(text.text, tuple(spans))


def _likely_syntax(text: Marked) -> Syntax | None:
    written = [span.text for span in text.spans if span.name != LINK and not span.markup]
    if "%" not in text.text and any(map(_PRINTF.match, written)):
        return syntaxes.LIKE_PRINTF
    if "&" in text.text and _ENTITY_IN_WORD.search(text.text):
        return syntaxes.WITH_ENTITIES
    if f"'{HOLE}" not in text.text and any(regex.match(r"\{\w", each) for each in written):
        return syntaxes.LIKE_BRACES
    return None


def span_texts(text: Marked) -> list[str]:
    """Return the placeholders, tags and links, sorted, to compare a text with its translation.

    A translator who changes the order of `%s %d` writes `%2$d %1$s`, so such numbers are left out.
    """
    # Spans that touch, as in {used}/{total}, have been joined into one.
    parts = ([found[0] for found in any_span().finditer(s.text)] or [s.text] for s in text.spans)
    return sorted(regex.sub(r"\A%\d+\$", "%", each) for part in parts for each in part)
