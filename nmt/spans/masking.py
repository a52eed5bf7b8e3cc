"""Show a model stand-ins in place of a sentence's spans, and find them again in its output."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, cycle
from typing import NamedTuple

from nmt.spans.marked import HOLE, Marked
from nmt.text.normalisation import tidy

# A model takes these for a person's initials, and translates better round them than round X1.
_INITIALS = "XY", "YZ", "XZ"


class Masked(NamedTuple):
    text: str  # what the model sees
    stand_ins: dict[int, str]  # by the index of the span

    def find(self, output: str) -> tuple[str, list[int], list[int]]:
        """Return `output` with a hole for each stand-in, and those spans' indices in order.

        A stand-in that the model repeated is removed, and its span's index is in the last list.
        """
        output = output.replace(HOLE, "")
        if not self.stand_ins:
            return output, [], []
        waiting: defaultdict[str, deque[int]] = defaultdict(deque)
        for index, stand_in in self.stand_ins.items():
            waiting[stand_in].append(index)
        first = {stand_in: indices[0] for stand_in, indices in waiting.items()}
        order, repeated = [], []

        def hole(found: re.Match[str]) -> str:
            stand_in = found[0].upper()
            if not waiting[stand_in]:
                repeated.append(first[stand_in])
                return ""
            order.append(waiting[stand_in].popleft())
            return HOLE

        return re.sub("|".join(map(_pattern_of, waiting)), hole, output), order, repeated


def _pattern_of(stand_in: str) -> str:
    if stand_in.isalpha():  # a model may inflect it, but it is not the xy of "oxygen"
        return rf"(?<![a-zA-Z])(?:{stand_in}(?![A-Z])|(?i:{stand_in})(?![a-zA-Z]))"
    return rf"(?<!\d)(?i:{stand_in})(?!\d)" if stand_in.isalnum() else stand_in


def stand_in_styles(
    symbols: Sequence[str], knows: Callable[[str], bool] = bool
) -> list[Sequence[str] | str]:
    """Return the stand-ins to try in turn: the model's symbols, then what most models copy."""
    letters = _INITIALS[0] if knows(" ".join(_INITIALS)) else "X"
    return [*([symbols] if symbols else []), letters, "7"]


def mask(source: Marked, style: Sequence[str] | str, show_examples: bool = False) -> Masked:
    if not source.spans:
        return Masked(tidy(source.text), {})
    supply = _unused_stand_ins(style, source.text) if isinstance(style, str) else cycle(style)
    first, *rest = source.text.split(HOLE)
    texts, stand_ins = [first], {}
    for index, (span, following) in enumerate(zip(source.spans, rest, strict=True)):
        if not span.hidden:
            is_shown = show_examples and span.example not in source.text
            stand_ins[index] = stand_in = span.example if is_shown else next(supply)
            before = next(filter(None, reversed(texts)), "")[-1:]
            left = " " if stand_in.isalnum() and before.isalnum() else ""
            right = " " if stand_in.isalnum() and following[:1].isalnum() else ""
            texts.append(left + stand_in + right)
        texts.append(following)
    return Masked(tidy("".join(texts)), stand_ins)


def _unused_stand_ins(prefix: str, text: str) -> Iterator[str]:
    """Yield stand-ins such as XY or 71, skipping any that `text` already contains."""
    numbered = (f"{prefix[0]}{number}" for number in count(1))
    text = text.upper()
    return (
        name
        for name in chain(_INITIALS if prefix in _INITIALS else (), numbered)
        if name not in text
    )
