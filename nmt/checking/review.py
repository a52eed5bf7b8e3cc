"""Run every check on one direction's pairs, and gather the faults by the entry that has them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmt.checking import android_files, po_files
from nmt.checking.delivery import Delivery
from nmt.checking.entries import Direction, format_name, marked_sides
from nmt.checking.suspects import FEWEST_PAIRS, Finding, corpus_findings, learn_from_words
from nmt.checking.terms import TermChecker
from nmt.checking.variants import read_direction
from nmt.formats.core.plurals import CATEGORIES, forms_of
from nmt.formats.corpora.pairs import MarkedPair, PlacedPair
from nmt.spans.respelling import Spellings
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import tidy
from nmt.translating.as_written import restore_fault
from nmt.translator import Translator

log = logging.getLogger(__name__)

_NAMES = {
    # These can stop a build or crash a program.
    FaultKind.INVALID: None,
    FaultKind.DIRECTIVES: "placeholders differ",
    FaultKind.PLURAL_FORMS: None,
    FaultKind.LINE_ENDS: None,
    FaultKind.BROKEN_TAGS: None,
    # The translation is wrong as a whole.
    FaultKind.SHIFTED: None,
    FaultKind.SWAPPED: None,
    FaultKind.COPY: "untranslated copy",
    FaultKind.WRONG_LANGUAGE: None,
    FaultKind.NOT_A_TRANSLATION: None,
    # It is wrong in a part.
    FaultKind.PLACEHOLDERS: "placeholders differ",
    FaultKind.CHANGED: "numbers differ",
    FaultKind.UNIT_CHANGED: "units differ",
    FaultKind.NEGATION: None,
    FaultKind.SENTENCE_DROPPED: None,
    FaultKind.SOURCE_LANGUAGE: "half translated",
    FaultKind.SENTENCE_ADDED: None,
    FaultKind.TERM_FORBIDDEN: None,
    FaultKind.TERM_MISSING: "term missing",
    FaultKind.ACCESS_KEY: None,
    FaultKind.CONFLICT: None,
    FaultKind.CODE_REWORDED: "code reworded",
    FaultKind.EMPTY: "empty side",  # harmless, since training leaves these out
}
# Each kind's name, in the order in which they are listed: the most harmful first.
REASONS = {kind: name or kind.value for kind, name in _NAMES.items()}
_RANKS = {kind: rank for rank, kind in enumerate(REASONS)}
_READ_AS_BUILT = {"po": po_files.rejections, "android": android_files.rejections}
_WORDS_SHARE = 0.05  # of the time, if a model is asked too


@dataclass
class FaultyEntry:
    file: str
    line: int
    source: str
    target: str
    faults: list[Fault] = field(default_factory=list)
    score: float = 0  # the lower, the worse

    @property
    def worst(self) -> FaultKind:
        return min((fault.kind for fault in self.faults), key=_RANKS.__getitem__)

    @property
    def rank(self) -> tuple[int, float]:
        return _RANKS[self.worst], self.score

    @property
    def reason(self) -> str:
        faults = sorted(dict.fromkeys(self.faults), key=lambda fault: _RANKS[fault.kind])
        if any(fault.kind is FaultKind.DIRECTIVES for fault in faults):  # which says it better
            faults = [fault for fault in faults if fault.kind is not FaultKind.PLACEHOLDERS]
        return " | ".join(fault.describe(REASONS) for fault in faults)


def faulty_entries(
    direction: Direction,
    spellings: Spellings,
    translator: Translator | None,
    glossaries: list[Path],
    progress: Callable[[float], object],
) -> list[FaultyEntry]:
    pairs, entries = direction.pairs, dict[Hashable, FaultyEntry]()

    def entry_for(index: int, score: float = 0) -> FaultyEntry:
        pair = pairs[index]
        return entries.setdefault(index, FaultyEntry(pair.file, pair.line, *pair, score=score))

    terms = TermChecker(glossaries, direction, spellings) if glossaries else None
    for finding in _findings(read_direction(direction, spellings), translator, progress):
        fault = restore_fault(_pointing(finding, pairs))
        entry_for(finding.index, finding.score).faults.append(fault)
    for index, pair in enumerate(pairs if terms else ()):
        for fault in terms.faults(*marked_sides(pair)) if terms and all(pair) else ():
            entry_for(index).faults.append(restore_fault(fault))
    forms: defaultdict[str, dict[Hashable, int]] = defaultdict(dict)
    for index, pair in enumerate(pairs):
        if pair.message:  # by file, line and the name of the text; the first text is the default
            forms[pair.file].setdefault((pair.line, ""), index)
            forms[pair.file][pair.line, pair.message.key[-1]] = index
    for file in dict.fromkeys([*forms, *(message.file for message in direction.untranslated)]):
        reader = _READ_AS_BUILT.get(format_name(file))
        for found in reader(Path(file), direction.options.encoding) if reader else ():
            at = forms[file].get((found.line, found.form)) if found.target else None
            alone = FaultyEntry(file, found.line, found.source, found.target)
            entry = entries.setdefault((file, *found[:3]), alone) if at is None else entry_for(at)
            entry.faults.append(found.fault)
    unpaired = (FaultyEntry(p.file, p.line, *p, [fault]) for p, fault in direction.unpaired)
    return [*entries.values(), *unpaired, *_missing_forms(direction)]


def _findings(
    direction: Direction, translator: Translator | None, progress: Callable[[float], object]
) -> Iterator[Finding]:
    """A large table, or two files of many lines, is a corpus, whose translations may be free."""
    pairs = [(tidy(source), tidy(target)) for source, target in direction.pairs]
    if not pairs:
        return
    is_small = len(set(pairs)) < FEWEST_PAIRS
    if is_small and not translator:
        log.info(
            f"With under {FEWEST_PAIRS} distinct pairs to learn the words from, unrelated text "
            "cannot be found. A model can find it: give one with -m."
        )
    share = _WORDS_SHARE if translator else 1
    evidence = learn_from_words(pairs, lambda done: progress(share * done))
    is_delivery = is_small or direction.is_documents or translator is not None
    delivered = [i for i, pair in enumerate(direction.pairs) if is_delivery or pair.message]
    if len(delivered) < len(pairs):
        others = (index for index, pair in enumerate(direction.pairs) if not pair.message)
        yield from corpus_findings(pairs, others, evidence, direction.languages)
    delivery = Delivery(direction, delivered, evidence, translator)
    yield from delivery.findings(lambda done: progress(share + (1 - share) * done))


def _pointing(finding: Finding, pairs: list[PlacedPair]) -> Fault:
    """Return the fault, with the place of the other pair that it speaks of."""
    if finding.other is None:
        return finding.fault
    other = pairs[finding.other]
    file = f" of {other.file}" if other.file != pairs[finding.index].file else ""
    return finding.fault._replace(detail=f"{finding.fault.detail} {other.line}{file}")


def _missing_forms(direction: Direction) -> Iterator[FaultyEntry]:
    """Yield each plural of an app's that is translated, but lacks a form that a count takes."""
    needed = {name for name, counts in forms_of(direction.languages[1]).items() if counts}
    missing = defaultdict(list)
    for message in direction.untranslated:
        if (found := _plural_and_form(message)) and found[1] in {*needed, "other"}:
            missing[found[0]].append(found[1])
    for pair in direction.pairs if missing else ():
        found = _plural_and_form(pair.message) if pair.message else None
        if found and (forms := missing.pop(found[0], None)):
            fault = Fault(FaultKind.PLURAL_FORMS, f"the language also needs {', '.join(forms)}")
            yield FaultyEntry(pair.file, pair.line, *pair, [fault])


def _plural_and_form(message: MarkedPair) -> tuple[Hashable, str] | None:
    """A form's name is its last key, as `few`, or ends that, as in `files_few`."""
    *group, last = message.key
    stem, _, form = str(last).rpartition("_")
    return ((message.file, *group, stem), form) if form in CATEGORIES else None
