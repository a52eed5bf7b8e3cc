"""Ask a model whether translations say what their sources say.

A model's own opinion of a text says little: it dislikes any rare word. So each question compares
two scores of one target: after its source, and after a source that is changed in one respect.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from statistics import fmean
from typing import NamedTuple

import regex

from nmt.checking.entries import quoted
from nmt.formats.corpora.pairs import Pair
from nmt.spans.comparison import Comparison
from nmt.text.faults import Fault, FaultKind
from nmt.text.negation import (
    affirmations,
    are_opposites,
    count_negations,
    is_negative,
    negations,
    reports_failure,
)
from nmt.text.normalisation import tidy, to_capitals
from nmt.text.scripts import UNSPACED, WORD, has_letters
from nmt.text.sentences import sentence_starts, strong_pauses
from nmt.translating.scoring import TokenScores
from nmt.translator import Translator

STAND_IN = "X"  # for a placeholder
_BLANK = f"{STAND_IN}."  # a source that says nothing
_DECOYS = 3  # other sources, against which a doubtful pair is scored
_SPARE_TOKENS = 8  # for a model's prefix, and what a question adds
_WORD = regex.compile(WORD)
_ENDED = regex.compile(rf"(?r)(?:\p{{STerm}}\W{{0,2}}|[{UNSPACED}])")
_COMMA = regex.compile(r"[,،，]\s*+|\s(?=\()")
_FEWEST_WORDS = 2  # of a part that may have been dropped
_FEWEST_TO_CUT, _CUTS = 5, (0.5, 0.7)  # spaces; and the shares of them at which a source is cut
_MOST_NEGATED = 20  # words of a target in which a negation is tried at every place

# In nats. They were chosen on other programs' catalogues and on news: see docs/model.md.
_SURELY_FITS = 6.0  # against the blank alone, so that no decoy is needed
_SUPPORTED_PART = 1.0  # what a translated part of the source adds to the score, for each root word
_LOST_NEGATION, _ADDED_NEGATION, _WANTED_NEGATION = 0.0, 2.0, 1.0


class _Question(NamedTuple):
    """The pair has the fault if, once it is `changed`, it gains more than `margin`."""

    index_of_pair: int
    fault: Fault
    changed: Pair
    margin: float


class Judge:
    def __init__(self, translator: Translator, comparison: Comparison) -> None:
        self._translator, self._comparison = translator, comparison
        self._languages = comparison.languages

    def can_read(self, pairs: Sequence[Pair]) -> list[bool]:
        """Return for each pair whether both sides have words, and fit the model."""
        tokenizer = self._translator.engine.tokenizer
        limit = self._translator.config.architecture.table_positions - _SPARE_TOKENS
        sources = tokenizer.encode_sources([source for source, _ in pairs])
        targets = tokenizer.encode_targets([target for _, target in pairs])
        return [
            max(len(source), len(target)) < limit
            and all(has_letters(side.replace(STAND_IN, "")) for side in pair)
            for pair, source, target in zip(pairs, sources, targets, strict=True)
        ]

    def translate(self, sources: Sequence[str]) -> list[str]:
        return self._translator.translate([self._as_sentence(each, 0) for each in sources], beam=1)

    def fits(self, pairs: Sequence[Pair], others: Sequence[str]) -> list[float]:
        """Return how much better each source explains its target than unrelated sources do.

        Those are a blank and, where that leaves doubt, some of `others` of about the same length.
        """
        own = self._scores(pairs)
        blanks = self._scores([(_BLANK, target) for _, target in pairs])
        fits = [_fit(each, [blank]) for each, blank in zip(own, blanks, strict=True)]
        doubtful = [index for index, fit in enumerate(fits) if fit < _SURELY_FITS]
        decoys = [_decoys(pairs[index][0], others) for index in doubtful]
        asked = zip(doubtful, decoys, strict=True)
        scores = iter(self._scores([(each, pairs[at][1]) for at, some in asked for each in some]))
        for index, some in zip(doubtful, decoys, strict=True):
            fits[index] = _fit(own[index], [blanks[index], *islice(scores, len(some))])
        return fits

    def faults(self, pairs: Sequence[Pair], machine: Sequence[str]) -> Iterator[tuple[int, Fault]]:
        """Yield dropped parts and changed negations. `machine` has the model's translations."""
        for ask in self._about_parts, self._about_negation:
            questions = [
                _Question(index, *question)
                for index, (pair, other) in enumerate(zip(pairs, machine, strict=True))
                for question in ask(*pair, other)
            ]
            asked = list(dict.fromkeys(each.index_of_pair for each in questions))
            before = dict(zip(asked, self._scores([pairs[index] for index in asked]), strict=True))
            after = self._scores([each.changed for each in questions])
            found: dict[int, Fault] = {}
            for (index, fault, _, margin), scores in zip(questions, after, strict=True):
                if scores.total - before[index].total > margin:
                    found.setdefault(index, fault)
            yield from found.items()

    def _about_parts(self, source: str, target: str, _: str) -> Iterator[tuple[Fault, Pair, float]]:
        """A part of the source is dropped if the target is about as likely without it."""
        for start, end in self._parts(source, target):
            part = source[start:end]
            fault = Fault(FaultKind.SENTENCE_DROPPED, f"nothing translates {quoted(part)}")
            margin = -_SUPPORTED_PART * math.sqrt(len(_WORD.findall(part)))
            yield fault, (source[:start] + source[end:], target), margin

    def _parts(self, source: str, target: str) -> list[tuple[int, int]]:
        """Return the source's sentences; and if the target is short, its clauses."""
        starts = {*sentence_starts(source, self._languages[0])}
        if is_short := self._comparison.is_incomplete(source, target):
            starts |= {*strong_pauses(source), *(each.end() for each in _COMMA.finditer(source))}
        parts = list(pairwise([0, *sorted(starts), len(source)])) if starts else []
        spaces = [found.start() for found in regex.finditer(" ", source)]
        if is_short and len(spaces) >= _FEWEST_TO_CUT:  # it may break off in mid-sentence
            parts += ((spaces[int(share * len(spaces))], len(source)) for share in _CUTS)
        words = (_WORD.findall(source[a:b].replace(STAND_IN, "")) for a, b in parts)
        return [part for part, own in zip(parts, words, strict=True) if len(own) >= _FEWEST_WORDS]

    def _about_negation(
        self, source: str, target: str, machine: str
    ) -> Iterator[tuple[Fault, Pair, float]]:
        """The sides may differ in their negations, and the pair be likelier once they agree."""
        start, end = self._languages
        own, written = count_negations(source, start), count_negations(target, end)
        expected = count_negations(machine, end)
        if written is None or expected is None:
            return
        if written > max(own or 0, expected):
            for word, affirmed in affirmations(target, end):
                fault = Fault(FaultKind.NEGATION, f"the source has nothing like {quoted(word)}")
                yield fault, (source, affirmed), _ADDED_NEGATION
        elif (own or 0) > written:
            for word, affirmed in affirmations(source, start):
                fault = Fault(FaultKind.NEGATION, f"nothing translates {quoted(word)}")
                yield fault, (affirmed, target), _LOST_NEGATION
        elif written == expected:
            for word, opposite in _opposites(target, machine, end):
                fault = Fault(
                    FaultKind.NEGATION, f"{quoted(word)} may be the opposite of the source"
                )
                yield fault, (source, target.replace(word, opposite, 1)), _ADDED_NEGATION
        # The source may have no negation of its own, as in "Failed to print".
        seems_negative = own or expected or reports_failure(source, start)
        if seems_negative and not written and len(_WORD.findall(target)) <= _MOST_NEGATED:
            fault = Fault(FaultKind.NEGATION, "the source is negative, and the translation is not")
            for negated in [] if is_negative(target, end) and not own else negations(target, end):
                yield fault, (source, negated), _WANTED_NEGATION

    def _scores(self, pairs: Sequence[Pair]) -> list[TokenScores]:
        sides = ([self._as_sentence(pair[side], side) for pair in pairs] for side in (0, 1))
        return self._translator.score(*sides) if pairs else []

    def _as_sentence(self, text: str, side: int) -> str:
        """Models that learnt from sentences copy a label, or go on after it."""
        text = tidy(text).rstrip(",;:…. \xa0\u202f")
        text = to_capitals(text[:1], self._languages[side]) + text[1:]
        return text if _ENDED.match(text) else f"{text}."


