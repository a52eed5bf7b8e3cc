"""Pairs from rows of cells, whatever kind of file the rows come from."""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from nmt.errors import NmtError
from nmt.formats.columns import choose, language_in, role_in
from nmt.formats.pairs import Pairs, Reading
from nmt.text.languages import base_language, is_code

log = logging.getLogger(__name__)

Row = list[str]

SAMPLE_ROWS = 200
_TITLE_ROWS = 12


def read_rows(rows: Iterable[Row], reading: Reading, place: str) -> Pairs:
    """Skips titles, a header, empty rows, and the columns that are not the two sides."""
    stream = ([cell.strip() for cell in row] for row in rows)
    sample = list(islice(stream, SAMPLE_ROWS))
    if not any(_filled(row) > 1 for row in sample):
        fault = "has only one column" if any(map(any, sample)) else "is empty"
        raise NmtError(
            f"{place} {fault}. A corpus has a source and its translation in each row; "
            "for two files of plain lines, use --src and --tgt."
        )
    start = find_header(sample, reading)
    header = None if start is None else sample[start]
    if start is None:
        body = sample[next(index for index, row in enumerate(sample) if _filled(row) > 1) :]
        source, target = _unnamed_columns(body, reading, place)
    else:
        log.info(f"{place}: taking row {start + 1} as the header: {' | '.join(header or [])[:80]}")
        body = sample[start + 1 :]
        source, target = _named_columns(sample[start], reading, place)
    for row in chain(body, stream):
        if any(row) and row != header:
            row += [""] * (max(source, target) + 1 - len(row))
            yield row[source], row[target]


def find_header(rows: Sequence[Row], reading: Reading) -> int | None:
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        # What stands above a header is narrower than it, or is set off by an empty row.
        after_titles = (
            not index or not any(rows[index - 1]) or max(map(_filled, rows[:index])) < _filled(row)
        )
        if after_titles and _is_header([cell.strip() for cell in row if cell.strip()], reading):
            return index
    return None


def _is_header(cells: Row, reading: Reading) -> bool:
    """Whether two cells name different sides: by language, by role, or as the user did."""
    asked = {name.casefold() for name in (reading.source, reading.target) if name}
    sure: set[str] = set()
    possible: set[str] = set()
    for cell in cells:
        code = language_in(cell)
        if (cell.casefold() in asked and not cell.isdigit()) or role_in(cell):
            sure.add(role_in(cell) or cell.casefold())
        elif code == cell and cell.isalpha():
            # "Hi" is a word, though "hi" is Hindi; and nearly any three letters are some code.
            if not cell.istitle():
                (sure if len(cell) == 2 else possible).add(base_language(cell))
        elif code:
            sure.add(code.lower())
    well_known = {language for language in possible if len(language) == 2}
    return len(well_known) > 1 or (bool(sure) and len(sure | possible) > 1)


def _named_columns(header: Row, reading: Reading, place: str) -> tuple[int, int]:
    if numbers := _numbered(reading, len(header), place):
        reading.found(*(language_in(header[number]) for number in numbers))
        return numbers
    sources, targets = choose([name for name in header if name], reading, place)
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


def _unnamed_columns(rows: list[Row], reading: Reading, place: str) -> tuple[int, int]:
    """The first two columns of text, past any that number the rows."""
    width = max(map(len, rows))
    if numbers := _numbered(reading, width, place):
        return numbers
    for asked in reading.source, reading.target:
        if asked and not (is_code(asked) or language_in(asked)):
            raise NmtError(
                f"{place} has no column called {asked}. Its first row is: "
                f"{' | '.join(rows[0])[:200]}. Give --from and --to as two names from a header, or "
                "as numbers."
            )
    columns = [
        [row[index] for row in rows if index < len(row) and row[index]] for index in range(width)
    ]
    filled = [index for index, cells in enumerate(columns) if cells]
    text = [index for index in filled if not _identifies(columns[index])]
    source, target, *others = text if len(text) > 1 else filled
    if others:
        log.warning(
            f"{place} has {len(filled)} columns and no header: using columns {source + 1} and "
            f"{target + 1}. To pick others, give their numbers to --from and --to."
        )
    reading.found(
        *(asked and (language_in(asked) or asked) for asked in (reading.source, reading.target))
    )
    return source, target


def _identifies(cells: list[str]) -> bool:
    """Whether a column holds numbers, dates or keys, such as 17 and msg_004."""
    keys = sum(
        not any(map(str.isalpha, cell))
        or (cell.isascii() and " " not in cell and any(map(str.isdigit, cell)))
        for cell in cells
    )
    return keys >= max(1, len(cells) - 1)


def _numbered(reading: Reading, width: int, place: str) -> tuple[int, int] | None:
    asked = [int(name) for name in (reading.source, reading.target) if name and name.isdecimal()]
    if not asked:
        return None
    if len(set(asked)) < 2 or not all(1 <= number <= width for number in asked):
        raise NmtError(
            f"{place} has {width} columns. Give --from and --to two different numbers from 1 to "
            f"{width}."
        )
    return asked[0] - 1, asked[1] - 1


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
