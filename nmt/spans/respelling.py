"""Apply a `Spelling` to the text between spans, and find again how that text was written."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.spelling import READ_WORD, Spelling, restore_signs


class Spellings(NamedTuple):
    source: Spelling = Spelling()
    target: Spelling = Spelling()


def read_marked(text: Marked, spelling: Spelling) -> Marked:
    """Return the text as `Spelling.read` gives it. No span changes."""
    if not spelling:
        return text
    text = _without_false_spans(text, spelling)
    read = spelling.read(text.text)
    return text if read == text.text else replace(text, text=read)


def read_text(text: str, spelling: Spelling) -> str:
    """As `read_marked`, for plain text whose links, code and the like have yet to be found."""
    return read_marked(protect(text), spelling).render() if spelling.may_change(text) else text


def respell(text: str, spelling: Spelling) -> str:
    """Return plain text with each letter in its usual form, and with no proxy."""
    return restore_signs(read_text(text, spelling) if spelling.may_have_variant(text) else text)


def variants_in(text: Marked, spelling: Spelling) -> Iterator[str]:
    """Yield a variant for each that `read_marked` replaces."""
    return spelling.variants_in(_without_false_spans(text, spelling).text)


def restore_marked(text: Marked) -> Marked:
    """Return the text with a sign for each proxy, also in the spans that have been made of it."""
    return Marked(restore_signs(text.text), tuple(map(_restore_span, text.spans)), text.syntax)


def _restore_span(span: Span) -> Span:
    if restore_signs(both := span.text + span.name) == both:
        return span
    parts = (restore_signs(p) if isinstance(p, str) else _restore_span(p) for p in span.parts)
    text, name = restore_signs(span.text), restore_signs(span.name)
    return replace(span, text=text, name=name, parts=tuple(parts))


class WrittenWords:
    """Gives the parts of a text that was read, in their order, the spelling that they had."""

    def __init__(self, text: Marked, spelling: Spelling) -> None:
        written = _without_false_spans(text, spelling).text
        forms = defaultdict(list)
        for start, end, word in spelling.read_words(written):
            forms[word].append(written[start:end])
        self._forms = {word: cycle(each) for word, each in forms.items()}

    def restore(self, part: Marked) -> Marked:
        text = part.revert_terms()
        written = READ_WORD.sub(
            lambda word: next(self._forms.get(word[0], iter([word[0]]))), text.text
        )
        return restore_marked(replace(text, text=written))


def _without_false_spans(text: Marked, spelling: Spelling) -> Marked:
    """Turn back into words what was taken for syntax, as the code in "Ye` tö ie` sṹ" was."""
    if not any(span.text[:1] in spelling.signs for span in text.spans):
        return text
    texts = text.text.split(HOLE)
    pieces: list[TextOrSpan] = [texts[0]]
    for before, span, after in zip(texts, text.spans, texts[1:], strict=False):
        pieces += [*_words_or_span(before, span, after, spelling), after]
    return replace(Marked.of(pieces), syntax=text.syntax)


def _words_or_span(before: str, span: Span, after: str, spelling: Spelling) -> Iterator[TextOrSpan]:
    sign = span.text[:1]
    is_guessed = not (span.markup or span.name) and span.role in (Role.WORD, Role.BREAK)
    if is_guessed and sign in spelling.signs:
        letters = {each.at for each in spelling.occurrences(before + span.text + after)}
        if all(at in letters for at, each in enumerate(span.text, len(before)) if each == sign):
            yield sign
            yield from protect(span.text[1:]).pieces()
            return
    yield span
