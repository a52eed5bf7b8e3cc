"""Name what is plainly wrong with a translation, whatever its score."""

import regex

from nmt.search.loops import is_loop
from nmt.spans.numbers import changed_numbers
from nmt.spans.protection import protect, span_texts
from nmt.text.normalisation import tidy
from nmt.text.scripts import WORD, has_letters

FAULTS = {
    "empty": "Blank, though the reference is not",
    "copied": "The same as the source, though the reference is not",
    "looping": "Repeats runs of three words far more than the reference does",
    "truncated": "Under half the length of a reference of 20 characters or more",
    "numbers": "Changes or lacks a number that source and reference share",
    "placeholders": "Has other placeholders, tags or links than both source and reference",
}
_WORD = regex.compile(WORD)


def faults(output: str, references: list[str], source: str | None) -> list[str]:
    """Return the keys of `FAULTS` that apply to `output`.

    Without a source, the first reference takes its place.
    """
    output, references = tidy(output), [text for text in map(tidy, references) if text]
    if not (output and references):
        return ["empty"] if references else []
    originals = references if source is None else [tidy(source), *references]
    shortest = min(map(len, references))
    lost = set(changed_numbers(originals[0], output))
    for other in originals[1:] if lost else ():
        lost -= set(changed_numbers(originals[0], other))
    found = {
        "copied": output == originals[0] and output not in references and has_letters(output),
        "looping": is_loop(_words(output), _words(references[0])),
        "truncated": shortest >= 20 and len(output) < shortest / 2,
        "numbers": bool(lost),
        "placeholders": _spans(output) not in map(_spans, originals),
    }
    return [fault for fault, present in found.items() if present]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _spans(text: str) -> list[str]:
    return span_texts(protect(text))
