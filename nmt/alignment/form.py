"""Score beads by all but their words: their shapes, lengths, punctuation, structure and times.

Each kind of evidence starts from a vague belief, and learns the habits of the documents at hand.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

import numpy as np
import regex

from nmt.alignment.beads import Pairings, Sentence, running_totals
from nmt.alignment.lattice import Shape
from nmt.alignment.lexicon import split_stems
from nmt.alignment.word_model import Floats, Ints, sums
from nmt.text.scripts import CJK

Sides = Sequence[Sequence[Sentence]]  # all the sources, and all the targets

SHAPES: dict[Shape, float] = {  # with how common each is believed to be
    (1, 1): 0.8,
    **dict.fromkeys([(1, 2), (2, 1)], 0.06),
    (2, 2): 0.012,
    **dict.fromkeys([(1, 3), (3, 1)], 0.008),
    **dict.fromkeys([(2, 3), (3, 2), (1, 4), (4, 1)], 0.002),
    **dict.fromkeys([(3, 3), (1, 5), (5, 1)], 0.0005),
}
_OMITTED = 0.03  # of the sentences of each side
_BELIEF = 30  # how many observations a belief is worth
_CLASS_BELIEF = 10  # the same, for the belief that a class of sentences is like the rest
_WIDE = regex.compile(rf"[{CJK}\p{{Hangul}}]")
_PADDING = 8  # characters, so that the ratio of two tiny lengths says little
_FREEDOM = 5  # of Student's t, whose long tails forgive a free translation


class Evidence(Protocol):
    def score(self, shape: Shape, starts: Ints, stops: Ints) -> Floats:
        """Return the log-odds of beads of one shape. The bounds are (side, beads)."""

    def learn(self, beads: Pairings) -> None:
        """Fit the evidence to these beads, each by its probability."""


class Habits:
    """How often the translator joins, splits and leaves out sentences, and which ones."""

    def __init__(self, sides: Sides) -> None:
        self.expect(1)
        self.omissions = [np.full(len(side), np.log(_OMITTED)) for side in sides]
        # The break before a sentence is more often within a bead after a colon than a full stop.
        self._breaks, self._classes, self._beliefs = [], [], []
        for side in sides:
            endings = [_ending(sentence.text) for sentence in side]
            self._breaks.append(
                _classify(
                    (ending, s.text.lstrip()[:1].islower(), s.opens_paragraph)
                    for ending, s in zip(["", *endings], side, strict=False)
                )
            )
            self._classes.append(
                _classify(
                    (ending, len(s.text) < 20, s.kind)
                    for ending, s in zip(endings, side, strict=True)
                )
            )
            # Few beads run on into another paragraph.
            self._beliefs.append(np.array([0.2 if s.opens_paragraph else 1 for s in side]))
        self._joins = [running_totals(np.log(belief)) for belief in self._beliefs]

    def expect(self, pieces: float) -> None:
        """Start from the belief that a source sentence becomes so many, on average."""
        shares, split = dict(SHAPES), min(max(pieces, 1 / pieces) - 1, 0.6)
        shares[1, 1] -= split
        shares[(1, 2) if pieces > 1 else (2, 1)] += split
        self._shapes = {shape: float(np.log(share)) for shape, share in shares.items()}

    def score(self, shape: Shape, starts: Ints, stops: Ints) -> Floats:
        scores = np.full(starts.shape[1], self._shapes[shape])
        for side, joins in enumerate(self._joins):
            if shape[side] > 1:
                scores += joins[stops[side]] - joins[starts[side] + 1]
        return scores

    def learn(self, beads: Pairings) -> None:
        sizes = beads.sizes.T
        counts = {
            shape: beads.probabilities[np.equal(sizes, shape).all(1)].sum() + _BELIEF * share
            for shape, share in SHAPES.items()
        }
        total, omitted = sum(counts.values()), []
        for side, belief in enumerate(self._beliefs):
            sentences = range(len(belief))
            paired = beads.paired(side, sentences)
            # A missing passage says nothing about single sentences, so only those count that
            # have paired ones close by on both sides.
            padded = np.pad(paired, 2)
            amid = np.maximum(padded[:-4], padded[1:-3]) * np.maximum(padded[3:-1], padded[4:])
            omitted.append((amid * (1 - paired)).sum() + _BELIEF * _OMITTED)
            usual = omitted[side] / (amid.sum() + _BELIEF)
            self.omissions[side] = _class_odds(
                self._classes[side], amid * (1 - paired), amid, usual
            )
            joined = (paired - sums(beads.starts[side], beads.probabilities, len(belief))).clip(0)
            usual = (joined.sum() + 1) / (paired.sum() + 10)
            odds = _class_odds(self._breaks[side], joined, paired, usual, belief)
            self._joins[side] = running_totals(odds)
        total += sum(omitted)
        self._shapes = {shape: np.log(count / total) for shape, count in counts.items()}
        for side, count in enumerate(omitted):
            self.omissions[side] += np.log(count / total)


def _class_odds(
    classes: Ints, events: Floats, chances: Floats, usual: float, belief: Floats | float = 1.0
) -> Floats:
    """Return how much higher the log-odds of an event are in each one's class than is usual."""
    rate = sums(classes, events)[classes] + _CLASS_BELIEF * usual * belief
    rate = (rate / (sums(classes, chances)[classes] + _CLASS_BELIEF)).clip(1e-4, 0.9)
    usual = min(usual, 0.9)
    odds: Floats = np.log(rate / (1 - rate) * (1 - usual) / usual)
    return odds


