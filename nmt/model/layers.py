"""Add & Norm, the feed-forward network, and the encoder and decoder layers made of them."""

from collections.abc import Callable
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model.architecture import Architecture
from nmt.model.attention import CrossAttention, KeysValues, MaskedSelfAttention, SelfAttention


class Dropout(Protocol):
    def mask(self, like: Tensor) -> Tensor:
        """Return a mask shaped as `like`: 0 at the dropout rate, and 1 / (1 - rate) elsewhere."""


ACTIVATION_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "swish": F.silu,
    "gelu": F.gelu,
}


class AddAndNorm(nn.Module):
    """LayerNorm(x + Dropout(F(x)))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, update: Tensor, dropout: Dropout | None = None) -> Tensor:
        return self.norm(x.addcmul(update, dropout.mask(update)) if dropout else x + update)


class FeedForward(nn.Module):
    """max(0, xW1 + b1)W2 + b2, or the same with another activation."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.inner = nn.Linear(architecture.width, architecture.feed_forward)
        self.activation = ACTIVATION_FUNCTIONS[architecture.activation]
        self.output = nn.Linear(architecture.feed_forward, architecture.width)

    def forward(self, x: Tensor) -> Tensor:
        # On three dimensions a linear layer returns a view, which is costly to change in place.
        return self.output(self.activation(self.inner(x.flatten(0, -2)))).view(x.shape)


class EncoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.self_attention = SelfAttention(architecture.width, architecture.heads)
        self.after_self_attention = AddAndNorm(architecture.width)
        self.feed_forward = FeedForward(architecture)
        self.after_feed_forward = AddAndNorm(architecture.width)

    def forward(self, x: Tensor, mask: Tensor | None, dropout: Dropout | None = None) -> Tensor:
        x = self.after_self_attention(x, self.self_attention(x, mask), dropout)
        return self.after_feed_forward(x, self.feed_forward(x), dropout)


class DecoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.self_attention = MaskedSelfAttention(architecture.width, architecture.heads)
        self.after_self_attention = AddAndNorm(architecture.width)
        self.cross_attention = CrossAttention(architecture.width, architecture.heads)
        self.after_cross_attention = AddAndNorm(architecture.width)
        self.feed_forward = FeedForward(architecture)
        self.after_feed_forward = AddAndNorm(architecture.width)

    def forward(
        self,
        x: Tensor,
        source_keys: KeysValues,
        source_mask: Tensor | None,
        past: KeysValues | None = None,
        dropout: Dropout | None = None,
        attention: list[Tensor] | None = None,
    ) -> tuple[Tensor, KeysValues]:
        """Return the layer's output, and the `past` for the next position.

        If `attention` is given, the weights of the cross-attention are appended to it.
        """
        attended, seen = self.self_attention(x, past)
        x = self.after_self_attention(x, attended, dropout)
        if attention is not None:
            attention.append(self.cross_attention.weights(x, source_keys, source_mask))
        x = self.after_cross_attention(
            x, self.cross_attention(x, source_keys, source_mask), dropout
        )
        return self.after_feed_forward(x, self.feed_forward(x), dropout), seen
