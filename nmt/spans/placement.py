"""Put every span of a source into its translation: once each, and nested as it was.

The model's choice and the tags' projection are only proposals. If together they would change
the nesting, or the order of positional spans, the spans go in the source's order, which cannot.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import inf

import regex

from nmt.spans.marked import HOLE, LINK, Marked, Span, holes, partners
from nmt.spans.projection import Link, Projection, children, is_footnote, word_places
from nmt.text.scripts import CJK, WIDE_PUNCTUATION, is_spaced_letter

# Text that a link detector would take as part of the link before it.
_CONTINUES_LINK = regex.compile(rf"[.,;:!?'’*]*+[^\s.,;:!?'’*)\]>\"”“»«…{CJK}{WIDE_PUNCTUATION}]")


def place(source: Marked, text: str, order: Sequence[int], link: Link) -> tuple[Marked, bool]:
    """Return the translation with all spans in it, and whether any had to be reordered.

    `text` is a translation without tags, with a hole for each span index in `order`.
    """
    spans = source.spans
    shown, places = source.visible()
    starts = [bisect_left(places, at) for at in source.holes()]  # of each span, in `shown`
    text, proposed = _restore_dropped_spans(spans, shown, starts, text, list(order))
    positional = iter(sorted(index for index in proposed if spans[index].ordered))
    order = [next(positional) if spans[index].ordered else index for index in proposed]

    spaced = _add_spaces(spans, shown, starts, text, order)
    if len(order) == len(spans):
        return Marked(spaced, tuple(spans[index] for index in order)), order != proposed
    words = dict(zip(order, holes(spaced), strict=True))
    tags = Projection(source, spaced, order, link).follow_words()
    paired = partners(spans)
    borders = _borders(spans, paired)
    tags = _fit_borders(spans, borders, tags, words)
    result = _sort_into_reading_order(spans, paired, tags, words)
    if not _is_faithful(result, spans, borders, tags, words):
        order, result = sorted(order), list(range(len(spans)))
        spaced = _add_spaces(spans, shown, starts, text, order)
        words = dict(zip(order, holes(spaced), strict=True))
        tags = Projection(source, spaced, order, link).cut_in_order()
        tags = _keep_source_order(len(spans), tags, words, len(spaced))
    cuts = sorted(tags.values())
    parts = (spaced[a:b] for a, b in zip([0, *cuts], [*cuts, len(spaced)], strict=True))
    return Marked(HOLE.join(parts), tuple(spans[index] for index in result)), order != proposed


def _restore_dropped_spans(
    spans: Sequence[Span], shown: str, starts: list[int], text: str, order: list[int]
) -> tuple[str, list[int]]:
    """Return `text` and `order` with each visible span that the model dropped put back.

    Each goes in at the same relative position as it had in the source.
    """
    for index in sorted({i for i, span in enumerate(spans) if not span.hidden} - {*order}):
        words = word_places(text) or [(0, len(text))]
        if word_places(shown[starts[index] + 1 :]):
            wanted = starts[index] / len(shown) * len(text)
            at, new = min((start for start, _ in words), key=lambda s: abs(s - wanted)), HOLE + " "
        else:
            at, new = words[-1][1], " " + HOLE
        order.insert(text.count(HOLE, 0, at), index)
        text = text[:at] + new + text[at:]
    return text, order


def _add_spaces(
    spans: Sequence[Span], shown: str, starts: list[int], text: str, order: Sequence[int]
) -> str:
    """Return `text` with a space wherever a span touches a word that it did not in the source."""

    def touches(character: str) -> bool:
        return character == HOLE or is_spaced_letter(character)

    def hole(found: re.Match[str]) -> str:
        index, at = next(indices), found.start()
        start = starts[index]
        before = is_spaced_letter(text[at - 1 : at]) and not touches(shown[start - 1 : start])
        after = touches(text[at + 1 : at + 2]) and not touches(shown[start + 1 : start + 2])
        if spans[index].name == LINK and not _CONTINUES_LINK.match(shown, start + 1):
            after = bool(_CONTINUES_LINK.match(text, at + 1))
        return (" " if before else "") + HOLE + (" " if after else "")

    indices = iter(order)
    return re.sub(HOLE, hole, text)


def _keep_source_order(
    count: int, tags: dict[int, int], words: dict[int, int], length: int
) -> dict[int, int]:
    """Return the tags' offsets, moved just enough to keep all spans in the source's order."""
    moved, latest = {}, length
    for index in reversed(range(count)):
        latest = words.get(index, latest)
        if index in tags:
            moved[index] = min(tags[index], latest)
    earliest = 0
    for index in range(count):
        if index in words:
            earliest = words[index] + 1
        else:
            earliest = moved[index] = max(moved[index], earliest)
    return moved


def _borders(spans: Sequence[Span], paired: dict[int, int]) -> set[int]:
    """Return the single tags that no span may cross, since they may start or end something."""
    single = (index for index, span in enumerate(spans) if span.hidden and index not in paired)
    return {index for index in single if not is_footnote(spans[index])}


def _fit_borders(
    spans: Sequence[Span], borders: set[int], tags: dict[int, int], words: dict[int, int]
) -> dict[int, int]:
    """Return the tags' offsets, with each border between the spans before it and those after."""
    fitted, latest, earliest = dict(tags), inf, 0
    for index in reversed(range(len(spans))):
        if index in borders:
            fitted[index] = int(min(tags[index], latest))
        else:
            latest = min(latest, words[index] if index in words else tags[index])
    for index in range(len(spans)):
        if index in borders:
            fitted[index] = max(fitted[index], earliest)
        earliest = max(earliest, words[index] + 1 if index in words else fitted[index])
    return fitted


def _sort_into_reading_order(
    spans: Sequence[Span], paired: dict[int, int], tags: dict[int, int], words: dict[int, int]
) -> list[int]:
    """Return the spans nested as in the source, with those side by side in order of offset."""

    def extent(index: int) -> tuple[int, int, int]:
        if index in words:
            return words[index], words[index] + 1, index
        return tags[index], tags[paired.get(index, index)], index

    inside, result = children(spans, paired), []
    waiting = sorted(inside[None], key=extent, reverse=True)
    while waiting:
        result.append(index := waiting.pop())
        if index in inside:
            waiting += [paired[index], *sorted(inside[index], key=extent, reverse=True)]
    return result


def _is_faithful(
    result: list[int],
    spans: Sequence[Span],
    borders: set[int],
    tags: dict[int, int],
    words: dict[int, int],
) -> bool:
    """Return whether the offsets allow this order, and it moves nothing that must stay."""
    offsets = [at for i in result for at in ((words[i], words[i] + 1) if i in words else [tags[i]])]
    positional = [index for index in result if spans[index].ordered]
    # Nothing has crossed a border if it is at its own index, with no later span before it.
    highest = list(accumulate(result, max))
    is_uncrossed = all(result[index] == highest[index] == index for index in borders)
    return is_uncrossed and offsets == sorted(offsets) and positional == sorted(positional)
