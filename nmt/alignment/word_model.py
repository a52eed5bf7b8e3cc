"""Score how well the two sides of a pair explain each other, by IBM model 1 in both directions.

The model is learned from the corpus that it scores. Each pair's own counts are left out, or its
rare words would explain each other, however wrong the pair.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import regex
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmt.formats.corpora.pairs import Pair
from nmt.text.scripts import UNSPACED

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Splitter = Callable[[list[str]], Sequence[Sequence[str]]]

_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*+|[^\s\p{{P}}{UNSPACED}]++")
_STEM_LETTERS, _PIECES, _PIECE_SAMPLE = 4, 2000, 3000  # the last in pairs
LONGEST = 600  # characters of a side that are read; the work grows with the square of this
_ROUNDS = 4
_UNEXPLAINED = 0.2  # the share of a true translation's words that no source word accounts for
_DIAGONAL = 2.0  # how strongly a word is expected at the same relative place as its translation


class WordModel:
    """Combines three views of a word, since languages differ in which of them tells most."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        """`scores` has a number for each pair. Above 0, it is more like a translation than not."""
        splitters = _words, _stems, _piece_splitter(pairs)
        self._views = [_View(split, pairs) for split in splitters]
        self.scores: Floats = np.mean([view.scores for view in self._views], axis=0)

    def score_unseen(self, pairs: Sequence[Pair]) -> Floats:
        """Score pairs that the model did not learn from. For speed, this uses only the stems."""
        return self._views[1].score_unseen(pairs)


def _words(texts: list[str]) -> list[list[str]]:
    return [_WORD.findall(text) for text in texts]


def _stems(texts: list[str]) -> list[list[str]]:
    return [[word[:_STEM_LETTERS] for word in words] for words in _words(texts)]


def _piece_splitter(pairs: Sequence[Pair]) -> Splitter:
    sample = pairs[:: 1 + len(pairs) // _PIECE_SAMPLE]
    lines = dict.fromkeys(side[:LONGEST].lower() for pair in sample for side in pair)
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, "."]),
        model_writer=model,
        model_type="bpe",
        vocab_size=_PIECES + len(set("".join(lines))),
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
    )
    pieces = SentencePieceProcessor(model_proto=model.getvalue())
    return lambda texts: pieces.encode(texts, out_type=str, num_threads=1)


@dataclass(frozen=True)
class Side:
    """The words of each sentence, laid end to end."""

    words: Ints
    lengths: Ints  # (sentences)
    sentence: Ints  # of each word
    place: Floats  # of each word in its sentence, from 0 to 1

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], number: Callable[[str], int]) -> "Side":
        """Number the distinct words of each sentence."""
        distinct = [dict.fromkeys(words or [""]) for words in sentences]
        words = np.fromiter(map(number, chain.from_iterable(distinct)), np.int64)
        return cls.of_numbers(words, np.array([len(words) for words in distinct]))

    @classmethod
    def of_numbers(cls, words: Ints, lengths: Ints) -> "Side":
        sentence = np.repeat(np.arange(len(lengths)), lengths)
        index = np.arange(len(sentence)) - (np.cumsum(lengths) - lengths)[sentence]
        return cls(words, lengths, sentence, (index + 0.5) / lengths[sentence])


class Links:
    """Every source word of each pair with every target word, as indices into the two sides."""

    def __init__(self, source: Side, target: Side, vocabulary: int) -> None:
        widths = source.lengths[target.sentence]
        right = np.repeat(np.arange(len(target.words)), widths)
        first_source = (np.cumsum(source.lengths) - source.lengths)[target.sentence]
        left = np.arange(len(right)) + (first_source - (np.cumsum(widths) - widths))[right]
        self.sides, self.ends = (source, target), (left, right)
        self.keys = source.words[left] * vocabulary + target.words[right]
        self._nearness = np.exp(-_DIAGONAL * abs(source.place[left] - target.place[right]))

    def prior(self, explained: int) -> Floats:
        """Return how likely each link is, among those of its word on the side `explained`."""
        word = self.ends[explained]
        return self._nearness / np.bincount(word, self._nearness)[word]


@dataclass(frozen=True)
class _Table:
    """What one direction has learned."""

    counts: Floats  # for each two words that have been in a pair together
    totals: Floats  # for each explaining word
    frequencies: Floats  # for each explained word


class _View:
    def __init__(self, split: Splitter, pairs: Sequence[Pair]) -> None:
        self._split = split
        self._numbers: dict[str, int] = {}  # 0 is for words that only an unseen pair has
        sides = self._sides(pairs, lambda w: self._numbers.setdefault(w, len(self._numbers) + 1))
        self._size = len(self._numbers) + 1
        links = Links(*sides, self._size)
        self._keys, cells = np.unique(links.keys, return_inverse=True)
        self._tables, scores = zip(
            *(self._learn(links, cells, side) for side in (0, 1)), strict=True
        )
        self.scores: Floats = scores[0] + scores[1]

    def score_unseen(self, pairs: Sequence[Pair]) -> Floats:
        links = Links(*self._sides(pairs, lambda word: self._numbers.get(word, 0)), self._size)
        cells = np.searchsorted(self._keys, links.keys).clip(max=len(self._keys) - 1)
        is_known, scores = self._keys[cells] == links.keys, np.zeros(len(pairs))
        for explained, table in enumerate(self._tables):
            given = links.sides[1 - explained].words[links.ends[1 - explained]]
            counts = table.counts[cells] * is_known
            scores += _scores(links, explained, counts, table.totals[given], table.frequencies)
        return scores

    def _sides(self, pairs: Sequence[Pair], number: Callable[[str], int]) -> tuple[Side, Side]:
        source, target = (
            Side.of(self._split([pair[side][:LONGEST].lower() for pair in pairs]), number)
            for side in (0, 1)
        )
        return source, target

    def _learn(self, links: Links, cells: Ints, explained: int) -> tuple[_Table, Floats]:
        """Learn one direction by expectation maximisation. Return it, and each pair's score."""
        words, word = links.sides[explained].words, links.ends[explained]
        giver, prior = links.ends[1 - explained], links.prior(explained)
        given = links.sides[1 - explained].words[giver]
        frequencies = np.bincount(words, minlength=self._size).clip(min=1) / len(words)
        likelihood = prior
        for _ in range(_ROUNDS):
            share = likelihood / np.bincount(word, likelihood)[word]
            counts, totals = sums(cells, share), sums(given, share, self._size)
            likelihood = prior * counts[cells] / totals[given]
        others = counts[cells] - share, totals[given] - sums(giver, share)[giver]
        return _Table(counts, totals, frequencies), _scores(links, explained, *others, frequencies)


def sums(groups: Ints, values: Floats, count: int = 0) -> Floats:
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def _scores(
    links: Links, explained: int, counts: Floats, totals: Floats, frequencies: Floats
) -> Floats:
    """Return how much better the other side explains each sentence than word frequencies do.

    `counts` and `totals` have a number for each link.
    """
    side, word = links.sides[explained], links.ends[explained]
    frequency = frequencies[side.words]
    probability = (counts.clip(min=0) + frequency[word]) / (totals.clip(min=0) + 1)
    gain = np.bincount(word, links.prior(explained) * probability) / frequency
    evidence = np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * gain)
    scores: Floats = np.bincount(side.sentence, evidence) / np.sqrt(side.lengths)
    return scores
