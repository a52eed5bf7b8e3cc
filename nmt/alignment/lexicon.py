"""Score beads by their words: those that are spelled alike, and those learned from likely pairs.

Each word is explained by the other side's words, as in IBM model 1, against the chance of meeting
those words anywhere. A word of which nothing is known counts neither for a bead nor against it.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from nmt.alignment.beads import Pairings, ranges, running_totals
from nmt.alignment.landmarks import Landmarks
from nmt.alignment.lattice import Band, Scores, Shape
from nmt.alignment.word_model import Floats, Ints, Links, Side, sums
from nmt.text.scripts import UNSPACED

_TOKEN = regex.compile(rf"\d+|[{UNSPACED}]\p{{M}}*+|[^\W\d_{UNSPACED}]++|[^\w\s]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_DOUBLED = regex.compile(r"([a-z])\1+")
_ALIKE = str.maketrans(
    dict(zip("kzyjw–—。、،؟", "cciiv--.,,?", strict=True))
    | dict.fromkeys("“”„«»「」", '"')
    | dict.fromkeys("‘’‚", "'")
    | dict.fromkeys("।۔።", ".")
)
_STEM_LETTERS = 4
_MOST_WORDS = 200  # of a sentence; the work of learning grows with the square of this

_MOST_LINKS = 2_500_000  # that are learned from, which bounds time and memory
_ROUNDS = 4
_UNLINKED = 0.5  # the weight of a word's frequency, against the words that might explain it
_DISCOUNT = 0.2  # from each count
_SPELLING = 1.5  # how many occurrences a word's spelling is worth
_TRUST, _TRUST_IN_KEYS = 0.85, 0.99  # below 1, so that no missing word rules out a bead
_WEAKEST = 0.03  # probability of a translation that is kept
_TILE_ROWS, _TILE_COLUMNS = 32, 256
_LANDMARKS, _WEAKEST_LANDMARK = 3, 0.2  # for each sentence; the probability of its translation


def split_stems(text: str) -> list[str]:
    """Return numbers, marks and the starts of words, spelled so that cognates tend to agree."""
    return [_stem(token) for token in _TOKEN.findall(text)]


@lru_cache(100_000)
def _stem(token: str) -> str:
    if token.isdecimal():
        return "".join(str(unicodedata.decimal(digit)) for digit in token)
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", token.casefold()))
    plain = unicodedata.normalize("NFC", bare).replace("ph", "f").replace("th", "t")
    return _DOUBLED.sub(r"\1", plain.translate(_ALIKE))[:_STEM_LETTERS]


@dataclass(frozen=True)
class _Text:
    """The words of all of a side's sentences, as numbers."""

    words: Ints
    starts: Ints  # of each sentence among the words, and then their end

    def of(self, first: int, stop: int) -> tuple[Ints, Ints]:
        """Return the words of these sentences, and each one's sentence, counted from the first."""
        starts = self.starts[first : stop + 1]
        sentences = np.repeat(np.arange(stop - first), starts[1:] - starts[:-1])
        return self.words[starts[0] : starts[-1]], sentences


@dataclass(frozen=True)
class _Translations:
    """What each word of one side may be on the other, as a sparse matrix with a row for each."""

    starts: Ints  # of each word's entries, and then their end
    others: Ints  # (entries)
    probabilities: Floats  # (entries)
    gains: Floats  # (entries): the probability, over the other word's frequency
    unexplained: Scores  # (words): the probability that none of them is there


