"""Linear layers whose weights are rearranged once, for the processor's own matrix kernels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.model.layers import ACTIVATION_FUNCTIONS
from nmt.system.devices import has_operators

# Below this many multiplications, a plain product takes less time than oneDNN's choice of kernel.
_WORTH_PACKING = 1 << 19
_PRIVATE_OPERATORS = (
    "mkldnn._reorder_linear_weight",
    "mkldnn._linear_pointwise",
    "onednn.qlinear_prepack",
    "onednn.qlinear_pointwise",
)


def padded_rows(count: int) -> int:
    """Round a row count up to one of a few sizes: oneDNN compiles and keeps a kernel for each."""
    step = (
        1
        if count <= 4
        else 8
        if count <= 32
        else 16
        if count <= 128
        else 32
        if count <= 512
        else 64
    )
    return -(-count // step) * step


def has_kernels(weight: Tensor) -> bool:
    """Return whether oneDNN can multiply by `weight`. If not, callers use `F.linear`."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return (
        weight.is_cpu
        and weight.dtype == torch.float32
        and x86
        and torch.backends.mkldnn.is_available()
        and has_operators(*_PRIVATE_OPERATORS)
    )


class Linear:
    """activation(xW^T + b) for (rows, width) inputs.

    torch's default, MKL, repacks the weights on every call, and leaves AMD's AVX-512 unused.
    """

    def __init__(self, weight: Tensor, bias: Tensor, activation: str = "none") -> None:
        self._weight, self._bias, self._activation = weight, bias, activation
        self._least_rows = _WORTH_PACKING / weight.numel()
        self._packed: Tensor | None = None
        if has_kernels(weight):
            self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, None)
            self._product = torch.ops.mkldnn._linear_pointwise.default

    def __call__(self, x: Tensor) -> Tensor:
        activation = self._activation
        if self._packed is not None and x.shape[0] > self._least_rows:
            variant = "none" if activation == "gelu" else ""
            return self._product(x, self._packed, self._bias, activation, [], variant)
        x = F.linear(x, self._weight, self._bias)
        return x if activation == "none" else ACTIVATION_FUNCTIONS[activation](x)


class RoughLinear:
    """xW^T + b in int8, to about 2%. Each row has its own scale, so no row affects another."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Weights use 7 bits: AVX2 adds pairs of products in 16 bits, which 8 would saturate.
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        integers = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        self._unshift = -128 * self._scales * integers.sum(1)  # the inputs are unsigned
        self._bias, self._zeros = bias, torch.zeros(len(bias), dtype=torch.long)
        self._product = torch.ops.onednn.qlinear_pointwise.default

    def __call__(self, x: Tensor) -> Tensor:
        scales = x.abs().amax(1, keepdim=True).div_(127).add_(1e-12)
        integers = x.div(scales).add_(128.5).to(torch.uint8)
        weight = self._packed, self._scales, self._zeros, self._unshift
        product = self._product(integers, 1.0, 0, *weight, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self._bias, product, scales, out=product)
