"""The training loss: label-smoothed cross-entropy, over the whole vocabulary or a sample of it."""

import math
import random
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.training.step.products import IN_TORCH, Products

# Logits held at once. On a CPU a chunk stays in cache through the five passes made over it.
_CPU_CHUNK, _GPU_CHUNK = 2**19, 2**27

EXACT_FROM = 0.85  # from this share of the schedule on, the loss uses the whole vocabulary
_MIN_PROBABILITY = 0.02
_REPEAT_WINDOW = 32  # tokens


@dataclass(frozen=True)
class Repeats:
    """Raises, in training only, the logits of the tokens that a sentence has just had.

    The right token must then beat those by a margin, so the model learns to be slow to repeat
    itself. A weak model otherwise fills what it cannot translate with what it has written already.
    """

    earlier: Tensor  # (tokens, window): the targets before each; or its own, where there are none
    margins: Tensor  # the same shape; 0 for a token that is the right one again

    @classmethod
    def of(cls, targets: Tensor, positions: Tensor, margin: float) -> "Repeats | None":
        """`positions` has each target's place in its sentence."""
        if not margin:
            return None
        back = torch.arange(1, _REPEAT_WINDOW + 1, device=targets.device)
        own = torch.arange(len(targets), device=targets.device)[:, None]
        earlier = targets[own - back * (back <= positions[:, None])]
        return cls(earlier, margin * (earlier != targets[:, None]))

    def raise_in(self, logits: Tensor, start: int) -> None:
        """`logits` are for the tokens from `start` on. A token that came twice is raised once."""
        rows = slice(start, start + len(logits))
        earlier = self.earlier[rows]
        logits.scatter_(1, earlier, logits.gather(1, earlier) + self.margins[rows])


def output_loss(
    states: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    smoothing: float,
    dtype: torch.dtype = torch.float32,
    repeats: Repeats | None = None,
    products: Products = IN_TORCH,
) -> Tensor:
    """Return the summed `cross_entropy(linear(states, weight, bias), targets)`, with smoothing.

    `states` is (tokens, width), with no padding. Matrix products run in `dtype`.
    """
    loss: Tensor = _OutputLoss.apply(  # type: ignore[no-untyped-call]
        states, weight, bias, targets, smoothing, dtype, repeats, products
    )
    return loss


class _OutputLoss(torch.autograd.Function):
    """Computes its gradients while each chunk's logits are at hand, and keeps none of them."""

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
        smoothing: float,
        dtype: torch.dtype,
        repeats: Repeats | None,
        products: Products,
    ) -> Tensor:
        size = len(weight)
        most = max(128, (_CPU_CHUNK if states.is_cpu else _GPU_CHUNK) // size)
        rows = math.ceil(len(states) / max(1, round(len(states) / most)))
        matrix = weight.to(dtype)

        # The loss is logsumexp - (1 - smoothing) * right logit - smoothing * mean logit.
        # The last term is linear, so it and its gradients need no pass over the logits.
        mean_row, state_sum = weight.mean(0), states.sum(0)
        loss = -smoothing * (state_sum @ mean_row + len(states) * bias.mean())
        state_gradient = (-smoothing * mean_row).repeat(len(states), 1)
        weight_gradient = (-smoothing / size * state_sum).repeat(size, 1)
        bias_gradient = torch.full_like(bias, -smoothing / size * len(states))

        for start in range(0, len(states), rows):
            chunk = states[start : start + rows].to(dtype)
            right = targets[start : start + rows, None]
            logits = products.multiply(chunk, matrix.T, bias)
            if repeats:
                repeats.raise_in(logits, start)
            right_logit, peak = logits.gather(1, right), logits.amax(1, keepdim=True)
            error = torch.softmax(logits, 1, out=logits)
            log_sum = peak - error.amax(1, keepdim=True).log()
            loss += (log_sum - (1 - smoothing) * right_logit).sum()
            error.scatter_add_(1, right, torch.full_like(peak, smoothing - 1))
            bias_gradient += error.sum(0)
            errors = error.to(dtype)
            products.add(state_gradient[start : start + rows], errors, matrix)
            products.add(weight_gradient, errors.T, chunk)

        context.save_for_backward(state_gradient, weight_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in context.saved_tensors), *[None] * 5


class Sample(NamedTuple):
    """The part of the vocabulary over which one micro-batch's softmax is computed."""

    pieces: Tensor
    # Added to their logits, so that the sum of exponentials is unbiased: -log(chance of the draw).
    offsets: Tensor
    targets: Tensor  # as indices into `pieces`


class OutputSampler:
    def __init__(self, counts: NDArray[np.int64], share: float) -> None:
        """Draw about `share` of the pieces, and most often those with high `counts` as targets."""
        chances = np.sqrt((counts + 1.0) / (counts.max() + 1))
        for _ in range(20):  # give the rarer pieces what clipping at 1 takes from frequent ones
            chances = (chances * share / chances.mean()).clip(max=1)
        self._probabilities = torch.from_numpy(chances.clip(min=_MIN_PROBABILITY)).float()

    def draw(self, targets: Tensor, seed: str) -> Sample:
        generator = torch.Generator().manual_seed(random.Random(f"{seed} output").getrandbits(63))
        chances = self._probabilities.index_fill(0, targets, 1.0)
        drawn = torch.rand(len(chances), generator=generator) < chances
        pieces = drawn.nonzero()[:, 0]
        return Sample(pieces, -chances[pieces].log(), (drawn.cumsum(0) - 1)[targets])
