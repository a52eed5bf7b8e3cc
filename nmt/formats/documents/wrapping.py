"""Join the lines of a wrapped text, and break its translation into lines again."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

import regex

from nmt.spans.marked import HOLE, Marked, Span
from nmt.text.scripts import CJK, joins_closely

_LINE_END = regex.compile(r"(?<![ \t])[ \t]*+\n[ \t\n]*+")
# A space, but not the one that French puts before a mark; or between two characters of a script
# without spaces, but not before a small kana or a length mark.
_BREAK = regex.compile(
    rf"(?<=[^ «]) (?=[^ !?:;»])|(?<=[{CJK}，。、！？])(?=[{CJK}])(?![ーっゃゅょッャュョ])"
)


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
    spans = iter(text.spans)
    reach = [0, *accumulate(width(next(spans)) if c == HOLE else 1 for c in text.text)]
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
    *lines, last = text.cut(sorted(cuts))
    return [*(replace(line, text=line.text.removesuffix(" ")) for line in lines), last]
