"""A review as a workbook. Its columns are found by their headings, wherever they have moved."""

import re
from collections.abc import Iterator, Sequence

from nmt.errors import NmtError
from nmt.formats.corpora.workbooks import Cell, Column, workbook_bytes
from nmt.formats.reviews.marks import tidy_cell
from nmt.formats.reviews.rows import SIGNATURE, Cells, Draft

NUMBER, APPROVED, MATCH = "No.", "Approved", "Closest match"

_SOURCE, _TRANSLATION = "Source", "Translation"
_NO = "", "no", "n", "false", "0", "-", "?"


def write(drafts: Sequence[Draft]) -> bytes:
    source, target = (f" ({code})" if code else "" for code in drafts[0].languages)
    has_one_file = len({draft.file for draft in drafts}) == 1
    columns = [
        Column(NUMBER, 7),
        Column("Priority", 10),
        Column(_SOURCE + source),
        Column(_TRANSLATION + target),
        Column(APPROVED, 12),
        Column("Warnings", 35),
        Column(MATCH, 45),
        Column("Origin", 10),
        Column("Confidence", 13),
        Column("Place", 30),
        Column("For nmt", 10, is_hidden=True),
    ]
    return workbook_bytes(columns, (_cells(draft, has_one_file) for draft in drafts))


def _cells(draft: Draft, has_one_file: bool) -> list[Cell]:
    closest = ""
    if match := draft.match:
        closest = f"{match.percent}%: {tidy_cell(match.source)}\n{tidy_cell(match.translation)}"
    return [
        draft.number,
        draft.priority,
        draft.source_cell,
        draft.target_cell,
        None,
        "\n".join(draft.warnings()),
        closest,
        draft.origin,
        draft.confidence and round(draft.confidence, 2),
        draft.place if has_one_file else f"{draft.file}, {draft.place}",
        draft.packed(),
    ]


def read(table: Sequence[Sequence[str]], name: str) -> Iterator[Cells]:
    """Yield the rows of a sheet; or none, if it is another sheet than the review's."""
    hidden = next(
        (at for row in table for at, cell in enumerate(row) if cell.startswith(SIGNATURE)), None
    )
    if hidden is None:
        return
    start = next((at for at, row in enumerate(table) if _column(row, _SOURCE) is not None), 0)
    columns = [_column(table[start], each) for each in (NUMBER, _SOURCE, _TRANSLATION, APPROVED)]
    if None in columns[1:3]:
        raise NmtError(f"{name} has lost its heading {_SOURCE} or {_TRANSLATION}. Put it back.")
    for line, row in enumerate(table, 1):  # a sort may have moved the header down
        number, source, translation, approved, field = (
            row[at] if at is not None and at < len(row) else "" for at in [*columns, hidden]
        )
        if row != table[start] and (field or (line > start and source and translation)):
            is_approved = approved.strip().lower() not in _NO
            where = f"{name}, row {line}"
            yield Cells(where, line, number.strip(), field, source, translation, is_approved)


def _column(row: Sequence[str], heading: str) -> int | None:
    """Of several, take one that names a language, since a reviewer's own column would not."""
    pattern = re.compile(rf"{re.escape(heading)}( ?[(（][\w-]+[)）])?", re.IGNORECASE)
    found = {at: match for at, cell in enumerate(row) if (match := pattern.fullmatch(cell.strip()))}
    return min(found, key=lambda at: not found[at][1], default=None)
