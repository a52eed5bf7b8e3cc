"""Weigh every way to pair two documents' sentences in order, by the forward-backward algorithm.

A node (row, column) says that so many sources and so many targets have been dealt with. A bead is
a step from one node to a later one. Only a band of nodes is searched, so the work is linear.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.alignment.beads import Pairings, ranges, running_totals
from nmt.alignment.word_model import Floats, Ints

Shape = tuple[int, int]  # how many sources and how many targets a bead has
Scores = NDArray[np.float32]  # (nodes, shapes): the log-odds of the bead that ends at a node

# A missing passage costs much to open and little to lengthen. At the price of single omissions,
# it would pay to scatter its neighbours through it, wherever they fit by luck.
OPEN_PASSAGE, LENGTHEN_PASSAGE = -8.0, -0.15
_NEGLIGIBLE = 0.002  # a bead's probability


class Band:
    """The nodes of each row from its `low` column to before its `high` one. Both only grow."""

    def __init__(self, first_row: int, low: Ints, high: Ints) -> None:
        self.first_row, self.low, self.high = first_row, low, high
        self.row_starts = running_totals(high - low).astype(np.int64)
        self.rows = first_row + np.repeat(np.arange(len(low)), high - low)  # of each node
        self.columns = ranges(low, high - low)
        self.sources = range(first_row, first_row + len(low) - 1)
        self.targets = range(low[0], high[-1] - 1)

    def __len__(self) -> int:
        return len(self.rows)

    def reversed(self) -> "Band":
        """Return the band as seen from its end, with the same nodes in the opposite order."""
        return Band(0, self.high[-1] - self.high[::-1], self.high[-1] - self.low[::-1])

    def origins(self, shapes: Sequence[Shape]) -> NDArray[np.int32]:
        """Return the node where each node's bead of each shape starts, or -1 outside the band."""
        origins = np.empty((len(self), len(shapes)), np.int32)
        for index, (sources, targets) in enumerate(shapes):
            row, column = self.rows - self.first_row - sources, self.columns - targets
            low, high = self.low.take(row, mode="clip"), self.high.take(row, mode="clip")
            node = self.row_starts.take(row, mode="clip") + column - low
            origins[:, index] = np.where((row >= 0) & (low <= column) & (column < high), node, -1)
        return origins


class Weighed(NamedTuple):
    beads: Pairings  # all but the negligible
    log_odds: float  # of all paths together, against two unrelated documents


def weigh_beads(
    band: Band, shapes: Sequence[Shape], scores: Scores, omissions: Sequence[Floats]
) -> Weighed:
    """Return the probability of each bead: the share of all paths' odds that goes through it.

    `omissions` has, for each side, the score of leaving out each of the band's sentences.
    """
    origins = band.origins(shapes)
    forward = _sum_paths(band, origins, scores, omissions)
    # Seen from the end, a bead ends at the node where it started. The spare row takes the -1s.
    by_start = np.zeros((len(band) + 1, len(shapes)), np.float32)
    np.put_along_axis(by_start, origins, scores, axis=0)
    mirror = band.reversed()
    backward = _sum_paths(
        mirror, mirror.origins(shapes), by_start[-2::-1], [side[::-1] for side in omissions]
    )[-2::-1]
    total, found = forward[-2], []
    for index, shape in enumerate(shapes):
        shares = forward[origins[:, index]] + scores[:, index] + backward - total
        nodes = np.flatnonzero(shares > np.log(_NEGLIGIBLE))
        stops = np.stack([band.rows[nodes], band.columns[nodes]])
        starts = stops - np.array(shape)[:, None]
        found.append(Pairings(starts, stops, np.exp(shares[nodes]).clip(max=1)))
    return Weighed(Pairings.joined(found), float(total))


def _sum_paths(
    band: Band, origins: NDArray[np.int32], scores: Scores, omissions: Sequence[Floats]
) -> Floats:
    """Return the log of the summed odds of all paths to each node, and then -inf for node -1."""
    totals = np.full(len(band) + 1, -np.inf)
    in_passage = totals.copy()  # only the paths that are within a missing passage of sources
    above = band.origins([(1, 0)])[:, 0]
    columns = band.columns - band.columns[0]
    singly, as_passage = running_totals(omissions[1])[columns], LENGTHEN_PASSAGE * columns
    add, bounds = np.logaddexp, band.row_starts.tolist()
    for row in range(len(band.low)):
        nodes = slice(bounds[row], bounds[row + 1])
        if row:
            before = totals[above[nodes]]
            passage = add(in_passage[above[nodes]], before + OPEN_PASSAGE) + LENGTHEN_PASSAGE
            in_passage[nodes] = passage
            paired = add.reduce(totals[origins[nodes]] + scores[nodes], axis=1)
            arrived = add(paired, add(passage, before + omissions[0][row - 1]))
        else:
            arrived = np.where(columns[nodes] == 0, 0.0, -np.inf)
        # Targets are left out along the row, so those paths are running sums.
        here = add.accumulate(arrived - singly[nodes]) + singly[nodes]
        passage = add.accumulate(arrived - as_passage[nodes])[:-1] + as_passage[nodes][1:]
        here[1:] = add(here[1:], passage + OPEN_PASSAGE)
        totals[nodes] = here
    return totals
