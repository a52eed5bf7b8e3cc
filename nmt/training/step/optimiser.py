"""Muon for the layers' matrices, AdamW for everything else, and the learning-rate schedule."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from nmt.model.embeddings import Embeddings
from nmt.system.threads import Workers
from nmt.training.plan.settings import Plan
from nmt.training.step.native.choice import fastest_kernels

ADAM_SHARE = 0.8  # AdamW's learning rate, as a share of Muon's
ADAM_BETAS = 0.9, 0.98
# Adam moves each weight at the full rate, however faint its gradient. In fine-tuning, that would
# ruin the embedding of every piece that the new corpus lacks. A large epsilon slows those down.
EPSILON, FINE_TUNING_EPSILON = 1e-9, 1e-4
# The root mean square of the embeddings that this epsilon suits. Smaller ones, as embedding decay
# leaves them, have larger gradients, and need an epsilon that is larger in proportion.
REFERENCE_EMBEDDING_SIZE = 0.3
MAX_GRADIENT_NORM = 1.0
_FAINT = 1e-12  # below this size of gradient, Muon's step shrinks with it

# Each step maps a singular value s to as + bs^3 + cs^5. Each quintic is the one that lands
# closest to 1 on the range left by the step before: together they take [0.005, 1] to 1 ± 0.09.
NEWTON_SCHULZ = (
    (8.2186, -23.71998, 17.21853),
    (3.90069, -2.88182, 0.54609),
    (3.17421, -2.35849, 0.48772),
    (2.19399, -1.56145, 0.40156),
)


def rate_factor(progress: float, steps: int, warmup_steps: int) -> float:
    """Return the factor on the learning rate: warm up, hold, then decay linearly to zero.

    The decay starts when 30% of the budget is spent.

    `steps` have been made, and `progress` of the budget spent. The warm-up ends after a tenth
    of the budget at the latest, so that a short run has time to learn.
    """
    warmup = max((steps + 1) / max(warmup_steps, 1), progress / 0.1)
    return min(warmup, 1.0) * max(0.0, min(1.0, (1 - progress) / 0.7))


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (count, rows, columns) matrices towards 1.

    Newton-Schulz multiplies X by a polynomial of XX^T at each step. Here the steps run on that
    small square matrix alone, and X is multiplied once, by the product of the polynomials.
    """
    tall = matrices.shape[1] > matrices.shape[2]
    # The bound below sums fourth powers, which would overflow or vanish at any other scale.
    matrices = matrices / matrices.abs().amax((1, 2), keepdim=True).clamp(min=_FAINT)
    gram = matrices.mT @ matrices if tall else matrices @ matrices.mT
    # An upper bound on the largest squared singular value, far tighter than X's own norm.
    bound = torch.linalg.matrix_norm(gram, keepdim=True).clamp(min=1.0)
    gram /= bound
    product = None
    for step, (a, b, c) in enumerate(NEWTON_SCHULZ, 1):
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        polynomial.diagonal(dim1=1, dim2=2).add_(a)
        product = polynomial * bound.rsqrt() if product is None else polynomial @ product
        if step < len(NEWTON_SCHULZ):
            gram = polynomial @ gram @ polynomial
    assert product is not None
    return matrices @ product.mT if tall else product @ matrices


def _gain(matrix: Tensor) -> float:
    """Return the factor that gives a tall matrix's outputs as large a change as a square one's."""
    rows, columns = matrix.shape
    return math.sqrt(max(1.0, rows / columns))


