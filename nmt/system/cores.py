"""How many of the processor's cores this process may use."""

import os

from nmt.errors import UsageError


def usable_cores() -> int:
    """OMP_NUM_THREADS is obeyed, as torch obeys it: schedulers and torchrun set it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(allowed) if allowed.isdecimal() else cores or 1)


def check_thread_count(count: int | None) -> None:
    if count is not None and count < 1:
        raise UsageError(f"--threads must be 1 or more, not {count}.")
