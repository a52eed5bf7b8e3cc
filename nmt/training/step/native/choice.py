"""Choose the compiled kernels for a training run, if any suit it."""

import os

import torch

from nmt.errors import UsageError
from nmt.model.architecture import Architecture

KERNELS_VARIABLE = "NMT_TRAINING_KERNELS"
BF16, INT16 = "bf16", "int16"  # the sets that round the operands of products to 16 bits


def usable_kernels() -> list[str]:
    """Return the sets that this processor can run, the fastest first.

    The environment can name the fastest to be used, or `torch` for none.
    """
    try:
        from nmt.training.step.native._kernels import usable
    except ImportError:  # they were not built, or were built for another system
        return []
    names, asked = usable(), os.environ.get(KERNELS_VARIABLE)
    if not asked:
        return names
    if asked not in (*names, "torch"):
        choices = ", ".join([*names, "torch"])
        raise UsageError(f"{KERNELS_VARIABLE} is {asked}, but this processor runs: {choices}.")
    return [] if asked == "torch" else names[names.index(asked) :]


def fastest_kernels(device: torch.device, precision: str) -> str | None:
    """Return the fastest set with this precision, or None where torch is to do the work."""
    suitable = (name for name in usable_kernels() if precision in ("auto", _precision_of(name)))
    return next(suitable, None) if device.type == "cpu" else None


def choose_kernels(shape: Architecture, device: torch.device, precision: str) -> str | None:
    """Return the set that is to train our own Transformer, if any can."""
    return None if shape.activation == "gelu" else fastest_kernels(device, precision)


def _precision_of(name: str) -> str:
    return name if name in (BF16, INT16) else "fp32"
