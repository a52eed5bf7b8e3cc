"""Two ways to hold a memory's entries: one that grows pair by pair, and one packed into arrays."""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nmt.spans.protection import protect
from nmt.translating.memory.entries import Entry, keys_of

Numbers = Sequence[int] | NDArray[np.uint32]

_NUMBER_BITS = 32
_ENTRIES_KEPT = 1 << 14  # with their spans found


class Index(Protocol):
    """Numbered entries, listed under their keys. Of two matches, the higher number wins."""

    def __len__(self) -> int: ...

    def entry(self, number: int) -> Entry: ...

    def listed_under(self, key: str) -> Numbers:
        """Return numbers in rising order. A few may be of entries that lack the key."""

    def lengths(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the lengths of those entries' sources."""


class GrowingIndex:
    """One thread may change it while others read it."""

    def __init__(self, language: str | None, entries: Iterable[Entry] = ()) -> None:
        self._language, self._removed = language, 0
        self._entries: list[Entry] = []
        self._listed: dict[str, list[int]] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> int:
        number = len(self._entries)
        self._entries.append(entry)
        for key in keys_of(entry, self._language):
            self._listed.setdefault(key, []).append(number)
        return number

    def remove(self, number: int) -> None:
        """The entry keeps its number, since a reader may have just looked that up."""
        for key in keys_of(self._entries[number], self._language):
            self._listed[key].remove(number)
        self._removed += 1

    def __len__(self) -> int:
        return len(self._entries) - self._removed

    def entry(self, number: int) -> Entry:
        return self._entries[number]

    def listed_under(self, key: str) -> list[int]:
        return self._listed.get(key, []).copy()

    def lengths(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.array([len(self._entries[n].source.text) for n in numbers.tolist()], np.int64)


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

    def listed_under(self, key: str) -> NDArray[np.uint32]:
        hashes, wanted = self._packed.hashes, np.uint32(_hash(key))
        start, end = hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right")
        return self._packed.numbers[start:end]

    def lengths(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._packed.lengths[numbers]

    def _read_entry(self, number: int) -> Entry:
        start, middle, end = self._packed.starts[2 * number : 2 * number + 3]
        sides = self._packed.text[start:middle], self._packed.text[middle:end]
        source, target = (protect(side.tobytes().decode()) for side in sides)
        return Entry(source, target)


def _hash(key: str) -> int:
    return crc32(key.encode(errors="replace"))
