"""Find stretches where a lost or added line has shifted one side of a corpus against the other."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from nmt.alignment.lengths import SHIFTS, WINDOW, length_evidence, rows_with_text, shifted_windows
from nmt.alignment.word_model import Floats, Ints, WordModel
from nmt.formats.corpora.pairs import Pair

_SHORTEST_STRETCH = 3
_NEIGHBOURHOOD = 7  # pairs; where three of so many fit badly, other alignments are tried
_COST_OF_A_CHANGE = 6.0  # of alignment, in the unit of the word model's scores
_MOST_EVIDENCE = 8.0  # from one pair, so that no single lucky pair makes a stretch
_AT_ONCE = 2000  # pairs


def shifted_stretches(
    pairs: Sequence[Pair], fits_badly: NDArray[np.bool_], model: WordModel
) -> dict[int, int]:
    """Map the index of each shifted pair to how much further on its source's target is."""
    sizes = np.array([[len(side) for side in pair] for pair in pairs], np.int32)
    rows = rows_with_text(sizes).tolist()
    found = _shifts([pairs[row] for row in rows], sizes[rows], fits_badly[rows], model)
    return {rows[at]: rows[at + shift] - rows[at] for at, shift in found.items()}


def _shifts(
    pairs: Sequence[Pair], sizes: NDArray[np.int32], fits_badly: NDArray[np.bool_], model: WordModel
) -> dict[int, int]:
    # From a long shifted stretch the word model has learned wrong words, but lengths still tell.
    by_length = np.zeros(len(pairs), bool)
    for window, _ in shifted_windows(sizes):
        by_length[max(0, window.start - WINDOW) : window.stop + WINDOW] = True
    near = np.ones(min(_NEIGHBOURHOOD, len(pairs)))
    in_doubt = np.convolve(np.convolve(fits_badly, near, "same") >= 3, near, "same") > 0
    indices = np.flatnonzero(in_doubt | by_length)
    if not len(indices):
        return {}
    shifts, lengths, by_words = np.array([0, *SHIFTS]), np.log(sizes + 10), ~by_length[indices]
    evidence = np.stack([length_evidence(lengths, indices, shift) for shift in shifts], 1)
    # The model has learned each pair as it stands, so it cannot be asked about that one. Its
    # lengths still count, or in a list of rare words any other alignment would beat it by those.
    evidence[by_words & ~fits_badly[indices], 0] = _MOST_EVIDENCE
    for column, shift in enumerate(SHIFTS, 1):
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
