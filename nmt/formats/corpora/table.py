"""Pairs from rows of cells, whatever kind of file the rows come from."""

import logging
import re
from collections.abc import Iterable
from itertools import chain, islice, zip_longest

from nmt.errors import NmtError, counted
from nmt.formats.corpora.columns import (
    FORBIDDEN_STATUS,
    Row,
    any_language_in,
    choose,
    filled,
    find_header,
    language_in,
)
from nmt.formats.corpora.labelled import find_language_columns, read_labelled_rows
from nmt.formats.corpora.pairs import CorpusOptions, Pairs, Purpose, placed
from nmt.formats.corpora.senses import is_part_of_speech
from nmt.formats.corpora.verse_ranges import join_ranges
from nmt.formats.corpora.word_lists import find_word_list_header
from nmt.text.languages import is_code

log = logging.getLogger(__name__)

NumberedRows = Iterable[tuple[int, Row]]  # each with the line on which it starts

SAMPLE_ROWS = 200
_LIST_HEADERS = "term", "terms", "source", "do not translate"
_YES = "yes", "y", "true", "x", "1"
_TWO_SIDES = re.compile(r"\S\s*(?:[,;|=→]|->)\s*\S")


def read_rows(rows: NumberedRows, options: CorpusOptions, place: str) -> Pairs:
    """Yield each row's source and target, skipping titles, the header and empty rows."""
    pairs = _pairs_of_rows(rows, options, place)
    return join_ranges(pairs, place) if options.joins_ranges else pairs


def _pairs_of_rows(rows: NumberedRows, options: CorpusOptions, place: str) -> Pairs:
    stream = ((line, [cell.strip() for cell in row]) for line, row in rows)
    head = list(islice(stream, SAMPLE_ROWS))
    sample = [row for _, row in head]
    is_dictionary = options.purpose is Purpose.DICTIONARY
    if not any(len(filled(row)) > 1 for row in sample):
        if options.purpose is Purpose.GLOSSARY:
            terms = [term for row in sample for term in filled(row)]
            if len(terms) > 1 and all(map(_TWO_SIDES.search, terms)):
                raise NmtError(
                    f"{place} has one column, but rows such as {terms[0]!r} seem to have two "
                    "sides. Put a tab between them, or save the table as .csv."
                )
            yield from _kept_terms(chain(head, stream), options, place)
            return
        fault = "has only one column" if any(map(any, sample)) else "is empty"
        if is_dictionary:
            raise NmtError(
                f"{place} {fault}. Give a row for each word: the word, a tab, and its translation; "
                "or save the table as .csv."
            )
        raise NmtError(
            f"{place} {fault}. A corpus has a source and its translation in each row; "
            "for two files of plain lines, use --src and --tgt."
        )
    if language_columns := find_language_columns(sample, options):
        yield from read_labelled_rows(chain(head, stream), sample, language_columns, options, place)
        return
    listed = find_word_list_header(sample, options) if is_dictionary else None
    start = listed.row if listed else find_header(sample, options)
    header = None if start is None else sample[start]
    if start is None:
        first = next(index for index, row in enumerate(sample) if len(filled(row)) > 1)
        source, target = _unnamed_columns(sample[first:], options, place)
        log.info(
            f"{place}: no header, so column {source + 1} is the source and {target + 1} the target."
        )
    else:
        names = " | ".join(filled(sample[start]))
        log.info(f"{place}: taking row {start + 1} as the header: {names[:80]}")
        first = start + 1
        source, target = listed.sides if listed else _named_columns(sample[start], options, place)
    forbidden, has_terms = 0, is_dictionary or options.purpose is Purpose.GLOSSARY
    for line, row in chain(head[first:], stream):
        if not any(row) or row == header:
            continue
        row += [""] * (max(source, target) + 1 - len(row))
        if has_terms and _is_forbidden(row, header or [], source, target):
            forbidden += 1
            if options.forbidden is not None:
                options.forbidden.append((row[source], row[target]))
        else:
            yield placed((row[source], row[target]), place, line)
    if forbidden and options.forbidden is None:
        log.info(f"{place}: left out {counted(forbidden, 'forbidden term')}.")


