"""Excel workbooks: translate each cell of text, or fill one language's column from another's."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote

import regex

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, attribute_edit, parse, with_attributes
from nmt.formats.office import formulas, ooxml, sheets
from nmt.formats.office.archive import Archive
from nmt.formats.office.cells import Header, Row, find_header
from nmt.formats.office.formulas import Dependencies, Table, area_of
from nmt.formats.office.sheet_edits import SheetReader
from nmt.formats.office.sheets import Cell, Rows, String, row_texts, text_of
from nmt.system.encodings import XML_DECLARATION

_PART = Format("xlsx", "", declaration=XML_DECLARATION)
_WORD = regex.compile(r"\p{L}++")
# The schema puts these before a workbook's settings for calculation.
_BEFORE_CALCULATION = "sheets", "functionGroups", "externalReferences", "definedNames"


@dataclass(frozen=True)
class _Sheet:
    name: str
    part: str
    root: Element
    rows: Rows
    related: list[tuple[str, str]]  # the kind and the name of each part that belongs to it

    @property
    def cells(self) -> list[Cell]:
        return [cell for _, cells in self.rows for cell in cells]


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    types = ooxml.content_types(archive)
    main = next((n for n, kind in types.items() if re.search(r"sheet.*\.main\+xml", kind)), None)
    if not main:
        raise NmtError(f"{archive.name} is no workbook of Excel's. Check its name.")
    book, related = archive.root(main), _relations(archive, main)
    shared = [
        sheets.read_string(item, source.text)
        for kind, name in related.values()
        if kind == "sharedStrings"
        for source in [archive.opened(name, _PART).source]
        for item in parse(source).children("si")
    ]
    found = list(_sheets(archive, book, related, shared))
    dependencies = _dependencies(archive, book, found, types)
    languages = archive.blank.language, archive.blank.target_language
    headers = {sheet.part: _header_of(sheet, languages) for sheet in found}
    headed = {part: header for part, header in headers.items() if header and not header.is_doubtful}
    outdated = set[str]() if headed else _outdated_results(found, dependencies)
    for sheet in found:
        reader = SheetReader(archive.name, sheet.name, shared, dependencies)
        if header := headed.get(sheet.part):
            yield sheet.part, replace(_PART, read=partial(reader.read_columns, header))
        elif headed:
            yield sheet.part, replace(_PART, read=reader.pass_over)
        else:
            yield sheet.part, replace(_PART, read=partial(reader.read_cells, outdated))
            comments = (name for kind, name in sheet.related if kind == "comments")
            yield from ((name, replace(_PART, read=reader.read_comments)) for name in comments)
    for name, kind in types.items():
        if not headed and re.search(r"drawing\+xml|drawingml\.(?:chart|diagram\w+)\+xml", kind):
            yield name, ooxml.DRAWING
    if outdated:
        yield main, replace(_PART, read=_read_settings)


def _relations(archive: Archive, part: str) -> dict[str, tuple[str, str]]:
    """Return the kind and the name of each part that this one refers to, by its id."""
    folder, name = posixpath.split(part)
    listing, found = posixpath.join(folder, "_rels", f"{name}.rels"), {}
    for each in archive.root(listing).children() if listing in archive.names else ():
        get = each.attributes.get
        path = posixpath.normpath(posixpath.join("/", folder, unquote(get("Target", ""))))[1:]
        if path in archive.names:
            found[get("Id", "")] = get("Type", "").rpartition("/")[2], path
    return found


def _sheets(
    archive: Archive, book: Element, related: dict[str, tuple[str, str]], shared: list[String]
) -> Iterator[_Sheet]:
    for listed in book.descendants("sheet"):
        key = next((v for k, v in listed.attributes.items() if k.endswith(":id")), "")
        if key not in related:
            raise NmtError(f"{archive.name} lacks a sheet. Save it again, in its program.")
        if related[key][0] == "worksheet":
            source = archive.opened(part := related[key][1], _PART).source
            rows = list(sheets.read_rows(root := parse(source), source.text, shared))
            own = [*_relations(archive, part).values()]
            yield _Sheet(listed.attributes.get("name", ""), part, root, rows, own)


def _header_of(sheet: _Sheet, languages: Languages) -> Header | None:
    """A sheet need not list its empty rows, but one above a header sets that off from a title."""
    rows, indices, last = list[Row](), list[int](), -1
    for index, ((_, cells), texts) in enumerate(
        zip(sheet.rows, row_texts(sheet.rows), strict=True)
    ):
        gap = bool(cells) and cells[0].row > last + 1
        rows += [{}, texts] if gap else [texts]
        indices += [index] * (1 + gap)
        last = cells[0].row if cells else last + 1
    header = find_header(rows, languages)
    return replace(header, row=indices[header.row]) if header else None


def _dependencies(
    archive: Archive, book: Element, found: list[_Sheet], types: dict[str, str]
) -> Dependencies:
    roots = [
        (s.name, archive.root(name)) for s in found for kind, name in s.related if kind == "table"
    ]
    tables = {
        root.attributes.get("displayName", ""): Table(area, _headings(root))
        for sheet, root in roots
        if (area := area_of(sheet, root.attributes.get("ref", "")))
    }
    names = [(n.attributes.get("name", ""), text_of(n)) for n in book.descendants("definedName")]
    dependencies = Dependencies({sheet.name: sheet.cells for sheet in found}, tables, names)
    for _, root in roots:
        labels = (each.attributes.get("totalsRowLabel", "") for each in root.descendants())
        for text in (*_headings(root), *labels):
            dependencies.keep(text, "it names a column or the totals of a table")
        formulas.read_filter(dependencies, root)
    for name in (name for name, kind in types.items() if "pivotCacheDefinition" in kind):
        reason, cache = "a pivot table depends on it", archive.root(name)
        for each in cache.descendants("cacheField", "s", "worksheetSource"):
            get = each.attributes.get
            if each.name == "worksheetSource":
                dependencies.read_formula(
                    get("sheet", ""), get("ref") or get("name", ""), None, reason
                )
            else:
                dependencies.keep(get("name") or get("v", ""), reason)
    for sheet in found:
        formulas.read_sheet_rules(dependencies, sheet.name, sheet.root)
    for _, formula in names:
        dependencies.read_formula("", formula, None)
    return dependencies


def _headings(table: Element) -> list[str]:
    names = (each.attributes.get("name", "") for each in table.descendants("tableColumn"))
    return [sheets.unescape_characters(name) for name in names]


def _outdated_results(found: list[_Sheet], dependencies: Dependencies) -> set[str]:
    """Return the stored results of formulas that have a word of some text that is translated."""
    cells = [cell for sheet in found for cell in sheet.cells]
    results = {cell.result for cell in cells if cell.element.child("f")} - {""}
    texts = {cell.text for cell in cells} if results else set()
    translated = (text for text in texts if not dependencies.reason_to_keep(text))
    words = {word for text in translated for word in _WORD.findall(text.casefold())}
    return {
        result
        for result in results
        if not (
            dependencies.reason_to_keep(result)
            or words.isdisjoint(_WORD.findall(result.casefold()))
        )
    }


def _read_settings(source: Source) -> Reading:
    """Have the formulas worked out on opening, since those that show a cell's text are outdated."""
    book, again = parse(source), {"fullCalcOnLoad": "1"}
    if settings := book.child("calcPr"):
        return Reading([attribute_edit(settings, again)])
    place = max(each.end for each in book.children(*_BEFORE_CALCULATION))
    return Reading([Edit.fixed(place, place, with_attributes(f"<{book.prefix}calcPr/>", again))])


XLSX = Format("xlsx", "xlsx", holds=Holds.CELLS, parts=parts)
