"""Pair the sentences of documents with those of their translations, in any two languages.

Lengths, structure and shared words give a first alignment. Its likely pairs teach the translator's
words and habits, which give a better alignment, and so on for a few rounds.
"""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from nmt.alignment.beads import Bead, Pairings, Sentence
from nmt.alignment.form import SHAPES, Evidence, Habits, Lengths, Sides, Times, agreements
from nmt.alignment.landmarks import Landmarks, band_around, heaviest_chain
from nmt.alignment.lattice import Band, Shape, weigh_beads
from nmt.alignment.lexicon import Lexicon, split_words
from nmt.alignment.word_model import piece_splitter

__all__ = ["DOUBTFUL", "Alignment", "Bead", "ModelEvidence", "Sentence", "align_sentences"]

DOUBTFUL = 0.7  # a pair that scores less should be left out of a corpus

_COMMON_SHAPES = [(1, 1), (1, 2), (2, 1)]
_MOST_SEARCHES, _REFINEMENTS = 6, 2  # rounds
_NODES, _LEAST_REACH = 500_000, 30  # how far a band may widen where there are no landmarks
_WORDS = 0.5  # the weight of the words: both directions tell much the same
_VIEWS = (4, 0)
_LIKELY = 0.5
_TEMPER = 1.0


@dataclass(frozen=True)
class Alignment:
    beads: list[Bead]  # in order; each sentence is in exactly one
    is_related: bool


@dataclass(frozen=True)
class ModelEvidence:
    """What a translation model adds."""

    translate: Callable[[list[str]], list[str]]  # a translation for each source sentence


def align_sentences(
    documents: Sequence[tuple[Sequence[Sentence], Sequence[Sentence]]],
    evidence: ModelEvidence | None = None,
) -> list[Alignment]:
    """Return an alignment for each document and its translation. All teach one word model."""
    whole = [pair for pair in documents if all(pair)]
    aligned = iter(_Aligner(whole, evidence).align() if whole else [])
    nothing = Pairings.joined([])
    return [
        next(aligned)
        if sources and targets
        else Alignment(_choose_beads(nothing, range(len(sources)), range(len(targets))), False)
        for sources, targets in documents
    ]