class Optimiser:
    """Updates a model in place. `state` is all there is to save.

    torch.optim.Muon always computes in bf16, one matrix at a time, which is some fifteen times
    slower on a processor without bf16.
    """

    def __init__(self, model: nn.Module, plan: Plan, fine_tuning: bool = False) -> None:
        self.plan = plan  # for its decays and its momentum
        # In 16 bits, rounding gives XX^T negative eigenvalues, from which the iteration diverges.
        self._kernels = fastest_kernels(next(model.parameters()).device, "fp32")
        self._epsilon = FINE_TUNING_EPSILON if fine_tuning else EPSILON
        # Not an adapter's changes to the embeddings: those start at zero, and are scaled already.
        self._tuned_embeddings = [
            f"{name}.weight"
            for name, module in model.named_modules()
            if fine_tuning and isinstance(module, Embeddings)
        ]
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.state: dict[str, Tensor] = {}
        self._others: list[str] = []
        by_shape = defaultdict(list)
        for name, parameter in self.parameters.items():
            self.state[f"{name}.momentum"] = torch.zeros_like(parameter)
            if parameter.ndim == 2 and "embeddings." not in name:
                by_shape[parameter.shape].append(name)
            else:
                self._others.append(name)
                self.state[f"{name}.variance"] = torch.zeros_like(parameter)
                self.state[f"{name}.steps"] = parameter.new_zeros(())
        # Costliest stack first, so that the workers finish at about the same time.
        self._stacks = sorted(
            by_shape.values(), key=lambda names: -len(names) * self.parameters[names[0]].numel()
        )

    @torch.no_grad()
    def step(
        self, gradients: Sequence[Tensor], rate: float, loss_is_sane: Tensor, workers: Workers
    ) -> Tensor:
        """Apply `gradients` if they are finite and `loss_is_sane`. Return whether it did.

        That choice is made on the device, so that the host never waits for it.
        """
        norm = nn.utils.get_total_norm(gradients, foreach=not gradients[0].is_mps)
        applied = loss_is_sane & norm.isfinite()
        clipping = (norm / MAX_GRADIENT_NORM).clamp(min=1.0)
        named = dict(zip(self.parameters, gradients, strict=True))
        jobs: list[Callable[..., None]] = [partial(self._muon, names) for names in self._stacks]
        if self._kernels:
            # Each matrix stays in the cache from its gradient to its update.
            names = [name for stack in self._stacks for name in stack]
            shares = [names[start :: workers.count] for start in range(workers.count)]
            jobs = [partial(self._compiled_muon, self._kernels, share) for share in shares]
        list(workers.map(lambda job: job(named, rate, clipping, applied), [*jobs, self._adamw]))
        return applied

    @torch.no_grad()
    def _muon(
        self,
        names: list[str],
        named: dict[str, Tensor],
        rate: float,
        clipping: Tensor,
        applied: Tensor,
    ) -> None:
        taken = applied.float()
        gradients = torch.stack([named[name] for name in names]).div_(clipping)
        gradients.nan_to_num_(0.0, 0.0, 0.0)
        share = (1 - self.plan.momentum) * taken
        for name, gradient in zip(names, gradients, strict=True):
            momentum = self.state[f"{name}.momentum"].lerp_(gradient, share)
            gradient.lerp_(momentum, self.plan.momentum)  # Nesterov's look-ahead
        size = -rate * _gain(gradients[0]) * taken
        kept = 1 - rate * self.plan.weight_decay * taken
        for name, update in zip(names, orthogonalise(gradients), strict=True):
            self.parameters[name].mul_(kept).addcmul_(update, size)

    def _compiled_muon(
        self,
        kernels: str,
        names: list[str],
        named: dict[str, Tensor],
        rate: float,
        clipping: Tensor,
        applied: Tensor,
    ) -> None:
        from nmt.training.step.native._kernels import muon

        if not applied:
            return
        polynomials, scale = np.array(NEWTON_SCHULZ, np.float32), 1 / float(clipping)
        for name in names:
            weight, momentum = self.parameters[name].detach(), self.state[f"{name}.momentum"]
            arrays = weight.numpy(), named[name].contiguous().numpy(), momentum.numpy()
            kept, size = 1 - rate * self.plan.weight_decay, -rate * _gain(weight)
            muon(kernels, *arrays, polynomials, scale, self.plan.momentum, kept, size)

    @torch.no_grad()
    def _adamw(
        self, named: dict[str, Tensor], rate: float, clipping: Tensor, applied: Tensor
    ) -> None:
        for name in self._others if self.plan.embedding_decay else ():
            if "embeddings." in name:
                self.parameters[name].mul_(1 - rate * self.plan.embedding_decay * applied.float())
        for name in self._tuned_embeddings:
            weight = self.parameters[name]
            size = torch.linalg.vector_norm(weight) / math.sqrt(weight.numel())
            # To Adam, a smaller gradient is the same as a larger epsilon.
            named = named | {name: named[name] * (size / REFERENCE_EMBEDDING_SIZE).clamp(max=1.0)}
        adamw(
            [self.parameters[name] for name in self._others],
            [named[name] for name in self._others],
            [self.state[f"{name}.momentum"] for name in self._others],
            [self.state[f"{name}.variance"] for name in self._others],
            [],
            [self.state[f"{name}.steps"] for name in self._others],
            fused=True,
            grad_scale=clipping,
            found_inf=(~applied).float(),
            amsgrad=False,
            beta1=ADAM_BETAS[0],
            beta2=ADAM_BETAS[1],
            lr=rate * ADAM_SHARE,
            weight_decay=0.0,
            eps=self._epsilon,
            maximize=False,
        )
