"""Join the lines of a wrapped text, and break its translation into lines again."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from nmt.spans.marked import HOLE, Marked, Span, partners
from nmt.text.scripts import CJK, joins_closely

_LINE_END = regex.compile(r"(?<![ \t])[ \t]*+\n[ \t\n]*+")
# A space, but not the one that French puts before a mark; or between two characters of a script
# without spaces, but not before a small kana or a length mark.
_BREAK = regex.compile(
    rf"(?<=[^ «]) (?=[^ !?:;»])|(?<=[{CJK}，。、！？])(?=[{CJK}])(?![ーっゃゅょッャュョ])"
)
_PAUSE = regex.compile(r"(?r)[,;:.!?，。、！？،] ?")
_COMMA_WORTH = 12  # characters of imbalance


def unwrapped(text: str) -> str:
    def separator(end: "regex.Match[str]") -> str:
        left, right = text[max(end.start() - 2, 0) : end.start()], text[end.end() : end.end() + 2]
        return "" if joins_closely(left, right) else " "

    return _LINE_END.sub(separator, text)


def wrapped(
    text: Marked,
    count: int,
    width: Callable[[Span], int],
    may_begin: Callable[[str], object] = bool,
) -> list[Marked]:
    """Break `text` into at most `count` lines, as even in width as possible.

    `may_begin` is given the start of a possible line, and says whether a line may begin so.
    """
    if count < 2:
        return [text]
    reach = _reach(text, width)
    openings = dict(zip(text.holes(), (span.text for span in text.spans), strict=True))
    places = [
        at
        for found in _BREAK.finditer(text.text)
        if may_begin(openings.get(at := found.end(), "") + text.text[at : at + 12])
    ]
    reached = [reach[at] for at in places]
    cuts = set()
    for line in range(1, count if places else 0):
        wanted = reach[-1] * line / count
        near = bisect_left(reached, wanted)
        cuts.add(
            min((abs(reach[at] - wanted), at) for at in places[max(near - 1, 0) : near + 1])[1]
        )
    return _lines(text, sorted(cuts))


def split_in_proportion(
    text: Marked, shares: Sequence[int], width: Callable[[Span], int]
) -> list[Marked]:
    """Break `text` into parts whose widths are in proportion to `shares`, after a comma if it can.

    A text with too few words is repeated, so that no part is empty.
    """
    places = outside_tags(text, (found.end() for found in _BREAK.finditer(text.text)))
    if len(places) < len(shares) - 1:
        return [text] * len(shares)
    reach, cuts = _reach(text, width), []
    for left, share in zip(range(len(shares) - 1, 0, -1), accumulate(shares), strict=False):
        wanted = reach[-1] * share / sum(shares)
        costs = [
            abs(reach[at] - wanted) - (_COMMA_WORTH if _PAUSE.match(text.text, 0, at) else 0)
            for at in places[: len(places) - left + 1]
        ]
        cut, *places = places[costs.index(min(costs)) :]
        cuts.append(cut)
    return _lines(text, cuts)


def outside_tags(text: Marked, places: Iterable[int]) -> list[int]:
    """Return those of the offsets that no pair of tags encloses."""
    holes = text.holes()
    pairs = [(holes[one], holes[other]) for one, other in partners(text.spans).items()]
    return [at for at in places if not any(start < at <= end for start, end in pairs)]


def _reach(text: Marked, width: Callable[[Span], int]) -> list[int]:
    """Return the width of the text up to each offset."""
    spans = iter(text.spans)
    return [0, *accumulate(width(next(spans)) if c == HOLE else 1 for c in text.text)]


def _lines(text: Marked, cuts: list[int]) -> list[Marked]:
    *lines, last = text.cut(cuts)
    return [*(replace(line, text=line.text.removesuffix(" ")) for line in lines), last]
