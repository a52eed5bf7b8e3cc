"""Which words of a translation answer to which words of its source.

A model's attention has the first vote. Words that are spelled alike, the words' places and their
neighbours settle what it leaves open, and decide alone where there is no attention.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

Weights: TypeAlias = NDArray[np.float32]  # (target words, source words)

_LIKENESS = 100  # how many times likelier a link is between words that are spelled the same
_DISTANCE, _DISTANCE_ALONE = 1.0, 4.0  # how fast that falls with distance; with no attention
# In a run's score, where a word that surely belongs gains 0.5:
_SIZE_COST = 0.15  # for being e times as long or as short as expected
_PAUSE_COST = 0.7  # for each comma, bracket or quote more than the source's words have among them
_FILLER_GAIN = -0.1  # at most, for a short word that is not the best for any source word
_SHORT_WORD = regex.compile(r"\p{Lu}?\p{Ll}{1,2}|\p{Ll}{3}")
_TINY = 1e-6


class Correspondence:
    """Ranges here count words. Gap i is the one before word i."""

    def __init__(
        self,
        sources: Sequence[str | int],
        targets: Sequence[str | int],
        attention: Weights | None,
    ) -> None:
        """A number among the words is the index of a span, which is the same on both sides."""
        rows, columns = ((np.arange(len(side)) + 0.5) / len(side) for side in (targets, sources))
        distances = np.abs(rows[:, None] - columns)
        if attention is None:
            weights = np.exp(-_DISTANCE_ALONE * distances)
        else:
            weights = (attention + _TINY) * np.exp(-_DISTANCE * distances)
        weights = _shares(weights * (1 + _LIKENESS * _likeness(sources, targets) ** 2))
        padded = np.pad(weights, 1)
        weights = _shares(weights * (1 + padded[:-2, :-2] + padded[2:, 2:]))
        # A source word that many words attend to is less surely the origin of each.
        self._weights = _shares(weights / np.sqrt(weights.sum(axis=0) + 0.001))
        self._is_short = np.array([bool(_SHORT_WORD.fullmatch(str(word))) for word in targets])
        # Of the two words that "bought" becomes in "habe ... gekauft", the longer has the meaning.
        self._importance = np.array([min(len(str(word)) / 8, 1) ** 0.3 for word in targets])
        self._stretch = len(targets) / len(sources)

    def sureness(self, words: range) -> float:
        """Return the largest share that any target word has in these source words."""
        return float(self._shares_in(words).max())

    def best_word(self, word: int, among: range) -> int:
        """Return the target word that answers best to a source word."""
        return among.start + int(self._weights[among, word].argmax())

    def best_cut(self, gap: int) -> int:
        """Return the target's gap that best parts the words on the two sides of a source's gap."""
        return int(_totals(self._shares_in(range(gap)) - 0.5).argmax())

    def best_run(
        self,
        words: range,
        free: Sequence[bool],
        needed: Sequence[int],
        pauses: Sequence[bool],
        own_pauses: int,
        edges: Sequence[bool],
    ) -> range | None:
        """Return the run of `free` target words, with all `needed`, that answers best to `words`.

        `pauses` says which gaps have punctuation, and `edges` at which a run may start or end.
        """
        shares = self._shares_in(words)
        # Part of a compound never has half of it, so the bar falls with the best share.
        gains = (shares - min(0.5, 0.7 * shares.max())) * self._importance
        # The Sie of "Schalten Sie" attends to the verb too, for want of a word of its own.
        is_filler = self._is_short.copy()
        is_filler[self._weights[:, words].argmax(axis=0)] = False
        totals = _totals(np.where(is_filler, np.minimum(gains, _FILLER_GAIN), gains))
        taken, paused = _totals(np.logical_not(free)), _totals(pauses)
        gaps = np.flatnonzero(edges)
        starts, ends = gaps[:, None], gaps[None, :]
        crossed = paused[ends] - paused[starts + 1]
        sizes = np.maximum(ends - starts, 1) / (len(words) * self._stretch)
        scores = totals[ends] - totals[starts]
        scores -= _PAUSE_COST * np.maximum(crossed - own_pauses, 0)
        scores -= _SIZE_COST * np.abs(np.log(sizes))
        possible = (starts < ends) & (taken[starts] == taken[ends])
        if needed:
            possible &= (starts <= min(needed)) & (ends > max(needed))
        if not possible.any():
            return None
        start, end = divmod(int(np.where(possible, scores, -np.inf).argmax()), len(gaps))
        return range(gaps[start], gaps[end])

    def _shares_in(self, words: range) -> Weights:
        shares: Weights = self._weights[:, words.start : words.stop].sum(axis=1)
        return shares


def _totals(values: "Sequence[bool] | NDArray[np.generic]") -> NDArray[np.float64]:
    """Return the sum of the values before each index, and last that of all."""
    return np.concatenate([[0.0], np.cumsum(values)])


def _shares(weights: "NDArray[np.floating]") -> Weights:
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _likeness(sources: Sequence[str | int], targets: Sequence[str | int]) -> Weights:
    """Return the Dice coefficient of the letter trigrams of each pair of words."""
    columns = list(map(_trigrams, sources))
    rows = map(_trigrams, targets)
    return np.array([[2 * len(a & b) / (len(a) + len(b)) for b in columns] for a in rows], "f")


def _trigrams(word: str | int) -> set[str | int]:
    if isinstance(word, int):
        return {word}
    padded = f" {word.casefold()} "
    return {padded[at : at + 3] for at in range(len(padded) - 2)}
