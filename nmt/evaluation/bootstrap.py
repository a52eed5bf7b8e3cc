"""Intervals and paired tests, from resamples of the test set (Koehn 2004)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

RESAMPLES, SEED = 1000, 12345


def resampled_sums(tables: Sequence[Array]) -> list[Array]:
    """From (lines, counts) tables to (resamples, counts) sums. All get the same resamples."""
    joint, rng = np.hstack(tables), np.random.default_rng(SEED)
    lines = len(joint)
    draws = (rng.integers(lines, size=lines) for _ in range(RESAMPLES))
    sums = np.array([np.bincount(draw, minlength=lines).astype(float) @ joint for draw in draws])
    return np.hsplit(sums, np.cumsum([table.shape[1] for table in tables])[:-1])


def interval(scores: Array) -> tuple[float, float]:
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)


def p_value(scores: Array, baseline: Array, differing: int) -> float:
    """Twice the share of resamples in which the loser does at least as well as the winner.

    Ties count against significance. sacreBLEU's test leaves them out, and so can find two
    identical systems different. And n `differing` lines all agree by chance once in 2^(n - 1).
    """
    fewer = min(int((scores <= baseline).sum()), int((scores >= baseline).sum()))
    return min(1.0, max(2 * (fewer + 1) / (len(scores) + 1), 0.5 ** (differing - 1)))
