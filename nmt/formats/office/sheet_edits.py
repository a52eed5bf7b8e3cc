"""The edits that translate one worksheet: each cell in its place, or one column from another.

A translated cell gets a string of its own, since the shared one may also be a cell's that stays.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.values import Value
from nmt.formats.core.xml_tree import Element, attribute_edit, parse, with_attributes
from nmt.formats.office import sheets
from nmt.formats.office.cells import CellEdit, Header
from nmt.formats.office.formulas import Area, Dependencies, area_of
from nmt.formats.office.paragraphs import Item, Paragraph, Run, Style
from nmt.formats.office.sheets import Cell, Rows, String, StyledText, address_of, row_texts, text_of
from nmt.spans.marked import Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.faults import Fault, FaultKind
from nmt.text.scripts import has_letters

_LINE_BREAK = re.compile(r"([\r\n\t]+)")
_LONGEST_CELL = 32_767  # Excel calls a workbook damaged that has a longer one


class SheetReader:
    def __init__(
        self, file: str, name: str, shared: Sequence[String], dependencies: Dependencies
    ) -> None:
        self._file, self._name = file, name
        self._shared, self._dependencies = shared, dependencies

    def _rows(self, source: Source) -> tuple[Element, Rows]:
        root = parse(source)
        return root, list(sheets.read_rows(root, source.text, self._shared))

    def _address(self, row: int, column: int) -> str:
        return f"{self._name}!{address_of(row, column)}"

    def _warn(self, source: Source, place: str, reason: str) -> None:
        source.faults.append(Fault(FaultKind.LEFT_AS_IT_IS, reason, f"{self._file}, {place}"))

    def pass_over(self, source: Source) -> Reading:
        if any(has_letters(cell.text) for _, cells in self._rows(source)[1] for cell in cells):
            reason = "other sheets have a column for each language, and this one has none"
            self._warn(source, f"sheet {self._name}", reason)
        return Reading(())

    def read_cells(self, outdated: set[str], source: Source) -> Reading:
        cells = [cell for _, own in self._rows(source)[1] for cell in own]
        return Reading.of_prose(self._cell_edits(source, cells, outdated), _facts(cells))

    def _cell_edits(self, source: Source, cells: list[Cell], outdated: set[str]) -> Iterator[Edit]:
        kept = defaultdict[str, list[Cell]](list)
        spills = _spilled_areas(cells)
        for cell in cells:
            element = cell.element
            if cell.result in outdated and not cell.string:
                # LibreOffice shows a stored result, unless there is none.
                yield from (Edit.fixed(old.start, old.end, "") for old in element.children("v"))
            if not cell.text.strip() or any(_is_in(cell, area) for area in spills):
                continue
            put = partial(_cell_xml, element.prefix, element.tag)
            address = self._address(cell.row, cell.column)
            edit = _string_edit(element.start, element.end, cell.string, put, address)
            if edit.texts and (reason := self._dependencies.reason_to_keep(cell.text)):
                kept[reason].append(cell)
                edit = replace(edit, texts=())
            yield edit
        for reason, (first, *others) in kept.items():
            more = f" and {len(others):,} more" if others else ""
            self._warn(source, self._address(first.row, first.column) + more, reason)

    def read_comments(self, source: Source) -> Reading:
        edits = (
            _string_edit(
                text.inner_start,
                text.inner_end,
                sheets.read_string(text, source.text),
                partial(sheets.add_prefix, text.prefix),
                f"{self._name}!{comment.attributes.get('ref')}, note",
            )
            for comment in parse(source).descendants("comment")
            for text in comment.children("text")
            if text.content and not "".join(text.texts()).startswith("[Threaded comment]")
        )
        return Reading.of_prose(edits, ())

    def read_columns(self, header: Header, source: Source) -> Reading:
        root, rows = self._rows(source)
        edits = self._column_edits(header, root, rows)
        return Reading.of_prose(edits, _facts(cell for _, cells in rows for cell in cells))

    def _column_edits(self, header: Header, root: Element, rows: Rows) -> Iterator[Edit]:
        texts, pairs = row_texts(rows), sorted(header.pairs, key=lambda columns: columns.target)
        merged = (
            area_of("", each.attributes.get("ref", "")) for each in root.descendants("mergeCell")
        )
        covered = [area for area in merged if area]
        yield from _widening_edits(root, header)
        for index, (row, cells) in enumerate(rows[header.row :], header.row):
            by_column, edits = {cell.column: cell for cell in cells}, list[Edit]()
            for columns in pairs:
                original, cell = by_column.get(columns.source), by_column.get(columns.target)
                if not (original and original.text.strip()):
                    continue
                start, end, put = _slot(row, cells, original, columns.target)
                if index == header.row and columns.new_heading:
                    heading = sheets.string_xml((StyledText(columns.new_heading),))
                    edits.append(Edit.fixed(start, end, put(heading)))
                slot = replace(original, column=columns.target)
                is_text = not (cell and cell.shown and not cell.string)
                is_covered = any(_is_in(slot, a) and _is_in(original, a) for a in covered)
                if texts[index] == texts[header.row] or is_covered or not is_text:
                    continue
                address = self._address(original.row, columns.target)
                edit = _string_edit(start, end, original.string, put, address).renewed()
                name = f"{self._name} {header.row_name(texts[index], columns)}"
                edit = replace(edit, own_text="", content="", row_name=name)
                if cell and cell.text.strip():
                    content, target = sheets.string_xml(cell.string), _marked(cell.string)[0]
                    edit = replace(edit, own_text=cell.text, content=content, target=target)
                    edit = replace(edit, texts=(), adds=False)
                edits.append(edit)
            if any(edit.adds for edit in edits) and "spans" in row.attributes:
                # It only says which columns the row has, and that is changing.
                tag = re.sub(r"""\sspans\s*=\s*["'][^"']*["']""", "", row.tag)
                yield Edit.fixed(row.start, row.inner_start, tag)
            yield from edits


def _slot(
    row: Element, cells: list[Cell], original: Cell, column: int
) -> tuple[int, int, Callable[[str], str]]:
    """Return the range of a row's cell, which may not exist yet, and the way to write it."""
    later = next((cell for cell in cells if cell.column >= column), None)
    if later and later.column == column:
        own = later.element
        return own.start, own.end, partial(_cell_xml, row.prefix, own.tag)
    style = {name: value for name, value in original.element.attributes.items() if name == "s"}
    tag = with_attributes(f"<{row.prefix}c>", {"r": address_of(original.row, column)} | style)
    place = later.element.start if later else cells[-1].element.end
    return place, place, partial(_cell_xml, row.prefix, tag)


