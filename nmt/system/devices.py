"""Choose the device and the number type, and recognise running out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nmt.errors import NmtError, UsageError
from nmt.system.memory import memory_limit


def choose_device(name: str = "auto") -> torch.device:
    """Return the device that `--device` names, if this machine has it."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = "cuda" if present["cuda"] else "cpu"  # MPS has not been run, so it must be named
    if name not in present:
        raise UsageError(f"Unknown device {name!r}. Choose auto, cpu, cuda or mps.")
    if not present[name]:
        raise NmtError(f"PyTorch finds no {name} device here. Use --device cpu.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` is fp32 on a CPU, which compiles and keeps a bf16 kernel for each new batch shape."""
    if precision == "auto":
        return device.type == "cuda" and has_bfloat16(device)
    return precision == "bf16"


def memory_of(device: torch.device) -> int:
    """Return the bytes of memory that this process may have on the device, at most."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return memory_limit()


def is_out_of_memory(error: RuntimeError) -> bool:
    signs = "out of memory", "can't allocate memory"  # only CUDA has a type for it
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


@contextmanager
def enough_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise NmtError(f"Out of memory. {advice}") from error
        raise