class _Aligner:
    """Numbers the sentences of all documents in one run for each side."""

    def __init__(self, documents: Sequence[Sides], model: ModelEvidence | None) -> None:
        sides = [[sentence for pair in documents for sentence in pair[n]] for n in (0, 1)]
        bounds = (accumulate((len(pair[n]) for pair in documents), initial=0) for n in (0, 1))
        sources, targets = ([range(*pair) for pair in pairwise(side)] for side in bounds)
        self._documents = list(zip(sources, targets, strict=True))
        self._reach = max(_LEAST_REACH, _NODES // sum(map(len, sides)))
        self._habits, self._lengths = Habits(sides), Lengths(sides)
        self._forms: list[Evidence] = [self._habits, self._lengths, *agreements(sides)]
        if all(any(sentence.time for sentence in side) for side in sides):
            self._forms.append(Times(sides))
        self._lexicons = _lexicons(sides, model)

    def align(self) -> list[Alignment]:
        found = self._search()
        for _ in range(_REFINEMENTS):
            self._learn(found)
            found = [
                self._weigh(band_around(_likely_chain(beads), *document, self._reach), [*SHAPES])[0]
                for beads, document in zip(found, self._documents, strict=True)
            ]
        return [
            Alignment(_choose_beads(beads, *document), _is_related(beads, *document))
            for beads, document in zip(found, self._documents, strict=True)
        ]

    def _search(self) -> list[Pairings]:
        """Align roughly, for as long as newly learned words bring in more of the text."""
        found = self._first_alignment()
        for _ in range(_MOST_SEARCHES):
            before = _count_likely(found)
            self._learn(found)
            found = [self._weigh(self._band(*pair), _COMMON_SHAPES)[0] for pair in self._documents]
            if _count_likely(found) <= 1.05 * before:
                break
        return found

    def _first_alignment(self) -> list[Pairings]:
        """Try each guess at the ratio of lengths, and keep the one that explains most."""
        bands, guesses = [self._band(*pair) for pair in self._documents], self._lengths.guesses
        trials = {}
        for ratio in guesses if max(guesses) > 1.15 * min(guesses) else guesses[:1]:
            self._lengths.ratio = ratio
            trials[ratio] = [self._weigh(band, _COMMON_SHAPES) for band in bands]
        self._lengths.ratio = max(trials, key=lambda ratio: sum(odds for _, odds in trials[ratio]))
        return [beads for beads, _ in trials[self._lengths.ratio]]

    def _band(self, sources: range, targets: range) -> Band:
        parts = [lexicon.landmarks(sources, targets) for lexicon, _ in self._lexicons]
        landmarks = Landmarks(*map(np.concatenate, zip(*parts, strict=True)))
        return band_around(heaviest_chain(landmarks), sources, targets, self._reach)

    def _learn(self, found: list[Pairings]) -> None:
        beads = Pairings.joined(found)
        for form in self._forms:
            form.learn(beads)
        for lexicon, _ in self._lexicons:
            lexicon.learn(beads[beads.probabilities > _LIKELY])

    def _weigh(self, band: Band, shapes: Sequence[Shape]) -> tuple[Pairings, float]:
        scores = np.zeros((len(band), len(shapes)), np.float32)
        nodes = np.stack([band.rows, band.columns])
        for index, shape in enumerate(shapes):
            starts = nodes - np.array(shape)[:, None]
            fits = (starts >= nodes[:, :1]).all(0)
            starts, stops = starts[:, fits], nodes[:, fits]
            scores[fits, index] = sum(form.score(shape, starts, stops) for form in self._forms)
        for lexicon, weight in self._lexicons:
            lexicon.add_scores(scores, band, shapes, weight)
        omissions = [
            side[sentences.start : sentences.stop] * _TEMPER
            for side, sentences in zip(self._habits.omissions, (band.sources, band.targets))
        ]
        return weigh_beads(band, shapes, scores * _TEMPER, omissions)


def _lexicons(sides: Sides, model: ModelEvidence | None) -> list[tuple[Lexicon, float]]:
    """Return each view of the words, with its weight."""
    sources, targets = ([sentence.text for sentence in side] for side in sides)

    def stems(texts: list[str], letters: int) -> list[list[str]]:
        return [[word[:letters] for word in split_words(text)] for text in texts]

    views = []
    for v in _VIEWS:
        if v > 0:
            views.append(Lexicon(stems(sources, v), stems(targets, v)))
        elif v < 0:
            views.append(Lexicon(*([[w[k:k-v] for w in split_words(t) for k in range(max(1,len(w)+v+1))] for t in side] for side in (sources,targets))))
        else:
            a, b = ([" ".join(split_words(t)) for t in side] for side in (sources, targets))
            split = piece_splitter([(t, "") for t in a + b])
            views.append(Lexicon(split(a), split(b)))
    if model:
        views.append(Lexicon(stems(model.translate(sources), 5), stems(targets, 5)))
    lexicons = [(view, _WORDS / len(views)) for view in views]
    if all(any(sentence.anchor for sentence in side) for side in sides):
        anchors = ([[s.anchor] if s.anchor else [] for s in side] for side in sides)
        lexicons.append((Lexicon(*anchors, are_keys=True), 1.0))
    return lexicons


def _count_likely(found: list[Pairings]) -> int:
    return sum(int((beads.probabilities > _LIKELY).sum()) for beads in found)


def _likely_chain(beads: Pairings) -> Landmarks:
    """Beads that are more likely than not cannot contradict each other."""
    likely = beads[beads.probabilities > 0.501]
    likely = likely[np.argsort(likely.starts[0])]
    return Landmarks(likely.starts[0], likely.starts[1], likely.probabilities)


def _is_related(beads: Pairings, sources: range, targets: range) -> bool:
    return bool(max(beads.paired(0, sources).mean(), beads.paired(1, targets).mean()) > 0.5)


def _choose_beads(beads: Pairings, sources: range, targets: range) -> list[Bead]:
    """Take the likeliest beads that agree, and give every other sentence a bead of its own."""
    alone = [(1 - beads.paired(n, side)).tolist() for n, side in enumerate((sources, targets))]
    beads = beads[np.argsort(-beads.probabilities, kind="stable")]
    first = np.array([[sources.start], [targets.start]])
    bounds = np.vstack([beads.starts - first, beads.stops - first]).T.tolist()
    ends = [len(sources), len(targets)]
    chosen = [([0, 0, 0, 0], 0.0), (ends + ends, 0.0)]  # two empty beads bound the rest
    for bead, probability in zip(bounds, beads.probabilities.tolist(), strict=True):
        row, column, row_stop, column_stop = bead
        at = bisect(chosen, (bead, probability))
        before, after = chosen[at - 1][0], chosen[at][0]
        fits = before[2] <= row and before[3] <= column
        fits = fits and row_stop <= after[0] and column_stop <= after[1]
        if fits and probability > min(alone[0][row:row_stop] + alone[1][column:column_stop]):
            chosen.insert(at, (bead, probability))
    result = []
    for ((*_, i, j), _), ((row, column, row_stop, column_stop), probability) in pairwise(chosen):
        result += [Bead(range(n, n + 1), range(j, j), alone[0][n]) for n in range(i, row)]
        result += [Bead(range(row, row), range(n, n + 1), alone[1][n]) for n in range(j, column)]
        result.append(Bead(range(row, row_stop), range(column, column_stop), probability))
    return result[:-1]
