"""Matrix products for adapters and for the loss, through oneDNN on AMD's AVX-512.

It is meant to make up for torch's default, MKL, leaving AVX-512 unused there. No gain is on
record: `benchmarks/training_kernels.py` measures it on such a processor. oneDNN compiles and keeps
a kernel for each shape, so the sizes that vary from batch to batch are padded to a few.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.system.devices import has_operators

_STEP = 64  # rows are padded to a multiple of this; each shape's kernel costs about a megabyte
_LARGE = 1 << 22  # values; a temporary this large would cost page faults on every call


@cache
def is_used() -> bool:
    """Whether the processor is AMD's with AVX-512, and torch has the private oneDNN operator."""
    return (
        "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and has_operators("mkldnn._linear_pointwise")
    )


def _suits_onednn(x: Tensor) -> bool:
    fp32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return x.is_cpu and fp32 and is_used()


def padded(x: Tensor, value: float = 0.0) -> Tensor:
    """Return `x` with its rows padded to a multiple of `_STEP`, if oneDNN is to multiply it."""
    spare = -len(x) % _STEP
    if not spare or not _suits_onednn(x):
        return x
    return torch.cat([x, x.new_full((spare, *x.shape[1:]), value)])


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return left @ right + bias, with no gradient."""
    if not _suits_onednn(left):
        return F.linear(left, right.T, bias)
    if not left.is_contiguous() and len(left) > right.shape[1] and bias is None:
        return product(right.T, left.T).T  # oneDNN copies a transposed `left`: give it the smaller
    return torch.ops.mkldnn._linear_pointwise(left, right.T, bias, "none", [], "")


def add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Add left @ right to `total`. If `total` has fewer rows, add only the first ones."""
    if total.dtype != left.dtype or (_suits_onednn(left) and total.numel() < _LARGE):
        total += product(left, right)[: len(total)]
    else:
        total.addmm_(left[: len(total)], right)
