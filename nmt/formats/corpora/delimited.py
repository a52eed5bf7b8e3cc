"""Read pairs from TSV and CSV files."""

import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from statistics import mode
from typing import Any

from nmt.errors import NmtError
from nmt.formats.corpora.columns import Row, find_header
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.table import SAMPLE_ROWS, NumberedRows, read_rows
from nmt.system.lines import MAX_LINE_CHARACTERS

log = logging.getLogger(__name__)

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_MOST_CELL_LINES = 20


def _own_csv_module() -> Any:
    """The limit on a cell's length belongs to the module, so we raise it in a copy of our own."""
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_CHARACTERS)
    return module


csv = _own_csv_module()


def read_delimited(lines: Iterator[str], options: CorpusOptions, place: str, is_csv: bool) -> Pairs:
    """Return the pairs of a delimited file, detecting its delimiter.

    Tabs win if most lines have one. Commas, semicolons and bars count only in a .csv file, or if
    they give a header.
    """
    sample = list(islice(lines, SAMPLE_ROWS))
    if sample and re.fullmatch(r'"?sep=."?[,;]*', sample[0]):  # Excel's delimiter declaration
        sample[0] = ""
    tabbed = sum("\t" in line for line in sample) > sum(map(bool, sample)) / 2
    dialect = None if tabbed else _dialect(sample, options, needs_header=not is_csv)
    if is_csv and not (dialect or tabbed):
        dialect = (",", 1) if any(line.startswith('"') for line in sample) else None  # one column
    lines = chain(sample, lines)
    rows = _csv_rows(lines, *dialect, place) if dialect else _tab_rows(lines, sample, place)
    return read_rows(rows, options, place)


def _tab_rows(lines: Iterable[str], sample: list[str], place: str) -> NumberedRows:
    """Yield the rows. Quotes are text, unless a spreadsheet plainly added them."""
    cells = [cell for line in sample for cell in line.split("\t") if cell]
    with_quotes = [cell for cell in cells if '"' in cell]
    escaped = all(map(_QUOTED.fullmatch, with_quotes)) and (
        len(with_quotes) == len(cells) or any('""' in cell[1:-1] for cell in with_quotes)
    )
    width = 1 + mode([line.count("\t") for line in sample if "\t" in line] or [0])
    odd, first = 0, 0
    numbered = enumerate(lines, 1)
    ahead = deque(islice(numbered, _MOST_CELL_LINES))
    while ahead:
        number, line = ahead[0]
        row = line.split("\t")
        whole = _quoted_row([text for _, text in ahead], width) if _is_open(row) else None
        for _ in range(whole[1] if whole else 1):
            ahead.popleft()
            ahead.extend(islice(numbered, 1))
        if whole:
            yield number, whole[0]
            continue
        if any(row[width:]) or (len(row) < width and line.count('"') % 2):
            odd, first = odd + 1, first or number
        yield number, [_unquoted(cell, escaped) if cell.startswith('"') else cell for cell in row]
    if odd and width > 1:
        log.warning(
            f"{place}: {odd:,} row(s) do not have the usual {width} cells, the first on line "
            f"{first}. A tab or a line break inside a cell breaks its pair: remove it, or save "
            "the table as CSV or xlsx."
        )


def _is_open(row: Row) -> bool:
    return any(cell.startswith('"') and cell.count('"') % 2 for cell in row)


def _quoted_row(lines: list[str], width: int) -> tuple[Row, int] | None:
    """Return a row whose quotes enclose a tab or a line break, and its number of lines.

    A quote is taken so only if that mends lines which have the wrong number of cells.
    """
    reader = csv.reader((f"{line}\n" for line in lines), delimiter="\t", strict=True)
    with suppress(csv.Error):
        row = next(reader)
        widths = {line.count("\t") + 1 for line in lines[: reader.line_num] if line}
        if len(row) == width and widths != {width}:
            return row, reader.line_num
    return None


def _unquoted(cell: str, escaped: bool) -> str:
    found = _QUOTED.fullmatch(cell)
    return found[1].replace('""', '"') if found and (escaped or '""' in found[1]) else cell


def _dialect(
    sample: list[str], options: CorpusOptions, needs_header: bool
) -> tuple[str, int] | None:
    """Return the delimiter and the number of columns, or None if no delimiter fits.

    Choose the delimiter that gives a header, or else the one that gives most rows of one width.
    """
    choices = []
    for delimiter in ",;|":
        rows: list[Row] = []
        with suppress(csv.Error):  # reading the whole file names the line
            rows.extend(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        if (header := find_header(rows, options)) is not None:
            return delimiter, len(rows[header])
        widths = [len(row) for row in rows if len(row) > 1]
        if len(widths) >= sum(map(any, rows)) / 2 > 0 and not needs_header:
            # In a tie, a semicolon or a bar on every line is less likely to be chance than a comma.
            choices.append((widths.count(mode(widths)), delimiter != ",", delimiter, mode(widths)))
    return max(choices)[2:] if choices else None


def _csv_rows(lines: Iterable[str], delimiter: str, width: int, place: str) -> NumberedRows:
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    advice = 'Put such a cell in quotes, and double any quote inside it (""); or save as TSV.'
    start, begun = 1, False
    try:
        for row in reader:
            if begun and any(cell.strip() for cell in row[width:]):
                raise NmtError(
                    f"{place}, line {start}: {len(row)} cells where the table has {width}, so some "
                    f"text has a {delimiter!r} in it. {advice}"
                )
            begun |= len(row) == width
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise NmtError(
            f"{place}, line {start}: a quote is out of place ({error}). {advice}"
        ) from error
