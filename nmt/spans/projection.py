"""Find the words of a translation that a pair of tags should enclose.

The model never sees tags, so they cost the sentence nothing, and any model will do. What a pair
encloses is translated by itself too, and the pair goes round the words most like that.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from nmt.spans.marked import ASIDE, HOLE, Marked, partners
from nmt.text.normalisation import tidy
from nmt.text.scripts import WORD, has_letters

_MAX_SPANS = 64  # in a sentence; with more, no pair is projected
_WORD = regex.compile(rf"(?:{WORD})(?:(?:['’-]|(?<=\d)[.,:](?=\d))(?:{WORD}))*+|{HOLE}")
_PUNCTUATION = regex.compile(rf"[^\w\s{HOLE}]*+")
_PUNCTUATION_BEFORE = regex.compile(rf"(?r)[^\w\s{HOLE}]*+")


@dataclass(frozen=True)
class _Element:
    opening: int  # the indices of its tags
    closing: int
    content: str
    centre: float  # centre and size are fractions of the sentence's length
    size: float
    ends_sentence: bool

    @property
    def phrase(self) -> str:
        return tidy(self.content.replace(HOLE, " "))


def word_places(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _WORD.finditer(text)]


def enclosed_phrases(source: Marked) -> list[str]:
    """Return the phrases inside pairs of tags, whose translations `project` uses as hints."""
    return [each.phrase for each in _elements(source) if has_letters(each.phrase)]


def project(
    source: Marked, text: str, order: Sequence[int], phrases: Mapping[str, str]
) -> dict[int, int]:
    """Return the offset in the translation `text` of each tag that can be placed, by span index.

    `order` gives the span index of each hole in `text`.
    """
    places, indices = word_places(text), iter(order)
    words: list[str | int] = [next(indices) if text[a] == HOLE else text[a:b] for a, b in places]
    owners: list[int | None] = [None] * len(words)  # the innermost element round each word
    elements = list(_elements(source))
    found: dict[int, int] = {}
    for element in elements:
        outer = (e.opening for e in elements if e.opening < element.opening < e.closing)
        parent = max(outer, default=None)
        free = [
            owner == parent and (isinstance(word, str) or element.opening < word < element.closing)
            for word, owner in zip(words, owners, strict=True)
        ]
        needed = sum(element.opening < index < element.closing for index in order)
        hints = element.phrase, phrases.get(element.phrase, "")
        if best := max(_windows(element, words, free, needed, hints), default=None):
            _, first, last = best
            if element.ends_sentence and source.spans[element.opening].name == ASIDE:
                last = len(words) - 1 if all(free[last:]) else last
            owners[first : last + 1] = [element.opening] * (last + 1 - first)
            start, end = _widen_over_punctuation(
                element.content, text, places[first][0], places[last][1]
            )
            if parent in found:
                closing = next(e.closing for e in elements if e.opening == parent)
                start, end = max(start, found[parent]), min(end, found[closing])
            found[element.opening], found[element.closing] = start, end
    return found


def _elements(source: Marked) -> Iterator[_Element]:
    """Yield each pair of tags that encloses a word, outermost first."""
    if len(source.spans) > _MAX_SPANS:
        return
    shown, places = source.visible()
    starts = [bisect_left(places, at) for at in source.holes()]
    for opening, closing in sorted(partners(source.spans).items()):
        start, end = starts[opening], starts[closing]
        if _WORD.search(content := shown[start:end].strip()):
            centre, size = (start + end) / 2 / len(shown), (end - start) / len(shown)
            yield _Element(opening, closing, content, centre, size, not _WORD.search(shown, end))


def _windows(
    element: _Element,
    words: Sequence[str | int],
    free: Sequence[bool],
    needed: int,
    hints: Sequence[str],
) -> Iterator[tuple[float, int, int]]:
    """Yield (score, first, last) for each run of free words that holds all the element's spans."""
    grams = [_trigrams(word) if isinstance(word, str) else set() for word in words]
    wanted = [{gram for word in _WORD.findall(hint) for gram in _trigrams(word)} for hint in hints]
    for first in range(len(words)):
        seen: set[str] = set()
        held = 0
        for last in range(first, min(len(words), first + 3 + int(2 * element.size * len(words)))):
            if not free[last]:
                break
            seen |= grams[last]
            held += isinstance(words[last], int)
            if held == needed:
                similarity = max(
                    2 * len(seen & hint) / (len(seen) + len(hint)) if seen or hint else 1
                    for hint in wanted
                )
                # Where nothing is alike, the source's place and size decide.
                moved = abs((first + last + 1) / 2 / len(words) - element.centre)
                resized = abs(math.log((last + 1 - first) / len(words) / element.size))
                yield similarity - 0.3 * moved - 0.15 * resized, first, last


def _trigrams(word: str) -> set[str]:
    padded = f" {word.lower()} "
    return {padded[at : at + 3] for at in range(len(word))}


def _widen_over_punctuation(content: str, text: str, start: int, end: int) -> tuple[int, int]:
    """Return `start` and `end`, widened over punctuation at each end where `content` has some."""
    words = word_places(content)
    if words[0][0] > 0 and (before := _PUNCTUATION_BEFORE.match(text, 0, start)):
        start = before.start()
    if words[-1][1] < len(content) and (after := _PUNCTUATION.match(text, end)):
        end = after.end()
    return start, end
