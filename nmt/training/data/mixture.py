"""The datasets that a run trains on together, and how often each one's pairs come up."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nmt.spans.respelling import Spellings
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.dataset import Dataset

_MOST_REPEATS = 10  # of a small dataset's pairs in an epoch
_COUNTED_PAIRS = 50_000


@dataclass(frozen=True)
class Part:
    dataset: Dataset
    tokenizer: Tokenizer  # set to its direction
    synthetic: bool = False
    spellings: Spellings = field(default_factory=Spellings)


def sampled_sizes(sizes: Sequence[int]) -> list[int]:
    """Return how many pairs of each dataset make an epoch.

    A dataset of a hundredth the size of the largest gets a tenth as many, so it is not drowned.
    """
    return [round(size * min((max(sizes) / size) ** 0.5, _MOST_REPEATS)) for size in sizes]


class Mixture:
    def __init__(self, parts: Sequence[Part], epoch_pairs: int | None = None) -> None:
        """With `epoch_pairs`, an epoch has that many, in the usual proportions."""
        self.parts = parts
        sizes = sampled_sizes([len(part.dataset) for part in parts])
        scale = (epoch_pairs or sum(sizes)) / sum(sizes)
        self.sizes = [max(1, round(size * scale)) for size in sizes]

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def tokens_per_side(self) -> float:
        """In an epoch."""
        return sum(
            part.dataset.tokens_per_side * size / len(part.dataset)
            for part, size in zip(self.parts, self.sizes, strict=True)
        )

    def epoch(self, rng: np.random.Generator) -> list[NDArray[np.int64]]:
        """Return the indices of each part's pairs, in a random order."""
        return [
            np.resize(rng.permutation(len(part.dataset)), size)
            for part, size in zip(self.parts, self.sizes, strict=True)
        ]

    def target_counts(self, vocabulary: int) -> NDArray[np.int64]:
        """Return how often each piece is in the targets of a sample of an epoch."""
        step, orders = 1 + len(self) // _COUNTED_PAIRS, self.epoch(np.random.default_rng(0))
        targets = [
            target
            for part, order in zip(self.parts, orders, strict=True)
            for _, target in part.dataset.take(order[::step])
        ]
        return np.bincount(np.concatenate(targets), minlength=vocabulary)
