"""Pair the sentences of documents with those of their translations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

DOUBTFUL = 0.5  # a pair that scores less should be left out of a corpus
_SHAPES = {(1, 1): 0.1, (1, 0): 4.0, (0, 1): 4.0, (2, 1): 3.0, (1, 2): 3.0}
_BAND = 50


class Sentence(NamedTuple):
    text: str
    opens_paragraph: bool = False
    kind: str = ""  # such as "heading", "cell" or "item"; "" says nothing
    anchor: str = ""  # a key that its counterpart would share, such as an id
    time: tuple[float, float] | None = None  # of a subtitle, in seconds


class Bead(NamedTuple):
    """Sentences that translate each other. One side is empty where there is no counterpart."""

    sources: range
    targets: range
    score: float  # the probability that exactly this pairing is right


@dataclass(frozen=True)
class Alignment:
    beads: list[Bead]  # in order; each sentence is in exactly one
    is_related: bool


@dataclass(frozen=True)
class ModelEvidence:
    """What a translation model adds."""

    translate: Callable[[list[str]], list[str]]  # a translation for each source sentence


def align_sentences(
    documents: Sequence[tuple[Sequence[Sentence], Sequence[Sentence]]],
    evidence: ModelEvidence | None = None,
) -> list[Alignment]:
    """Return an alignment for each document and its translation."""
    return [_by_length(*pair) for pair in documents]


def _by_length(sources: Sequence[Sentence], targets: Sequence[Sentence]) -> Alignment:
    left, right = ([0, *accumulate(len(s.text) for s in side)] for side in (sources, targets))
    ratio, slope = (right[-1] + 1) / (left[-1] + 1), len(targets) / max(1, len(sources))
    best = {(0, 0): (0.0, 0, 0, 0.0)}
    for i in range(len(left)):
        near = range(int((i - 1) * slope) - _BAND, int((i + 1) * slope) + _BAND)
        for j in range(max(0, near.start), min(len(right), near.stop)) if sources else ():
            for (a, b), prior in _SHAPES.items():
                if (i - a, j - b) in best:
                    x, y = (left[i] - left[i - a]) * ratio, right[j] - right[j - b]
                    misfit = (x - y) ** 2 / (7 * (x + y + 1)) if a and b else 0
                    step = best[i - a, j - b][0] + prior + misfit, a, b, misfit
                    best[i, j] = min(best.get((i, j), step), step)
    beads, i, j = [], len(sources), len(targets)
    while i or j:
        _, a, b, misfit = best.get((i, j), (0.0, 0, 1, 0.0))
        beads.append(Bead(range(i - a, i), range(j - b, j), math.exp(-misfit / 4)))
        i, j = i - a, j - b
    return Alignment(beads[::-1], any(bead.sources and bead.targets for bead in beads))
