"""Judge translations that are to be shipped: every fault of each, with or without a model."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import regex

from nmt.checking.conflicts import ANOTHER_TRANSLATION, delivery_conflicts
from nmt.checking.entries import Direction, format_name, marked_sides, wording_of
from nmt.checking.leftovers import Leftovers
from nmt.checking.meaning import STAND_IN, Judge
from nmt.checking.placeholders import differing_spans, is_only_code_reworded, message_faults
from nmt.checking.quantities import quantity_faults
from nmt.checking.suspects import Finding, WordEvidence
from nmt.formats.corpora.pairs import MarkedPair, Pair
from nmt.spans.comparison import Comparison
from nmt.text.faults import Fault, FaultKind
from nmt.text.lengths import expected_ratio
from nmt.text.normalisation import tidy
from nmt.text.scripts import WORD
from nmt.text.sentences import sentence_starts
from nmt.translator import Translator

log = logging.getLogger(__name__)

_WORD = regex.compile(WORD)
_BRACKETED_SENTENCE = regex.compile(r"[.!?] \(")
_INNER_ASIDE = regex.compile(r"[^.!?] \(| \(\p{Ll}")
_LONGEST_LABEL = 2  # words
_CHUNK = 200  # pairs that the model is asked about at once
# A pair is unrelated if the sum of the model's fit, the word model's score and an allowance is
# lower. The allowance is shared by the source's words: a model cannot know a short label's sense.
_UNRELATED, _ALLOWANCE = -1.5, 3.0
_FEWEST_TO_RATE, _USUAL_FIT = 20, 2.0  # a model under which most pairs fit worse cannot judge them


@dataclass(frozen=True)
class Delivery:
    direction: Direction
    indices: Sequence[int]  # of those of its pairs that are judged here
    evidence: WordEvidence  # of all its pairs
    translator: Translator | None

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.direction.languages, expected_ratio(*self.direction.languages))

    @cached_property
    def _wordings(self) -> dict[int, Pair]:
        sides = ((index, marked_sides(self.direction.pairs[index])) for index in self.indices)
        return {
            index: (wording_of(a, STAND_IN), wording_of(b, STAND_IN)) for index, (a, b) in sides
        }

    @cached_property
    def _leftovers(self) -> Leftovers:
        return Leftovers(list(self._wordings.values()), self.direction.languages[0])

    def findings(self, progress: Callable[[float], object]) -> Iterator[Finding]:
        scores, rest = self.evidence.scores, []
        for index in self.indices:
            whole = self._wrong_as_a_whole(index)
            if whole and whole.fault.kind is not FaultKind.NOT_A_TRANSLATION:
                yield whole
            else:
                rest.append(index)
            if all(self.direction.pairs[index]):
                yield from (Finding(index, each, scores[index]) for each in self._details(index))
        judged = self._by_model(self.translator, rest, progress) if self.translator else {}
        for index in rest:
            yield from judged[index] if index in judged else self._without_model(index)
        yield from self._conflicts()

    def _wrong_as_a_whole(self, index: int) -> Finding | None:
        """Return what the word model found, unless the pair is one that misleads it."""
        finding, (source, target) = self.evidence.findings.get(index), self.direction.pairs[index]
        kind, is_aligned = finding and finding.fault.kind, self.direction.is_documents
        # A name is its own translation, and the aligner has already weighed a document's shifts.
        if kind is FaultKind.SHIFTED and (source == target or is_aligned):
            return None
        # In prose, "Next" and "Home" have other senses than on the page's buttons.
        is_label = len(_WORD.findall(source)) <= _LONGEST_LABEL
        return None if kind is FaultKind.NOT_A_TRANSLATION and is_aligned and is_label else finding

    def _without_model(self, index: int) -> Iterator[Finding]:
        source, target = self._wordings[index]
        if fault := self._shortfall(source, target) or self._leftovers.fault(source, target):
            yield Finding(index, fault, self.evidence.scores[index])
        elif whole := self._wrong_as_a_whole(index):
            yield whole

    def _details(self, index: int) -> Iterator[Fault]:
        pair = self.direction.pairs[index]
        source, target = marked_sides(pair)
        if pair.message:
            is_gettext = format_name(pair.file) == "po"
            yield from message_faults(pair.message, self.direction.languages[1], is_gettext)
        elif fault := differing_spans(source, target):
            # A manual's translator often means to, as in `cd FOLDER`, so these are listed last.
            is_reworded = self.direction.is_documents and is_only_code_reworded(source, target)
            yield fault._replace(kind=FaultKind.CODE_REWORDED) if is_reworded else fault
        has_fixed_count = bool(pair.message and pair.message.has_fixed_count)
        texts = wording_of(source), wording_of(target)
        yield from quantity_faults(*texts, self._comparison, has_fixed_count)

    def _shortfall(self, source: str, target: str) -> Fault | None:
        """Without a model, a sentence is taken for dropped if the length is missing too."""
        start, end = self.direction.languages
        if not (source and target and self._comparison.is_incomplete(source, target)):
            return None
        own, written = len(sentence_starts(source, start)), len(sentence_starts(target, end))
        # A sentence in brackets is often drawn into the one before it.
        written += min(len(_BRACKETED_SENTENCE.findall(source)), len(_INNER_ASIDE.findall(target)))
        detail = f"the source has {own + 1}, and the translation is short and has {written + 1}"
        return Fault(FaultKind.SENTENCE_DROPPED, detail) if written < own else None

    def _by_model(
        self, translator: Translator, indices: list[int], progress: Callable[[float], object]
    ) -> dict[int, list[Finding]]:
        """Return the findings, if any, for each pair that the model can judge."""
        judge = Judge(translator, self._comparison)
        readable = judge.can_read([self._wordings[index] for index in indices])
        indices = [index for index, is_read in zip(indices, readable, strict=True) if is_read]
        others = sorted(dict.fromkeys(self._wordings[index][0] for index in indices), key=len)
        fits: dict[int, float] = {}
        faults: dict[int, list[Fault]] = {index: [] for index in indices}
        for start in range(0, len(indices), _CHUNK):
            chunk = indices[start : start + _CHUNK]
            pairs = [self._wordings[index] for index in chunk]
            fits |= zip(chunk, judge.fits(pairs, others), strict=True)
            machine = judge.translate([source for source, _ in pairs])
            for at, fault in judge.faults(pairs, machine):
                faults[chunk[at]].append(fault)
            for index, pair, other in zip(chunk, pairs, machine, strict=True):
                faults[index] += filter(None, [self._leftovers.fault(*pair, other)])
            progress(len(fits) / len(indices))
        if len(fits) >= _FEWEST_TO_RATE and median(fits.values()) < _USUAL_FIT:
            log.warning(
                "The model can follow few of these translations, so its opinion is left out. "
                "Check --from and --to, or give a model that knows such text."
            )
            return {}
        for index, fit in fits.items():
            words = len(_WORD.findall(self._wordings[index][0].replace(STAND_IN, "")))
            if fit + self.evidence.scores[index] + _ALLOWANCE / words < _UNRELATED:
                faults[index] = [Fault(FaultKind.NOT_A_TRANSLATION)]
        return {i: [Finding(i, fault, fits[i]) for fault in own] for i, own in faults.items()}

    def _conflicts(self) -> Iterator[Finding]:
        pairs = [self.direction.pairs[index] for index in self.indices]
        scores = [self.evidence.scores[index] for index in self.indices]
        contexts = [pair.message and _context(pair.message) for pair in pairs]
        wordings = [(tidy(source), tidy(target)) for source, target in pairs]
        for at, other in delivery_conflicts(wordings, contexts, scores).items():
            yield Finding(self.indices[at], ANOTHER_TRANSLATION, scores[at], self.indices[other])


def _context(message: MarkedPair) -> Hashable:
    """Return what the file says sets a message apart: its stated context, and its plural form."""
    *_, key, form = None, *message.key
    name = format_name(message.file)
    if name in ("po", "mo", "qt") and isinstance(key, tuple):
        return key[1:] if name == "qt" else key[0], form
    return None
