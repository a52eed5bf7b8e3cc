"""A model's tensors as plain bytes, which are read a part at a time, and without torch."""

import math
import os
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nmt.errors import NmtError, explained
from nmt.store.config import RESTORE

_NUMBER_BYTES = {"F64": 8, "F32": 4, "F16": 2, "BF16": 2}
_LENGTH_BYTES = 8  # a safetensors file opens with the length of its header
_MAX_HEADER = 100_000_000  # bytes, as in the safetensors library


class StoredTensor(NamedTuple):
    type: str  # as safetensors names it, such as F32
    shape: tuple[int, ...]
    read: Callable[[int, int], Any]  # the bytes of the numbers from one flat index to another

    @classmethod
    def of(cls, array: Any) -> "StoredTensor":
        """`array` is NumPy's. It is not copied."""
        flat = array.reshape(-1)
        return cls("F32", array.shape, lambda start, end: flat[start:end].astype("<f4").tobytes())

    @classmethod
    def of_torch(cls, tensor: Any) -> "StoredTensor":
        """`tensor` is not copied either, and may be of any type."""
        flat = tensor.detach().reshape(-1)
        return cls(
            "F32", tuple(tensor.shape), lambda start, end: flat[start:end].float().numpy().tobytes()
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def row(self, index: int) -> "StoredTensor":
        shape, offset = self.shape[1:], range(self.shape[0])[index] * math.prod(self.shape[1:])
        return StoredTensor(
            self.type, shape, lambda start, end: self.read(offset + start, offset + end)
        )


def concatenated(parts: Sequence[StoredTensor]) -> StoredTensor:
    """Return the rows of all these tensors, which must have one type and one shape."""
    first, size = parts[0], parts[0].size
    if any(part[:2] != first[:2] for part in parts):
        raise ValueError("the parts of a projection differ")

    def read(start: int, end: int) -> bytes:
        ranges = ((start - index * size, end - index * size) for index in range(len(parts)))
        return b"".join(
            part.read(max(low, 0), min(high, size))
            for part, (low, high) in zip(parts, ranges, strict=True)
            if low < size and high > 0
        )

    return StoredTensor(first.type, (len(parts) * first.shape[0], *first.shape[1:]), read)


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


class _OpenFile:
    """It stays open while its tensors are in use, since training may put another in its place."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, path.open("rb")
        weakref.finalize(self, self.file.close)

    def read(self, offset: int, width: int, start: int, end: int) -> bytes:
        with explained(f"read {self.path}", RESTORE):
            self.file.seek(offset + start * width)
            return self.file.read((end - start) * width)


def read_stored_tensors(path: Path) -> dict[str, StoredTensor]:
    """Open a safetensors file; or with torch, a pickle.

    The safetensors library would hold the whole file in memory, or map it, and has no bf16
    without torch. So only the header is read here, and each part when it is asked for.
    """
    if path.suffix != ".safetensors":
        from nmt.store.weights import read_tensors

        return {name: StoredTensor.of_torch(each) for name, each in read_tensors(path).items()}
    damaged = NmtError(f"{path} is damaged or cut short. {RESTORE}")
    with explained(f"read {path}", RESTORE):
        file = (opened := _OpenFile(path)).file
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        header, start = file.read(min(length, _MAX_HEADER)), file.tell()
        size = file.seek(0, os.SEEK_END) - start
    try:
        stated = msgspec.json.decode(header, type=dict[str, Any])
        stated.pop("__metadata__", None)
        entries = msgspec.convert(stated, dict[str, _Entry])
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise damaged from error
    tensors = {}
    for name, entry in entries.items():
        if not (width := _NUMBER_BYTES.get(entry.dtype)):
            raise NmtError(
                f"{path} holds numbers of the type {entry.dtype}. Give a model in fp32 or fp16."
            )
        first, end = entry.data_offsets
        if not 0 <= first <= end <= size or end - first != width * math.prod(entry.shape):
            raise damaged
        read = partial(opened.read, start + first, width)
        tensors[name] = StoredTensor(entry.dtype, entry.shape, read)
    return tensors
