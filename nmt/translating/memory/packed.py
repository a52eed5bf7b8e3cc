"""An index of many entries in a few arrays, which open at once from a cache."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nmt.spans.protection import protect
from nmt.translating.memory.entries import Entry, keys_of

_NUMBER_BITS = 32
_ENTRIES_KEPT = 1 << 14  # with their spans found


class Packed(NamedTuple):
    """All that a `PackedIndex` holds. It is read from disk only where it is used."""

    text: NDArray[np.uint8]  # each source and its target, in UTF-8
    starts: NDArray[np.int64]  # of each of them in `text`, and its end
    lengths: NDArray[np.int64]  # of the sources, with a hole for each span
    hashes: NDArray[np.uint32]  # of the keys of every entry, in rising order
    numbers: NDArray[np.uint32]  # of the entry that has each key

    @classmethod
    def of(cls, entries: Iterable[Entry], language: str | None) -> "Packed":
        text, starts, lengths, listed = bytearray(), array("q", [0]), array("q"), array("Q")
        for number, entry in enumerate(entries):
            for side in entry.source, entry.target:
                text += side.render().encode()
                starts.append(len(text))
            lengths.append(len(entry.source.text))
            listed.extend([_hash(key) << _NUMBER_BITS | number for key in keys_of(entry, language)])
        both = np.frombuffer(listed, np.uint64)
        both.sort()
        halves = (both >> _NUMBER_BITS).astype(np.uint32), both.astype(np.uint32)
        return cls(np.frombuffer(text, np.uint8), np.array(starts), np.array(lengths), *halves)

    def save(self, folder: Path) -> None:
        for name, values in self._asdict().items():
            np.save(folder / name, values)

    @classmethod
    def load(cls, folder: Path) -> "Packed":
        return cls(*(np.asarray(np.load(folder / f"{name}.npy", "r")) for name in cls._fields))


class PackedIndex:
    def __init__(self, packed: Packed) -> None:
        self._packed, self._cached_entry = packed, lru_cache(_ENTRIES_KEPT)(self._read_entry)

    def __len__(self) -> int:
        return len(self._packed.lengths)

    def entry(self, number: int) -> Entry:
        return self._cached_entry(number)

    def source(self, number: int) -> str:
        return self._text(2 * number)

    def listed_under(self, key: str) -> NDArray[np.uint32]:
        hashes, wanted = self._packed.hashes, np.uint32(_hash(key))
        start, end = hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right")
        return self._packed.numbers[start:end]

    def lengths(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._packed.lengths[numbers]

    def _read_entry(self, number: int) -> Entry:
        return Entry(protect(self._text(2 * number)), protect(self._text(2 * number + 1)))

    def _text(self, place: int) -> str:
        start, end = self._packed.starts.item(place), self._packed.starts.item(place + 1)
        return str(self._packed.text.data[start:end], "utf-8")


def _hash(key: str) -> int:
    return crc32(key.encode(errors="replace"))
