"""Fine-tune a pretrained model through low-rank adapters (LoRA), with its own weights frozen.

A frozen matrix needs no gradient and no optimiser state. That saves a third of the arithmetic and
three quarters of the memory, and the model forgets less.
"""

import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model.layers import Dropout
from nmt.store.families.pretrained.model import OUTPUT, Cache, PretrainedModel
from nmt.store.tensors import StoredTensor
from nmt.store.weights import Weights
from nmt.training.plan.settings import Plan
from nmt.training.step.loss import Sample
from nmt.training.step.onednn import padded, product
from nmt.training.step.trainable import OutputLayer, Trainable

# In transformers' models, the linear layers whose output is added to the residual stream.
_SUBLAYER_OUTPUTS = "o", "wo", "out_proj", "fc2"
_BF16_ROWS = 32  # rows are padded to a multiple of this, since a CPU keeps a kernel for each shape


@dataclass(frozen=True)
class _Pass:
    """What differs between forward passes that threads run through the same layers at once."""

    share: float = 1.0  # of the adapters' effect; 0 gives the base model's layers
    dropout: Dropout | None = None


_PASS: ContextVar[_Pass] = ContextVar("pass")


class AdaptedLinear(nn.Module):
    """x(W + scale * BA)^T + b, where only A and B are trained. They are called `down` and `up`."""

    def __init__(self, layer: nn.Linear, rank: int, has_dropout: bool) -> None:
        super().__init__()
        self.weight, self.bias, self._has_dropout = layer.weight, layer.bias, has_dropout
        self.down = nn.Parameter(torch.zeros(rank, layer.in_features))
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))
        # In proportion to W, so that one learning rate suits every layer of every family. T5's
        # matrices differ in size by a factor of twenty.
        self.scale = _root_mean_square(layer.weight) * math.sqrt(layer.in_features)

    def forward(self, x: Tensor) -> Tensor:
        now = _PASS.get()
        rows = x.reshape(-1, x.shape[-1]).float()
        y = _AdaptedProduct.apply(  # type: ignore[no-untyped-call]
            rows, self.weight, self.bias, self.down, self.up, self.scale * now.share
        )
        if self._has_dropout and now.dropout:
            y = y * now.dropout.mask(y)
        return y.view(*x.shape[:-1], -1)


class _AdaptedProduct(torch.autograd.Function):
    """Adds the adapter's products in place, which saves several passes over the activations."""

    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        down: Tensor,
        up: Tensor,
        scale: float,
    ) -> Tensor:
        inner = (x @ down.T).mul_(scale)  # (rows, rank)
        context.save_for_backward(x, weight, down, up, inner)
        context.scale = scale
        y = _frozen_product(x, weight.T).addmm_(inner, up.T)
        return y if bias is None else y.add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, down, up, inner = context.saved_tensors
        gradient = gradient.contiguous()
        inner_gradient = (gradient @ up).mul_(context.scale)
        x_gradient = _frozen_product(gradient, weight).addmm_(inner_gradient, down)
        return (
            x_gradient,
            None,
            None,
            inner_gradient.T @ x,
            (inner.T @ gradient).T.contiguous(),
            None,
        )


def _frozen_product(rows: Tensor, matrix: Tensor) -> Tensor:
    """Return rows @ matrix in fp32, computed in the matrix's own number type."""
    if matrix.dtype == torch.float32:
        return product(padded(rows.contiguous()), matrix).resize_(len(rows), matrix.shape[1])
    whole = F.pad(rows.to(matrix.dtype), (0, 0, 0, -len(rows) % _BF16_ROWS))
    return (whole @ matrix)[: len(rows)].float()