class Lengths:
    """A translation's length is in proportion to its source's, the more so the longer it is."""

    def __init__(self, sides: Sides) -> None:
        lengths = [np.array([_length(sentence.text) for sentence in side]) for side in sides]
        self._totals = [running_totals(side) for side in lengths]
        self._spread = 0.7  # times the scale that a bead's length leads one to expect
        self._ratio = self._ratio_of_means = lengths[1].mean() / lengths[0].mean()
        self._chances: dict[tuple[int, int], Floats] = {}

    def expect(self, pieces: float) -> None:
        """Start from the belief that a source sentence becomes so many, on average."""
        self._ratio = self._ratio_of_means * pieces

    def _chance(self, side: int, size: int) -> Floats:
        """Return the log-density of the length of each run of sentences, among all such runs."""
        if (side, size) not in self._chances:
            totals = self._totals[side]
            logs = np.log(totals - totals[(np.arange(len(totals)) - size).clip(0)] + _PADDING)
            runs = logs[min(size, len(logs) - 1) :]
            # A few runs say little about their spread, so five of a usual spread are added.
            variance = (runs.var() * len(runs) + 5 * 0.3 / size) / (len(runs) + 5)
            self._chances[side, size] = _log_density(logs - runs.mean(), 0.85 * np.sqrt(variance))
        return self._chances[side, size]

    def _misfits(self, starts: Ints, stops: Ints) -> tuple[Floats, Floats]:
        """Return the log of each bead's ratio against the usual one, and its expected scale."""
        source, target = (t[stops[n]] - t[starts[n]] for n, t in enumerate(self._totals))
        source, target = source * self._ratio**0.5 + _PADDING, target / self._ratio**0.5 + _PADDING
        # Long sentences differ by a tenth or so, and short ones by chance too.
        return np.log(target / source), np.sqrt(0.01 + 8 / (source + target))

    def score(self, shape: Shape, starts: Ints, stops: Ints) -> Floats:
        misfits, scales = self._misfits(starts, stops)
        chance = self._chance(0, shape[0])[stops[0]] + self._chance(1, shape[1])[stops[1]]
        return _log_density(misfits, self._spread * scales) - chance / 2

    def learn(self, beads: Pairings) -> None:
        misfits, scales = self._misfits(beads.starts, beads.stops)
        for _ in range(3):  # Student's t is fitted by giving less weight to what fits badly
            errors = (misfits / scales) ** 2
            weights = beads.probabilities * (_FREEDOM + 1) / (_FREEDOM + errors / self._spread**2)
            shift = (weights * misfits / scales**2).sum() / ((weights / scales**2).sum() + 10)
            self._ratio, misfits = self._ratio * np.exp(shift), misfits - shift
            variance = ((weights * errors).sum() + 10 * 0.5) / (beads.probabilities.sum() + 10)
            self._spread = np.sqrt(variance)


def _length(text: str) -> int:
    """A character of Chinese says about as much as three letters, which may stand beside it."""
    return len("".join(text.split())) + 2 * len(_WIDE.findall(text)) + 1


def _log_density(values: Floats, scale: Floats | float) -> Floats:
    """Student's t, without the constant, which cancels in a ratio of two of them."""
    density: Floats = -(_FREEDOM + 1) / 2 * np.log1p((values / scale) ** 2 / _FREEDOM)
    return density - np.log(scale)


