"""CSV and TSV files: fill the target language's column from the source language's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import webencodings

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import IF_TEXT, Format, Holds
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.values import Value
from nmt.formats.office.cells import SAMPLE_ROWS, CellEdit, Columns, Header, Row, find_header
from nmt.spans.marked import Marked
from nmt.system.lines import open_bytes

_HEAD_BYTES = 1 << 16
_DELIMITERS = "\t,;|"
_FORMULA_SIGNS = tuple("=+-@")  # after a no-break space, a spreadsheet takes these for text
_QUOTED = r'[ ]*+"(?P<inner>(?:[^"]|"")*+)"[ ]*+'


@dataclass(frozen=True, slots=True)
class _Cell:
    start: int
    end: int
    text: str
    is_quoted: bool


@dataclass(frozen=True)
class _Table:
    delimiter: str
    rows: list[list[_Cell]]
    header: Header

    @property
    def body(self) -> list[list[_Cell]]:
        """The rows below the header, but for blank ones and the header's repetitions."""
        headings = _texts(self.rows[self.header.row])
        return [
            row for row in self.rows[self.header.row + 1 :] if _texts(row) not in ({}, headings)
        ]


def read(source: Source) -> Reading:
    if not source.text.strip():
        return Reading(())
    table = _table(source)
    edits = _edits(source, table)
    return replace(Reading.of_prose(edits, _facts(table)), reshaping=_new_cells(table))


def holds_messages(path: Path, format: Format, language: str | None) -> bool:
    """Tell a table of messages from one of data, by its first lines."""
    with suppress(NmtError), open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
        text = webencodings.decode(head, "utf-8")[0].replace("\r\n", "\n").replace("\r", "\n")
        found = _delimiter_and_header(Source(text, str(path), format, language))
        return bool(found and not found[1].is_doubtful)
    return False


def _delimiter_and_header(source: Source) -> tuple[str, Header] | None:
    """Take the delimiter that gives the widest header."""
    found = []
    for delimiter in _DELIMITERS:
        rows: list[Row] = []
        with suppress(NmtError):  # reading the whole file names the line
            rows.extend(map(_texts, islice(_rows(source, delimiter), SAMPLE_ROWS)))
        if header := find_header(rows, (source.language, source.target_language)):
            is_usual = delimiter == ("\t" if source.format is TSV else ",")
            found.append((len(rows[header.row]), is_usual, delimiter, header))
    return max(found, key=lambda each: each[:2])[2:] if found else None


def _table(source: Source) -> _Table:
    if not (found := _delimiter_and_header(source)):
        own, other = source.language or "source", source.target_language or "target"
        raise NmtError(
            f"{source.name} has no column of text that is headed {own}. Write {own} above the "
            f"column to translate, in the first row: its translations go into a column headed "
            f"{other}. To translate every cell in its place, save the table as .xlsx. ",
            *IF_TEXT,
        )
    delimiter, rows = found[0], list(_rows(source, found[0]))
    header = find_header([*map(_texts, rows)], (source.language, source.target_language))
    assert header, "its first rows had one"
    table = _Table(delimiter, rows, header)
    for row in table.body:
        if max(_texts(row)) >= len(rows[header.row]):
            raise source.error(
                row[0].start,
                f"{len(row)} cells where the header has {len(rows[header.row])}, so some text has "
                f"a {delimiter!r} in it. Put that cell in quotes, or give its column a heading.",
            )
    return table


def _rows(source: Source, delimiter: str) -> Iterator[list[_Cell]]:
    """Python's `csv` does not say where a cell is, which is needed to leave the others alone."""
    text, sign = source.text, re.escape(delimiter)
    pattern = re.compile(rf"{_QUOTED}(?![^{sign}\n])|[^{sign}\n]*+")
    place, row = 0, list[_Cell]()
    while place < len(text) or row:
        found = pattern.match(text, place)
        assert found, "a cell may be empty"
        inner = found["inner"]
        if delimiter == "\t" and inner is not None and not _is_quoting(text, found):
            end = re.compile(r"[^\t\n]*+").match(text, place)
            found, inner = end or found, None
        elif inner is None and delimiter != "\t" and found[0].startswith('"'):
            raise source.error(
                place,
                "a quote is out of place. Put the whole cell in quotes, and double any quote "
                'inside it ("").',
            )
        content = found[0] if inner is None else inner.replace('""', '"')
        row.append(_Cell(*found.span(), content, inner is not None))
        place = found.end() + 1
        if not text.startswith(delimiter, found.end()):
            yield row
            row = []


