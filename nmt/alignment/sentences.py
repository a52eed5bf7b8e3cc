"""Pair the sentences of documents with those of their translations, in any two languages.

Lengths, structure and shared words give a first alignment. Its likely pairs teach the translator's
words and habits, which give a better alignment, and so on for a few rounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise

import numpy as np

from nmt.alignment.beads import Bead, Pairings, Sentence, choose_beads
from nmt.alignment.form import SHAPES, Evidence, Habits, Lengths, Sides, Times, agreements
from nmt.alignment.landmarks import Landmarks, band_around, heaviest_chain
from nmt.alignment.lattice import LENGTHEN_PASSAGE, OPEN_PASSAGE, Band, Shape, Weighed, weigh_beads
from nmt.alignment.lexicon import Lexicon, split_stems
from nmt.alignment.word_model import Ints

__all__ = ["DOUBTFUL", "Alignment", "Bead", "ModelEvidence", "Sentence", "align_sentences"]

DOUBTFUL = 0.7  # a pair that scores less should be left out of a corpus

_COMMON_SHAPES = [(1, 1), (1, 2), (2, 1)]
_MOST_SEARCHES = 8  # rounds
_ENOUGH, _PROGRESS = 0.9, 0.02  # the share of a document that is paired, and its gain in a round
_NODES, _LEAST_REACH = 500_000, 20  # how far a band may widen where there are no landmarks
_UNEVEN = 1.15  # times as many sentences on one side as on the other
_WORDS = 0.5  # the weight of the words, whose two directions tell much the same
_LIKELY = 0.501  # beads that are more likely than not cannot contradict each other
_CAUTION = 0.55  # scales the last scores: they overlap, and were fitted to the text that they judge
_LEAST_SHARE = 1 / 3  # of the shorter of two related documents, that is in sure pairs
_SELF_DECEPTION = 1.3  # the log-odds for each pair that learning can find in unrelated documents
_TOO_FEW = 5  # pairs to tell, so that a shorter document has the benefit of the doubt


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
        else Alignment(choose_beads(nothing, range(len(sources)), range(len(targets))), False)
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
        found, documents = self._search(), self._documents
        found = [self._refine(one, *pair) for one, pair in zip(found, documents, strict=True)]
        verdicts = [_is_related(*one, *pair) for one, pair in zip(found, documents, strict=True)]
        self._learn(list(compress(found, verdicts)))
        alignments = []
        for one, pair, is_related in zip(found, documents, verdicts, strict=True):
            beads = self._refine(one, *pair, _CAUTION).beads if is_related else one.beads
            alignments.append(Alignment(choose_beads(beads, *pair), is_related))
        return alignments

    def _search(self) -> list[Weighed]:
        """Align roughly, for as long as newly learned words bring in more of the text."""
        found = self._first_alignment()
        self._learn(found)
        before = np.full(len(found), -1.0)
        sizes = np.array([len(sources) + len(targets) for sources, targets in self._documents])
        for _ in range(_MOST_SEARCHES):
            shares = np.array([_count_paired(one.beads, _LIKELY).sum() for one in found]) / sizes
            unsettled = np.flatnonzero((shares < _ENOUGH) & (shares > before + _PROGRESS))
            if not len(unsettled):
                break
            for index in unsettled:
                found[index] = self._weigh(self._band(*self._documents[index]), _COMMON_SHAPES)
            self._learn(found)
            before = shares
        return found

    def _refine(self, found: Weighed, sources: range, targets: range, scale: float = 1) -> Weighed:
        """Look for beads of every shape, close to the likely ones."""
        band = band_around(_likely_chain(found.beads), sources, targets, self._reach)
        return self._weigh(band, [*SHAPES], scale)

    def _first_alignment(self) -> list[Weighed]:
        """A side may have more sentences since they are split, or since the other lacks some."""
        bands = [self._band(*pair) for pair in self._documents]
        sources, targets = self._documents[-1]
        pieces = targets.stop / sources.stop
        trials = {}
        for guess in [1, pieces] if max(pieces, 1 / pieces) > _UNEVEN else [1]:
            self._expect(guess)
            trials[guess] = [self._weigh(band, _COMMON_SHAPES) for band in bands]
        best = max(trials, key=lambda guess: sum(one.log_odds for one in trials[guess]))
        self._expect(best)
        return trials[best]

    def _expect(self, pieces: float) -> None:
        self._habits.expect(pieces)
        self._lengths.expect(pieces)

    def _band(self, sources: range, targets: range) -> Band:
        parts = [lexicon.landmarks(sources, targets) for lexicon, _ in self._lexicons]
        landmarks = Landmarks(*map(np.concatenate, zip(*parts, strict=True)))
        return band_around(heaviest_chain(landmarks), sources, targets, self._reach)

    def _learn(self, found: list[Weighed]) -> None:
        beads = Pairings.joined([one.beads for one in found])
        for form in self._forms:
            form.learn(beads)
        for lexicon, _ in self._lexicons:
            lexicon.learn(beads[beads.probabilities > _LIKELY])

    def _weigh(self, band: Band, shapes: Sequence[Shape], scale: float = 1.0) -> Weighed:
        scores = np.zeros((len(band), len(shapes)), np.float32)
        nodes = np.stack([band.rows, band.columns])
        for index, shape in enumerate(shapes):
            starts = nodes - np.array(shape)[:, None]
            fits = (starts >= nodes[:, :1]).all(0)
            starts, stops = starts[:, fits], nodes[:, fits]
            scores[fits, index] = sum(form.score(shape, starts, stops) for form in self._forms)
        for lexicon, weight in self._lexicons:
            lexicon.add_scores(scores, band, shapes, weight)
        sources, targets = self._habits.omissions
        omissions = scale * sources[band.sources], scale * targets[band.targets]
        return weigh_beads(band, shapes, scale * scores, omissions)


def _lexicons(sides: Sides, model: ModelEvidence | None) -> list[tuple[Lexicon, float]]:
    """Return each view of the words, with its weight."""
    sources, targets = ([sentence.text for sentence in side] for side in sides)
    views = [sources]
    if model:
        distinct = list(dict.fromkeys(sources))
        translations = dict(zip(distinct, model.translate(distinct), strict=True))
        views.append([translations[source] for source in sources])
    lexicons = [
        (Lexicon(map(split_stems, texts), map(split_stems, targets)), _WORDS / len(views))
        for texts in views
    ]
    if all(any(sentence.anchor for sentence in side) for side in sides):
        left, right = ([[s.anchor] if s.anchor else [] for s in side] for side in sides)
        lexicons.append((Lexicon(left, right, are_keys=True), 1.0))
    return lexicons


def _count_paired(beads: Pairings, least: float) -> Ints:
    """Return how many sentences of each side are in beads of more than this probability."""
    counts: Ints = beads.sizes[:, beads.probabilities > least].sum(1)
    return counts


def _likely_chain(beads: Pairings) -> Landmarks:
    likely = beads[beads.probabilities > _LIKELY]
    likely = likely[np.argsort(likely.starts[0])]
    return Landmarks(likely.starts[0], likely.starts[1], likely.probabilities)


def _is_related(beads: Pairings, log_odds: float, sources: range, targets: range) -> bool:
    """Return whether enough is paired, and on better evidence than unrelated text would give."""
    sizes = np.array([len(sources), len(targets)])
    share = (_count_paired(beads, DOUBTFUL) / sizes).max()
    if share < _LEAST_SHARE and sizes.min() > _TOO_FEW:
        return False
    # A missing chapter is no reason to doubt the rest.
    log_odds -= LENGTHEN_PASSAGE * (sizes - beads.sizes @ beads.probabilities).sum()
    log_odds -= OPEN_PASSAGE * (np.ptp(sizes) > _TOO_FEW)
    return bool(log_odds > _SELF_DECEPTION * (beads.probabilities.sum() - _TOO_FEW))
