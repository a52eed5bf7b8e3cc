"""The encoder and decoder layers, on flat (rows, width) tensors."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.engines.pytorch.attention import Lookup
from nmt.engines.pytorch.linear import Linear
from nmt.model.layers import AddAndNorm, DecoderLayer, EncoderLayer


class _Sublayer:
    """The projection into a sublayer, and the one out of it with its Add & Norm."""

    def __init__(
        self,
        parts: tuple[nn.Linear, nn.Linear, AddAndNorm],
        dtype: torch.dtype,
        activation: str = "none",
    ) -> None:
        inner, output, after = parts
        self.project = Linear(*tensors(inner, dtype), activation)
        self._output, self._norm = Linear(*tensors(output, dtype)), tensors(after.norm, dtype)
        self._shape = after.norm.normalized_shape

    def finish(self, x: Tensor, inner: Tensor) -> Tensor:
        return torch.layer_norm(self._output(inner).add_(x), self._shape, *self._norm)


def tensors(module: nn.Linear | nn.LayerNorm, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return module.weight.detach().to(dtype), module.bias.detach().to(dtype)


class _Layer:
    def __init__(
        self, layer: EncoderLayer | DecoderLayer, activation: str, dtype: torch.dtype
    ) -> None:
        own, network = layer.self_attention, layer.feed_forward
        self._heads = own.heads
        self._own = _Sublayer((own.query_key_value, own.output, layer.after_self_attention), dtype)
        parts = network.inner, network.output, layer.after_feed_forward
        self._network = _Sublayer(parts, dtype, activation)


class FastEncoderLayer(_Layer):
    def __call__(self, x: Tensor, mask: Tensor) -> Tensor:
        """Run the layer. `x` has a row for each position of `mask`, then some rows of padding.

        `mask` is (batch, 1, 1, source).
        """
        batch, length = mask.shape[0], mask.shape[3]
        projected = self._own.project(x)[: batch * length].view(batch, length, 3, self._heads, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        heads = F.scaled_dot_product_attention(query, key, value, mask)
        attended = heads.transpose(1, 2).reshape(batch * length, -1)
        x = self._own.finish(x, F.pad(attended, (0, 0, 0, x.shape[0] - batch * length)))
        return self._network.finish(x, self._network.project(x))


class FastDecoderLayer(_Layer):
    def __init__(self, layer: DecoderLayer, activation: str, dtype: torch.dtype) -> None:
        super().__init__(layer, activation, dtype)
        cross = layer.cross_attention
        self._cross = _Sublayer((cross.query, cross.output, layer.after_cross_attention), dtype)
        self.project_source = Linear(*tensors(cross.key_value, dtype))

    def __call__(
        self, x: Tensor, free: Tensor, past: tuple[Lookup, Tensor], memory: tuple[Lookup, Tensor]
    ) -> Tensor:
        """Run the layer for one position, and write its keys and values to `free` in the cache."""
        projected, width = self._own.project(x), x.shape[1]
        free.copy_(projected[: free.shape[0], width:])
        x = self._own.finish(x, past[0].attend(projected[:, :width], past[1]))
        x = self._cross.finish(x, memory[0].attend(self._cross.project(x), memory[1]))
        return self._network.finish(x, self._network.project(x))
