"""Fit the weights of a model's confidence to the chrF of its dev sentences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FEWEST_SENTENCES = 60
LEAST_CORRELATION = 0.3  # of ranks, on sentences that the weights were not fitted to
_FOLDS, _RIDGE = 5, 10.0

Floats = NDArray[np.float64]


def calibrate(signals: Sequence[Sequence[float]], chrfs: Sequence[float]) -> list[float] | None:
    """Return a weight for each signal, of which the first is 1; or None if they predict little."""
    if len(chrfs) < FEWEST_SENTENCES:
        return None
    inputs, wanted = np.array(signals), np.array(chrfs) / 100
    predicted, folds = np.zeros(len(wanted)), np.arange(len(wanted)) % _FOLDS
    for fold in range(_FOLDS):
        held = folds == fold
        predicted[held] = inputs[held] @ _ridge_regression(inputs[~held], wanted[~held])
    # With few sentences, chance alone gives some correlation.
    if rank_correlation(predicted, wanted) < max(LEAST_CORRELATION, 3 / len(wanted) ** 0.5):
        return None
    return [round(weight, 4) for weight in _ridge_regression(inputs, wanted).tolist()]


def rank_correlation(one: Floats, other: Floats) -> float:
    """Return Spearman's coefficient; or 0 if a side is constant."""
    left, right = (_ranks(values) - (len(values) - 1) / 2 for values in (one, other))
    return float(left @ right / (np.linalg.norm(left) * np.linalg.norm(right) or 1))


def _ranks(values: Floats) -> Floats:
    """Equal values share the mean of their ranks."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts + 1) / 2)[group]
    return ranks


def _ridge_regression(inputs: Floats, wanted: Floats) -> Floats:
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-3
    scaled = (inputs - mean) / spread
    gram = scaled.T @ scaled + _RIDGE * np.eye(len(mean))
    weights: Floats = np.linalg.solve(gram, scaled.T @ (wanted - wanted.mean())) / spread
    weights[0] = wanted.mean() - weights @ mean
    return weights
