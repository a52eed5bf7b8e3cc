"""A search's settings, the hypotheses that it finds, and how they are ranked."""

import math
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

DEFAULT_BEAM = 4
MAX_BEAM = 256

OnBatchDone = Callable[[int], object] | None  # called with the size of each finished batch


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # without the end token
    log_probability: float  # including the end token
    cut_off: bool = False  # it reached the length limit
    blocked: bool = False  # it was found with repeats ruled out

    @property
    def length(self) -> int:
        return len(self.tokens) + 1

    @property
    def score(self) -> float:
        """The mean log-probability of a token."""
        return self.log_probability / self.length


@dataclass(frozen=True)
class SearchSettings:
    beam: int = DEFAULT_BEAM
    n_best: int = 1
    length_ratio: float = 1.0  # target tokens for each source token, in the training corpus
    length_penalty: float = 0.0  # for a translation shorter than that ratio predicts
    no_repeat: int = 0  # never repeat an n-gram of this many tokens; 0 allows anything
    shortcuts: bool = True  # allow pruning, which seldom changes the best result
    max_length: int = sys.maxsize  # what a model with a table of positions can write at most

    @property
    def is_exact(self) -> bool:
        return not self.shortcuts or self.beam == 1 or self.n_best > 1

    def limit(self, source_length: int) -> int:
        """Return the most tokens that a translation may have."""
        return min(int(2 * max(self.length_ratio, 1.0) * source_length) + 10, self.max_length)

    def rank(self, hypothesis: Hypothesis, source_length: int) -> float:
        """Return the length-normalised log-probability, less a penalty for being too short.

        Unlike an exponent on the length, the penalty ends at the expected length, so it stops
        a weak model from leaving things out without rewarding it for running on.
        """
        shortfall = math.log(self.length_ratio * source_length / hypothesis.length)
        return hypothesis.score - self.length_penalty * max(shortfall, 0.0)


@dataclass(frozen=True)
class Vocabulary:
    """All that search knows of tokens."""

    end: int
    banned: Sequence[int] = ()
    copied: Sequence[int] = ()  # allowed only where the source has them
    text: Callable[[list[int]], Hashable] = tuple  # hypotheses with the same text count as one


class FinishedHypotheses:
    """The complete hypotheses of one sentence."""

    def __init__(self, source_length: int, settings: SearchSettings) -> None:
        self.source_length, self.settings = source_length, settings
        self.limit = settings.limit(source_length)
        self.ranked: dict[Hashable, tuple[float, Hypothesis]] = {}
        self.rank_to_beat = -math.inf  # the rank needed to enter the n best

    def add(self, hypothesis: Hypothesis, text: Hashable) -> None:
        rank = self.settings.rank(hypothesis, self.source_length)
        if text not in self.ranked or rank > self.ranked[text][0]:
            self.ranked[text] = rank, hypothesis
        if len(self.ranked) >= self.settings.n_best:
            self.rank_to_beat = sorted(rank for rank, _ in self.ranked.values())[
                -self.settings.n_best
            ]

    def is_open(self, best_live: float, length: int) -> bool:
        """Return whether a live hypothesis of this log-probability and length is worth a step."""
        if self.settings.beam == 1:
            return not self.ranked
        # It is given two more tokens for free, such as a full stop and the end.
        return best_live / (length + 2) > self.rank_to_beat

    def best_first(self) -> list[Hypothesis]:
        return [found for _, found in sorted(self.ranked.values(), key=lambda item: -item[0])]
