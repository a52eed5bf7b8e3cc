"""What training asks of a model, and how our own Transformer answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from nmt.model.architecture import Architecture
from nmt.model.layers import Dropout
from nmt.model.transformer import Transformer
from nmt.system.devices import uses_bfloat16
from nmt.training.data.batches import Batch
from nmt.training.plan.settings import Plan
from nmt.training.step.loss import Sample
from nmt.training.step.native.choice import choose_kernels
from nmt.training.step.products import IN_TORCH, Products

# Returns a batch's summed loss times the given factor, and then its gradient for each parameter.
Differentiate = Callable[[Batch, float, Dropout | None, Sample | None], list[Tensor]]


class OutputLayer(NamedTuple):
    """The rows of the output layer for the pieces that a softmax is computed over."""

    weight: Tensor  # (pieces, width)
    bias: Tensor
    targets: Tensor  # (tokens), as indices of those rows
    products: Products = IN_TORCH


class Trainable(nn.Module, ABC):
    """Calling it on a source, its mask, a target and dropout gives the decoder's last states."""

    architecture: Architecture

    @property
    @abstractmethod
    def device(self) -> torch.device: ...

    @abstractmethod
    def linear_and_softmax(self, states: Tensor) -> Tensor: ...

    @abstractmethod
    def with_forced(self, forced: Sequence[int]) -> Self:
        """Return the model, set to write the language whose targets open with these tokens."""

    @abstractmethod
    def output_layer(
        self, states: Tensor, targets: Tensor, sample: Sample | None, plan: Plan
    ) -> OutputLayer:
        """Return the part of the output layer that the loss of these states is to use."""

    def autocasts(self, plan: Plan) -> bool:
        """Whether torch is to run the model's products in bf16."""
        return False

    def compiled_step(self, plan: Plan) -> Differentiate | None:
        """Return a faster way to the gradients than torch's autograd, if the model has one."""
        return None


class WholeModel(Transformer, Trainable):
    """Our own Transformer, of which every weight is trained."""

    @classmethod
    def new(cls, shape: Architecture, seed: int) -> Self:
        # torch's layers draw their first weights from the global generator, which is the caller's.
        with torch.random.fork_rng(devices=[]):
            model = cls(shape)
        model.initialise(seed)
        return model

    @classmethod
    def blank(cls, shape: Architecture) -> Self:
        """Return a model whose tensors have no storage yet."""
        with torch.device("meta"):
            return cls(shape)

    @classmethod
    def holding(cls, weights: dict[str, Tensor], shape: Architecture) -> Self:
        """Return a model with these very tensors, and no copies of them."""
        model = cls.blank(shape)
        model.load_state_dict(weights, assign=True)
        return model

    def output_layer(
        self, states: Tensor, targets: Tensor, sample: Sample | None, plan: Plan
    ) -> OutputLayer:
        weight, bias = self.embeddings.weight, self.output_bias
        if sample is None:
            return OutputLayer(weight, bias, targets)
        return OutputLayer(
            weight.index_select(0, sample.pieces),
            bias.index_select(0, sample.pieces) + sample.offsets,
            sample.targets,
        )

    def autocasts(self, plan: Plan) -> bool:
        return uses_bfloat16(plan.precision, self.device)

    def compiled_step(self, plan: Plan) -> Differentiate | None:
        if kernels := choose_kernels(self.architecture, self.device, plan.precision):
            from nmt.training.step.native.backpropagation import Backpropagation

            return Backpropagation(self, kernels, plan)
        return None
