"""Tell which of a corpus's two languages a text is spelled like, from the corpus alone."""

from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.alignment.word_model import LONGEST, Floats, Ints
from nmt.formats.corpora.pairs import Pair

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_ORDER = 4  # letters
_SMOOTHING = 5.0  # how many times a context must occur to count as much as the shorter one
_RAREST = 1e-4  # the probability of a letter that has never been seen


def letters_of(text: str) -> str:
    return _NOT_LETTERS.sub(" ", text[:LONGEST].lower()).strip()


def spelling_scores(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    """Return the mean log-probability of a letter, by (language, side, pair).

    Each half of the pairs is scored by what the other half has taught.
    """
    texts = [f"{letters_of(pair[side])} " for side in (0, 1) for pair in pairs]
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.int64)
    lengths = np.array([len(text) for text in texts])
    text = np.repeat(np.arange(len(texts)), lengths)
    side, pair = np.divmod(text, len(pairs))
    half = pair % 2
    probabilities = np.full((2, len(letters)), _RAREST)
    contexts: Ints = np.zeros_like(letters)
    for _ in range(_ORDER):
        runs = np.unique(contexts * 2**21 + letters, return_inverse=True)[1]
        for language in 0, 1:
            seen, possible = (_counts(ids, side == language, half) for ids in (runs, contexts))
            probabilities[language] = (seen + _SMOOTHING * probabilities[language]) / (
                possible + _SMOOTHING
            )
        contexts = np.roll(runs, 1)
    means = [np.bincount(text, np.log(each)) / lengths for each in probabilities]
    return np.reshape(means, (2, 2, len(pairs)))


def _counts(ids: Ints, counted: NDArray[np.bool_], half: Ints) -> Floats:
    """Return, for each id, how often it occurs in the other half, where `counted` is true."""
    counts: Floats = np.bincount(2 * ids + half, counted, 2 * ids.max() + 2)[2 * ids + 1 - half]
    return counts
