"""The output layer, for a search that wants only each row's best few pieces."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from nmt.engines.pytorch.linear import Linear, RoughLinear, has_kernels

Scores = NDArray[np.float32]
Indices = NDArray[np.int64]

_GROUPS = 128
_MANY_ROWS, _MANY_PIECES = 8, 12
_WORTH_SCREENING = 1 << 17  # weights
_LOG2_E = math.log2(math.e)


@dataclass(frozen=True)
class TopKRequest:
    """What a search asks for at every step."""

    count: int
    end: int
    banned: Tensor  # from `Output.ruled_out`; includes `end`
    exact: bool


class Output:
    """The output projection, the softmax and the choice of the top k pieces.

    Unless the search must be exact, it finds the best pieces in int8, and rescores those in fp32.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._size, spare = len(bias), -len(bias) % _GROUPS
        # Logits are in base 2, because exp2 takes a third of the time of exp.
        self._bias = F.pad(bias, (0, spare), value=-1e4).mul_(_LOG2_E)
        # A shift that all rows share changes no probability, and would waste the integers' range.
        self._weight = F.pad(weight, (0, 0, 0, spare)).sub_(weight.mean(0)).mul_(_LOG2_E)
        self._screens = has_kernels(weight) and weight.numel() >= _WORTH_SCREENING
        # On a CPU, few enough rows that their logits stay in cache for the passes over them.
        self._rows = 128 if bias.is_cpu else 2**27 // self._size

    @cached_property
    def _exact(self) -> Linear:
        return Linear(self._weight, self._bias)

    @cached_property
    def _rough(self) -> RoughLinear:
        return RoughLinear(self._weight, self._bias)

    def ruled_out(self, tokens: list[int]) -> Tensor:
        return torch.tensor(
            [*tokens, *range(self._size, len(self._bias))], device=self._bias.device
        )

    def best(
        self, states: Tensor, wanted: TopKRequest, blocked: Tensor | None
    ) -> tuple[Scores, Indices]:
        """Return (rows, 1 + count) log-probabilities and pieces: the end token, then the top k.

        `blocked` is (rows, any number): further pieces that each row may not emit.
        """
        screening, count = self._screens and not wanted.exact, min(wanted.count, self._size)
        linear, rows = self._rough if screening else self._exact, states.shape[0]
        odds, tokens = (
            np.empty((rows, 1 + count), np.float32),
            np.full((rows, 1 + count), wanted.end),
        )
        peaks, totals = np.empty((2, rows, 1), np.float32)
        for start in range(0, rows, self._rows):
            part = slice(start, start + self._rows)
            every = linear(states[part]).float()
            peak = every.amax(1, keepdim=True)
            total = every.sub_(peak).exp2_().sum(1, keepdim=True)
            found = torch.cat([peak, total, every[:, wanted.end, None]], dim=1).cpu().numpy()
            peaks[part, 0], totals[part, 0], odds[part, 0] = found.T
            every.index_fill_(1, wanted.banned, -1)
            if blocked is not None:
                every.scatter_(1, blocked[part], -1)
            odds[part, 1:], tokens[part, 1:] = _top(every, count)
        allowed = odds >= 0
        if screening:
            logits = np.einsum("rkw,rw->rk", self._weight.numpy()[tokens], states.numpy())
            precise = np.exp2(np.minimum(logits + self._bias.numpy()[tokens] - peaks, 60))
            totals += ((precise - odds) * allowed).sum(1, keepdims=True)
            odds = precise
        return np.where(allowed, np.log(np.maximum(odds / totals, 1e-37)), -np.inf), tokens


def _top(odds: Tensor, count: int) -> tuple[Scores, Indices]:
    """Return what `topk` does, in a tenth of its time. This overwrites values in `odds`."""
    if count > _MANY_PIECES or not odds.is_cpu:
        best = odds.topk(count)
        return best.values.cpu().numpy(), best.indices.cpu().numpy()
    if count == 1 or odds.shape[0] < _MANY_ROWS:
        return _in_turn(odds.numpy(), count)
    # The best values all lie in the groups that have the best maxima. A column is a group.
    grid = odds.view(odds.shape[0], -1, _GROUPS)
    _, groups = _in_turn(grid.amax(1).numpy(), count)
    rows, depth = np.arange(len(groups))[:, None], grid.shape[1]
    values, places = _in_turn(grid.numpy()[rows, :, groups].reshape(len(rows), -1), count)
    return values, places % depth * _GROUPS + groups[rows, places // depth]


def _in_turn(odds: Scores, count: int) -> tuple[Scores, Indices]:
    """Return each row's top `count` by repeated argmax, which NumPy vectorises, unlike a top-k."""
    rows = np.arange(len(odds))
    values, indices = (
        np.empty((count, len(rows)), np.float32),
        np.empty((count, len(rows)), np.int64),
    )
    for turn in range(count):
        indices[turn] = best = odds.argmax(1)
        values[turn] = odds[rows, best]
        odds[rows, best] = -2
    return values.T, indices.T
