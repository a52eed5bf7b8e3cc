"""Sampled softmax: score a micro-batch against its own pieces and a random part of the rest.

The output layer is a third of a small model's work, and most of that goes on pieces that no
sentence in the batch could want.
"""

import random
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nmt.training.dataset import Dataset

EXACT_FROM = 0.85  # of the schedule; the rest trains against the whole vocabulary
_COUNTED_PAIRS = 50_000
_LEAST_CHANCE = 0.02


@dataclass(frozen=True)
class Sample:
    pieces: Tensor
    # Added to their logits, so that the sum of exponentials is unbiased: -log(chance of the draw).
    offsets: Tensor
    targets: Tensor  # as places in `pieces`


class OutputSampler:
    def __init__(self, dataset: Dataset, vocabulary: int, share: float) -> None:
        """Draw about `share` of the vocabulary, frequent target pieces most often."""
        pairs = dataset.take(np.arange(0, len(dataset), 1 + len(dataset) // _COUNTED_PAIRS))
        counts = np.bincount(np.concatenate([target for _, target in pairs]), minlength=vocabulary)
        chances = np.sqrt((counts + 1.0) / (counts.max() + 1))
        for _ in range(20):  # what clipping at 1 takes from the frequent goes to the others
            chances = (chances * share / chances.mean()).clip(max=1)
        self._chances = torch.from_numpy(chances.clip(min=_LEAST_CHANCE)).float()

    def draw(self, targets: Tensor, seed: str) -> Sample:
        generator = torch.Generator().manual_seed(random.Random(f"{seed} output").getrandbits(63))
        chances = self._chances.index_fill(0, targets, 1.0)
        drawn = torch.rand(len(chances), generator=generator) < chances
        pieces = drawn.nonzero()[:, 0]
        return Sample(pieces, -chances[pieces].log(), (drawn.cumsum(0) - 1)[targets])
