"""TSV and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nmt.errors import NmtError
from nmt.formats.pairs import Pairs, Reading
from nmt.formats.table import SAMPLE_ROWS, Row, find_header, read_rows

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_delimited(lines: Iterator[str], reading: Reading, place: str, is_csv: bool) -> Pairs:
    """Tabs, if the file has them. Else, only in a file named CSV, commas, semicolons or bars."""
    sample = list(islice(lines, SAMPLE_ROWS))
    if sample and re.fullmatch(r'"?sep=."?[,;]*', sample[0]):  # Excel's note to itself
        sample[0] = ""
    tabbed = sum("\t" in line for line in sample) > sum(map(bool, sample)) / 2
    if tabbed or not is_csv:
        rows = _tab_rows(chain(sample, lines), sample)
    else:
        delimiter, width = _dialect(sample, reading, place)
        rows = _csv_rows(chain(sample, lines), delimiter, width, place)
    return read_rows(rows, reading, place)


def _tab_rows(lines: Iterable[str], sample: list[str]) -> Iterator[Row]:
    """A line is always a row. A quote is text, unless a spreadsheet has plainly put it there."""
    cells = [cell for line in sample for cell in line.split("\t") if cell]
    with_quotes = [cell for cell in cells if '"' in cell]
    escaped = all(map(_QUOTED.fullmatch, with_quotes)) and (
        len(with_quotes) == len(cells) or any('""' in cell[1:-1] for cell in with_quotes)
    )
    for line in lines:
        yield [
            _unquoted(cell, escaped) if cell.startswith('"') else cell for cell in line.split("\t")
        ]


def _unquoted(cell: str, escaped: bool) -> str:
    found = _QUOTED.fullmatch(cell)
    return found[1].replace('""', '"') if found and (escaped or '""' in found[1]) else cell


def _dialect(sample: list[str], reading: Reading, place: str) -> tuple[str, int]:
    """The delimiter that gives a header, or else the most rows of one width; and that width."""
    choices = []
    for delimiter in ",;|":
        try:
            rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise NmtError(f"{place}: {error}. Save it again as CSV, or as TSV.") from error
        header = find_header(rows, reading)
        widths = Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(1, 0)]
        width, count = widths[0]
        # In a tie, a semicolon or a bar on every line is less likely to be chance than a comma.
        choices.append(
            (
                header is not None,
                count,
                delimiter != ",",
                delimiter,
                width if header is None else len(rows[header]),
            )
        )
    return max(choices)[3:]


def _csv_rows(lines: Iterable[str], delimiter: str, width: int, place: str) -> Iterator[Row]:
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    mend = 'Put such a cell in quotes, and double any quote inside it (""); or save as TSV.'
    start, begun = 1, False
    try:
        for row in reader:
            if begun and any(cell.strip() for cell in row[width:]):
                raise NmtError(
                    f"{place}, line {start}: {len(row)} cells where the table has {width}, so some "
                    f"text has a {delimiter!r} in it. {mend}"
                )
            begun |= len(row) == width
            yield row
            start = reader.line_num + 1
    except csv.Error as error:
        raise NmtError(
            f"{place}, line {start}: a quote is out of place ({error}). {mend}"
        ) from error
