"""A model's tensors as plain bytes, which can be read without torch."""

from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, deserialize

from nmt.errors import NmtError, explained
from nmt.store.config import RESTORE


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
