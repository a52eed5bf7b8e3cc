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
_MOST_COMPARED, _SHORTLIST = 1000, 20
_LEAST_WITH_NAMES = 50  # percent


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
        """Return the best sentences with their percentages: the share of letters in common.

        One that differs only in names or in case is close even if it is short, and so shares few.
        """
        candidates = self._sentences
        if len(candidates) > _MOST_COMPARED:
            candidates = [candidates[index] for index in self._candidates(query)]
        likeliest = process.extract(
            query,
            candidates,
            scorer=fuzz.ratio,
            processor=str.lower,
            limit=_SHORTLIST,
            score_cutoff=_LEAST_WITH_NAMES,
        )
        scored = [(sentence, int(fuzz.ratio(query, sentence))) for sentence, _, _ in likeliest]
        close = [
            (sentence, percent)
            for sentence, percent in scored
            if percent >= LEAST_PERCENT or _differs_only_in_names(query, sentence)
        ]
        return sorted(close, key=lambda match: -match[1])[:MOST_MATCHES]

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


def _differs_only_in_names(one: str, other: str) -> bool:
    """Return whether the two share a word, and all that they do not share have a capital."""
    sides = _WORD.findall(one), _WORD.findall(other)
    shared = {word.lower() for word in sides[0]} & {word.lower() for word in sides[1]}
    others = [word for side in sides for word in side if word.lower() not in shared]
    return bool(shared) and all(word[0].isupper() for word in others)


def _features(words: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the words, and then each with the word before it. 0 stands between sentences."""
    return np.concatenate([words, ((words + 1) << 32) + np.roll(words, 1)])