class RowChanges(nn.Module):
    """What training adds to some rows of a frozen matrix of embeddings."""

    pieces: Tensor
    slots: Tensor

    def __init__(self, matrix: Tensor, pieces: Tensor) -> None:
        super().__init__()
        self.register_buffer("pieces", pieces, persistent=False)
        # Every other piece shares one more row, which stays zero.
        slots = torch.full((len(matrix),), len(pieces))
        slots[pieces] = torch.arange(len(pieces))
        self.register_buffer("slots", slots, persistent=False)
        self.weight = nn.Parameter(torch.zeros(len(pieces) + 1, matrix.shape[1]))
        self.scale = _root_mean_square(matrix[:4096])

    def forward(self, pieces: Tensor) -> Tensor:
        return self.scale * F.embedding(self.slots[pieces], self.weight, len(self.pieces))

    def add_to_embeddings(self, embed: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        """A forward hook for transformers' embedding layer, which may scale its rows."""
        return output + getattr(embed, "embed_scale", 1.0) * self(inputs[0])


class AdaptedModel(PretrainedModel, Trainable):
    """A pretrained model with an adapter on each linear layer, and trainable rows for `pieces`."""

    def __init__(self, base: PretrainedModel, rank: int, pieces: Tensor) -> None:
        """`base` is changed, and must not be used again."""
        super().__init__(base.network, base.architecture, base.forced)
        self._share, network = 1.0, self.network
        stacks = network.get_encoder(), network.get_decoder()
        for parent in [module for stack in stacks for module in stack.modules()]:
            for name, layer in parent.named_children():
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, AdaptedLinear(layer, rank, name in _SUBLAYER_OUTPUTS))
        embeddings, output = network.get_input_embeddings().weight, network.lm_head.weight
        self.embeddings = RowChanges(embeddings, pieces)
        tied = embeddings.data_ptr() == output.data_ptr()
        self.output_embeddings = self.embeddings if tied else RowChanges(output, pieces)
        for embed in dict.fromkeys(stack.embed_tokens for stack in stacks):
            embed.register_forward_hook(self.embeddings.add_to_embeddings)

    @torch.no_grad()
    def initialise(self, seed: int, new_rows: Mapping[int, Mapping[int, float]]) -> Self:
        """Start as the base model. Each new piece starts as a weighted sum of others' rows."""
        generator = torch.Generator().manual_seed(seed)
        for layer in self._adapters().values():
            layer.down.normal_(std=layer.down.shape[1] ** -0.5, generator=generator)
        for changes, matrix in (
            (self.embeddings, self.network.get_input_embeddings().weight),
            (self.output_embeddings, self.network.lm_head.weight),
        ):
            for piece, weights in new_rows.items():
                row = torch.tensor([*weights.values()]) @ matrix[[*weights]]
                # A little noise tells apart the pieces that start alike. Ten times as much makes
                # T5 write them everywhere.
                noise = 0.05 * row.std() * torch.randn(row.shape, generator=generator)
                changes.weight[changes.slots[piece]] = (row + noise - matrix[piece]) / changes.scale
        return self

    def freeze_in_bfloat16(self) -> None:
        for layer in self._adapters().values():
            layer.weight.data = layer.weight.data.bfloat16()

    def blended(self, share: float) -> Self:
        """Return a view of this model whose layers are only `share` of the way from the base's."""
        view = copy.copy(self)
        view._share = share
        return view

    def forward(
        self, source: Tensor, source_mask: Tensor, target: Tensor, dropout: Dropout | None = None
    ) -> Tensor:
        with _during(_Pass(self._share, dropout)):
            return super().forward(source, source_mask, target)

    def encode(self, source: Tensor, source_mask: Tensor) -> Cache:
        with _during(_PASS.get(_Pass(self._share))):
            return super().encode(source, source_mask)

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        with _during(_Pass(self._share)):
            return super().step(tokens, cache)

    def logits(self, states: Tensor) -> Tensor:
        pieces = self.output_embeddings.pieces
        changes = states @ self.output_embeddings(pieces).T
        return super().logits(states).index_add_(-1, pieces, changes)

    @torch.no_grad()
    def _likely_pieces(self, states: Tensor, targets: Tensor, count: int) -> Tensor:
        """Return, in order, the targets and the pieces that come nearest to winning at any state.

        The others have next to no probability, so the loss and its gradient can leave them out.
        A random sample would be cheaper, but it misses the synonyms that the model must unlearn.
        """
        # (tokens, vocabulary). The trained rows change too little to matter here.
        logits = _frozen_product(states, self.network.lm_head.weight.T)
        if self.output_bias is not None:
            logits += self.output_bias
        nearness = logits.sub_(logits.amax(1, keepdim=True)).amax(0).index_fill_(0, targets, 1.0)
        count = min(max(count, 2 * len(targets)), len(nearness))
        return nearness.topk(count, sorted=False).indices.sort().values

    def output_layer(
        self, states: Tensor, targets: Tensor, sample: Sample | None, plan: Plan
    ) -> OutputLayer:
        count = round(plan.output_sampling * self.architecture.vocabulary)
        pieces = self._likely_pieces(states, targets, count)
        weight = self.network.lm_head.weight[pieces] + self.output_embeddings(pieces)
        every_bias = self.output_bias
        bias = weight.new_zeros(len(pieces)) if every_bias is None else every_bias[pieces]
        return OutputLayer(weight, bias, torch.searchsorted(pieces, targets))

    @torch.no_grad()
    def merge_into(self, name: str, tensor: Tensor) -> None:
        """Add what has been learned to `tensor`, which is the base model's tensor of that name."""
        if layer := self._adapters().get(name.removesuffix(".weight")):
            tensor.addmm_(layer.up.cpu(), layer.down.cpu(), alpha=layer.scale * self._share)
        elif name == OUTPUT or name.endswith("shared.weight"):
            changes = self.output_embeddings if name == OUTPUT else self.embeddings
            tensor.index_add_(0, changes.pieces.cpu(), changes(changes.pieces).cpu())

    def _merged(self, weights: Weights) -> dict[str, StoredTensor]:
        """Each tensor is merged when it is read, since a merged model would double the memory."""

        @lru_cache(maxsize=3)  # queries, keys and values are read together
        def merged(name: str) -> StoredTensor:
            tensor = weights[name].to(torch.float32, copy=True)
            self.merge_into(name, tensor)
            return StoredTensor.of_torch(tensor)

        def read(name: str, start: int, end: int) -> Any:
            return merged(name).read(start, end)

        return {
            name: StoredTensor("F32", tuple(tensor.shape), partial(read, name))
            for name, tensor in weights.items()
            if not name.endswith((".down", ".up"))
        }

    def _adapters(self) -> dict[str, AdaptedLinear]:
        modules = self.network.named_modules()
        return {name: module for name, module in modules if isinstance(module, AdaptedLinear)}


@contextmanager
def _during(settings: _Pass) -> Iterator[None]:
    token = _PASS.set(settings)
    try:
        yield
    finally:
        _PASS.reset(token)


def _root_mean_square(matrix: Tensor) -> float:
    """To three digits, so that it does not depend on the order in which threads add."""
    return float(f"{matrix.square().mean().sqrt():.3g}") or 1.0
