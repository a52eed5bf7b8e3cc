"""Name what is plainly wrong with a translation, whatever its score."""

import regex

from nmt.search.loops import is_loop
from nmt.spans.numbers import changed_numbers
from nmt.spans.protection import protect, span_texts
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import tidy
from nmt.text.scripts import WORD, has_letters

# Each kind that is looked for, with its name in the report and its rule.
RULES = {
    FaultKind.EMPTY: ("empty", "Blank, though the reference is not"),
    FaultKind.COPY: ("copied", "The same as the source, though the reference is not"),
    FaultKind.LOOP: ("looping", "Repeats runs of three words far more than the reference does"),
    FaultKind.TOO_SHORT: (
        "truncated",
        "Under half the length of a reference of 20 characters or more",
    ),
    FaultKind.CHANGED: ("numbers", "Changes or lacks a number that source and reference share"),
    FaultKind.PLACEHOLDERS: (
        "placeholders",
        "Has other placeholders, tags or links than both source and reference",
    ),
}
_WORD = regex.compile(WORD)


def find_faults(output: str, references: list[str], source: str | None) -> list[Fault]:
    """Judge `output` by `RULES`. Without a source, the first reference takes its place."""
    output, references = tidy(output), [text for text in map(tidy, references) if text]
    if not (output and references):
        return [Fault(FaultKind.EMPTY)] if references else []
    originals = references if source is None else [tidy(source), *references]
    shortest = min(map(len, references))
    lost = set(changed_numbers(originals[0], output))
    for other in originals[1:] if lost else ():
        lost -= set(changed_numbers(originals[0], other))
    found = {
        FaultKind.COPY: output == originals[0] and output not in references and has_letters(output),
        FaultKind.LOOP: is_loop(_words(output), _words(references[0])),
        FaultKind.TOO_SHORT: shortest >= 20 and len(output) < shortest / 2,
        FaultKind.CHANGED: bool(lost),
        FaultKind.PLACEHOLDERS: _spans(output) not in map(_spans, originals),
    }
    return [Fault(kind) for kind, present in found.items() if present]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _spans(text: str) -> list[str]:
    return span_texts(protect(text))