def _is_quoting(text: str, cell: re.Match[str]) -> bool:
    """Between tabs, a quote may be text. It is, if it would join lines that are whole rows."""
    start, end = text.rfind("\n", 0, cell.start()) + 1, text.find("\n", cell.end())
    lines = text[start : end if end >= 0 else None].split("\n")
    tabs = {line.count("\t") for line in lines if line}
    return len(lines) == 1 or len(tabs) > 1 or "\t" not in cell[0]


def _texts(row: list[_Cell]) -> Row:
    return {column: cell.text for column, cell in enumerate(row) if cell.text.strip()}


def _new_cells(table: _Table) -> Iterator[Edit]:
    """Add the target's column, and the cells that a short row lacks up to it."""
    headings = table.rows[table.header.row]
    names = {columns.target: columns for columns in table.header.pairs if columns.new_heading}
    width = 1 + max(columns.target for columns in table.header.pairs)
    for column, columns in names.items():
        if column < len(headings):  # the rows end in a delimiter
            name = _written(table.delimiter, headings[columns.source], columns.new_heading)
            yield Edit.fixed(headings[column].start, headings[column].end, name)
    added = (
        _written(table.delimiter, headings[names[column].source], names[column].new_heading)
        if column in names
        else ""
        for column in range(len(headings), width)
    )
    if cells := "".join(table.delimiter + name for name in added):
        yield Edit.fixed(headings[-1].end, headings[-1].end, cells)
    for row in table.rows[table.header.row + 1 :]:
        if len(row) < width and (len(row) > 1 or row[0].text):
            yield Edit.fixed(row[-1].end, row[-1].end, table.delimiter * (width - len(row)))


def _edits(source: Source, table: _Table) -> Iterator[Edit]:
    body = table.body
    for columns in table.header.pairs:
        originals = [row[columns.source] for row in body if columns.source in _texts(row)]
        quotes_all = all(cell.is_quoted for cell in originals) and any(
            not _needs_quotes(table.delimiter, cell.text) for cell in originals
        )
        for row in body:
            if len(row) > max(columns[:2]) and row[columns.source].text.strip():
                yield _edit(source, table, row, columns, quotes_all)


def _edit(
    source: Source, table: _Table, row: list[_Cell], columns: Columns, quotes_all: bool
) -> CellEdit:
    original, cell = row[columns.source], row[columns.target]
    value, is_blank = Value(0, 0, original.text), not cell.text.strip()

    def put(text: str) -> str:
        is_quoted = quotes_all or cell.is_quoted or _needs_quotes(table.delimiter, text)
        return _quoted(text) if is_quoted else text

    def write(translation: Marked) -> str:
        text = original.text if translation == value.marked else value.written(translation)
        is_formula = text.startswith(_FORMULA_SIGNS) and text[0] != original.text[0]
        return put("\xa0" + text if is_formula else text)

    return CellEdit(
        cell.start,
        cell.end,
        [value.marked] if is_blank else [],
        write,
        adds=is_blank,
        line_ends_like=original.start,  # Excel ends a row in CRLF, and a cell's line in LF
        address=f"line {source.line(row[0].start)}",
        original=value.marked,
        source_text=original.text,
        own_text=cell.text,
        content=cell.text,
        put=put,
        target=None if is_blank else Value(0, 0, cell.text).marked,
        row_name=table.header.row_name(_texts(row), columns),
    )


def _needs_quotes(delimiter: str, text: str) -> bool:
    has_quote = text.lstrip().startswith('"') if delimiter == "\t" else '"' in text
    return has_quote or delimiter in text or "\n" in text or "\r" in text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _written(delimiter: str, like: _Cell, text: str) -> str:
    return _quoted(text) if like.is_quoted or _needs_quotes(delimiter, text) else text


def _facts(table: _Table) -> Iterator[Fact]:
    """Yield each row but for its translations."""
    targets = {columns.target for columns in table.header.pairs}
    for row in table.body:
        others = (cell.text for column, cell in enumerate(row) if column not in targets)
        yield Fact(row[0].start, row[-1].end, tuple(others))


CSV = Format("csv", "csv", read, Holds.CELLS)
TSV = Format("tsv", "tsv", read, Holds.CELLS)
