"""The encoder-decoder Transformer: whole sentences for training, cached steps for search."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model.architecture import Architecture
from nmt.model.attention import KeysValues
from nmt.model.embeddings import Embeddings
from nmt.model.layers import DecoderLayer, Dropout, EncoderLayer


@dataclass
class Cache:
    """What decoding keeps between steps. The caller owns it; the model has no decoding state."""

    source_mask: Tensor  # (sentences, 1, 1, source)
    source_keys: list[KeysValues]  # for each layer, one row for each sentence
    past: list[KeysValues | None]  # for each layer, one row for each hypothesis
    position: int = 0
    states: Tensor | None = None  # (hypotheses, width), from the last step

    def select(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        """Keep only the rows `hypotheses`, in that order, and only `sentences`, if given."""
        self.past = [past and _rows(past, hypotheses) for past in self.past]
        if sentences is not None:
            self.source_mask = self.source_mask[sentences]
            self.source_keys = [_rows(source_keys, sentences) for source_keys in self.source_keys]


def _rows(keys: KeysValues, rows: Tensor) -> KeysValues:
    return keys[0].index_select(0, rows), keys[1].index_select(0, rows)


class Transformer(nn.Module):
    """Sources are (batch, source) token ids, padded on the right, with a mask true on real ones."""

    allows_half_precision = True
    max_length = sys.maxsize  # of a target; the sinusoids never run out

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.embeddings = Embeddings(
            architecture, architecture.vocabulary, architecture.start_vector
        )
        rows = architecture.source_vocabulary
        self.source_embeddings = Embeddings(architecture, rows) if rows else None
        self.encoder = nn.ModuleList(
            EncoderLayer(architecture) for _ in range(architecture.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(architecture) for _ in range(architecture.decoder_layers)
        )
        self.output_bias = nn.Parameter(torch.zeros(architecture.vocabulary))

    def initialise(self, seed: int) -> "Transformer":
        """Draw the weights from which training starts."""
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            if isinstance(module, nn.Linear | Embeddings):
                # Half the usual deviation keeps a post-norm stack close to the identity at first.
                spread = 0.5 / math.sqrt(module.weight.shape[1])
                nn.init.normal_(module.weight, std=spread, generator=generator)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)
        # With tied embeddings, a stack close to the identity would predict its own input token.
        # Negating every other gain of the last layer norm prevents that.
        self._decoder_layers()[-1].after_feed_forward.norm.weight.data[::2] = -1
        return self

    def with_forced(self, forced: Sequence[int]) -> Self:
        """Return the model, set to open each target with these tokens. Its tokenizers have none."""
        assert not forced
        return self

    @property
    def device(self) -> torch.device:
        return self.output_bias.device

    def forward(
        self, source: Tensor, source_mask: Tensor, target: Tensor, dropout: Dropout | None = None
    ) -> Tensor:
        """Return the (batch, target, width) states from which each target token is predicted."""
        cache = self.encode(source, source_mask, dropout)
        return self._decode(self.embeddings(target[:, :-1], start=True), cache, dropout)

    def forward_with_attention(
        self, source: Tensor, source_mask: Tensor, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the states, and the (batch, target, layers, heads, source) cross-attention."""
        by_layer: list[Tensor] = []
        x = self.embeddings(target[:, :-1], start=True)
        states = self._decode(x, self.encode(source, source_mask), attention=by_layer)
        return states, torch.stack(by_layer, dim=1).movedim(3, 1)

    def encode(self, source: Tensor, source_mask: Tensor, dropout: Dropout | None = None) -> Cache:
        mask = source_mask[:, None, None, :]
        embed = self.source_embeddings or self.embeddings
        x = _dropped(embed(source), dropout)  # (batch, source, width)
        for layer in self.encoder:
            x = layer(x, mask, dropout)
        source_keys = [layer.cross_attention.project_source(x) for layer in self._decoder_layers()]
        return Cache(mask, source_keys, past=[None] * len(source_keys))

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Return the (hypotheses, vocabulary) log-probabilities of the token after `tokens`.

        `tokens` is (hypotheses, length so far). A sentence's hypotheses are adjacent rows.
        """
        x = self.embeddings(tokens[:, -1:], start=cache.position == 0, offset=cache.position)
        cache.position += 1
        cache.states = self._decode(x, cache)[:, 0]
        return self.linear_and_softmax(cache.states)

    def linear_and_softmax(self, states: Tensor) -> Tensor:
        """Return log-probabilities, through a linear layer that is tied to the embeddings."""
        logits = F.linear(states, self.embeddings.weight, self.output_bias)
        return logits.log_softmax(-1, dtype=torch.float32)

    def _decode(
        self,
        x: Tensor,
        cache: Cache,
        dropout: Dropout | None = None,
        attention: list[Tensor] | None = None,
    ) -> Tensor:
        x = _dropped(x, dropout)
        for index, layer in enumerate(self.decoder):
            source_keys, past = cache.source_keys[index], cache.past[index]
            x, cache.past[index] = layer(
                x, source_keys, cache.source_mask, past, dropout, attention
            )
        return x

    def _decoder_layers(self) -> list[DecoderLayer]:
        return [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]


def _dropped(x: Tensor, dropout: Dropout | None) -> Tensor:
    return x * dropout.mask(x) if dropout else x
