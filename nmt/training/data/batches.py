"""Batches of pairs, in an order that follows from the seed and a position alone."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.training.data.augmentation import PoolAugmenter, TokenPairs
from nmt.training.data.dataset import Tokens
from nmt.training.data.mixture import Mixture
from nmt.training.plan.settings import Plan

# Pairs that are sorted by length together. Saved positions count in pools, so this is fixed.
POOL = 2**16


@dataclass(frozen=True)
class Batch:
    """Pairs of sentences, each ended and then padded with the end token."""

    source: Tensor  # (pairs, source)
    source_mask: Tensor
    target: Tensor  # (pairs, target)
    target_mask: Tensor
    forced: tuple[int, ...] = ()  # what a pretrained model's targets open with

    def __len__(self) -> int:
        return len(self.source)

    @property
    def target_tokens(self) -> int:
        return int(self.target_mask.sum())

    @property
    def size(self) -> int:
        return max(self.source.numel(), self.target.numel())

    def rows(self, rows: slice) -> "Batch":
        source, target = self.source[rows], self.target[rows]
        return Batch(source, self.source_mask[rows], target, self.target_mask[rows], self.forced)


@dataclass(frozen=True)
class Position:
    """Where in the order of batches the next update comes from."""

    pool: int = 0  # counted across epochs
    done: float = 0.0  # the share of that pool's updates already made


class Batches:
    """An endless supply of updates, each a list of micro-batches. `take` advances `position`."""

    def __init__(
        self, mixture: Mixture, plan: Plan, seed: int, position: Position, pads: bool = True
    ) -> None:
        """A step that `pads` its sentences gets pairs of like length together, to waste less."""
        self._mixture, self._plan, self._seed, self.position = mixture, plan, seed, position
        self._group = group_by_length if pads else group_in_order
        self._augmenters = [
            PoolAugmenter(part.tokenizer, plan, part.spellings) for part in mixture.parts
        ]
        self._pools = math.ceil(len(mixture) / POOL)  # in an epoch
        self._loaded: int | None = None

    @property
    def epochs(self) -> float:
        return (self.position.pool + self.position.done) / self._pools

    def take(self) -> list[Batch]:
        position, parts = self.position, self._plan.micro_batches
        if self._loaded != position.pool:
            self._load(position.pool)
        updates = math.ceil(len(self._batches) / parts)
        index = min(round(position.done * updates), updates - 1)
        if index + 1 == updates:
            self.position = Position(position.pool + 1)
        else:
            self.position = Position(position.pool, (index + 1) / updates)
        return [make() for make in self._batches[index * parts : (index + 1) * parts]]

    def _load(self, pool: int) -> None:
        epoch, share = divmod(pool, self._pools)
        orders = self._mixture.epoch(np.random.default_rng([self._seed, 0, epoch]))
        rng = np.random.default_rng([self._seed, 1, pool])
        # Directions share batches, unless the model is told its target by a forced token.
        by_forced: defaultdict[tuple[int, ...], TokenPairs] = defaultdict(list)
        for part, order, augment in zip(self._mixture.parts, orders, self._augmenters, strict=True):
            pairs = part.dataset.take(order[share :: self._pools])
            if pairs:
                by_forced[*part.tokenizer.forced] += (
                    pairs if part.synthetic else augment(pairs, rng)
                )
        end = self._mixture.parts[0].tokenizer.end
        tokens_per_batch = self._plan.batch_tokens / self._plan.micro_batches
        batches = []
        for forced, pairs in by_forced.items():
            shuffled = [pairs[index] for index in rng.permutation(len(pairs))]
            sources, targets = (_Side(side, end) for side in zip(*shuffled, strict=True))
            groups = self._group(sources.lengths + 1, targets.lengths + 1, tokens_per_batch)
            batches += [partial(_batch, sources, targets, rows, forced) for rows in groups]
        self._batches = [batches[index] for index in rng.permutation(len(batches))]
        self._loaded = pool


class _Side:
    """A pool's sources, or its targets, laid end to end."""

    def __init__(self, sentences: Sequence[Tokens], end: int) -> None:
        self._tokens, self._end = np.concatenate(sentences, dtype=np.int64), end
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self._starts = np.cumsum(self.lengths) - self.lengths

    def padded(self, rows: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        lengths = self.lengths[rows, None]
        columns = np.arange(lengths.max() + 1)
        tokens = self._tokens.take(self._starts[rows, None] + columns, mode="clip")
        tokens[columns >= lengths] = self._end
        return torch.from_numpy(tokens), torch.from_numpy(columns <= lengths)


def _batch(
    sources: _Side, targets: _Side, rows: NDArray[np.int64], forced: tuple[int, ...]
) -> Batch:
    return Batch(*sources.padded(rows), *targets.padded(rows), forced=forced)


def fixed_batches(
    sources: list[list[int]],
    targets: list[list[int]],
    *,
    end: int,
    tokens_per_batch: int,
    forced: tuple[int, ...] = (),
) -> list[Batch]:
    """Return batches that hold each pair once, with no augmentation or shuffling."""
    one, other = (_Side([np.array(ids, int) for ids in side], end) for side in (sources, targets))
    groups = group_by_length(one.lengths + 1, other.lengths + 1, tokens_per_batch)
    return [_batch(one, other, rows, forced) for rows in groups]


def group_in_order(
    sources: NDArray[np.int64], targets: NDArray[np.int64], tokens_per_batch: float
) -> list[NDArray[np.int64]]:
    """Return runs of indices, each with about `tokens_per_batch` real tokens on a side."""
    groups = np.cumsum(sources + targets) // (2 * tokens_per_batch)
    return np.split(np.arange(len(sources)), np.flatnonzero(np.diff(groups)) + 1)


def group_by_length(
    sources: NDArray[np.int64], targets: NDArray[np.int64], tokens_per_batch: float
) -> list[NDArray[np.int64]]:
    """Return groups of indices, each of at most `tokens_per_batch` padded tokens on average.

    Groups then cost about the same, so workers and ranks seldom wait for each other.
    """
    # Sort by target length, then by source length, rising and falling in turn. A group that spans
    # two target lengths then still has sources of similar length.
    order = np.lexsort((np.where(targets % 2, sources, -sources), targets))
    cuts, start, widest = [], 0, 0
    lengths = zip(sources[order].tolist(), targets[order].tolist(), strict=True)
    for index, (source, target) in enumerate(lengths):
        widest = max(widest, source)
        if index > start and (index + 1 - start) * (widest + target) > 2 * tokens_per_batch:
            cuts.append(index)
            start, widest = index, source
    return np.split(order, cuts)
