"""Find the stored sentences that are most like a new one, without comparing it with them all."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from nmt.text.scripts import WORD

LEAST_PERCENT, MOST_MATCHES = 75, 3

_WORD = regex.compile(WORD)
_MOST_POSTINGS = 40_000  # read for one sentence, which bounds its time
_MOST_COMPARED = 1000


class SentenceIndex:
    """Lists the sentences that have each word and each pair of adjacent words.

    Those that share most of a query's rarer words are compared with it letter by letter.
    """

    def __init__(self, sentences: Sequence[str]) -> None:
        self._sentences = sentences
        ids: defaultdict[str, int] = defaultdict(count(1).__next__)
        words, sizes = array("q"), array("q")
        for sentence in sentences:
            found = _WORD.findall(sentence.lower())
            words.extend([*map(ids.__getitem__, found), 0])
            sizes.append(len(found) + 1)
        self._ids = dict(ids)
        self._lengths = np.fromiter(map(len, sentences), np.int32)
        features = _features(np.array(words))
        owners = np.tile(np.repeat(np.arange(len(sentences), dtype=np.int32), sizes), 2)
        order = features.argsort()
        self._features, self._owners = features[order], owners[order]

    def closest(self, query: str) -> list[tuple[str, int]]:
        """Return the best sentences with their percentages: the share of letters in common."""
        candidates = self._sentences
        if len(candidates) > _MOST_COMPARED:
            candidates = [candidates[index] for index in self._candidates(query)]
        found = process.extract(
            query, candidates, scorer=fuzz.ratio, limit=MOST_MATCHES, score_cutoff=LEAST_PERCENT
        )
        return [(sentence, int(score)) for sentence, score, _ in found]

    def _candidates(self, query: str) -> list[int]:
        words = [self._ids.get(word, -1) for word in _WORD.findall(query.lower())]
        features = np.unique(_features(np.array([*words, 0])))
        starts, ends = (self._features.searchsorted(features, side) for side in ("left", "right"))
        postings, room = [], _MOST_POSTINGS
        for start, end in sorted(zip(starts, ends, strict=True), key=lambda p: p[1] - p[0]):
            postings.append(self._owners[start : min(end, start + room)])
            room -= len(postings[-1])
        owners, shared = np.unique(np.concatenate(postings), return_counts=True)
        lengths = self._lengths[owners]
        unlike = abs(lengths - len(query)) / (lengths + len(query))
        scores = np.where(unlike <= 1 - LEAST_PERCENT / 100, unlike - shared, 0)
        if len(owners) > _MOST_COMPARED:
            owners = owners[scores.argpartition(_MOST_COMPARED)[:_MOST_COMPARED]]
        return owners.tolist()


def _features(words: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the words, and then each with the word before it. 0 stands between sentences."""
    return np.concatenate([words, ((words + 1) << 32) + np.roll(words, 1)])
