"""Draw a dictionary from sentence pairs, by aligning their words. Many of its entries are wrong.

The aligner is IBM model 1 in both directions, trained to agree (Liang, Taskar and Klein 2006). A
word counts by its start and its end too, so that a form which occurs once learns from others.
"""

from collections import Counter
from itertools import chain

import numpy as np
import regex

from nmt.alignment.word_model import Floats, Ints, Links, Side, sums
from nmt.formats.corpora.pairs import Pair

_WORD = regex.compile(r"[\p{L}\p{M}+']+")  # Wixarika spells with +, and Bribri with '
_WHOLE, _START, _END = slice(None), slice(4), slice(-4, None)
# The part of a source word and of a target word. Languages inflect at either end.
_VIEWS = (_WHOLE, _WHOLE), (_START, _START), (_START, _END), (_END, _START)
_ROUNDS = 5
_UNLINKED = 0.2  # the chance that a word translates none
_SMOOTHING = 1.0  # added to a word's count, so that a rare one does not explain all its neighbours
_SURE = 0.5  # above a half, no word can have two links


def draw_dictionary(pairs: list[Pair], background: list[Pair]) -> list[Pair]:
    """Return each word of `pairs` with its commonest translation. `background` helps to align."""
    sides = [
        [_WORD.findall(text.lower()) or ["."] for text in side]
        for side in zip(*pairs, *background, strict=True)
    ]
    words = [[*chain.from_iterable(side)] for side in sides]
    links = _link_words(words, [np.array([*map(len, side)]) for side in sides])
    own = sum(map(len, sides[0][: len(pairs)]))
    counts = Counter((words[0][i], words[1][j]) for i, j in links if i < own)
    commonest: dict[str, str] = {}
    for (source, target), _ in counts.most_common():
        commonest.setdefault(source, target)
    return list(commonest.items())


def _link_words(words: list[list[str]], lengths: list[Ints]) -> list[tuple[int, int]]:
    """Each side's words are laid end to end. Return the indices of those that are linked."""
    links = Links(*(Side.of_numbers(np.zeros(each.sum(), np.int64), each) for each in lengths), 0)
    views = [_View(links, *map(_numbered, words, parts)) for parts in _VIEWS]
    priors = [links.prior(explained) for explained in (0, 1)]
    agreed = np.sqrt(priors[0] * priors[1])
    for _ in range(_ROUNDS):
        gains, chances = np.mean([view.gains(agreed) for view in views], axis=0), []
        for word, prior, gain in zip(links.ends, priors, gains, strict=True):
            weight = (1 - _UNLINKED) * prior * gain
            chances.append(weight / (sums(word, weight) + _UNLINKED)[word])
        agreed = chances[0] * chances[1]
    is_sure = np.minimum(*chances) > _SURE
    return list(zip(*(word[is_sure].tolist() for word in links.ends), strict=True))


def _numbered(words: list[str], part: slice) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(word[part], len(numbers)) for word in words], np.int64)


class _View:
    def __init__(self, links: Links, sources: Ints, targets: Ints) -> None:
        keys = sources[links.ends[0]] * (targets.max() + 1) + targets[links.ends[1]]
        distinct, self._cells = np.unique(keys, return_inverse=True)
        self._words = np.divmod(distinct, targets.max() + 1)  # of each cell
        self._frequencies = [np.bincount(side) / len(side) for side in (sources, targets)]

    def gains(self, chances: Floats) -> list[Floats]:
        """Return for each side how many times likelier each link's other word makes its word."""
        counts, gains = sums(self._cells, chances), []
        for explained, frequencies in enumerate(self._frequencies):
            given = self._words[1 - explained]
            probabilities = counts / (sums(given, counts) + _SMOOTHING)[given]
            gains.append((probabilities / frequencies[self._words[explained]])[self._cells])
        return gains
