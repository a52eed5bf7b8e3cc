"""Show a model stand-ins in place of a sentence's spans, and find them again in its output."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle

from nmt.spans.marked import HOLE, Marked
from nmt.text.normalisation import tidy


@dataclass(frozen=True)
class Masked:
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

        pattern = "|".join(rf"(?<!\d){s}(?!\d)" if s.isalnum() else s for s in waiting)
        return re.sub(pattern, hole, output, flags=re.IGNORECASE), order, repeated


def stand_in_styles(symbols: Sequence[str]) -> list[Sequence[str] | str]:
    """Return the stand-ins to try in turn: the model's symbols, then what most models copy."""
    return [*([symbols] if symbols else []), "X", "7"]


def mask(source: Marked, style: Sequence[str] | str) -> Masked:
    if not source.spans:
        return Masked(tidy(source.text), {})
    supply = _unused_stand_ins(style, source.text) if isinstance(style, str) else cycle(style)
    first, *rest = source.text.split(HOLE)
    texts, stand_ins = [first], {}
    for index, (span, following) in enumerate(zip(source.spans, rest, strict=True)):
        if not span.hidden:
            stand_ins[index] = stand_in = next(supply)
            before = next(filter(None, reversed(texts)), "")[-1:]
            left = " " if stand_in.isalnum() and before.isalnum() else ""
            right = " " if stand_in.isalnum() and following[:1].isalnum() else ""
            texts.append(left + stand_in + right)
        texts.append(following)
    return Masked(tidy("".join(texts)), stand_ins)


def _unused_stand_ins(prefix: str, text: str) -> Iterator[str]:
    """Yield numbered stand-ins such as X1 and X2, skipping any that `text` already contains."""
    text = text.upper()
    return (name for number in count(1) if (name := f"{prefix}{number}") not in text)
