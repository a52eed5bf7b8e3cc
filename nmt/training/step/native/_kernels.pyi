"""The compiled kernels, which `c/training.h` describes. Wrong shapes raise ValueError.

Each takes the name of a set of kernels, then what it writes, then what it reads.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
Indices: TypeAlias = NDArray[np.int64]
Projections: TypeAlias = tuple[Floats, Floats, Floats]  # queries, keys and values
# Where each sentence's queries start, where its keys start, the heads, and whether it is causal.
AttentionLayout: TypeAlias = tuple[Indices, Indices, int, bool]
Residual: TypeAlias = tuple[Floats, Floats | None, Floats, Floats]  # update, mask, gain, scales

def usable() -> list[str]:
    """Return the names of the sets that this processor can run, the fastest first."""

def multiply(
    kernels: str,
    product: Floats,
    left: Floats,
    right: Floats,
    bias: Floats | None,
    adds: bool,
    packed: Bytes | None = None,
    /,
) -> None: ...
def pack(kernels: str, packed: Bytes | None, right: Floats, /) -> int: ...
def sum_rows(kernels: str, sums: Floats, x: Floats, /) -> None: ...
def activate(kernels: str, activation: str, y: Floats, x: Floats, /) -> None: ...
def activate_backward(kernels: str, activation: str, gradient: Floats, x: Floats, /) -> None: ...
def add_and_norm(
    kernels: str, y: Floats, x: Floats, bias: Floats, residual: Residual, /
) -> None: ...
def add_and_norm_backward(
    kernels: str,
    gradient: Floats,
    gain_gradient: Floats,
    bias_gradient: Floats,
    residual: Residual,
    /,
) -> None: ...
def attend(kernels: str, output: Floats, x: Projections, layout: AttentionLayout, /) -> None: ...
def attend_backward(
    kernels: str,
    gradients: Projections,
    output_gradient: Floats,
    x: Projections,
    layout: AttentionLayout,
    /,
) -> None: ...
def cross_entropy(
    kernels: str, logits: Floats, targets: Indices, smoothing: float, weight: float, /
) -> float: ...
def muon(
    kernels: str,
    weight: Floats,
    gradient: Floats,
    momentum: Floats,
    polynomials: Floats,
    gradient_scale: float,
    momentum_decay: float,
    weight_kept: float,
    step_size: float,
    /,
) -> None: ...
