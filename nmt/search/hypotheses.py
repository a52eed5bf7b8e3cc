"""What a search is asked for, what it finds, and how its findings are ranked."""

import math
from collections.abc import Callable
from dataclasses import dataclass

DEFAULT_BEAM = 4
MAX_BEAM = 256

Progress = Callable[[int], object] | None  # hears how many sources each batch has finished


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # without the end token
    log_probability: float  # with it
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
    no_repeat: int = 0  # never repeat a run of this many tokens; 0 allows anything

    def limit(self, source_length: int) -> int:
        """The most tokens that a translation may have."""
        return int(2 * max(self.length_ratio, 1.0) * source_length) + 10

    def rank(self, hypothesis: Hypothesis, source_length: int) -> float:
        """Length-normalised log-probability, less a penalty for falling short.

        Unlike an exponent on the length, the penalty ends at the expected length, so it stops
        a weak model from leaving things out without paying it for running on.
        """
        shortfall = math.log(self.length_ratio * source_length / hypothesis.length)
        return hypothesis.score - self.length_penalty * max(shortfall, 0.0)
