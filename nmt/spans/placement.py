"""Put every span of a source into its translation: once each, and nested as it was.

The model's choice and the tags' projection are only proposals. If together they would change
the nesting, or the order of positional spans, the spans go in the source's order, which cannot.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence

import regex

from nmt.spans.marked import HOLE, LINK, Marked, Role, Span, holes, partners
from nmt.spans.projection import project, word_places
from nmt.text.scripts import CJK, WIDE_PUNCTUATION, is_spaced_letter

# Text that a link detector would take as part of the link before it.
_CONTINUES_LINK = regex.compile(rf"[.,;:!?'’*]*+[^\s.,;:!?'’*)\]>\"”“»«…{CJK}{WIDE_PUNCTUATION}]")


def place(
    source: Marked, text: str, order: Sequence[int], phrases: Mapping[str, str]
) -> tuple[Marked, bool]:
    """Return the translation with all spans in it, and whether any had to be reordered.

    `text` is the model's output, with a hole for each span index in `order`. `phrases` maps the
    text that each pair of tags encloses to its translation.
    """
    spans, paired = source.spans, partners(source.spans)
    shown, places = source.visible()
    starts = [bisect_left(places, at) for at in source.holes()]  # of each span, in `shown`
    text, proposed = _restore_dropped_spans(spans, shown, starts, text, list(order))
    positional = iter(sorted(index for index in proposed if spans[index].ordered))
    order = [next(positional) if spans[index].ordered else index for index in proposed]

    spaced = _add_spaces(spans, shown, starts, text, order)
    tags = _place_tags_by_proportion(spans, shown, starts, spaced) | project(
        source, spaced, order, phrases
    )
    result = _sort_into_reading_order(
        spans, paired, tags, dict(zip(order, holes(spaced), strict=True))
    )
    positions = [index for index in result if spans[index].ordered]
    nested_alike = _nesting(result, spans, paired) == _nesting(range(len(spans)), spans, paired)
    if not nested_alike or positions != sorted(positions):
        order, result = sorted(order), list(range(len(spans)))
        spaced = _add_spaces(spans, shown, starts, text, order)
        words = dict(zip(order, holes(spaced), strict=True))
        tags = _place_tags_by_proportion(spans, shown, starts, spaced)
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


def _place_tags_by_proportion(
    spans: Sequence[Span], shown: str, starts: list[int], text: str
) -> dict[int, int]:
    """Return, for each tag, the word boundary in `text` nearest its relative source position."""
    words = word_places(text)
    edges = (
        [0, *(start for start, _ in words), len(text)],
        [0, *(end for _, end in words), len(text)],
    )
    places = {}
    for index, span in enumerate(spans):
        if span.hidden:
            wanted, choices = starts[index] / len(shown) * len(text), edges[span.role is Role.CLOSE]
            near = bisect_left(choices, wanted)
            places[index] = min(choices[max(near - 1, 0) : near + 1], key=lambda c: abs(c - wanted))
    return places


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


def _sort_into_reading_order(
    spans: Sequence[Span], paired: dict[int, int], tags: dict[int, int], words: dict[int, int]
) -> list[int]:
    def key(index: int) -> tuple[int, int, int]:
        if index in words:
            return words[index], 2, index
        # Where two elements meet, the one closes before the other opens.
        closing = spans[index].role is Role.CLOSE and tags[paired.get(index, index)] != tags[index]
        return tags[index], 0 if closing else 1, index

    return sorted(range(len(spans)), key=key)


def _nesting(
    order: Sequence[int], spans: Sequence[Span], paired: dict[int, int]
) -> dict[int, tuple[int | None, int]]:
    """Return, for each span, its enclosing element and the number of unpaired tags before it."""
    stack: list[int | None] = [None]
    unpaired, found = 0, {}
    for index in order:
        found[index] = stack[-1], unpaired
        if index not in paired:
            unpaired += spans[index].hidden
        elif index < paired[index]:
            stack.append(index)
        elif len(stack) > 1:
            stack.pop()
    return found
