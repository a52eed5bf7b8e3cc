"""Find the entries that have most of a text's rarer words, without comparing it with them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.spans.marked import Marked
from nmt.text.common_words import function_words
from nmt.text.scripts import has_letters
from nmt.translating.memory.entries import Entry, exact_text, word_keys
from nmt.translating.memory.indexes import Index, Numbers

_MOST_KEYS, _MOST_NUMBERS = 400, 40_000  # read for one text from one index, which bounds its time
_MOST_EXAMPLES = 16
_POOL = 100  # entries of each index, among which the examples are chosen
_UNSEEN = 100  # entries are added to the count, or eight corrections of a word would make it common
_PAIR_WEIGHT = 0.5  # of two adjacent words, against one word that is as rare
_SMALL_WORD_WEIGHT = 0.7  # even where a memory is too small to show how common they are
_COVERED = 0.3  # what is left of a word's weight, each time that a chosen entry has it
_LETTERS = 100  # an entry so long is worth half as much, since the model must read it
_LEAST_GAIN = 0.2  # where a word that only one entry has is worth 1
_SMALL_MEMORY = 1000  # entries; with fewer, all are soon read, so less gain is asked of each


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

    Each is the one that, for its length, has most of the words that those before it lack.
    """
    keys = lookup_keys(text, language)
    telling = np.array([is_telling(key, language) for key in keys])
    if not telling.any():
        return []
    listed = [[index.listed_under(key) for key in keys] for index in indexes]
    counts, size = np.sum([[*map(len, each)] for each in listed], axis=0), sum(map(len, indexes))
    weights = np.log((size + _UNSEEN) / (counts + 0.5)) / np.log((size + _UNSEEN) / 1.5)
    weights *= np.where(telling, 1, _SMALL_WORD_WEIGHT)
    weights *= [_PAIR_WEIGHT if " " in key else 1 for key in keys]
    least_gain = _LEAST_GAIN * min(size / _SMALL_MEMORY, 1)
    chosen: dict[str, tuple[int, Entry]] = {}
    pools = [_pool(index, each, weights) for index, each in zip(indexes, listed, strict=True)]
    places = [(place, number) for place, pool in enumerate(pools) for number in pool[0].tolist()]
    worth = np.concatenate([pool[1] for pool in pools])  # (entries, keys)
    worth[~worth[:, telling].any(1)] = 0
    while places and len(chosen) < _MOST_EXAMPLES:
        gains = (worth * weights).sum(1)
        best = int(gains.argmax())
        if gains[best] <= least_gain:
            break
        place, number = places[best]
        entry = indexes[place].entry(number)
        if exact_text(entry.source) not in chosen:
            chosen[exact_text(entry.source)] = place, entry
            weights = np.where(worth[best], _COVERED * weights, weights)
        worth[best] = 0
    return list(chosen.values())


def is_telling(key: str, language: str | None) -> bool:
    """Return whether a key is more than one small word, mark or placeholder."""
    is_word = has_letters(key) and len(key.encode()) > 2
    return " " in key or (is_word and key not in function_words(language))


def _pool(
    index: Index, listed: Sequence[Numbers], weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the best entries, latest first, and what each is worth for each key."""
    found = candidates(listed)
    thrift = 1 / (1 + index.lengths(found.numbers) / _LETTERS)
    scores = np.bincount(found.owners, weights[found.keys], len(thrift)) * thrift
    best = np.sort(scores.argsort(kind="stable")[-_POOL:])[::-1]
    rows = np.full(len(scores), len(best))  # all the others share a spare row
    rows[best] = np.arange(len(best))
    worth = np.zeros((len(best) + 1, len(weights)))
    worth[rows[found.owners], found.keys] = thrift[found.owners]
    return found.numbers[best], worth[:-1]
