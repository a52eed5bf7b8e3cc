"""Read pairs from a spreadsheet workbook: xlsx, xlsm, xls or ods."""

import io
import logging
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from nmt.errors import NmtError
from nmt.formats.corpora.columns import Row, filled, find_header, is_clear
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.table import read_rows
from nmt.system.lines import open_bytes

log = logging.getLogger(__name__)


def read_xlsx(path: Path, options: CorpusOptions) -> Pairs:
    """Yield the pairs of each visible sheet whose header names the source and target.

    If no sheet has such a header, read the one with the most rows.
    """
    sheets = _sheets(path)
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
        yield from read_rows(sheets[name], options, f"{path}, sheet {name}")


def _sheets(path: Path) -> dict[str, list[Row]]:
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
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


def _text(cell: object) -> str:
    # A workbook stores 7 as 7.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
