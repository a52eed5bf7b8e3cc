"""Fine-tune a pretrained model through low-rank adapters (LoRA), with its own weights frozen.

A frozen matrix needs no gradient and no optimiser state. That saves a third of the arithmetic and
three quarters of the memory, and the model forgets less.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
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
from nmt.system.devices import has_bfloat16, memory_of
from nmt.training.plan.settings import Plan
from nmt.training.step.loss import Sample
from nmt.training.step.native.choice import INT16, fastest_kernels
from nmt.training.step.products import IN_TORCH, Products
from nmt.training.step.trainable import OutputLayer, Trainable

# In transformers' models, the linear layers whose output is added to the residual stream.
_SUBLAYER_OUTPUTS = "o", "wo", "out_proj", "fc2"
_PIECES_AT_ONCE = 1024  # whose logits stay in a processor's cache


@dataclass(frozen=True)
class _Pass:
    """What differs between forward passes that threads run through the same layers at once."""

    share: float = 1.0  # of the adapters' effect; 0 gives the base model's layers
    products: Products = IN_TORCH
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
        rows = x.reshape(-1, x.shape[-1]).float().contiguous()
        y = _AdaptedProduct.apply(rows, self.down, self.up, self, now)  # type: ignore[no-untyped-call]
        if self._has_dropout and now.dropout:
            y = y * now.dropout.mask(y)
        return y.view(*x.shape[:-1], -1)


class _AdaptedProduct(torch.autograd.Function):
    """Adds the adapter's products in place, which saves several passes over the activations."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, down: Tensor, up: Tensor, layer: AdaptedLinear, now: _Pass
    ) -> Tensor:
        products, scale = now.products, layer.scale * now.share
        inner = products.multiply(x, down.T).mul_(scale)  # (rows, rank)
        context.save_for_backward(x, down, up, inner)
        context.layer, context.products, context.scale = layer, products, scale
        y = products.multiply(x, layer.weight.T)
        products.add(y, inner, up.T)
        return y if layer.bias is None else y.add_(layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, down, up, inner = context.saved_tensors
        layer, products, gradient = context.layer, context.products, gradient.contiguous()
        inner_gradient = products.multiply(gradient, up).mul_(context.scale)
        up_gradient = products.multiply(gradient.T, inner)
        x_gradient = products.multiply(gradient, layer.weight)
        products.add(x_gradient, inner_gradient, down)
        return x_gradient, products.multiply(inner_gradient.T, x), up_gradient, None, None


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
        # A pass reads a few rows in three places, whose gradients are quicker to add if sparse.
        rows = F.embedding(self.slots[pieces], self.weight, len(self.pieces), sparse=pieces.is_cpu)
        return self.scale * rows

    def add_to_embeddings(self, embed: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        """A forward hook for transformers' embedding layer, which may scale its rows."""
        return output + getattr(embed, "embed_scale", 1.0) * self(inputs[0])


class AdaptedModel(PretrainedModel, Trainable):
    """A pretrained model with an adapter on each linear layer, and trainable rows for `pieces`."""

    def __init__(self, base: PretrainedModel, rank: int, pieces: Tensor) -> None:
        """`base` is changed, and must not be used again."""
        super().__init__(base.network, base.architecture, base.forced)
        self._share, network = 1.0, self.network
        self._products = _products_for(fastest_kernels(self.device, "auto"))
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

    def set_precision(self, precision: str, device: torch.device) -> None:
        """Choose how the layers are to multiply on `device`, as the plan's `precision` asks."""
        kernels, layers = fastest_kernels(device, precision), self._adapters().values()
        frozen: list[Tensor] = []
        if precision == "bf16" or (precision == "auto" and has_bfloat16(device)):
            for layer in layers:
                layer.weight.data = layer.weight.data.bfloat16()
        # Packed copies take 4 bytes more for each parameter. They change no result.
        elif kernels == INT16 and 16 * self.architecture.parameters + 2**32 < memory_of(device):
            frozen += [matrix for layer in layers for matrix in (layer.weight.T, layer.weight)]
            frozen += [part.T for part in self.network.lm_head.weight.split(_PIECES_AT_ONCE)]
        self._products = _products_for(kernels, frozen)

    def blended(self, share: float) -> Self:
        """Return a view of this model whose layers are only `share` of the way from the base's."""
        view = copy.copy(self)
        view._share = share
        return view

    def forward(
        self, source: Tensor, source_mask: Tensor, target: Tensor, dropout: Dropout | None = None
    ) -> Tensor:
        with _during(_Pass(self._share, self._products, dropout)):
            return super().forward(source, source_mask, target)

    def encode(self, source: Tensor, source_mask: Tensor) -> Cache:
        with _during(_PASS.get(_Pass(self._share, self._products))):
            return super().encode(source, source_mask)

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        with _during(_Pass(self._share, self._products)):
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
        # The trained rows change too little to matter here.
        matrix, bias = self.network.lm_head.weight, self.output_bias
        step = _PIECES_AT_ONCE if states.is_cpu else len(matrix)
        parts, peaks = [], states.new_full((len(states), 1), -math.inf)
        for start in range(0, len(matrix), step):
            logits = self._products.multiply(states, matrix[start : start + step].T)
            parts.append(logits if bias is None else logits.add_(bias[start : start + step]))
            peaks = peaks.maximum(logits.amax(1, keepdim=True))
        nearness = torch.cat([logits.sub_(peaks).amax(0) for logits in parts])
        nearness.index_fill_(0, targets, 1.0)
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
        return OutputLayer(weight, bias, torch.searchsorted(pieces, targets), self._products)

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


def _products_for(kernels: str | None, frozen: Iterable[Tensor] = ()) -> Products:
    if kernels is None:
        return IN_TORCH
    from nmt.training.step.native.products import CompiledProducts

    return CompiledProducts(kernels, frozen)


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
