"""Write a table as a workbook, in which text stays text."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import xlsxwriter

from nmt.errors import NmtError

MOST_CELL_CHARACTERS, MOST_ROWS = 32_767, 1_048_576  # Excel's limits

_CREATED = datetime(2000, 1, 1, tzinfo=UTC)  # fixed, so that the same table has the same bytes
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Cell = str | float | None


class Column(NamedTuple):
    heading: str
    width: int = 60  # in characters
    is_hidden: bool = False  # it is not wrapped either, or its rows would grow to hold it


def workbook_bytes(columns: Sequence[Column | str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Return an .xlsx file of one sheet, with wrapped cells, a frozen header and a filter.

    No string becomes a formula, a number or a link, and its control characters are escaped as Excel
    does it. What a workbook has no room for is refused, and never cut short.
    """
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        number = book.add_format({"valign": "top"})
        # With the format @, what a person types into the cell is text too.
        wrapped = book.add_format({"valign": "top", "text_wrap": True, "num_format": "@"})
        styles = []
        for index, each in enumerate(columns):
            column = Column(each) if isinstance(each, str) else each
            styles.append(None if column.is_hidden else wrapped)
            sheet.set_column(index, index, column.width, styles[-1], {"hidden": column.is_hidden})
            sheet.write_string(0, index, column.heading, bold)
        last = 0
        for last, row in enumerate(rows, 1):
            _require_room(last + 1, row)
            for index, cell in enumerate(row):
                if isinstance(cell, str):
                    if cell:
                        text = _HALF_CHARACTER.sub("\ufffd", cell)
                        sheet.write_string(last, index, text, styles[index])
                elif cell is not None:
                    sheet.write_number(last, index, cell, number)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, last, len(columns) - 1)
    return content.getvalue()


def fits_in_cell(text: str) -> bool:
    """Excel counts in UTF-16, where an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) <= 2 * MOST_CELL_CHARACTERS


def _require_room(number: int, row: Sequence[Cell]) -> None:
    if number > MOST_ROWS:
        raise NmtError(f"A workbook holds only {MOST_ROWS:,} rows. Write another format.")
    if not all(fits_in_cell(cell) for cell in row if isinstance(cell, str)):
        raise NmtError(
            f"Row {number:,} has a text of over {MOST_CELL_CHARACTERS:,} characters, which no "
            "workbook's cell holds. Write another format."
        )
