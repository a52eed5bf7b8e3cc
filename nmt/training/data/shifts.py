"""Find stretches where a lost or added line has shifted one side of a corpus against the other."""

import logging
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from nmt.formats.corpora.pairs import Pair
from nmt.training.data.word_model import Floats, Ints, WordModel

log = logging.getLogger(__name__)

_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)
_WINDOW, _SMALLEST_WINDOW = 200, 40
_SHORTEST_STRETCH = 3
_NEIGHBOURHOOD = 7  # pairs; where three of so many fit badly, other alignments are tried
_COST_OF_A_CHANGE = 6.0  # of alignment, in the unit of the word model's scores
_MOST_EVIDENCE = 8.0  # from one pair, so that no single lucky pair makes a stretch
_LENGTH_SPREAD = 0.17  # of the logarithm of a translation's length, given its source's
_AT_ONCE = 2000  # pairs


def shifted_stretches(
    pairs: Sequence[Pair], fits_badly: NDArray[np.bool_], model: WordModel
) -> dict[int, int]:
    """Map the index of each shifted pair to how much further on its source's target is."""
    sizes = np.array([[len(side) for side in pair] for pair in pairs], np.int32)
    # From a long shifted stretch the word model has learned wrong words, but lengths still tell.
    by_length = np.zeros(len(pairs), bool)
    for window, _ in _shifted_windows(sizes):
        by_length[max(0, window.start - _WINDOW) : window.stop + _WINDOW] = True
    near = np.ones(min(_NEIGHBOURHOOD, len(pairs)))
    in_doubt = np.convolve(np.convolve(fits_badly, near, "same") >= 3, near, "same") > 0
    indices = np.flatnonzero(in_doubt | by_length)
    if not len(indices):
        return {}
    shifts, lengths, by_words = np.array([0, *_SHIFTS]), np.log(sizes + 10), ~by_length[indices]
    evidence = np.stack([_length_evidence(lengths, indices, shift) for shift in shifts], 1)
    # The model has learned each pair as it stands, so it cannot be asked about that one. Its
    # lengths still count, or in a list of rare words any other alignment would beat it by those.
    evidence[by_words & ~fits_badly[indices], 0] = _MOST_EVIDENCE
    for column, shift in enumerate(_SHIFTS, 1):
        evidence[by_words, column] += _word_evidence(pairs, indices[by_words], shift, model)
    evidence = evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    found: dict[int, int] = {}
    for rows in np.split(np.arange(len(indices)), np.flatnonzero(np.diff(indices) > 1) + 1):
        path = zip(indices[rows].tolist(), shifts[_best_path(evidence[rows])].tolist(), strict=True)
        for shift, group in groupby(path, key=lambda step: step[1]):
            stretch = [(index, shift) for index, _ in group if 0 <= index + shift < len(pairs)]
            if shift and len(stretch) >= _SHORTEST_STRETCH:
                found.update(stretch)
    return found


def _word_evidence(pairs: Sequence[Pair], indices: Ints, shift: int, model: WordModel) -> Floats:
    """Return how well each of these sources fits the target that is `shift` further on."""
    others = (indices + shift).clip(0, len(pairs) - 1)
    moved = [(pairs[i][0], pairs[j][1]) for i, j in zip(indices, others, strict=True)]
    chunks = (moved[start : start + _AT_ONCE] for start in range(0, len(moved), _AT_ONCE))
    return np.concatenate([np.zeros(0), *map(model.score_unseen, chunks)])


def _length_evidence(lengths: Floats, indices: Ints, shift: int) -> Floats:
    """Return the log-odds of the pairs' lengths, between translations and unrelated lines."""
    others = (indices + shift).clip(0, len(lengths) - 1)
    difference = lengths[indices, 0] - lengths[others, 1] - (lengths[:, 0] - lengths[:, 1]).mean()
    unrelated = np.sqrt(lengths.var(0).sum()) + 0.01
    related = min(_LENGTH_SPREAD, unrelated)
    odds = np.log(unrelated / related) + difference**2 / 2 * (unrelated**-2 - related**-2)
    evidence: Floats = 2 * odds.clip(-2, 2)
    return evidence


def _best_path(evidence: Floats) -> list[int]:
    """Return the column for each row that gathers the most evidence, by Viterbi's algorithm."""
    columns = np.arange(evidence.shape[1])
    totals, back_pointers = np.where(columns == 0, 0.0, -_COST_OF_A_CHANGE), []
    for row in evidence:
        changed = totals.max() - _COST_OF_A_CHANGE
        back_pointers.append(np.where(totals >= changed, columns, totals.argmax()))
        totals = np.maximum(totals, changed) + row
    path = [int(np.argmax(totals - _COST_OF_A_CHANGE * (columns != 0)))]
    for pointers in reversed(back_pointers[1:]):
        path.append(int(pointers[path[-1]]))
    return path[::-1]


def warn_of_shift(sizes: NDArray[np.int32], name: str) -> None:
    """This needs only each side's size, so training can afford it on any corpus."""
    for window, shift in _shifted_windows(sizes)[:1]:
        log.warning(
            f"{name}: the two sides look shifted against each other by {abs(shift)}, from before "
            f"pair {window.stop}. `nmt check` lists the lines: look for one that was lost or added."
        )


def _shifted_windows(sizes: NDArray[np.int32]) -> list[tuple[range, int]]:
    """Return where sources match the lengths of nearby targets far better than their own."""
    # Differences between neighbours, so that a corpus sorted by length shows no false match.
    changes = np.diff(np.log1p(sizes, dtype=np.float32), axis=0)
    margin = max(_SHIFTS)
    window = min(_WINDOW, len(changes) - 2 * margin)
    if window < _SMALLEST_WINDOW:
        return []
    span = (len(changes) - 2 * margin) // window * window

    def windows(side: int, shift: int) -> NDArray[np.float32]:
        rows = changes[margin + shift :, side][:span].reshape(-1, window)
        unit: NDArray[np.float32] = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
        return unit

    sources = windows(0, 0)
    own, *others = ((sources * windows(1, shift)).sum(1) for shift in (0, *_SHIFTS))
    best = np.max(others, axis=0)
    shifted = np.flatnonzero((best > 0.6) & (best > own + 0.4)).tolist()
    shifts = np.argmax(others, axis=0)
    starts = {index: margin + index * window for index in shifted}
    return [(range(at, at + window), _SHIFTS[shifts[index]]) for index, at in starts.items()]