class Lexicon:
    """The words of both sides, with what is known of their translations."""

    def __init__(
        self, sources: Iterable[list[str]], targets: Iterable[list[str]], are_keys: bool = False
    ) -> None:
        """Take the words of each sentence. Words that `are_keys` match only themselves."""
        numbers: dict[str, int] = {}
        self._texts = _number_words(sources, numbers), _number_words(targets, numbers)
        self._size, self._are_keys = len(numbers), are_keys
        self._occurrences = [np.bincount(text.words, minlength=self._size) for text in self._texts]
        fewer, more = np.sort(self._occurrences, axis=0)
        # Languages share short words by accident, and then seldom use them equally often.
        is_telling = np.array([len(w) > 3 or not w.isalpha() or are_keys for w in numbers], bool)
        self._alike = np.where(is_telling, 1, 0.5) * np.sqrt(fewer / more)
        nothing = np.zeros(self._size)
        self._tables = self._tabulate(np.zeros(0, np.int64), np.zeros(0), [nothing, nothing])

    def learn(self, pairs: Pairings) -> None:
        """Learn translations from these pairs, in place of any that were learned before."""
        if self._are_keys:
            return
        firsts = np.stack([text.starts[pairs.starts[n]] for n, text in enumerate(self._texts)])
        ends = np.stack([text.starts[pairs.stops[n]] for n, text in enumerate(self._texts)])
        lengths = (ends - firsts).clip(max=_MOST_WORDS)
        work = lengths.prod(0)
        chosen = np.flatnonzero(work)[:: 1 + work.sum() // _MOST_LINKS]
        if not len(chosen):
            return
        source, target = (
            Side.of_numbers(text.words[ranges(first[chosen], length[chosen])], length[chosen])
            for text, first, length in zip(self._texts, firsts, lengths, strict=True)
        )
        links = Links(source, target, self._size)
        seen = [sums(side.words, np.ones(len(side.words)), self._size) for side in links.sides]
        self._tables = self._tabulate(*self._count_links(links, seen), seen)

    def _count_links(self, links: Links, seen: list[Floats]) -> tuple[Ints, Floats]:
        """Return how often two words translate each other, where both directions agree on it."""
        order = np.argsort(links.keys, kind="stable")
        keys, pair = links.keys[order], links.sides[0].sentence[links.ends[0][order]]
        opens_key = np.diff(keys, prepend=-1) != 0
        opens_pair = opens_key | (np.diff(pair, prepend=-1) != 0)
        cell = np.cumsum(opens_key) - 1
        words = np.divmod(keys[opens_key], self._size)
        spelling = _SPELLING * self._alike[words[0]] * (words[0] == words[1])
        ends = [end[order] for end in links.ends]
        priors = [links.prior(side)[order] for side in (0, 1)]
        shares = np.sqrt(priors[0] * priors[1])
        for _ in range(_ROUNDS):
            counts, agreed = sums(cell, shares) + spelling, np.ones(len(cell))
            for side, end in enumerate(ends):
                odds = priors[side] * (counts / (seen[1 - side][words[1 - side]] + 1))[cell]
                frequencies = seen[side][links.sides[side].words] / seen[side].sum()
                agreed *= odds / (sums(end, odds) + _UNLINKED * frequencies)[end]
            shares = np.sqrt(agreed)
        # The pair that says most for two words is left out. Otherwise the rare words of any pair
        # that was learned from would explain each other, however wrong the pair.
        by_pair = np.add.reduceat(shares, np.flatnonzero(opens_pair))
        most = np.maximum.reduceat(by_pair, np.flatnonzero(opens_key[opens_pair]))
        counts = sums(cell, shares) - most - _DISCOUNT
        return keys[opens_key][counts > 0], counts[counts > 0]

    def _tabulate(self, keys: Ints, counts: Floats, seen: list[Floats]) -> list[_Translations]:
        """Return a table for each side, from the counts of links and from spelling."""
        shared = np.flatnonzero(self._alike)
        keys, cells = np.unique(np.r_[keys, shared * (self._size + 1)], return_inverse=True)
        counts = sums(cells, np.r_[counts, _SPELLING * self._alike[shared]])
        both, tables = np.divmod(keys, self._size), []
        trust = _TRUST_IN_KEYS if self._are_keys else _TRUST
        for side in 0, 1:
            words, others = both[side], both[1 - side]
            probabilities = counts / ((seen[side][words] - 1).clip(min=0) + _SPELLING)
            kept = np.flatnonzero(probabilities > _WEAKEST)
            kept = kept[np.argsort(words[kept], kind="stable")]
            words, others, probabilities = words[kept], others[kept], probabilities[kept]
            probabilities *= trust / sums(words, probabilities, self._size).clip(min=1)[words]
            occurrences = self._occurrences[1 - side]
            gains = probabilities * occurrences.sum() / occurrences[others]
            unexplained = (1 - sums(words, probabilities, self._size)).astype(np.float32)
            starts = np.searchsorted(words, np.arange(self._size + 1))
            tables.append(_Translations(starts, others, probabilities, gains, unexplained))
        return tables

    def landmarks(self, sources: range, targets: range) -> Landmarks:
        """Return where a document's rarest words and their translations are."""
        (words, rows), (others, columns) = (
            text.of(side.start, side.stop)
            for text, side in zip(self._texts, (sources, targets), strict=True)
        )
        table, order = self._tables[0], np.argsort(others, kind="stable")
        _, kinds, repeats = np.unique(words, return_inverse=True, return_counts=True)
        widths = table.starts[words + 1] - table.starts[words]
        entries, word = (
            ranges(table.starts[words], widths),
            np.repeat(np.arange(len(words)), widths),
        )
        is_likely = table.probabilities[entries] > _WEAKEST_LANDMARK
        entries, word = entries[is_likely], word[is_likely]
        first, stop = (
            np.searchsorted(others[order], table.others[entries], end) for end in ("left", "right")
        )
        matches = stop - first
        weights = table.probabilities[entries] / np.maximum(matches, repeats[kinds[word]])
        best = np.argsort(-weights, kind="stable")
        best = best[np.cumsum(matches[best]) <= _LANDMARKS * len(sources)]
        return Landmarks(
            sources.start + np.repeat(rows[word[best]], matches[best]),
            targets.start + columns[order[ranges(first[best], matches[best])]],
            np.repeat(weights[best], matches[best]),
        )

    def add_scores(
        self, scores: Scores, band: Band, shapes: Sequence[Shape], weight: float
    ) -> None:
        """Add the log-odds of each bead's words, between a translation and unrelated text."""
        sizes = np.array(shapes).T
        longest = int(sizes.max())
        # Sentences that are close share words, so a rectangle of nodes is scored at once.
        tiles = band.rows // _TILE_ROWS * (band.targets.stop + 1) + band.columns // _TILE_COLUMNS
        order = np.argsort(tiles, kind="stable")
        for nodes in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
            ends = band.rows[nodes], band.columns[nodes]
            spans = [(max(0, int(end.min()) - longest), int(end.max())) for end in ends]
            stops = [(end - span[0])[:, None] for end, span in zip(ends, spans, strict=True)]
            for side, other in (0, 1), (1, 0):
                totals = self._explain(side, spans[side], spans[other], longest)
                by, starts = (sizes[other] - 1, stops[other]), (stops[side] - sizes[side]).clip(0)
                scores[nodes] += weight * (totals[*by, stops[side]] - totals[*by, starts])

    def _explain(
        self, side: int, explained: tuple[int, int], given: tuple[int, int], longest: int
    ) -> Scores:
        """Return how well each run of given sentences explains the sentences of `side`.

        The shape is (the run's size - 1, where it stops, where the explained sentences stop).
        """
        table, count = self._tables[side], given[1] - given[0]
        totals = np.zeros((longest, count + 1, explained[1] - explained[0] + 1), np.float32)
        words, sentences = self._texts[side].of(*explained)
        is_known = table.starts[words + 1] > table.starts[words]
        words, sentences = words[is_known], sentences[is_known]
        if not len(words):
            return totals
        distinct, kinds = np.unique(words, return_inverse=True)
        widths = table.starts[distinct + 1] - table.starts[distinct]
        entries = ranges(table.starts[distinct], widths)
        # Join the words' translations with the places where those stand among the given words.
        others, places = self._texts[1 - side].of(*given)
        order = np.argsort(others)
        first = np.searchsorted(others[order], table.others[entries])
        hits = np.searchsorted(others[order], table.others[entries], "right") - first
        cells = (places[order[ranges(first, hits)]] + 1) * len(distinct)
        cells += np.repeat(np.repeat(np.arange(len(distinct)), widths), hits)
        gains = sums(cells, np.repeat(table.gains[entries], hits), (count + 1) * len(distinct))
        running = gains.reshape(count + 1, -1).cumsum(0)
        lengths = self._texts[1 - side].starts[given[0] : given[1] + 1]
        firsts = np.flatnonzero(np.diff(sentences, prepend=-1))
        for size in range(1, min(longest, count) + 1):
            odds = (running[size:] - running[:-size]).astype(np.float32)
            odds /= (lengths[size:] - lengths[:-size]).clip(min=1).astype(np.float32)[:, None]
            evidence = np.log(odds + table.unexplained[distinct]).take(kinds, axis=1)
            totals[size - 1][size:, sentences[firsts] + 1] = np.add.reduceat(evidence, firsts, 1)
        return totals.cumsum(2)


def _number_words(sentences: Iterable[list[str]], numbers: dict[str, int]) -> _Text:
    words, lengths = [], []
    for sentence in sentences:
        words += [numbers.setdefault(word, len(numbers)) for word in sentence[:_MOST_WORDS]]
        lengths.append(min(len(sentence), _MOST_WORDS))
    starts = running_totals(np.array(lengths, np.int64)).astype(np.int64)
    return _Text(np.array(words, np.int64), starts)