def _widening_edits(root: Element, header: Header) -> Iterator[Edit]:
    """Some readers stop at a sheet's stated size. A new column is as wide as its source."""
    size = root.child("dimension")
    area = area_of("", size.attributes.get("ref", "")) if size else None
    right = max(columns.target for columns in header.pairs)
    if size and area and area.right < right:
        corners = address_of(area.top, area.left), address_of(area.bottom, right)
        yield attribute_edit(size, {"ref": ":".join(corners)})
    widths = [
        (int(each.attributes.get("min", 0)) - 1, int(each.attributes.get("max", 0)) - 1, each)
        for holder in root.children("cols")
        for each in holder.children("col")
    ]
    for source, target, new_heading in header.pairs:
        like = next((each for first, last, each in widths if first <= source <= last), None)
        if new_heading and like and widths[-1][1] < target:
            tag = with_attributes(like.tag, dict.fromkeys(("min", "max"), str(target + 1)))
            yield Edit.fixed(widths[-1][2].end, widths[-1][2].end, re.sub("/?>$", "/>", tag))


def _spilled_areas(cells: list[Cell]) -> list[Area]:
    """The cells that an array formula fills look like constants."""
    arrays = (f for cell in cells for f in cell.element.children("f"))
    written = (f.attributes.get("ref", "") for f in arrays if f.attributes.get("t") == "array")
    return [area for each in written if ":" in each and (area := area_of("", each))]


def _is_in(cell: Cell, area: Area) -> bool:
    return area.top <= cell.row <= area.bottom and area.left <= cell.column <= area.right


def _cell_xml(prefix: str, tag: str, content: str) -> str:
    opening = with_attributes(re.sub("/>$", ">", tag), {"t": "inlineStr"})
    return opening + sheets.add_prefix(prefix, f"<is>{content}</is></c>")


def _string_edit(
    start: int, end: int, string: String, put: Callable[[str], str], address: str
) -> CellEdit:
    (text, write), content = _marked(string), sheets.string_xml(string)
    plain = "".join(run.text for run in string)
    return CellEdit(
        start,
        end,
        [text] if has_letters(text.text) else [],
        lambda translation: put(content if translation == text else write(translation)),
        address=address,
        original=text,
        source_text=plain,
        own_text=plain,
        content=content,
        put=put,
    )


def _marked(string: String) -> tuple[Marked, Callable[[Marked], str]]:
    """Return a string as a text to translate, and the way to write its translation as XML."""
    if len({run.properties for run in string}) == 1:
        value = Value(0, 0, "".join(run.text for run in string))
        return value.marked, lambda new: sheets.string_xml(
            (string[0]._replace(text=value.written(new)),)
        )
    paragraph = Paragraph("", sheets.escape_characters)
    runs: list[Item] = [Run(run.text, _style(run.properties or "")) for run in string]
    pieces = paragraph.pieces(runs, paragraph.whole)
    return protect(*(part for each in pieces for part in _lines(each))), paragraph.written


def _style(properties: str) -> Style:
    is_raised = bool(re.search("(?:super|sub)script", properties))
    return Style(properties, *sheets.tags_of(properties), is_raised=is_raised)


def _lines(piece: TextOrSpan) -> list[TextOrSpan]:
    if isinstance(piece, Span):
        return [piece]
    parts = enumerate(_LINE_BREAK.split(piece))
    return [Span(part, Role.BREAK) if index % 2 else part for index, part in parts]


def _facts(cells: Iterable[Cell]) -> Iterator[Fact]:
    for cell in cells:
        start = cell.element.start
        if formula := cell.element.child("f"):
            yield Fact(start, start, (cell.row, cell.column, text_of(formula)))
        elif len(cell.text) > _LONGEST_CELL:
            yield Fact(start, start, "too long")
