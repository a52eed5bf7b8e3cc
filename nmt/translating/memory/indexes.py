"""What an index of a memory's entries offers, and one that grows pair by pair."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from nmt.translating.memory.entries import Entry, keys_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Numbers: TypeAlias = "Sequence[int] | NDArray[np.uint32]"


class Index(Protocol):
    """Numbered entries, listed under their keys. Of two matches, the higher number wins."""

    def __len__(self) -> int: ...

    def entry(self, number: int) -> Entry: ...

    def source(self, number: int) -> str:
        """Return an entry's source as it is written, which is quicker than finding its spans."""

    def listed_under(self, key: str) -> Numbers:
        """Return numbers in rising order. A few may be of entries that lack the key."""

    def lengths(self, numbers: "NDArray[np.int64]") -> "NDArray[np.int64]":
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

    def source(self, number: int) -> str:
        return self._entries[number].source.render()

    def listed_under(self, key: str) -> list[int]:
        return self._listed.get(key, []).copy()

    def lengths(self, numbers: "NDArray[np.int64]") -> "NDArray[np.int64]":
        import numpy as np

        return np.array([len(self._entries[n].source.text) for n in numbers.tolist()], np.int64)