class Agreement:
    """The two sides of a bead tend to open, or to close, with sentences of the same class."""

    def __init__(
        self, labels: Sequence[Sequence[Hashable]], trust: float, at_end: bool = False
    ) -> None:
        """`trust` is the share of beads that are believed to agree for a reason."""
        both = _classify(label for side in labels for label in side).clip(max=255)
        self._classes, self._at_end = np.split(both, [len(labels[0])]), at_end
        self._size = int(both.max()) + 1
        source, target = (np.bincount(c, minlength=self._size) / len(c) for c in self._classes)
        by_chance, same = np.outer(source, target), np.diag(np.minimum(source, target))
        unequal = np.outer(source - trust * same.sum(0), target - trust * same.sum(0))
        self._belief = (trust * same + unequal / (1 - trust * same.sum())) / (by_chance + 1e-12)
        self._odds = np.log(self._belief + 1e-12)

    def _cells(self, starts: Ints, stops: Ints) -> Ints:
        at = stops - 1 if self._at_end else starts
        cells: Ints = self._classes[0][at[0]] * self._size + self._classes[1][at[1]]
        return cells

    def score(self, shape: Shape, starts: Ints, stops: Ints) -> Floats:
        scores: Floats = self._odds.take(self._cells(starts, stops))
        return scores

    def learn(self, beads: Pairings) -> None:
        cells = self._cells(beads.starts, beads.stops)
        counts = sums(cells, beads.probabilities, self._size**2).reshape(self._size, -1)
        by_chance = np.outer(counts.sum(1), counts.sum(0)) / (counts.sum() + 1e-9)
        self._odds = np.log((counts + 2 * self._belief + 1e-12) / (by_chance + 2))


def agreements(sides: Sides) -> list[Evidence]:
    """Return the evidence of closing marks, of paragraph breaks and of kinds."""
    return [
        Agreement([[_ending(s.text) for s in side] for side in sides], trust=0.5, at_end=True),
        Agreement([[s.opens_paragraph for s in side] for side in sides], trust=0.8),
        Agreement([[s.kind for s in side] for side in sides], trust=0.8),
    ]


def _ending(text: str) -> str:
    """Return the mark that ends a sentence, or "" if there is none."""
    last = "".join(split_stems(text.rstrip()[-1:]))[-1:]
    return last if last in ".,:;?!\"')" else ""


def _classify(labels: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)


class Times:
    """Subtitles and their translations start and end together, but for a lag that may drift."""

    _CLOSE, _BY_CHANCE = 0.5, 8.0  # seconds: the scale of the error of a true and a false bead
    _NEIGHBOURS = 10  # beads on each side, whose median lag is taken

    def __init__(self, sides: Sides) -> None:
        unknown = np.nan, np.nan
        self._times = [np.array([s.time or unknown for s in side], float) for side in sides]
        self._lags = np.zeros(len(sides[0]))
        self._trust = 0.5

    def _differences(self, starts: Ints, stops: Ints) -> Floats:
        """Return how much later each bead's targets start, and end: (2, beads)."""
        source, target = self._times
        opening = target[starts[1], 0] - source[starts[0], 0]
        return np.stack([opening, target[stops[1] - 1, 1] - source[stops[0] - 1, 1]])

    def _odds(self, starts: Ints, stops: Ints) -> Floats:
        errors = self._differences(starts, stops) - self._lags[starts[0]]
        odds: Floats = np.exp(_log_density(errors, self._CLOSE)) * self._BY_CHANCE
        return odds

    def score(self, shape: Shape, starts: Ints, stops: Ints) -> Floats:
        # A bead's end is much the same evidence as the next one's start, so each counts half.
        scores = np.log(1 - self._trust + self._trust * self._odds(starts, stops))
        return np.nan_to_num(scores.mean(0))

    def learn(self, beads: Pairings) -> None:
        lags = self._differences(beads.starts, beads.stops)[0]
        sure = np.flatnonzero((beads.probabilities > 0.5) & ~np.isnan(lags))
        if not len(sure):
            return
        sure = sure[np.argsort(beads.starts[0, sure])]
        padded = np.pad(lags[sure], self._NEIGHBOURS, "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * self._NEIGHBOURS + 1)
        medians = np.median(windows, axis=1)
        self._lags = np.interp(np.arange(len(self._lags)), beads.starts[0, sure], medians)
        is_close = self._odds(beads.starts[:, sure], beads.stops[:, sure]) > 1
        self._trust = 0.98 * float(is_close.mean())
