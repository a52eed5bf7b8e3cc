"""Share the processor's cores among threads, without changing the process's thread count."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Self, TypeVar

import torch

from nmt.system.cores import check_thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this, Python's global lock limits the gain; further cores go to each worker's operations.
MAX_WORKERS = 4
MAX_COMPILED_WORKERS = 8  # compiled kernels seldom need the lock, and use one core each

_CHANGING_COUNT = threading.Lock()


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Run the calling thread's torch operations on `count` threads. None changes nothing."""
    check_thread_count(count)
    before = _set_own_thread_count(count)
    try:
        yield
    finally:
        _set_own_thread_count(before)


def _set_own_thread_count(count: int | None) -> int:
    """Set torch's thread count for the calling thread alone, and return the count that it had.

    torch keeps a count for each thread, and a default that new threads start with.
    `set_num_threads` sets both, so a second thread puts the default back.
    """
    with _CHANGING_COUNT:
        before = torch.get_num_threads()
        if count is not None and count != before:
            with ThreadPoolExecutor(1) as other:
                default = other.submit(torch.get_num_threads).result()
                torch.set_num_threads(count)
                other.submit(torch.set_num_threads, default).result()
    return before


def worker_count(device: torch.device, compiled: bool = False) -> int:
    """How many batches to work on side by side."""
    most = MAX_COMPILED_WORKERS if compiled else MAX_WORKERS
    return min(torch.get_num_threads(), most) if device.type == "cpu" else 1


class Workers:
    """Threads that share out the caller's cores, each working on a batch of its own.

    A small model's operations are too short to split across cores: two batches side by side,
    each on one core, finish much sooner than the same two in turn on both.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        self._threads = torch.get_num_threads()
        # glibc hands freed memory back to the system, and faults it in again on every step,
        # until it has seen one larger block freed. This block is never touched.
        torch.empty(31 << 20, dtype=torch.uint8)
        if self.count > 1:
            share = max(1, self._threads // self.count)
            # The caller too: its idle OpenMP threads would spin on the workers' cores.
            _set_own_thread_count(share)
            self._pool = ThreadPoolExecutor(self.count, initializer=_start, initargs=(share,))
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None
            _set_own_thread_count(self._threads)

    def paused(self) -> AbstractContextManager[None]:
        """Give the caller all its cores back, for work that does not go through `map`."""
        return using_threads(self._threads)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Apply `function` to each item, and yield the results in the order of `items`."""
        return self._pool.map(function, items) if self._pool else map(function, items)


def _start(threads: int) -> None:
    _set_own_thread_count(threads)
    # A sharp softmax yields subnormal numbers, which some processors multiply very slowly.
    torch.set_flush_denormal(True)
