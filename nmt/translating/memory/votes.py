"""Let the nearest decoder states of a few examples vote on each next token (Dai et al. 2023)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nmt.search.steering import Steer
from nmt.translating.memory.examples import Example


class Votes:
    def __init__(self, examples: Sequence[Example]) -> None:
        states = np.concatenate([each.states for each in examples], dtype=np.float32)
        self._tokens = [token for each in examples for token in each.tokens]
        self._centre, self._spread = states.mean(0), states.std(0) + 1e-3
        keys = (states - self._centre) / self._spread
        self._keys = keys / np.linalg.norm(keys, axis=1, keepdims=True)

    def __call__(self, tokens: list[int], state: NDArray[np.float32]) -> list[Steer]:
        query = (state - self._centre) / self._spread
        closeness = self._keys @ query / np.linalg.norm(query)
        best = int(closeness.argmax())
        trust = min(2 * float(closeness[best]) - 1, 0.99)
        return [Steer(self._tokens[best], trust)] if trust > 0 else []
