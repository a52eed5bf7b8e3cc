"""Leave out `<range>`, which in a Bible with a verse on each line marks a merged verse.

The text of such a verse is in the line before. That line then translates several lines of the
other side, and is a true pair only when those are joined too.
"""

import logging
import math
from collections.abc import Iterator

from nmt.errors import counted
from nmt.formats.corpora.pairs import Pairs, PlacedPair, placed

log = logging.getLogger(__name__)

_MARK = "<range>"


def join_ranges(pairs: Pairs, name: str) -> Pairs:
    source_letters = target_letters = marked = joined = 0
    for first, *rest in _merged_verses(pairs):
        marked += len(rest) + _is_marked(first)
        if _is_marked(first):  # the file begins in the middle of a range
            continue
        if rest:
            sides = zip(first, *rest, strict=True)
            source, target = (" ".join(filter(_is_text, side)) for side in sides)
            whole = placed((source, target), first.file, first.line)
            usual = source_letters / target_letters if target_letters else None
            # The verse may have been merged into the next one, or be missing. Lengths show that.
            if whole != first and (not usual or _misfit(whole, usual) <= _misfit(first, usual)):
                first, joined = whole, joined + 1
        if first[0] and first[1]:
            source_letters += len(first[0])
            target_letters += len(first[1])
        yield first
    if marked:
        outcome = f" In {counted(joined, 'place')}, the other side's verses were joined to match."
        log.info(
            f"{name}: left out {counted(marked, 'line')} with {_MARK}, the mark of a merged verse."
            + (outcome if joined else "")
        )


def _merged_verses(pairs: Pairs) -> Iterator[list[PlacedPair]]:
    """Yield each pair, with those after it that have the mark on either side."""
    group: list[PlacedPair] = []
    for pair in pairs:
        if group and not _is_marked(pair):
            yield group
            group = []
        group.append(pair)
    if group:
        yield group


def _is_marked(pair: PlacedPair) -> bool:
    return _MARK in (pair[0].strip(), pair[1].strip())


def _is_text(line: str) -> bool:
    return line.strip() not in ("", _MARK)


def _misfit(pair: PlacedPair, usual_ratio: float) -> float:
    return abs(math.log((len(pair[0]) + 1) / (len(pair[1]) + 1) / usual_ratio))
