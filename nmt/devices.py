"""Choose the device and number type, and keep a processor's cores busy."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Self, TypeVar

import torch

from nmt.errors import NmtError, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this, Python's global lock limits the gain; further cores go to each worker's operations.
MAX_WORKERS = 4


def choose_device(name: str = "auto", threads: int | None = None) -> torch.device:
    """Resolve `--device`, and apply `--threads`."""
    if threads is not None:
        if threads < 1:
            raise UsageError(f"--threads must be 1 or more, not {threads}.")
        torch.set_num_threads(threads)
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    if name not in present:
        raise UsageError(f"Unknown device {name!r}. Choose auto, cpu, cuda or mps.")
    if not present[name]:
        raise NmtError(f"PyTorch finds no {name} device here. Use --device cpu.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` is fp32 on a CPU, which compiles and keeps a bf16 kernel for each new batch shape."""
    if precision == "auto":
        return device.type == "cuda" and has_bfloat16(device)
    return precision == "bf16"


def is_out_of_memory(error: RuntimeError) -> bool:
    signs = "out of memory", "can't allocate memory"  # only CUDA has a type for it
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


@contextmanager
def enough_memory(mend: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise NmtError(f"Out of memory. {mend}") from error
        raise


def thread_count() -> int:
    """Asked in a new thread, since a library such as CTranslate2 lowers OpenMP's for its caller."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


def worker_count(device: torch.device) -> int:
    return min(thread_count(), MAX_WORKERS) if device.type == "cpu" else 1


class Workers:
    """Threads that share out the cores, each working on a batch of its own.

    A small model's operations are too short to split across cores: two batches side by side,
    each on one core, finish much sooner than the same two in turn on both.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        self._threads = thread_count() if self.count > 1 else torch.get_num_threads()
        # glibc hands freed memory back to the system, and faults it in again on every step,
        # until it has seen one larger block freed. This block is never touched.
        torch.empty(31 << 20, dtype=torch.uint8)
        if self.count > 1:
            share = max(1, self._threads // self.count)
            # The caller too: its idle OpenMP threads would spin on the workers' cores.
            torch.set_num_threads(share)
            self._pool = ThreadPoolExecutor(self.count, initializer=_start, initargs=(share,))
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None
            torch.set_num_threads(self._threads)

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Give the caller all the cores back, for work of another kind."""
        share = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            yield
        finally:
            torch.set_num_threads(share)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of `items`."""
        return self._pool.map(function, items) if self._pool else map(function, items)


def _start(threads: int) -> None:
    torch.set_num_threads(threads)
    # A sharp softmax yields subnormal numbers, which some processors multiply very slowly.
    torch.set_flush_denormal(True)
