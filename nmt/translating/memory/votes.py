"""Let the examples' decoder states that are nearest to the search's own vote on its next token.

This follows Dai et al. 2023, except that a vote multiplies the model's probability and is not mixed
with it. Of two words that both fit, a distant example then chooses the user's, while a word
that the model finds unlikely needs a close one.
"""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nmt.search.steering import Steer
from nmt.translating.memory.examples import WORD_START, Example

# A vote's logarithm is a weighted sum. The weights began as those under which people's translations
# were likeliest, which were alike for three models. Searches on dev sets then adjusted them.
_BASE = -2.6
_CLOSENESS = 6.4  # the cosine of the two states
_COVERAGE = 3.8  # the share of the sentence's words that the example has
_FAMILIARITY = -3.4  # the model's mean probability for the examples' tokens: it has less to learn
_UNCALLED_FOR = -3.0  # the share of the token that came from words which the sentence lacks
_SAME_WORD = 2.5  # 1 if the token goes on with the word that the search has begun
_AGREEMENT = 2.5  # the logarithm of the number of close states that have this surprising token

_VOTERS = 8
_LEAST_CLOSENESS, _CLOSE, _SAME_STATE = 0.2, 0.35, 0.8  # cosines
_LEAST_SURPRISE, _SURPRISING, _MOST_SURPRISE = 1.0, 4.0, 30.0  # nats
_OVERRULING = 0.15  # how much less close a correction's state may be than one that it overrules


class Voter(NamedTuple):
    example: Example
    rank: int  # 0 for the most trusted part of the memory
    coverage: float
    is_lacking: list[bool]  # for each word of the example's source: the sentence lacks it

    def uncalled_for(self) -> NDArray[np.float64]:
        """Return for each token the share of its word that came from words the sentence lacks.

        The tokens of a word go together, or the search would begin it and end it as another.
        """
        words = np.cumsum(np.equal(self.example.before[:-1], WORD_START)) - 1
        links = np.eye(words[-1] + 1)[words].T @ self.example.links + 1e-4  # (target, source) words
        own = ~np.array(self.is_lacking, bool)
        taken = links @ own / links.sum(1).clip(1e-4)
        # A word that is new to the model attends to little, but no other takes from its source.
        given = (links / links.sum(0))[:, own].max(1, initial=0)
        return np.append(1 - np.maximum(taken, given)[words], 0)


class Votes:
    """The steering of one sentence."""

    def __init__(self, voters: Sequence[Voter], background: NDArray[np.float32]) -> None:
        """`background` has states of other text, without which one example would set the scale."""
        examples = [voter.example for voter in voters]
        sizes = [len(example.tokens) for example in examples]
        self._tokens = [token for example in examples for token in example.tokens]
        self._before = [token for example in examples for token in example.before]
        self._ranks: list[int] = np.repeat([voter.rank for voter in voters], sizes).tolist()

        # Raw states all point one way, and a few of their dimensions drown the others.
        states = np.concatenate([*(each.states for each in examples), background], dtype=np.float32)
        self._centre = states.mean(0)
        states -= self._centre
        self._scale = 1 / np.sqrt(np.square(states).mean(0) + 1e-12)
        self._keys = states[: len(self._tokens)] * self._scale  # (tokens, width)
        self._keys /= np.linalg.norm(self._keys, axis=1, keepdims=True) + 1e-12

        scores = np.concatenate([example.scores for example in examples])
        self._going_on = _continuations(self._before, scores.tolist())
        self.familiarity = float(np.exp(scores).mean())
        coverage = np.repeat([voter.coverage for voter in voters], sizes)
        offsets = _BASE + _COVERAGE * coverage + _FAMILIARITY * self.familiarity
        uncalled = np.concatenate([voter.uncalled_for() for voter in voters])
        self._offsets: list[float] = (offsets + _UNCALLED_FOR * uncalled).tolist()
        # Attention is never all on one word, so a quarter either way counts for nothing.
        called_for = np.clip(1.5 - 2 * uncalled, 0, 1)
        self._surprises: list[float] = (np.minimum(-scores, _MOST_SURPRISE) * called_for).tolist()

    def cautious(self) -> Self:
        """Return these votes only for what the model would not have written by itself."""
        fewer = copy(self)
        pairs = zip(self._offsets, self._surprises, self._before, strict=True)
        fewer._offsets = [
            offset if surprise > _LEAST_SURPRISE or before != WORD_START else -math.inf
            for offset, surprise, before in pairs
        ]
        return fewer

    def __call__(self, tokens: list[int], state: NDArray[np.float32]) -> list[Steer]:
        query = (state - self._centre) * self._scale
        cosines = self._keys.dot(query) / (math.sqrt(query.dot(query)) + 1e-12)
        nearest = cosines.argsort()[: -_VOTERS - 1 : -1].tolist()
        going_on = self._going_on.get(tokens[-1], ())[:_VOTERS] if tokens else ()
        closeness = {index: cosines.item(index) for index in (*nearest, *going_on)}
        rivals = (i for i in nearest if closeness[i] > closeness[nearest[0]] - _OVERRULING)
        rank = min(map(self._ranks.__getitem__, rivals), default=0)
        voters = [
            i for i in closeness if closeness[i] > _LEAST_CLOSENESS and self._ranks[i] <= rank
        ]
        close = [self._tokens[index] for index in voters if closeness[index] > _CLOSE]
        return [self._vote(index, closeness[index], index in going_on, close) for index in voters]

    def _vote(self, index: int, closeness: float, goes_on: bool, close: list[int]) -> Steer:
        """`close` has the token of each voter whose state is close."""
        token, surprise = self._tokens[index], self._surprises[index]
        strength = self._offsets[index] + _CLOSENESS * closeness + _SAME_WORD * goes_on
        if closeness > _CLOSE:
            strength += _AGREEMENT * math.log(close.count(token)) * min(surprise / _SURPRISING, 1)
        if goes_on or self._before[index] == WORD_START:
            # In much the same state, a vote makes up for all the model's surprise at the token.
            strength += surprise * min(closeness / _SAME_STATE, 1)
        return Steer(token, math.exp(strength))


def _continuations(before: list[int], scores: list[float]) -> dict[int, list[int]]:
    """Return the indices of the tokens inside words that are new to the model, by the token before.

    A word that it knows gets no help, or "Lehrer" would go on to the example's "Lehrerin".
    """
    found: dict[int, list[int]] = {}
    surprise = 0.0  # at the word so far
    for index, (token, score) in enumerate(zip(before, scores, strict=True)):
        surprise = -score if token == WORD_START else surprise - score
        if token != WORD_START and surprise > _LEAST_SURPRISE:
            found.setdefault(token, []).append(index)
    return found
