"""The compiled module, whose source is in `c/`. It raises ValueError for anything out of range."""

from collections.abc import Callable, Mapping, Sequence
from mmap import mmap
from typing import NewType

Model = NewType("Model", object)
Search = NewType("Search", object)

def kernels() -> list[str]:
    """Return the names of the kernels that this processor can run, the fastest first."""

def convert(
    shape: Mapping[str, float],
    kernels: str,
    read: Callable[[str, int, int], tuple[str, bytes]],
    write: Callable[[bytes], object],
    /,
) -> None:
    """Write the block of weights, piece by piece. `shape` has the fields of `Shape` in model.h.

    `read` gives a tensor's type, and the bytes of its numbers from one flat index to another.
    """

def open_model(shape: Mapping[str, float], kernels: str, block: mmap, /) -> Model:
    """The block is not copied."""

def trace(
    model: Model,
    sources: list[list[int]],
    targets: list[list[int]],
    scores: bool,
    states: bool,
    attention: bool,
    /,
) -> list[tuple[bytearray | None, bytearray | None, bytearray | None]]:
    """Return the floats of each pair that were asked for, as tracing.h lays them out."""

def new_search(
    model: Model,
    sources: list[list[int]],
    limits: list[int],
    steerings: tuple[Callable[[list[int], bytes], Sequence[tuple[int, float, float]]] | None, ...],
    forced: list[int],
    rules: tuple[int, bytes, int, float],
    settings: tuple[int, int, float, float, int],
    /,
) -> Search:
    """The last two have the fields of `Rules` in output.h, and the next five of `Settings`."""

def work(search: Search, progress: Callable[[int], object] | None, /) -> None:
    """Translate sentences until none is left, without the GIL. Several threads may do so at once.

    A thread that gives `progress` handles signals, and calls it with the number finished so far.
    """

def cancel(search: Search, /) -> None:
    """Make every call of `work` on this search return soon."""

def results(search: Search, /) -> list[list[tuple[list[int], float]]]:
    """Return each source's hypotheses, best first, with their log-probabilities."""
