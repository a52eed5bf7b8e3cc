"""A model's tensors as plain bytes, which can be read and checked without torch."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, deserialize

from nmt.errors import NmtError, explained
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE
from nmt.store.tensor_names import tensor_shapes


class StoredTensor(NamedTuple):
    type: str  # as safetensors names it, such as F32
    shape: tuple[int, ...]
    data: Any  # anything with contiguous bytes

    @classmethod
    def of(cls, array: Any) -> "StoredTensor":
        """`array` is NumPy's."""
        return cls("F32", array.shape, array.astype("<f4", order="C", copy=False))


def read_stored_tensors(path: Path) -> dict[str, StoredTensor]:
    try:
        with explained(f"read {path}", RESTORE):
            tensors = deserialize(path.read_bytes())
    except SafetensorError as error:
        raise NmtError(f"{path} is damaged or cut short. {RESTORE}") from error
    return {name: StoredTensor(t["dtype"], tuple(t["shape"]), t["data"]) for name, t in tensors}


def require_shapes(tensors: Mapping[str, StoredTensor], shape: Architecture, name: object) -> None:
    """Refuse tensors that are not exactly those of our Transformer with this architecture."""
    # No more than could match: a damaged config may ask for any number of layers.
    expected = dict(islice(tensor_shapes(shape), len(tensors) + 1))
    if expected != {key: tensor.shape for key, tensor in tensors.items()}:
        raise NmtError(f"{name} does not hold the tensors that {CONFIG} describes. {RESTORE}")
