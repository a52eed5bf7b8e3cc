"""Dropout whose random state belongs to the caller, so that threads and resumed runs repeat it."""

import random

import torch
from torch import Tensor

from nmt.model.layers import Dropout


class MaskPool:
    """Random masks, drawn once and then sliced at random offsets.

    On a CPU, drawing a fresh mask costs three times the matrix product that it is applied to.
    """

    def __init__(self, rate: float, largest: int, seed: int, device: torch.device) -> None:
        """`largest` is the number of values in the largest tensor to be masked."""
        generator = torch.Generator().manual_seed(seed)
        kept = torch.rand(largest + 2**20, generator=generator) >= rate
        self.values = (kept / (1 - rate)).to(device)

    def dropout(self, seed: str) -> Dropout:
        """Return the masks for one forward pass."""
        return _Slices(self.values, random.Random(seed))


class _Slices:
    def __init__(self, values: Tensor, offsets: random.Random) -> None:
        self.values, self.offsets = values, offsets

    def mask(self, like: Tensor) -> Tensor:
        start = self.offsets.randrange(len(self.values) - like.numel())
        return self.values[start : start + like.numel()].view(like.shape)
