"""Scaled dot-product attention, and the multi-head layers built on it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

KeysValues = tuple[Tensor, Tensor]  # each (batch, heads, length, head width)

# On an H100 torch prefers cuDNN's kernel, which plans anew for each shape. Ours keep changing.
_CUDA_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def scaled_dot_product_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, causal: bool = False
) -> Tensor:
    """Return softmax(QK^T / sqrt(d_k))V, over the keys where `mask` is true.

    With `causal`, a position attends only to itself and earlier ones.
    """
    if query.is_cpu and torch.is_autocast_enabled("cpu"):
        # At the length of a sentence, the CPU's bf16 kernel is slower than its fp32 one.
        with torch.autocast("cpu", enabled=False):
            query, key, value = query.float(), key.float(), value.float()
            return F.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)
    if query.is_cuda:
        with sdpa_kernel(_CUDA_KERNELS):
            return F.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)
    return F.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)


class MultiHeadAttention(nn.Module):
    """Concat(head_1, ..., head_h)W^O. Subclasses say where queries, keys and values come from."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.output = nn.Linear(width, width)

    def split_heads(self, projected: Tensor) -> list[Tensor]:
        """Split (batch, length, n * width) into n tensors of (batch, heads, length, head width)."""
        parts = projected.unflatten(-1, (-1, self.heads, self.head_width))
        return [part.transpose(1, 2) for part in parts.unbind(2)]

    def attend(
        self, query: Tensor, keys: KeysValues, mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        heads = scaled_dot_product_attention(query, *keys, mask, causal)
        return self.output(heads.transpose(1, 2).flatten(2))


class SelfAttention(MultiHeadAttention):
    """Each source position attends to the whole source."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.query_key_value = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = self.split_heads(self.query_key_value(x))
        return self.attend(query, (key, value), mask)


class MaskedSelfAttention(MultiHeadAttention):
    """Each target position attends to itself and the positions before it."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.query_key_value = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor, past: KeysValues | None = None) -> tuple[Tensor, KeysValues]:
        """Return the output, and the keys and values so far.

        `x` is a whole target, or the one position that follows `past`.
        """
        query, key, value = self.split_heads(self.query_key_value(x))
        if past is not None:
            key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
        return self.attend(query, (key, value), causal=past is None), (key, value)


class CrossAttention(MultiHeadAttention):
    """Queries from the decoder; keys and values from the last encoder layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)

    def project_source(self, encoded: Tensor) -> KeysValues:
        """Project the source once, for every step of decoding."""
        key, value = self.split_heads(self.key_value(encoded))
        return key, value

    def forward(self, x: Tensor, source_keys: KeysValues, mask: Tensor | None) -> Tensor:
        # A sentence's hypotheses are rows of `x` that share one row of `source_keys`,
        # so they are taken as that many queries of one sequence.
        (query,) = self.split_heads(self.query(x.reshape(len(source_keys[0]), -1, x.shape[-1])))
        return self.attend(query, source_keys, mask).view(x.shape)

    def weights(self, x: Tensor, source_keys: KeysValues, mask: Tensor | None) -> Tensor:
        """Return the (batch, heads, target, source) weights, which `forward` never holds."""
        (query,) = self.split_heads(self.query(x))
        scores = query @ source_keys[0].mT / math.sqrt(self.head_width)
        return (scores if mask is None else scores.masked_fill(~mask, -math.inf)).softmax(-1)
