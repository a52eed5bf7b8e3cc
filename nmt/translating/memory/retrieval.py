"""Find the entries that have most of a text's rarer words, without comparing it with them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.spans.marked import Marked
from nmt.translating.memory.entries import Entry, spelling, word_keys
from nmt.translating.memory.indexes import Index, Numbers

_MOST_KEYS, _MOST_NUMBERS = 400, 40_000  # read for one text from one index, which bounds its time
MOST_EXAMPLES = 8
_POOL = 100  # entries of each index, among which the examples are chosen
_PAIR_WEIGHT = 0.5  # of two adjacent words, against one word that is as rare
_COVERED = 0.3  # what is left of a word's weight, each time that a chosen entry has it
_LETTERS = 100.0
_LEAST_GAIN = 0.0


class Candidates(NamedTuple):
    """The entries of one index that share keys with a text."""

    numbers: NDArray[np.int64]
    owners: NDArray[np.int64]  # for each key that is shared: the entry's place in `numbers`,
    keys: NDArray[np.int64]  # and the key's place in the text's


def candidates(listed: Sequence[Numbers]) -> Candidates:
    """`listed` has the entries under each key. Of the commonest keys, only the latest are read."""
    read, room = [np.zeros(0, np.int64)] * len(listed), _MOST_NUMBERS
    for place in sorted(range(len(listed)), key=lambda place: len(listed[place])):
        if room:
            read[place] = np.asarray(listed[place][-room:], np.int64)
            room -= len(read[place])
    numbers, owners = np.unique(np.concatenate(read), return_inverse=True)
    return Candidates(numbers, owners, np.repeat(np.arange(len(read)), [*map(len, read)]))


def lookup_keys(text: Marked, language: str | None) -> list[str]:
    return word_keys(text, language)[:_MOST_KEYS]


def choose_examples(
    indexes: Sequence[Index], text: Marked, language: str | None
) -> list[tuple[int, Entry]]:
    """Return a few entries that together show how to translate `text`, each with its index's place.

    Each is the one that adds most, for its length, to what those before it have of the text's words.
    """
    if not (keys := lookup_keys(text, language)):
        return []
    listed = [[index.listed_under(key) for key in keys] for index in indexes]
    counts = np.sum([[*map(len, each)] for each in listed], axis=0)
    weights = np.log((sum(map(len, indexes)) + 1) / (counts + 0.5))
    weights *= [_PAIR_WEIGHT if " " in key else 1 for key in keys]
    chosen: dict[str, tuple[int, Entry]] = {}
    pools = [_pool(index, each, weights) for index, each in zip(indexes, listed, strict=True)]
    places = [(place, number) for place, pool in enumerate(pools) for number in pool[0].tolist()]
    worth = np.concatenate([pool[1] for pool in pools])  # (entries, keys)
    while places and len(chosen) < MOST_EXAMPLES:
        gains = (worth * weights).sum(1)
        best = int(gains.argmax())
        if gains[best] <= _LEAST_GAIN:
            break
        place, number = places[best]
        entry = indexes[place].entry(number)
        if spelling(entry.source) not in chosen:
            chosen[spelling(entry.source)] = place, entry
            weights = np.where(worth[best], _COVERED * weights, weights)
        worth[best] = 0
    return list(chosen.values())


def _pool(
    index: Index, listed: Sequence[Numbers], weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the best entries, latest first, and (entries, keys) what each is worth for each key."""
    found = candidates(listed)
    thrift = 1 / (1 + index.lengths(found.numbers) / _LETTERS)
    scores = np.bincount(found.owners, weights[found.keys], len(thrift)) * thrift
    best = np.sort(scores.argsort(kind="stable")[-_POOL:])[::-1]
    rows = np.full(len(scores), len(best))  # all the others share a spare row
    rows[best] = np.arange(len(best))
    worth = np.zeros((len(best) + 1, len(weights)))
    worth[rows[found.owners], found.keys] = thrift[found.owners]
    return found.numbers[best], worth[:-1]
