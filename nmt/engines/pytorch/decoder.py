"""Encode a batch, and step any number of hypotheses for each of its sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from nmt.engines.pytorch.attention import Lookup
from nmt.engines.pytorch.layers import FastDecoderLayer, FastEncoderLayer
from nmt.engines.pytorch.linear import padded_rows
from nmt.engines.pytorch.output import Indices, Output, TopKRequest
from nmt.model.layers import DecoderLayer, EncoderLayer
from nmt.model.transformer import Transformer

_CPU_TOKENS, _GPU_TOKENS = 512, 32_768  # encoded at once


@dataclass
class KVCache:
    """A batch's keys and values, in a table for each layer; see `Lookup`. The caller owns it."""

    memory: list[Tensor]
    memory_keys: Indices  # (sentences, heads, source)
    memory_mask: NDArray[np.float32]  # (sentences, heads, source)
    past: list[Tensor]  # each step appends a position for each hypothesis
    back_pointers: Indices  # (hypotheses, length): where each one's tokens are in `past`
    wanted: TopKRequest
    used: int = 0


class FastDecoder:
    def __init__(self, model: Transformer, dtype: torch.dtype = torch.float32) -> None:
        self._model, self._dtype, self.device = model, dtype, model.device
        self._shape = shape = model.architecture
        self._encoder = [
            FastEncoderLayer(layer, shape.activation, dtype)
            for layer in model.encoder
            if isinstance(layer, EncoderLayer)
        ]
        self._decoder = [
            FastDecoderLayer(layer, shape.activation, dtype)
            for layer in model.decoder
            if isinstance(layer, DecoderLayer)
        ]
        weight, bias = model.embeddings.weight, model.output_bias
        self._output = Output(weight.detach().to(dtype), bias.detach().to(dtype))
        self._heads = np.arange(shape.heads)[:, None]

    @property
    def position_bytes(self) -> int:
        """The bytes that the cache holds for one token."""
        return 2 * self._shape.width * len(self._decoder) * self._dtype.itemsize

    def encode(
        self,
        sources: Sequence[list[int]],
        end: int,
        banned: list[int],
        count: int,
        exact: bool,
    ) -> KVCache:
        """Encode `sources`, which should come longest first, and return their cache.

        The other arguments are the fields of `TopKRequest`.
        """
        lengths, size = (
            np.array([len(ids) for ids in sources]),
            self._shape.width // self._shape.heads,
        )
        room = _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS
        starts, parts, first, used = np.empty_like(lengths), [], 0, 0
        while first < len(sources):
            last = first + max(1, room // int(lengths[first:].max()))
            x = self._encoded(sources[first:last])
            parts.append([layer.project_source(x) for layer in self._decoder])
            starts[first:last] = used + lengths[first:last].max() * np.arange(
                len(starts[first:last])
            )
            first, used = last, used + len(x)
        memory = [torch.cat(each).view(-1, size) for each in zip(*parts, strict=True)]
        places = np.arange(lengths.max())
        keys = self._keys(starts[:, None] + np.minimum(places, lengths[:, None] - 1))
        mask = np.where(places < lengths[:, None, None], 0, -math.inf).astype(np.float32)
        past = [table.new_empty(4 * len(table), size) for table in memory]
        wanted = TopKRequest(count, end, self._output.ruled_out([*banned, end]), exact)
        back_pointers = np.empty((len(sources), 0), np.int64)
        return KVCache(memory, keys, mask.repeat(keys.shape[1], 1), past, back_pointers, wanted)

    def step(
        self,
        cache: KVCache,
        hypotheses: tuple[Indices, Indices, Indices],
        blocked: Indices | None,
    ) -> tuple[NDArray[np.float32], Indices]:
        """Decode one step, and return what `Output.best` does.

        `hypotheses` holds each hypothesis's sentence, parent row and last token.
        """
        sentences, parents, tokens = hypotheses
        rows, position, heads = len(parents), cache.back_pointers.shape[1], self._shape.heads
        first, cache.used = cache.used, cache.used + rows
        for index, table in enumerate(cache.past):
            if table.shape[0] < 2 * heads * cache.used:
                cache.past[index] = table.new_empty(
                    2 * heads * (3 * cache.used // 2), table.shape[1]
                )
                cache.past[index][: table.shape[0]] = table
        own = np.arange(first, cache.used)[:, None]
        cache.back_pointers = np.concatenate([cache.back_pointers[parents], own], axis=1)
        filled = np.arange(padded_rows(rows)) % rows  # spare rows repeat real ones
        sentences = sentences[filled]
        keys = self._sent(self._keys(cache.back_pointers[filled]).reshape(-1, position + 1))
        past = Lookup(keys, None, heads, cache.past[0].shape[0])
        length = cache.memory_keys.shape[2]
        keys = self._sent(cache.memory_keys[sentences].reshape(-1, length))
        mask = self._sent(cache.memory_mask[sentences].reshape(-1, length)).to(self._dtype)
        memory = Lookup(keys, mask, heads, cache.memory[0].shape[0])

        last = self._sent(tokens[filled, None][:, :position])
        x = self._model.embeddings(last, start=not position, offset=position)[:, 0].to(self._dtype)
        for layer, own_table, table in zip(self._decoder, cache.past, cache.memory, strict=True):
            free = own_table.view(-1, 2 * x.shape[1])[first : cache.used]
            x = layer(x, free, (past, own_table), (memory, table))
        more = None if blocked is None else self._sent(blocked[filled])
        scores, best = self._output.best(x, cache.wanted, more)
        return scores[:rows], best[:rows]

    def _encoded(self, sources: Sequence[list[int]]) -> Tensor:
        length = max(map(len, sources))
        tokens = self._sent(np.array([ids + [-1] * (length - len(ids)) for ids in sources]))
        embed = self._model.source_embeddings or self._model.embeddings
        x = embed(tokens.clamp(min=0)).flatten(0, 1).to(self._dtype)
        x = F.pad(x, (0, 0, 0, padded_rows(len(x)) - len(x)))
        mask = (tokens[:, None, None] >= 0).to(self._dtype).log()
        for layer in self._encoder:
            x = layer(x, mask)
        return x

    def _keys(self, positions: Indices) -> Indices:
        """Return the (rows, heads, length) table rows of the keys at (rows, length) positions."""
        return positions[:, None] * (2 * self._shape.heads) + self._heads

    def _sent(self, array: NDArray[np.generic]) -> Tensor:
        tensor = torch.from_numpy(array)
        return (
            tensor
            if self.device.type == "cpu"
            else tensor.to(self.device, non_blocking=self.device.type == "cuda")
        )