def _fit(own: TokenScores, unrelated: Sequence[TokenScores]) -> float:
    """The words' gain over unrelated sources, whose noise grows with the root of their number."""
    words = [
        index
        for index, piece in enumerate(own.pieces[:-1])
        if has_letters(piece) and piece.strip("▁") != STAND_IN
    ] or [0]
    total, *others = (sum(each.log_probabilities[at] for at in words) for each in (own, *unrelated))
    return (total - fmean(others)) / math.sqrt(len(words)) + total / len(words)


def _decoys(source: str, others: Sequence[str]) -> list[str]:
    """`others` are in the order of their lengths. Return some near the source's, unlike it."""
    words = {*_WORD.findall(source.lower())} - {STAND_IN.lower()}
    start = bisect_left(others, len(source), key=len)
    near = sorted(others[max(start - 20, 0) : start + 20], key=lambda s: abs(len(s) - len(source)))

    def is_unlike(other: str) -> bool:
        return 4 * len(words.intersection(_WORD.findall(other.lower()))) < len(words)

    return list(islice(filter(is_unlike, near), _DECOYS))


def _opposites(target: str, machine: str, language: str | None) -> Iterator[tuple[str, str]]:
    """Yield each word of the target of which the model wrote only the opposite."""
    written, others = _WORD.findall(target), _WORD.findall(machine)
    for word in (word for word in written if word not in others):
        for other in (other for other in others if other not in written):
            if are_opposites(word, other, language):
                yield word, other
