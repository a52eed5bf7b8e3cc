"""How much memory this process may have. No torch."""

from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def memory_limit() -> int:
    """Return the machine's bytes of memory, or its container's if those are fewer."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
            limits.append(int(Path(path).read_text()))
    return int(min(limits))