def _is_forbidden(row: Row, header: Row, *sides: int) -> bool:
    """Return whether a status says so: `deprecated`, or `yes` under the heading `Forbidden`."""
    for index, (cell, heading) in enumerate(zip_longest(row, header, fillvalue="")):
        status = heading if cell.lower() in _YES else cell
        if index not in sides and FORBIDDEN_STATUS.fullmatch(status):
            return True
    return False


def _kept_terms(rows: NumberedRows, options: CorpusOptions, place: str) -> Pairs:
    """Yield each term of a one-column glossary as its own translation."""
    languages = {options.source_language, options.target_language} - {None}
    used = ((line, cells) for line, row in rows if (cells := filled(row)))
    for index, (line, (term, *others)) in enumerate(used):
        if others:
            raise NmtError(
                f"{place}: the row of {term!r} has several cells. Give each row one, or all two."
            )
        if index or not (term.lower() in _LIST_HEADERS or language_in(term) in languages):
            yield placed((term, term), place, line)


def _named_columns(header: Row, options: CorpusOptions, place: str) -> tuple[int, int]:
    if numbers := _columns_by_number(options, len(header), place):
        options.found(*(any_language_in(header[number]) for number in numbers))
        return numbers
    sources, targets = choose([name for name in header if name], options, place)
    for names in sources, targets:
        if header.count(names[0]) > 1:
            raise NmtError(
                f"{place} has two columns called {names[0]}. Pick by number, as in --from 1 --to 2."
            )
        if len(names) > 1:
            log.warning(
                f"{place}: using the column {names[0]}, not {', '.join(names[1:])}. --from and "
                "--to pick another."
            )
    return header.index(sources[0]), header.index(targets[0])


def _unnamed_columns(rows: list[Row], options: CorpusOptions, place: str) -> tuple[int, int]:
    """Return the source and target columns of a table that has no header.

    Unless the user gave numbers, they are the first two columns of text, skipping any of row ids.
    """
    width = max(map(len, rows))
    if numbers := _columns_by_number(options, width, place):
        return numbers
    for asked in options.source, options.target:
        if asked and not (is_code(asked) or any_language_in(asked)):
            raise NmtError(
                f"{place} has no column called {asked}. Its first row is: "
                f"{' | '.join(rows[0])[:200]}. Give --from and --to as two names from a header, or "
                "as numbers."
            )
    columns = [
        [row[index] for row in rows if index < len(row) and row[index]] for index in range(width)
    ]
    used = [index for index, cells in enumerate(columns) if cells]
    text = [index for index in used if not _is_metadata(columns[index])]
    source, target, *others = text if len(text) > 1 else used
    if others:
        log.warning(
            f"{place} has {len(used)} columns and no header: using columns {source + 1} and "
            f"{target + 1}. To pick others, give their numbers to --from and --to."
        )
    options.found(
        *(asked and (language_in(asked) or asked) for asked in (options.source, options.target))
    )
    return source, target


def _is_metadata(cells: list[str]) -> bool:
    """Return whether a column holds numbers, dates, keys such as msg_004, or labels.

    Labels are the names of languages, or parts of speech.
    """
    if sum(map(is_part_of_speech, cells)) > 0.7 * len(cells):
        return True
    if len(set(cells)) <= 2 <= len(cells) and all(map(language_in, set(cells))):
        return True
    keys = sum(
        not any(map(str.isalpha, cell))
        or (cell.isascii() and " " not in cell and any(map(str.isdigit, cell)))
        for cell in cells
    )
    return keys >= max(1, len(cells) - 1)


def _columns_by_number(options: CorpusOptions, width: int, place: str) -> tuple[int, int] | None:
    asked = [int(name) for name in (options.source, options.target) if name and name.isdecimal()]
    if not asked:
        return None
    if len(set(asked)) < 2 or not all(1 <= number <= width for number in asked):
        raise NmtError(
            f"{place} has {width} columns. Give --from and --to two different numbers from 1 to "
            f"{width}."
        )
    return asked[0] - 1, asked[1] - 1
