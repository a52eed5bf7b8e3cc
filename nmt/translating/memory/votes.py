"""Let the examples' decoder states that are nearest to the search's own vote on its next token.

This follows Dai et al. 2023, except that a vote multiplies the model's probability and is not mixed
with it. Of two words that both fit, a distant example then chooses the user's, while even a close
one cannot bring in a word that the source does not call for.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.search.steering import Steer
from nmt.translating.memory.examples import Example

# A vote's logarithm is a weighted sum. The weights are those under which people's translations were
# likeliest, and came out alike for each of three models: see "Memory" in docs/benchmarks.md.
_BASE = -1.9
_CLOSENESS = 6.4  # the cosine of the two states
_COVERAGE = 3.8  # the share of the sentence's words that the example has
_FAMILIARITY = -3.4  # the model's mean probability for the examples' tokens: it has less to learn

_VOTERS = 8
_LEAST_CLOSENESS = 0.2
_MOST_SURPRISE = 30.0  # nats
_OVERRULING = 0.15  # how much less close a correction's state may be than one that it overrules


class Voter(NamedTuple):
    example: Example
    coverage: float
    rank: int  # 0 for the most trusted part of the memory


class Votes:
    """The steering of one sentence."""

    def __init__(self, voters: Sequence[Voter], background: NDArray[np.float32]) -> None:
        """`background` has states of other text, without which one example would set the scale."""
        examples = [voter.example for voter in voters]
        sizes = [len(example.tokens) for example in examples]
        self._tokens = [token for example in examples for token in example.tokens]
        self._ranks: list[int] = np.repeat([voter.rank for voter in voters], sizes).tolist()

        # Raw states all point one way, and a few of their dimensions drown the others.
        states = np.concatenate([*(each.states for each in examples), background], dtype=np.float32)
        self._centre = states.mean(0)
        states -= self._centre
        self._scale = 1 / np.sqrt(np.square(states).mean(0) + 1e-12)
        self._keys = states[: len(self._tokens)] * self._scale  # (tokens, width)
        self._keys /= np.linalg.norm(self._keys, axis=1, keepdims=True) + 1e-12

        scores = np.concatenate([example.scores for example in examples])
        coverage = np.repeat([voter.coverage for voter in voters], sizes)
        offsets = _BASE + _COVERAGE * coverage + _FAMILIARITY * np.exp(scores).mean()
        # In the very same state, a vote makes up for all the model's surprise at the user's token.
        slopes = _CLOSENESS + np.minimum(-scores, _MOST_SURPRISE)
        self._offsets: list[float] = offsets.tolist()
        self._slopes: list[float] = slopes.tolist()

    def __call__(self, tokens: list[int], state: NDArray[np.float32]) -> list[Steer]:
        query = (state - self._centre) * self._scale
        products, length = self._keys.dot(query), math.sqrt(query.dot(query)) + 1e-12
        nearest = products.argsort()[: -_VOTERS - 1 : -1]
        close = [
            (index, closeness)
            for index, product in zip(nearest.tolist(), products[nearest].tolist(), strict=True)
            if (closeness := product / length) > _LEAST_CLOSENESS
        ]
        rivals = (index for index, closeness in close if closeness > close[0][1] - _OVERRULING)
        rank = min(map(self._ranks.__getitem__, rivals), default=0)
        return [
            Steer(self._tokens[i], math.exp(self._offsets[i] + self._slopes[i] * closeness))
            for i, closeness in close
            if self._ranks[i] <= rank
        ]
