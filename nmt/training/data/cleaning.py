"""Clean a corpus in one pass over its text, and warn of the faults that cleaning cannot repair."""

import logging
import re
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import IO

import numpy as np
from numpy.typing import NDArray

from nmt.alignment.lengths import shifted_windows
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.text.normalisation import normalise_spaces

log = logging.getLogger(__name__)


MAX_LENGTH_RATIO = 3.0  # against the corpus's own median ratio
_RATIO_SLACK = 20  # bytes added to each side, since short lines differ freely
_DEV_SHARE, _MAX_DEV = 0.04, 1000
_MOST_SPARED = 5  # at most one pair in so many is lost to the dev set

_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#\d+);|@@ |@-@|▁")


class Corpus:
    """Normalised pairs, spooled to a file because a pipe can be read only once."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._tokenised = spool, _TokenisedTargets()
        self._added_hashes, self._added_sizes = array("q"), array("i")
        self._added_checksums = array("I")
        self.dropped: Counter[str] = Counter()
        self.name = ""

    @property
    def total(self) -> int:
        """The number of pairs that were added."""
        return len(self._added_checksums)

    def add(self, pairs: Iterable[Pair]) -> None:
        for source, target in pairs:
            left, right = source.encode(), target.encode()
            self._spool.write(b"%s\t%s\n" % (left, right))
            self._added_hashes.extend((hash(source), hash(target)))
            self._added_sizes.extend((len(left), len(right)))
            self._added_checksums.append(_checksum((source, target)))
            self._tokenised.add(target)

    def clean(self, name: str) -> None:
        """Drop the bad pairs among all that have been added. `name` is for messages."""
        self.name = name
        self._hashes = np.frombuffer(self._added_hashes, np.int64).reshape(-1, 2)
        self._sizes = np.frombuffer(self._added_sizes, np.int32).reshape(-1, 2)
        self._kept = np.ones(self.total, bool)

        self.drop("empty", (self._sizes == 0).any(1))
        first = np.zeros(self.total, bool)
        first[np.unique(self._hashes[:, 0] * 3 + self._hashes[:, 1], return_index=True)[1]] = True
        self.drop("duplicate", ~first)
        ratio = np.log((self._sizes[:, 0] + _RATIO_SLACK) / (self._sizes[:, 1] + _RATIO_SLACK))
        usual = np.quantile(ratio[self._kept], 0.5, method="lower")
        self.drop("unequal in length", abs(ratio - usual) > np.log(MAX_LENGTH_RATIO))
        self._tokenised.warn(name)
        _warn_of_shift(self._sizes, name)

    def __len__(self) -> int:
        return int(self._kept.sum())

    def __iter__(self) -> Iterator[Pair]:
        return self._read(self._kept)

    @property
    def bytes_per_side(self) -> float:
        return float(self._sizes[self._kept].sum(dtype=np.int64)) / 2

    def sample(self, size: float, seed: int) -> list[Pair]:
        """Return random pairs of about `size` bytes on each side, or all of a smaller corpus."""
        draws = np.random.default_rng(seed).random(self.total)
        chosen = self._kept & (draws < size / self.bytes_per_side)
        chosen[self._kept.argmax()] = True
        return list(self._read(chosen))

    def as_given(self) -> Iterator[Pair]:
        """Yield every pair that was added, also those that have been dropped."""
        return self._read(np.ones(self.total, bool))

    def where(self, test: Callable[[Pair], bool]) -> NDArray[np.bool_]:
        """Return a mask of the kept pairs that pass the test."""
        mask = self._kept.copy()
        mask[self._kept] = [*map(test, self)]
        return mask

    def hold_out(self, unfit: NDArray[np.bool_] | None = None, fewest: int = 0) -> list[Pair]:
        """Remove and return a dev set. Also drop the pairs that share a sentence with it.

        It is the pairs with the lowest checksums, so it does not depend on their order, and most of
        it stays as a corpus grows. It has none of the `unfit` pairs; and `fewest`, or none at all.
        """
        kept = np.flatnonzero(self._kept)
        relatives = np.zeros(self.total, np.int64)
        for side in self._hashes[kept].T:
            _, group, counts = np.unique(side, return_inverse=True, return_counts=True)
            relatives[kept] += counts[group] - 1
        fit = kept if unfit is None else kept[~unfit[kept]]
        allowance = len(fit) // _MOST_SPARED
        wanted = min(_MAX_DEV, max(round(len(fit) * _DEV_SHARE), 2 * fewest))
        # A sentence with a great many translations would take too much of the corpus with it.
        fit = fit[relatives[fit] < allowance]
        checksums = np.frombuffer(self._added_checksums, np.uint32)
        order = fit[np.argsort(checksums[fit], kind="stable")[:wanted]]
        order = order[np.cumsum(relatives[order] + 1) <= allowance]
        if len(order) < fewest:
            return []
        chosen = np.zeros(self.total, bool)
        chosen[order] = True
        dev = sorted(self._read(chosen), key=_checksum)
        self.drop("held out for dev", chosen)
        self.drop("sharing a sentence with dev", self._sharing(dev))
        return dev

    def exclude(self, dev: Sequence[Pair], dev_name: str) -> bool:
        """Remove the pairs that share a sentence with a dev set. If that is most, return False."""
        sharing = self._sharing(dev)
        if not sharing.any():
            return True
        seen = self._hashes[sharing]
        count = (np.isin(_hashes(dev, 0), seen[:, 0]) | np.isin(_hashes(dev, 1), seen[:, 1])).sum()
        if is_most := bool(sharing.sum() > len(self) / 2):
            outcome = "That is most of it, so they stay, and dev scores will be too high."
        else:
            outcome = "They are left out of training."
            self.drop("sharing a sentence with dev", sharing)
        log.warning(f"{dev_name}: {count:,} dev lines are also in the training set. {outcome}")
        return not is_most

    def exclude_sentences(self, sentences: Sequence[str]) -> None:
        """Drop the pairs that have one of these on either side, unless that is most of them."""
        sharing = self._kept & np.isin(self._hashes, [*map(hash, sentences)]).any(1)
        if sharing.sum() > len(self) / 2:
            log.warning(
                f"{self.name}: most pairs share a sentence with another direction's dev set. They "
                "stay, so its scores may be too high."
            )
        else:
            self.drop("sharing a sentence with dev", sharing)

    def lacks(self, sentences: Sequence[str]) -> NDArray[np.bool_]:
        """Return whether each sentence is on neither side of any pair that was added."""
        return ~np.isin(np.array([*map(hash, sentences)], np.int64), self._hashes)

    def _sharing(self, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        """Return a mask of the kept pairs that share a source or a target with `pairs`."""
        sources, targets = (np.isin(self._hashes[:, side], _hashes(pairs, side)) for side in (0, 1))
        return self._kept & (sources | targets)

    def drop(self, reason: str, pairs: NDArray[np.bool_]) -> None:
        self.dropped[reason] += int((pairs & self._kept).sum())
        self._kept &= ~pairs
        if not self._kept.any():
            raise NmtError(
                f"{self.name}: nothing to train on, since every pair is empty on one side or both. "
                "Give a corpus with a sentence and its translation in each pair."
            )

    def _read(self, chosen: NDArray[np.bool_]) -> Iterator[Pair]:
        self._spool.seek(0)
        for line in compress(self._spool, chosen):
            source, target = line[:-1].decode().split("\t")
            yield source, target


def _checksum(pair: Pair) -> int:
    """Unlike `hash`, it is the same in every process. It is also the same for the reverse pair."""
    return zlib.crc32("\t".join(sorted(map(normalise_spaces, pair))).encode())


def _warn_of_shift(sizes: NDArray[np.int32], name: str) -> None:
    for window, shift in shifted_windows(sizes)[:1]:
        log.warning(
            f"{name}: the two sides look shifted against each other by {abs(shift)}, from before "
            f"pair {window.stop}. `nmt check` lists the lines: look for one that was lost or added."
        )


def _hashes(pairs: Sequence[Pair], side: int) -> NDArray[np.int64]:
    return np.array([hash(pair[side]) for pair in pairs], np.int64)


class _TokenisedTargets:
    """Counts targets that another toolkit has escaped or tokenised."""

    def __init__(self) -> None:
        self._seen = 0
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}  # the number of the first pair with each sign

    def add(self, target: str) -> None:
        self._seen += 1
        if (is_escaped := _ESCAPE.search(target)) or target.endswith(" ."):
            sign = "escape" if is_escaped else "space"
            self._counts[sign] += 1
            self._first.setdefault(sign, self._seen)

    def warn(self, name: str) -> None:
        # A stray space before a full stop is only a typing error, unless it is common.
        if self._counts["space"] <= self._seen / 20:
            del self._counts["space"]
        if count := self._counts.total():
            first = min(self._first[sign] for sign in self._counts)
            log.warning(
                f"{name}: {count:,} of the targets, first in pair {first}, look escaped or already "
                'tokenised, like "l &apos; eau .". The model will write the same way; for natural '
                "output, train on the raw text."
            )
