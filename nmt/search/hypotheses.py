"""A search's requests and settings, the hypotheses that it finds, and how they are ranked."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmt.search.steering import Steering

DEFAULT_BEAM = 4
MAX_BEAM = 256
# The log-probability of the blank that a search gives if it can finish nothing: because a model's
# numbers overflow, or steering rules out every way to end.
IMPOSSIBLE = -1e9

OnBatchDone = Callable[[int], object] | None  # called with the size of each finished batch


class SearchRequest(NamedTuple):
    """One sentence for an engine, with the rules that its translation must follow."""

    tokens: list[int]  # with the end token
    limit: int  # the most tokens that the translation may have
    allowed: frozenset[int] = frozenset()  # the placeholder symbols that it may write
    no_repeat: int = 0  # never repeat an n-gram of this many tokens; 0 allows anything
    steering: Steering | None = None  # changes the probabilities of each next token

    def limit_to(self, most: int) -> "SearchRequest":
        return self if self.limit <= most else self._replace(limit=most)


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
    """How widely to search and how to rank, for all the requests of one call."""

    beam: int = DEFAULT_BEAM
    n_best: int = 1
    length_ratio: float = 1.0  # target tokens for each source token, in the training corpus
    length_penalty: float = 0.0  # for a translation shorter than that ratio predicts
    shortcuts: bool = True  # allow pruning, which seldom changes the best result

    @property
    def is_exact(self) -> bool:
        return not self.shortcuts or self.beam == 1 or self.n_best > 1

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
    symbols: Sequence[int] = ()  # for placeholders; banned unless a request allows them
    text: Callable[[list[int]], Hashable] = tuple  # hypotheses with the same text count as one


class FinishedHypotheses:
    """The complete hypotheses of one sentence."""

    def __init__(self, request: SearchRequest, settings: SearchSettings) -> None:
        self.request, self.settings = request, settings
        self.ranked: dict[Hashable, tuple[float, Hypothesis]] = {}
        self.rank_to_beat = -math.inf  # the rank needed to enter the n best

    def add(self, tokens: list[int], log_probability: float, text: Hashable) -> None:
        request = self.request
        cut_off, blocked = len(tokens) == request.limit, request.no_repeat > 0
        hypothesis = Hypothesis(tokens, log_probability, cut_off, blocked)
        rank = self.settings.rank(hypothesis, len(request.tokens))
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
