"""The Transformer's loss and its gradients, on sentences laid end to end with no padding.

This is `nmt.model` once more, with each backward pass written out. A layer returns its output,
and a function that takes the output's gradient and gives the input's. Tests hold the two equal.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.model.embeddings import position_table
from nmt.model.layers import Dropout
from nmt.model.transformer import Transformer
from nmt.training.data.batches import Batch
from nmt.training.plan.settings import Plan
from nmt.training.step.loss import Repeats, Sample
from nmt.training.step.native import _kernels

Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
# Given the gradient of a layer's output, add that of its input to the second argument.
Backward: TypeAlias = Callable[[Floats, Floats], None]

_LOGITS_AT_ONCE, _FEWEST_LOGIT_ROWS = 2**19, 256
_BLOCK = 2**22  # floats that the workspace grows by


@dataclass(frozen=True)
class _Sentences:
    tokens: Tensor  # (tokens)
    positions: Tensor  # (tokens)
    starts: Indices  # (sentences + 1)

    @classmethod
    def unpadded(cls, tokens: Tensor, mask: Tensor) -> "_Sentences":
        rows, positions = mask.nonzero(as_tuple=True)
        starts = np.concatenate([[0], mask.numpy().sum(1).cumsum()])
        return cls(tokens[rows, positions], positions, starts)


class _Workspace(threading.local):
    """A thread's memory for activations. Taking it anew for each batch would cost page faults."""

    def __init__(self) -> None:
        self._blocks: list[Floats] = []
        self.mark = 0, 0  # the block in use, and the floats taken from it

    def take(self, *shape: int) -> Floats:
        size, (index, used) = math.prod(shape), self.mark
        while index < len(self._blocks) and used + size > len(self._blocks[index]):
            index, used = index + 1, 0
        if index == len(self._blocks):
            # From numpy, which asks for huge pages, but does not align to a vector's 64 bytes.
            block = np.empty(max(2 * size, _BLOCK) + 16, np.float32)
            self._blocks.append(block[-block.ctypes.data % 64 // 4 :])
        self.mark = index, used + 16 * math.ceil(size / 16)
        return self._blocks[index][used : used + size].reshape(shape)


class Backpropagation:
    """Reads the model's weights where they are, so it sees each update. Safe in several threads."""

    def __init__(self, model: Transformer, kernels: str, plan: Plan) -> None:
        self.model, self.kernels, self.plan = model, kernels, plan
        self.weights = {name: each.detach().numpy() for name, each in model.named_parameters()}
        self.workspace = _Workspace()

    def __call__(
        self, batch: Batch, weight: float, dropout: Dropout | None, sample: Sample | None
    ) -> list[Tensor]:
        """Return the summed loss times `weight`, and then its gradient for each parameter."""
        self.workspace.mark = 0, 0
        return _Pass(self, batch, dropout).gradients_of_loss(weight, sample)


class _Pass:
    def __init__(self, owner: Backpropagation, batch: Batch, dropout: Dropout | None) -> None:
        self._model, self._shape = owner.model, owner.model.architecture
        self._kernels, self._plan, self._dropout = owner.kernels, owner.plan, dropout
        self._weights, self._workspace = owner.weights, owner.workspace
        self._gradients = {name: np.empty_like(each) for name, each in self._weights.items()}
        self._source = _Sentences.unpadded(batch.source, batch.source_mask)
        self._target = _Sentences.unpadded(batch.target, batch.target_mask)
        # What the backward pass has to do, last first. Each changes its stack's gradient in place.
        self._encoder_steps: list[Callable[[Floats], None]] = []
        self._decoder_steps: list[Callable[[Floats], None]] = []

    def gradients_of_loss(self, weight: float, sample: Sample | None) -> list[Tensor]:
        for name, gradient in self._gradients.items():
            if "embeddings." in name or name == "output_bias":  # the others are written whole
                gradient.fill(0)
        encoded = self._encode()
        encoded_gradient = self._workspace.take(*encoded.shape)
        encoded_gradient.fill(0)
        states = self._decode(encoded, encoded_gradient)
        loss, state_gradient = self._output_loss(states, weight, sample)
        for steps, gradient in (
            (self._decoder_steps, state_gradient),
            (self._encoder_steps, encoded_gradient),
        ):
            while steps:
                mark = self._workspace.mark
                steps.pop()(gradient)
                self._workspace.mark = mark  # so that the next step finds that memory in the cache
        return [torch.tensor(loss), *map(torch.from_numpy, self._gradients.values())]

    def _encode(self) -> Floats:
        source, steps = self._source, self._encoder_steps
        matrix = "source_embeddings" if self._shape.source_vocabulary else "embeddings"
        x = self._embed(f"{matrix}.weight", source, steps, is_target=False)
        for index in range(self._shape.encoder_layers):
            layer = f"encoder.{index}"
            attended = self._self_attention(f"{layer}.self_attention", x, source, causal=False)
            x = self._add_and_norm(f"{layer}.after_self_attention", x, *attended, steps)
            fed = self._feed_forward(f"{layer}.feed_forward", x)
            x = self._add_and_norm(f"{layer}.after_feed_forward", x, *fed, steps)
        return x

    def _decode(self, encoded: Floats, encoded_gradient: Floats) -> Floats:
        target, steps = self._target, self._decoder_steps
        x = self._embed("embeddings.weight", target, steps, is_target=True)
        for index in range(self._shape.decoder_layers):
            layer = f"decoder.{index}"
            attended = self._self_attention(f"{layer}.self_attention", x, target, causal=True)
            x = self._add_and_norm(f"{layer}.after_self_attention", x, *attended, steps)
            attended = self._cross_attention(
                f"{layer}.cross_attention", x, encoded, encoded_gradient
            )
            x = self._add_and_norm(f"{layer}.after_cross_attention", x, *attended, steps)
            fed = self._feed_forward(f"{layer}.feed_forward", x)
            x = self._add_and_norm(f"{layer}.after_feed_forward", x, *fed, steps)
        return x

    def _embed(
        self,
        name: str,
        sentences: _Sentences,
        steps: list[Callable[[Floats], None]],
        is_target: bool,
    ) -> Floats:
        shape, scale = self._shape, math.sqrt(self._shape.width)
        # The decoder reads the token before, and at the start of a sentence the start vector.
        tokens = sentences.tokens.roll(1) if is_target else sentences.tokens
        firsts = torch.from_numpy(sentences.starts[:-1] if is_target else sentences.starts[:0])
        x = torch.from_numpy(self._workspace.take(len(tokens), shape.width))
        torch.index_select(torch.from_numpy(self._weights[name]), 0, tokens, out=x)
        start = self._model.embeddings.start
        x[firsts] = 0 if start is None else start
        length = int(np.diff(sentences.starts).max())
        table = position_table(length, shape.width, shape.sinusoids, x.device)
        torch.add(table.index_select(0, sentences.positions), x, alpha=scale, out=x)
        mask = self._dropout.mask(x) if self._dropout else None
        if mask is not None:
            x *= mask

        def backward(gradient: Floats) -> None:
            rows = torch.from_numpy(gradient)
            if mask is not None:
                rows *= mask
            rows[firsts] = 0
            torch.from_numpy(self._gradients[name]).index_add_(0, tokens, rows.mul_(scale))

        steps.append(backward)
        return x.numpy()

    def _product(self, left: Floats, right: Floats, bias: Floats | None = None) -> Floats:
        product = self._workspace.take(len(left), right.shape[1])
        _kernels.multiply(self._kernels, product, left, right, bias, False)
        return product

    def _linear(self, name: str, x: Floats) -> Floats:
        return self._product(x, self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"])

    def _linear_backward(
        self, name: str, x: Floats, gradient: Floats, x_gradient: Floats | None = None
    ) -> Floats:
        """Write the layer's gradients. Return x's, added to `x_gradient` if that is given."""
        kernels, weight = self._kernels, self._weights[f"{name}.weight"]
        _kernels.sum_rows(kernels, self._gradients[f"{name}.bias"], gradient)
        _kernels.multiply(kernels, self._gradients[f"{name}.weight"], gradient.T, x, None, False)
        if x_gradient is None:
            return self._product(gradient, weight)
        _kernels.multiply(kernels, x_gradient, gradient, weight, None, True)
        return x_gradient

    def _add_and_norm(
        self,
        name: str,
        x: Floats,
        update: Floats,
        sublayer_backward: Backward,
        steps: list[Callable[[Floats], None]],
    ) -> Floats:
        gain, bias = f"{name}.norm.weight", f"{name}.norm.bias"
        mask = self._dropout.mask(torch.from_numpy(x)).numpy() if self._dropout else None
        residual = update, mask, self._weights[gain], self._workspace.take(len(x))
        y = self._workspace.take(*x.shape)
        _kernels.add_and_norm(self._kernels, y, x, self._weights[bias], residual)

        def backward(gradient: Floats) -> None:
            _kernels.add_and_norm_backward(
                self._kernels, gradient, self._gradients[gain], self._gradients[bias], residual
            )
            sublayer_backward(update, gradient)  # `update` now holds its own gradient

        steps.append(backward)
        return y

    def _feed_forward(self, name: str, x: Floats) -> tuple[Floats, Backward]:
        activation, inner = self._shape.activation, self._linear(f"{name}.inner", x)
        activated = inner if activation == "relu" else self._workspace.take(*inner.shape)
        _kernels.activate(self._kernels, activation, activated, inner)

        def backward(gradient: Floats, x_gradient: Floats) -> None:
            gradient = self._linear_backward(f"{name}.output", activated, gradient)
            _kernels.activate_backward(self._kernels, activation, gradient, inner)
            self._linear_backward(f"{name}.inner", x, gradient, x_gradient)

        return self._linear(f"{name}.output", activated), backward

    def _self_attention(
        self, name: str, x: Floats, sentences: _Sentences, causal: bool
    ) -> tuple[Floats, Backward]:
        projected = self._linear(f"{name}.query_key_value", x)
        layout = sentences.starts, sentences.starts, self._shape.heads, causal
        inputs, heads = self._split(projected[:, : x.shape[1]], projected), self._like(x)
        _kernels.attend(self._kernels, heads, inputs, layout)

        def backward(gradient: Floats, x_gradient: Floats) -> None:
            gradient = self._linear_backward(f"{name}.output", heads, gradient)
            joined = self._like(projected)
            parts = self._split(joined[:, : x.shape[1]], joined)
            _kernels.attend_backward(self._kernels, parts, gradient, inputs, layout)
            self._linear_backward(f"{name}.query_key_value", x, joined, x_gradient)

        return self._linear(f"{name}.output", heads), backward

    def _cross_attention(
        self, name: str, x: Floats, encoded: Floats, encoded_gradient: Floats
    ) -> tuple[Floats, Backward]:
        queries, pairs = (
            self._linear(f"{name}.query", x),
            self._linear(f"{name}.key_value", encoded),
        )
        layout = self._target.starts, self._source.starts, self._shape.heads, False
        inputs, heads = self._split(queries, pairs), self._like(x)
        _kernels.attend(self._kernels, heads, inputs, layout)

        def backward(gradient: Floats, x_gradient: Floats) -> None:
            gradient = self._linear_backward(f"{name}.output", heads, gradient)
            query_gradient, pair_gradient = self._like(queries), self._like(pairs)
            parts = self._split(query_gradient, pair_gradient)
            _kernels.attend_backward(self._kernels, parts, gradient, inputs, layout)
            self._linear_backward(f"{name}.query", x, query_gradient, x_gradient)
            self._linear_backward(f"{name}.key_value", encoded, pair_gradient, encoded_gradient)

        return self._linear(f"{name}.output", heads), backward

    def _like(self, x: Floats) -> Floats:
        return self._workspace.take(*x.shape)

    def _split(self, queries: Floats, ending_in_pairs: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the queries, with the keys and the values that the other's last columns hold."""
        width = self._shape.width
        return queries, ending_in_pairs[:, -2 * width : -width], ending_in_pairs[:, -width:]

    def _output_loss(
        self, states: Floats, weight: float, sample: Sample | None
    ) -> tuple[float, Floats]:
        """Return the loss and the states' gradient, with few rows of logits in memory at once."""
        kernels, targets = self._kernels, self._target.tokens.numpy()
        matrix, bias = self._weights["embeddings.weight"], self._weights["output_bias"]
        matrix_gradient = self._gradients["embeddings.weight"]
        pieces: Indices | slice = slice(None)
        if sample:
            pieces, targets = sample.pieces.numpy(), sample.targets.numpy()
            matrix, bias = matrix[pieces], bias[pieces] + sample.offsets.numpy()
            matrix_gradient = np.zeros_like(matrix)
        smoothing, margin = self._plan.label_smoothing, self._plan.repeat_margin
        repeats = Repeats.of(torch.from_numpy(targets), self._target.positions, margin)
        most = max(_FEWEST_LOGIT_ROWS, _LOGITS_AT_ONCE // len(matrix))
        rows = math.ceil(len(states) / math.ceil(len(states) / most))
        loss, state_gradient, sums = 0.0, self._like(states), self._like(bias)
        mark = self._workspace.mark
        for start in range(0, len(states), rows):
            chunk = slice(start, start + rows)
            logits = self._product(states[chunk], matrix.T, bias)
            if repeats:
                repeats.raise_in(torch.from_numpy(logits), start)
            loss += _kernels.cross_entropy(kernels, logits, targets[chunk], smoothing, weight)
            _kernels.multiply(kernels, state_gradient[chunk], logits, matrix, None, False)
            _kernels.multiply(kernels, matrix_gradient, logits.T, states[chunk], None, True)
            _kernels.sum_rows(kernels, sums, logits)
            self._gradients["output_bias"][pieces] += sums
            self._workspace.mark = mark
        if sample:
            self._gradients["embeddings.weight"][pieces] = matrix_gradient
        return loss, state_gradient
