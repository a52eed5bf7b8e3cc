"""Choose the compiled kernels for a training run, if any suit it."""

import os

import torch

from nmt.errors import UsageError
from nmt.model.architecture import Architecture

KERNELS_VARIABLE = "NMT_TRAINING_KERNELS"
BF16 = "bf16"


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


def choose_kernels(shape: Architecture, device: torch.device, precision: str) -> str | None:
    """Return None where torch is to do the work."""
    if device.type != "cpu" or shape.activation == "gelu":
        return None
    suitable = [name for name in usable_kernels() if precision == "auto" or _has(name, precision)]
    return next(iter(suitable), None)


def _has(name: str, precision: str) -> bool:
    return (name == BF16) == (precision == BF16)
