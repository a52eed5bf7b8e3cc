"""A corpus as two files, aligned line by line or by their keys."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.catalogues.names import language_of_side
from nmt.formats.corpora.catalogues import is_catalogue, language_of_catalogue, pairs_of_messages
from nmt.formats.corpora.counterparts import is_document, language_in_name
from nmt.formats.corpora.keyed import can_be_paired, matching_files, paired_messages
from nmt.formats.corpora.pairs import CorpusOptions, Pairs, placed
from nmt.formats.corpora.plain import read_sentences
from nmt.formats.corpora.verse_ranges import join_ranges
from nmt.text.languages import code_of, same_language

log = logging.getLogger(__name__)

_ADVICE = (
    "Give two files with a sentence on each line, two documents, or two catalogues of one kind. "
    "For a file that has both languages, use --corpus."
)


def note_languages(source: Path, target: Path, options: CorpusOptions) -> None:
    options.found(
        code_of(options.source) or language_of_file(source) or _original_language(source, target),
        code_of(options.target) or language_of_file(target),
    )


def require_direction(source: Path, target: Path, options: CorpusOptions) -> None:
    """Note the languages that the files are named for, which must be those of the files before."""
    note_languages(source, target, options)
    _require_one_target_language(target, options)
    warn_if_reversed(source, target, options.source_language, options.target_language)


def read_aligned(source: Path, target: Path, options: CorpusOptions) -> Pairs:
    require_direction(source, target, options)
    if are_keyed(source, target):
        messages = paired_messages(matching_files(source, target), options)
        pairs = pairs_of_messages(messages, options, str(target))
        if (first := next(pairs, None)) is None:
            raise NmtError(f"{target} translates no message of {source}. Check the two names.")
        yield from chain([first], pairs)
        return
    pairs = _paired_lines(source, target, options)
    yield from join_ranges(pairs, f"{source} and {target}") if options.joins_ranges else pairs


def _paired_lines(source: Path, target: Path, options: CorpusOptions) -> Pairs:
    name, sources, targets = str(source), 0, 0
    last_source = last_target = 0  # the lines on which their text ends
    for left, right in zip_longest(
        *(read_sentences(path, options.encoding, _ADVICE) for path in (source, target))
    ):
        sources += left is not None
        targets += right is not None
        last_source = sources if left and left.strip() else last_source
        last_target = targets if right and right.strip() else last_target
        if left is not None and right is not None:
            yield placed((left, right), name, sources)
    if not last_source or last_source != last_target:  # blank lines after both do no harm
        require_aligned({str(source): sources, str(target): targets})


def language_of_file(path: Path) -> str | None:
    """Return the language of one side of a corpus: as a catalogue states it, or by its name."""
    if is_document(path) or path.suffix.lower() == ".xlsx":
        return language_in_name(path)
    if not (path.is_file() and is_catalogue(path)):
        return language_of_side(path)
    with suppress(NmtError):  # it is reported when the file is read
        return language_of_catalogue(path)
    return None


def are_keyed(source: Path, target: Path) -> bool:
    return (source.is_dir() and target.is_dir()) or can_be_paired(source, target)


def _original_language(source: Path, target: Path) -> str | None:
    """An app's originals, such as `values/` beside `values-de/`, are mostly English."""
    named = are_keyed(source, target) and language_of_file(target)
    return "en" if named and not same_language(named, "en") else None


def _require_one_target_language(target: Path, options: CorpusOptions) -> None:
    """Refuse a file that is named for another language than the targets read before it."""
    if not (language := language_of_file(target)):
        return
    options.first_target = options.first_target or target
    expected = str(language_of_file(options.first_target))
    # Without --to, an earlier corpus has settled the language. A swapped pair gets only a warning.
    if not (options.target or same_language(language, options.source_language or "")):
        expected = options.target_language or expected
    if not same_language(language, expected):
        raise NmtError(
            f"{target} is named for {language}, but the targets before it are in {expected}. "
            "To read both, leave out --to; or else rename the file."
        )


def warn_if_reversed(source: Path, target: Path, start: str | None, end: str | None) -> None:
    """Warn of two files whose names give the opposite direction to `start` and `end`."""
    left, right = language_of_file(source), language_of_file(target)
    if not (left and right and start and end) or same_language(left, start):
        return
    if same_language(left, end) and same_language(right, start):
        log.warning(f"{source} and {target} look swapped: the direction is from {start} to {end}.")


def require_aligned(files: Mapping[str, int]) -> None:
    """Refuse files, given as names and line counts, that are empty or differ in length."""
    (first, expected), *others = files.items()
    for name, count in others:
        if count != expected:
            raise NmtError(
                f"{first} has {_lines(expected)}, but {name} has {_lines(count)}. They must match "
                "line for line: look for a line that was lost, added or broken in two. "
                "For a text and its translation that do not, `nmt align` finds the pairs."
            )
    if not expected:
        raise NmtError(f"{first} is empty. Give a file with one sentence on each line.")


def _lines(count: int) -> str:
    if count == 0:
        return "0 lines (it is empty)"
    return "1 line" if count == 1 else f"{count} lines"
