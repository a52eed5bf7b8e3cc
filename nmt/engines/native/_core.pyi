"""The compiled module, whose source is in `c/`. It raises ValueError for anything out of range."""

from collections.abc import Callable, Mapping
from typing import NewType

from nmt.store.tensors import StoredTensor

Model = NewType("Model", object)
Search = NewType("Search", object)

def kernels() -> list[str]:
    """Return the names of the kernels that this processor can run, the fastest first."""

def load_model(
    shape: tuple[int, int, int, int, int, int, int, int, bool, bool],
    tensors: Mapping[str, StoredTensor],
    kernels: str,
    /,
) -> Model:
    """`shape` has the fields of `Shape` in model.h, in their order."""

def new_search(
    model: Model,
    sources: list[list[int]],
    limits: list[int],
    rules: tuple[int, bytes, int, float],
    settings: tuple[int, int, float, float, int],
    /,
) -> Search:
    """The tuples have the fields of `Rules` in output.h, and the next five of `Settings`."""

def work(search: Search, progress: Callable[[int], object] | None, /) -> None:
    """Translate sentences until none is left, without the GIL. Several threads may do so at once.

    A thread that gives `progress` handles signals, and calls it with the number finished so far.
    """

def cancel(search: Search, /) -> None:
    """Make every call of `work` on this search return soon."""

def results(search: Search, /) -> list[list[tuple[list[int], float]]]:
    """Return each source's hypotheses, best first, with their log-probabilities."""
