"""The matrix products of adapters and of their loss, in the compiled kernels."""

from collections.abc import Iterable

import torch
from torch import Tensor

from nmt.training.step.native import _kernels
from nmt.training.step.products import Products


class CompiledProducts(Products):
    """Either operand may be transposed. What does not suit the kernels is left to torch."""

    def __init__(self, kernels: str, frozen: Iterable[Tensor] = ()) -> None:
        """`frozen` are right operands that never change, and so are packed now, once."""
        self._kernels = kernels
        # Each matrix is kept too, so that no other can come to have its address.
        self._packed = {_place_of(matrix): (matrix, self._pack(matrix)) for matrix in frozen}

    def multiply(self, left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
        if not _suits_kernels(right):
            return super().multiply(left, right, bias)
        product = left.new_empty(len(left), right.shape[1])
        self._multiply(product, left, right, bias, adds=False)
        return product

    def add(self, total: Tensor, left: Tensor, right: Tensor) -> None:
        if _suits_kernels(right):
            self._multiply(total, left, right, None, adds=True)
        else:
            super().add(total, left, right)

    def _pack(self, matrix: Tensor) -> Tensor:
        size = _kernels.pack(self._kernels, None, matrix.numpy())
        packed = torch.empty(size, dtype=torch.uint8)  # which torch aligns to 64 bytes
        _kernels.pack(self._kernels, packed.numpy(), matrix.numpy())
        return packed

    def _multiply(
        self, product: Tensor, left: Tensor, right: Tensor, bias: Tensor | None, adds: bool
    ) -> None:
        operands = left.detach().numpy(), right.detach().numpy()
        offsets = None if bias is None else bias.detach().numpy()
        known = self._packed.get(_place_of(right))
        packed = known[1].numpy() if known else None
        _kernels.multiply(self._kernels, product.numpy(), *operands, offsets, adds, packed)


def _place_of(matrix: Tensor) -> tuple[int, ...]:
    """Return what two views share only if they are the same matrix."""
    return matrix.data_ptr(), *matrix.shape, *matrix.stride()


def _suits_kernels(matrix: Tensor) -> bool:
    """A kernel uses one core. A thread that has several does better to let torch use them all."""
    return matrix.is_cpu and matrix.dtype == torch.float32 and torch.get_num_threads() == 1
