"""Tell translations from unrelated lines by their lengths alone, which costs almost nothing."""

import numpy as np
from numpy.typing import NDArray

from nmt.alignment.word_model import Floats, Ints

SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)  # in lines, of the targets against the sources
WINDOW, _SMALLEST_WINDOW = 200, 40  # pairs
_LENGTH_SPREAD = 0.17  # of the logarithm of a translation's length, given its source's


def length_evidence(lengths: Floats, indices: Ints, shift: int) -> Floats:
    """Return the log-odds of the pairs' lengths, between translations and unrelated lines."""
    others = (indices + shift).clip(0, len(lengths) - 1)
    difference = lengths[indices, 0] - lengths[others, 1] - (lengths[:, 0] - lengths[:, 1]).mean()
    unrelated = np.sqrt(lengths.var(0).sum()) + 0.01
    related = min(_LENGTH_SPREAD, unrelated)
    odds = np.log(unrelated / related) + difference**2 / 2 * (unrelated**-2 - related**-2)
    evidence: Floats = 2 * odds.clip(-2, 2)
    return evidence


def rows_with_text(sizes: NDArray[np.int32]) -> Ints:
    """A row that is blank on both sides fits any other such row, and so says nothing of a shift."""
    return np.flatnonzero(sizes.any(axis=1))


def shifted_windows(sizes: NDArray[np.int32]) -> list[tuple[range, int]]:
    """Return where sources match the lengths of nearby targets far better than their own."""
    filled = rows_with_text(sizes)
    # Differences between neighbours, so that a corpus sorted by length shows no false match.
    changes = np.diff(np.log1p(sizes[filled], dtype=np.float32), axis=0)
    margin = max(SHIFTS)
    window = min(WINDOW, len(changes) - 2 * margin)
    if window < _SMALLEST_WINDOW:
        return []
    span = (len(changes) - 2 * margin) // window * window

    def windows(side: int, shift: int) -> NDArray[np.float32]:
        rows = changes[margin + shift :, side][:span].reshape(-1, window)
        unit: NDArray[np.float32] = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
        return unit

    sources = windows(0, 0)
    own, *others = ((sources * windows(1, shift)).sum(1) for shift in (0, *SHIFTS))
    best = np.max(others, axis=0)
    shifted = np.flatnonzero((best > 0.6) & (best > own + 0.4)).tolist()
    shifts = np.argmax(others, axis=0)
    starts = {index: margin + index * window for index in shifted}
    return [
        (range(filled[at], filled[at + window]), SHIFTS[shifts[index]])
        for index, at in starts.items()
    ]
