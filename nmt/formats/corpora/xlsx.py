"""Read pairs from a spreadsheet workbook: xlsx, xlsm, xls or ods."""

import io
import logging
import re
import zipfile
import zlib
from contextlib import suppress
from functools import reduce
from itertools import accumulate, pairwise
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from nmt.errors import NmtError
from nmt.formats.corpora.columns import Row, filled, find_header, is_clear
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.table import read_rows
from nmt.system.lines import open_bytes

log = logging.getLogger(__name__)

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,7})"[^<>]*+(?<!/)>')
_ROW_NUMBER = re.compile(rb'(<(?:\w+:)?(?:c|row) [^<>]*?\br="[A-Z]{0,3})(\d{1,7})')
_SPARE_CELLS = 3_000_000


def read_xlsx(path: Path, options: CorpusOptions) -> Pairs:
    """Yield the pairs of each visible sheet whose header names the source and target.

    If no sheet has such a header, read the one with the most rows.
    """
    sheets = read_sheets(path)
    starts = {name: find_header(rows, options) for name, rows in sheets.items()}
    headers = {name: filled(sheets[name][row]) for name, row in starts.items() if row is not None}
    used = [name for name in headers if is_clear(headers[name], options)] or list(headers)
    used = used or sorted(sheets, key=lambda name: -len(sheets[name]))[:1]
    if unused := [name for name in sheets if name not in used]:
        log.warning(
            f"{path}: not reading the sheet {', '.join(unused)}. To have a sheet read, give it a "
            "header that names the two languages being read."
        )
    for name in used:
        yield from read_rows(enumerate(sheets[name], 1), options, f"{path}, sheet {name}")


def read_sheets(path: Path) -> dict[str, list[Row]]:
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    content = _compacted(content, path)
    try:
        book = CalamineWorkbook.from_filelike(content)
        return {
            sheet.name: [[_text(cell) for cell in row] for row in rows]
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
            and (rows := book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False))
        }
    except CalamineError as error:
        raise NmtError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx, with no "
            "password."
        ) from error


def _compacted(content: io.BytesIO, path: Path) -> io.BytesIO:
    """Return the workbook with each run of empty rows shortened, if a sheet is mostly those.

    calamine fills the whole rectangle round the cells, and one stray cell can make that gigabytes.
    """
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(content) as book:
        sheets = {name: book.read(name) for name in book.namelist() if "/worksheets/" in name}
        if any(map(_is_sparse, sheets.values())):
            sheets = {name: _without_gaps(sheet) for name, sheet in sheets.items()}
            if any(map(_is_sparse, sheets.values())):
                raise NmtError(f"{path} has cells far to the right of its table. Delete them.")
            with zipfile.ZipFile(content := io.BytesIO(), "w") as compact:
                for name in book.namelist():
                    compact.writestr(name, sheets.get(name) or book.read(name))
    content.seek(0)
    return content


def _is_sparse(sheet: bytes) -> bool:
    cells = _FILLED_CELL.findall(sheet)
    height = max((int(row) for _, row in cells), default=0)
    column = max((letters for letters, _ in cells), key=lambda c: (len(c), c), default=b"")
    width = reduce(lambda number, letter: 26 * number + letter - ord("@"), column, 0)
    return bool(height * width > _SPARE_CELLS + 20 * len(cells))


def _without_gaps(sheet: bytes) -> bytes:
    rows = sorted({0, *(int(row) for _, row in _ROW_NUMBER.findall(sheet))})
    numbers = dict(zip(rows[1:], accumulate(min(b - a, 2) for a, b in pairwise(rows)), strict=True))
    return _ROW_NUMBER.sub(lambda found: b"%s%d" % (found[1], numbers.get(int(found[2]), 0)), sheet)


def _text(cell: object) -> str:
    # A workbook stores 7 as 7.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
