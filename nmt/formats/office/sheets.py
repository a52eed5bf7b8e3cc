"""The cells of an Excel worksheet, with their places and their text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple
from xml.sax.saxutils import escape

from nmt.formats.core.xml_tree import Element

_ADDRESS = re.compile(r"([A-Za-z]{1,3})(\d{1,7})")
_ESCAPE = re.compile(r"(?:_x[0-9a-fA-F]{4}_)++")
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_PREFIX = re.compile(r"(</?)[\w.-]+:")
_TAG_START = re.compile("</?")


class StyledText(NamedTuple):
    text: str
    properties: str | None = None  # a run's XML, with no prefixes; None if the text is in no run


String = tuple[StyledText, ...]


@dataclass(frozen=True, slots=True)
class Cell:
    row: int  # from 0, like the column
    column: int
    element: Element
    string: String = ()  # if it holds text, and not a formula, a number or a date

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.string)

    @property
    def result(self) -> str:
        """The text that its formula gave when the workbook was saved."""
        value = self.element.child("v") if self.element.attributes.get("t") == "str" else None
        return text_of(value) if value else ""

    @property
    def shown(self) -> str:
        """Its text; or its number, or a sign that it has a formula."""
        if self.string or not any(self.element.children("v", "f")):
            return self.text.strip()
        return "=" if self.element.child("f") else "".join(self.element.texts()).strip()


Rows = list[tuple[Element, list[Cell]]]


def row_texts(rows: Rows) -> list[dict[int, str]]:
    """Return what each row shows, by its columns."""
    return [{cell.column: cell.shown for cell in cells if cell.shown} for _, cells in rows]


def text_of(element: Element) -> str:
    return unescape_characters("".join(element.texts()))


def unescape_characters(text: str) -> str:
    """Excel writes a character that XML forbids as _x000D_."""

    def decoded(found: re.Match[str]) -> str:
        return bytes.fromhex(re.sub("_x|_", "", found[0])).decode("utf-16-be", errors="replace")

    return _ESCAPE.sub(decoded, text)


def read_string(holder: Element, document: str) -> String:
    """Read a shared string, an inline one or a comment. A guide to its sound is no part of it."""
    runs = []
    for child in holder.children("t", "r"):
        if child.name == "t":
            runs.append(StyledText(text_of(child)))
            continue
        style = child.child("rPr")
        properties = _PREFIX.sub(r"\1", document[style.start : style.end]) if style else ""
        runs.append(StyledText("".join(map(text_of, child.children("t"))), properties))
    return tuple(runs)


def escape_characters(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def tags_of(properties: str | None) -> tuple[str, str]:
    """Return the XML before and after a piece of text."""
    if properties is None:
        return '<t xml:space="preserve">', "</t>"
    return f'<r>{properties}<t xml:space="preserve">', "</t></r>"


def string_xml(string: String) -> str:
    tagged = ((tags_of(run.properties), escape_characters(escape(run.text))) for run in string)
    return "".join(opening + text + closing for (opening, closing), text in tagged)


def add_prefix(prefix: str, xml: str) -> str:
    return _TAG_START.sub(lambda found: found[0] + prefix, xml) if prefix else xml


def read_rows(
    sheet: Element, document: str, shared: Sequence[String]
) -> Iterator[tuple[Element, list[Cell]]]:
    """A row or a cell that does not state its place follows the one before it."""
    number = -1
    for row in (row for data in sheet.children("sheetData") for row in data.children("row")):
        stated = row.attributes.get("r", "")
        number = int(stated) - 1 if stated.isdecimal() else number + 1
        cells, column = [], -1
        for element in row.children("c"):
            address = _ADDRESS.fullmatch(element.attributes.get("r", ""))
            column = column_number(address[1]) if address else column + 1
            cells.append(Cell(number, column, element, _string(element, document, shared)))
        yield row, cells


def _string(cell: Element, document: str, shared: Sequence[String]) -> String:
    kind, value = cell.attributes.get("t"), cell.child("v")
    if cell.child("f"):
        return ()
    if kind == "inlineStr" and (inline := cell.child("is")):
        return read_string(inline, document)
    if kind == "s" and value and (index := text_of(value).strip()).isdecimal():
        return shared[int(index)] if int(index) < len(shared) else ()
    return (StyledText(text_of(value)),) if kind == "str" and value else ()


def column_number(letters: str) -> int:
    """Return 0 for A, and 26 for AA."""
    return (
        reduce(lambda number, letter: 26 * number + ord(letter) - ord("@"), letters.upper(), 0) - 1
    )


def address_of(row: int, column: int) -> str:
    letters, rest = "", column + 1
    while rest:
        rest, digit = divmod(rest - 1, 26)
        letters = chr(ord("A") + digit) + letters
    return f"{letters}{row + 1}"
