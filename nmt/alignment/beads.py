"""What the sentence aligner is given, and what it finds."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.alignment.word_model import Floats, Ints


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
class Pairings:
    """Many beads as arrays. None has an empty side, and they may contradict each other."""

    starts: Ints  # (side, beads); side 0 is the source
    stops: Ints  # (side, beads)
    probabilities: Floats

    @classmethod
    def joined(cls, parts: Sequence["Pairings"]) -> "Pairings":
        none = np.zeros((2, 0), np.int64)
        return cls(
            np.hstack([none, *(part.starts for part in parts)]),
            np.hstack([none, *(part.stops for part in parts)]),
            np.hstack([np.zeros(0), *(part.probabilities for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.probabilities)

    def __getitem__(self, which: NDArray[np.bool_] | Ints | slice) -> "Pairings":
        return Pairings(self.starts[:, which], self.stops[:, which], self.probabilities[which])

    @property
    def sizes(self) -> Ints:
        return self.stops - self.starts

    def paired(self, side: int, sentences: range) -> Floats:
        """Return the probability that each of a side's sentences has a counterpart."""
        changes = np.zeros(len(sentences) + 1)
        np.add.at(changes, self.starts[side] - sentences.start, self.probabilities)
        np.subtract.at(changes, self.stops[side] - sentences.start, self.probabilities)
        return changes.cumsum()[:-1].clip(0, 1)


def choose_beads(beads: Pairings, sources: range, targets: range) -> list[Bead]:
    """Take the likeliest beads that agree, and give every other sentence a bead of its own."""
    alone = [(1 - beads.paired(n, side)).tolist() for n, side in enumerate((sources, targets))]
    beads = beads[np.argsort(-beads.probabilities, kind="stable")]
    first = np.array([[sources.start], [targets.start]])
    bounds = np.vstack([beads.starts - first, beads.stops - first]).T.tolist()
    ends = [len(sources), len(targets)]
    chosen = [([0, 0, 0, 0], 0.0), (ends + ends, 0.0)]  # two empty beads bound the rest
    # A bead must fit between those chosen, and be likelier than that a sentence of it is alone.
    for bead, probability in zip(bounds, beads.probabilities.tolist(), strict=True):
        row, column, row_stop, column_stop = bead
        at = bisect(chosen, (bead, probability))
        before, after = chosen[at - 1][0], chosen[at][0]
        fits = before[2] <= row and before[3] <= column
        fits = fits and row_stop <= after[0] and column_stop <= after[1]
        if fits and probability > min(alone[0][row:row_stop] + alone[1][column:column_stop]):
            chosen.insert(at, (bead, probability))
    result = []
    for ((*_, i, j), _), ((row, column, row_stop, column_stop), probability) in pairwise(chosen):
        result += [Bead(range(n, n + 1), range(j, j), alone[0][n]) for n in range(i, row)]
        result += [Bead(range(row, row), range(n, n + 1), alone[1][n]) for n in range(j, column)]
        result.append(Bead(range(row, row_stop), range(column, column_stop), probability))
    return result[:-1]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return `range(start, start + length)` for each start and length, laid end to end."""
    firsts = np.cumsum(lengths) - lengths
    return np.repeat(starts - firsts, lengths) + np.arange(lengths.sum())


def running_totals(values: Floats | Ints) -> Floats:
    """Return the sum before each value, and then of all, so that a difference sums a range."""
    return np.concatenate([[0.0], np.cumsum(values)])
