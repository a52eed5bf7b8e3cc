"""Find the texts of a workbook that its formulas, tables, filters and lists depend on.

Such a text is left as it is wherever it stands. Translating all its copies alike would not do: two
texts may get one translation, a lookup may need its column sorted, and a person may correct one.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from nmt.formats.core.xml_tree import Element
from nmt.formats.office.sheets import Cell, column_number, text_of

_LAST_ROW, _LAST_COLUMN = 1_048_575, 16_383
_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?\d{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
_BRACKETS = r"\[(?:\[[^\]]*+\]|[^\]])*+\]"  # a table's columns
_TOKEN = re.compile(
    rf"""
      "(?P<literal>(?:[^"]|"")*+)"
    | (?P<function>[\w.]*+)\(
    | (?:(?P<sheet>'(?:[^']|'')++'|[\w.]++)!)?
      (?:(?P<area>{_AREA})(?![\w.\[(]) | (?P<name>[\w.\\]++)(?P<columns>{_BRACKETS})?
        | (?P<own>{_BRACKETS}))
    | (?P<comparison>[<>=]++)
    | \S
    """,
    re.VERBOSE,
)
_CRITERION = re.compile(r"[<>=]*+")
_EVERY, _NONE = slice(None), slice(0)
# The arguments whose text decides a function's result.
_READING = {
    **dict.fromkeys(("VLOOKUP", "HLOOKUP", "XLOOKUP", "LOOKUP", "SUMIF", "AVERAGEIF"), slice(2)),
    **dict.fromkeys(("SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS"), slice(1, None)),
    **dict.fromkeys(
        """
        MATCH XMATCH COUNTIF COUNTIFS EXACT SWITCH UNIQUE SORT SORTBY GROUPBY PIVOTBY INDIRECT
        GETPIVOTDATA CONVERT LEFT RIGHT MID LEN FIND SEARCH SUBSTITUTE REPLACE CODE
        UNICODE VALUE NUMBERVALUE DATEVALUE TIMEVALUE TEXTSPLIT TEXTBEFORE TEXTAFTER REGEXTEST
        REGEXEXTRACT REGEXREPLACE DSUM DAVERAGE DCOUNT DCOUNTA DGET DMAX DMIN DPRODUCT DSTDEV
        DSTDEVP DVAR DVARP LET LAMBDA
        """.split(),  # noqa: SIM905
        _EVERY,
    ),
    "HYPERLINK": slice(1),
}
_FORMULA = "a formula depends on it"


class Area(NamedTuple):
    sheet: str  # in lower case
    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class Table:
    area: Area
    headings: list[str]


def area_of(sheet: str, written: str) -> Area | None:
    """Read A1, A1:B2, A:B or 1:2."""
    if not re.fullmatch(_AREA, written):
        return None
    columns = [column_number(each) for each in re.findall("[A-Za-z]+", written)]
    rows = [int(each) - 1 for each in re.findall(r"\d+", written)]
    rows, columns = rows or [0, _LAST_ROW], columns or [0, _LAST_COLUMN]
    return Area(sheet.casefold(), min(rows), min(columns), max(rows), max(columns))


class Dependencies:
    """Give it every sheet, table and name first, and then the formulas."""

    def __init__(
        self,
        sheets: Mapping[str, Sequence[Cell]],
        tables: Mapping[str, Table],
        names: Iterable[tuple[str, str]],
    ) -> None:
        self._tables = {name.casefold(): table for name, table in tables.items()}
        self._names = defaultdict[str, list[str]](list)  # each sheet may define its own
        for name, formula in names:
            self._names[name.casefold()].append(formula)
        self._reasons: dict[str, str] = {}
        self._patterns: set[str] = set()
        self._areas: set[Area] = set()
        self._waiting: list[tuple[str, str, str, Area | None]] = []
        # By sheet and column, from the top. A cell is taken out once it is known to be read.
        self._unread = defaultdict[str, dict[int, list[Cell]]](dict)
        for sheet, cells in sheets.items():
            for cell in sorted(cells, key=lambda cell: cell.row):
                if cell.string or cell.element.child("f"):
                    self._unread[sheet.casefold()].setdefault(cell.column, []).append(cell)

    def reason_to_keep(self, text: str) -> str | None:
        folded = text.strip().casefold()
        is_matched = any(fnmatchcase(folded, pattern) for pattern in self._patterns)
        return self._reasons.get(folded, _FORMULA if is_matched else None)

    def keep(self, text: str, reason: str) -> None:
        self._reasons.setdefault(text.strip().casefold(), reason)

    def read_formula(
        self, sheet: str, formula: str, filling: Area | None, reason: str = ""
    ) -> None:
        """The formula is copied over the area that it is `filling`.

        With a `reason`, its result is depended on, and so is all that it reads.
        """
        self._waiting.append((sheet, formula, reason, filling))
        followed = set()  # a name may be defined by itself
        while self._waiting:
            if (waiting := self._waiting.pop()) not in followed:
                followed.add(waiting)
                self._read(*waiting)

    def _read(self, sheet: str, formula: str, reason: str, filling: Area | None) -> None:
        tokens = list(_TOKEN.finditer(formula))
        calls: list[tuple[str, int]] = []  # each open function, and the index of its argument
        for index, token in enumerate(tokens):
            if token["function"] is not None:
                calls.append((token["function"].rpartition(".")[2].upper(), 0))
            elif token[0] == "{":
                calls.append(("", 0))
            elif token[0] in (")", "}") and calls:
                calls.pop()
            elif token[0] == "," and calls:
                calls[-1] = calls[-1][0], calls[-1][1] + 1
            elif token["literal"]:
                self.keep_matching(token["literal"].replace('""', '"'))
            elif token["area"] or token["name"] or token["own"]:
                readers = [
                    (f, at) for f, at in calls if at in range(at + 1)[_READING.get(f, _NONE)]
                ]
                if reason or readers or _is_compared(tokens, index):
                    is_direct = not reason and len(readers) == 1 and readers[0] == calls[-1]
                    function = readers[0][0] if is_direct and readers[0][1] == 1 else ""
                    self._read_reference(sheet, token, reason or _FORMULA, filling, function)

    def keep_matching(self, literal: str) -> None:
        """Keep what a literal matches. It may begin with a comparison, and have wildcards."""
        self.keep(literal, _FORMULA)
        self.keep(text := _CRITERION.sub("", literal, count=1), _FORMULA)
        if {*text} & {*"*?"} and text.strip("*? "):
            self._patterns.add(text.casefold().replace("[", "[[]"))

    def _read_reference(
        self, sheet: str, token: re.Match[str], reason: str, filling: Area | None, function: str
    ) -> None:
        """`function` is the one that reads it, unless that one's result is read in turn."""
        sheet = token["sheet"].strip("'").replace("''", "'") if token["sheet"] else sheet
        for area in self._areas_of(sheet, token, filling):
            # Only the first column or row is searched. The others hold what is found.
            if function == "VLOOKUP":
                area = area._replace(right=area.left)
            elif function == "HLOOKUP":
                area = area._replace(bottom=area.top)
            self._keep_cells(area, reason)
        formulas = self._names.get((token["name"] or "").casefold(), ())
        self._waiting += ((sheet, formula, reason, None) for formula in formulas)

    def _areas_of(self, sheet: str, token: re.Match[str], filling: Area | None) -> Iterator[Area]:
        if token["area"] and (area := area_of(sheet, token["area"])):
            corner = token["area"].rpartition(":")[2]
            if filling and not re.search(r"\$\d", corner):
                area = area._replace(bottom=area.bottom + filling.bottom - filling.top)
            if filling and not corner.startswith("$"):
                area = area._replace(right=area.right + filling.right - filling.left)
            yield area
        named = self._tables.get((token["name"] or "").casefold())
        own = (table for table in self._tables.values() if table.area.sheet == sheet.casefold())
        for table in [named] if named else own if token["own"] else ():
            written = (token["columns"] or token["own"] or "").replace("'", "").casefold()
            columns = [
                table.area.left + index
                for index, heading in enumerate(table.headings)
                if re.search(rf"[\[@]{re.escape(heading.casefold())}\]", written)
            ]
            yield (
                table.area._replace(left=min(columns), right=max(columns))
                if columns
                else table.area
            )

    def _keep_cells(self, area: Area | None, reason: str) -> None:
        if not area or area in self._areas:
            return
        self._areas.add(area)
        for column, cells in self._unread[area.sheet].items():
            if not area.left <= column <= area.right:
                continue
            first = bisect_left(cells, area.top, key=lambda cell: cell.row)
            last = bisect_right(cells, area.bottom, key=lambda cell: cell.row)
            for cell in cells[first:last]:
                self.keep(cell.text or cell.result, reason)
                # A formula that gave a number passes no text on. One with no result yet may.
                value = cell.element.child("v")
                may_be_text = cell.result or not (value and value.content)
                if (formula := cell.element.child("f")) and may_be_text:
                    filling = area_of(area.sheet, formula.attributes.get("ref", ""))
                    self._waiting.append((area.sheet, text_of(formula), reason, filling))
            del cells[first:last]


def _is_compared(tokens: list[re.Match[str]], index: int) -> bool:
    """Return whether a reference is compared with another. A literal is kept in any case."""
    for step in -1, 1:
        # It may be in brackets, or in a function such as TRIM.
        near = (tokens[i] for i in range(index + step, len(tokens) if step > 0 else -1, step))
        near = (each for each in near if each["function"] is None and each[0] != ")")
        sign, other = next(near, None), next(near, None)
        is_constant = other and (other["literal"] is not None or other[0][0].isdigit())
        if sign and sign["comparison"] and not is_constant:
            return True
    return False


def read_sheet_rules(dependencies: Dependencies, name: str, sheet: Element) -> None:
    """Read a sheet's formulas, conditional formats, lists of choices and filters."""
    for element in sheet.descendants("c", "conditionalFormatting", "dataValidation", "autoFilter"):
        if element.name == "autoFilter":
            read_filter(dependencies, element)
            continue
        covered = element.attributes.get("sqref", "").split() or [""]
        is_list = element.attributes.get("type") == "list"
        for formula in element.descendants("f", "formula", "formula1", "formula2"):
            filling = area_of(name, formula.attributes.get("ref") or covered[0])
            reason, text = "it is a choice in a list" if is_list else "", text_of(formula)
            for choice in text.strip('"').split(",") if is_list else ():
                dependencies.keep(choice.replace('""', '"'), reason)
            if not any(formula.children()):
                dependencies.read_formula(name, text, filling, reason)


def read_filter(dependencies: Dependencies, element: Element) -> None:
    for each in element.descendants("filter", "customFilter"):
        dependencies.keep(each.attributes.get("val", ""), "a filter depends on it")
        dependencies.keep_matching(each.attributes.get("val", ""))
