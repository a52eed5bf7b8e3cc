"""Choose the band to search from landmarks: sources and targets that seem to belong together."""

from typing import NamedTuple

import numpy as np

from nmt.alignment.beads import running_totals
from nmt.alignment.lattice import Band
from nmt.alignment.word_model import Floats, Ints

_MARGIN = 3  # sentences
_TOLERANCE = 3.0  # the weight of landmarks in a row that may all be wrong


class Landmarks(NamedTuple):
    sources: Ints
    targets: Ints
    weights: Floats  # each about the probability that the landmark is right


def heaviest_chain(landmarks: Landmarks) -> Landmarks:
    """Return the landmarks of most weight that are in order on both sides, and in that order."""
    if not len(landmarks.weights):
        return landmarks
    # Within a source the later targets come first, so that a chain takes only one of them.
    keys = np.stack([landmarks.sources, -landmarks.targets])
    order = np.lexsort(keys[::-1])
    firsts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(0))
    sources, targets = landmarks.sources[order[firsts]], landmarks.targets[order[firsts]]
    weights = np.add.reduceat(landmarks.weights[order], firsts)
    ranks = (targets - targets.min() + 1).tolist()
    # A Fenwick tree over the targets, of the best chain so far: its weight and last landmark.
    size = max(ranks) + 1
    tree, previous = [(0.0, -1)] * size, []
    for index, (rank, weight) in enumerate(zip(ranks, weights.tolist(), strict=True)):
        best, at = tree[0], rank - 1
        while at:
            if tree[at] > best:
                best = tree[at]
            at &= at - 1
        previous.append(best[1])
        best, at = (best[0] + weight, index), rank
        while at < size and tree[at] < best:
            tree[at] = best
            at += at & -at
    chain = [max(tree)[1]]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    chain.reverse()
    return Landmarks(sources[chain], targets[chain], weights[chain].clip(max=1))


def band_around(chain: Landmarks, sources: range, targets: range, reach: int) -> Band:
    """Return a band that is narrow where landmarks are dense, and wide where they are few.

    It strays no more than `reach` sentences from the line through them.
    """
    rows = np.arange(sources.start, sources.stop + 1)
    marked_rows = np.r_[sources.start - 1, chain.sources, sources.stop]
    marked_columns = np.r_[targets.start, chain.targets, targets.stop]
    weight = running_totals(np.r_[chain.weights, 0])  # up to and with each mark
    earlier, later = rows - _MARGIN, rows + _MARGIN
    before = (np.searchsorted(marked_rows, earlier, "right") - 1).clip(min=0)
    after = np.searchsorted(marked_rows, later).clip(max=len(weight) - 1)
    first = np.searchsorted(weight, weight[before] - _TOLERANCE)
    last = np.searchsorted(weight, weight[after] + _TOLERANCE).clip(max=len(weight) - 1)
    line_low, line_high = (np.interp(at, marked_rows, marked_columns) for at in (earlier, later))
    low = np.maximum(marked_columns[first], line_low.astype(np.int64) - reach) - _MARGIN
    high = np.minimum(marked_columns[last], line_high.astype(np.int64) + reach) + _MARGIN
    return Band(sources.start, low.clip(min=targets.start), high.clip(max=targets.stop) + 1)
