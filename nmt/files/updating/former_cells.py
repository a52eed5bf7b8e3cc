"""Find what each cell of a table's output translates, and who wrote it.

Where each language has a column, a row of the output says what it translates. Where the cells were
translated in their places, only the record does.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nmt.files.records import (
    NONE,
    PERSON,
    Entry,
    digest,
    key_of,
    words_of,
)
from nmt.files.updating.matching import gaps, match_in_order, match_moved
from nmt.files.updating.revision import Unmatched
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit
from nmt.formats.office.cells import CellEdit
from nmt.formats.office.package import Package, parts_of
from nmt.spans.marked import Marked
from nmt.text.scripts import has_letters

GIVEN = "given"  # a maker: the source has this translation in the target's column
KEPT = "kept"  # a maker: the source's text was left, as one that a formula depends on is

_ADDED = Entry(NONE, NONE, NONE, NONE, PERSON)  # of a cell that a person has added

Table = Document | Package


@dataclass(frozen=True)
class FormerCell:
    """A cell of the output, with an entry that says what it translates and who wrote it."""

    cell: CellEdit
    entry: Entry
    is_stale: bool = False  # its row's source has been changed since

    @property
    def is_persons(self) -> bool:
        return self.entry.is_persons or self.entry.maker == GIVEN

    @property
    def may_change(self) -> bool:
        """It may not if the output depends on its text, as a lookup that a person added would."""
        return bool(self.cell.texts) or not has_letters(self.cell.own_text)

    @property
    def translation(self) -> Marked:
        return self.cell.target or self.cell.original


def cells_of(table: Table) -> dict[int, CellEdit]:
    """Return each cell by the id of its edit. So too each paragraph of a chart or text box."""
    cells = {}
    for name, part in parts_of(table).items():
        for number, edit in enumerate(e for e in part.edits if e.texts or isinstance(e, CellEdit)):
            if isinstance(edit, CellEdit):
                cells[id(edit)] = edit
            else:
                cells[id(edit)] = _as_cell(edit, part.source.text, f"{name}, text {number + 1}")
    return cells


def _as_cell(paragraph: Edit, xml: str, address: str) -> CellEdit:
    content = xml[paragraph.start : paragraph.end]
    text = re.sub("<[^<>]*+>", "", content)
    return CellEdit(
        paragraph.start,
        paragraph.end,
        paragraph.texts,
        paragraph.write,
        address=address,
        original=paragraph.texts[0],
        source_text=text,
        own_text=text,
        content=content,
        put=str,
    )


def find_in_columns(cells: list[CellEdit], recorded: list[Entry]) -> Iterator[FormerCell]:
    """Yield each of the output's translations. Its row says what it translates."""
    by_texts = {(entry.source, entry.target): entry for entry in recorded}
    entries = [cell_entry(cell, cell, PERSON) for cell in cells]
    present = {(entry.key, entry.source) for entry in entries}
    orphans = {(e.key, e.target): e for e in recorded if (e.key, e.source) not in present}
    by_rows = {(entry.key, entry.source, entry.target): entry for entry in recorded}
    for cell, now in zip(cells, entries, strict=True):
        if cell.target is None:
            continue
        known = by_rows.get((now.key, now.source, now.target))
        orphan = None if known else orphans.get((now.key, now.target))
        if orphan and orphan.words != now.words:
            yield FormerCell(cell, now._replace(maker=orphan.maker), is_stale=True)
        else:
            known = known or orphan or by_texts.get((now.source, now.target)) or now
            yield FormerCell(cell, now._replace(maker=known.maker, lead=known.lead))


def find_in_places(
    olds: list[CellEdit], cells: list[CellEdit], entries: list[Entry]
) -> Iterator[FormerCell]:
    """Find each entry's cell by its text; or if that is edited, by its place.

    `olds` are the output's cells, and `cells` the source's.
    """
    if not entries:
        if [cell.address for cell in olds] != [cell.address for cell in cells]:
            raise Unmatched("it has no record, and its cells are not those of its source")
        yield from (
            FormerCell(o, cell_entry(c, o, PERSON)) for c, o in zip(cells, olds, strict=True)
        )
        return
    digests, targets = [digest(cell.own_text) for cell in olds], [e.target for e in entries]
    in_order = match_in_order(digests, targets)
    partners = in_order | match_moved(digests, targets, in_order)
    taken = {*partners.values()}
    for new_gap, old_gap in gaps(in_order, len(olds), len(entries)):
        edited = [index for index in new_gap if index not in partners]
        free = {entries[index].key: index for index in old_gap if index not in taken}
        keys = {index: cell_key(olds[index]) for index in edited}
        if len(edited) == len(free) and len(new_gap) == len(old_gap):
            partners.update(zip(edited, free.values(), strict=True))
        elif _is_unmoved(new_gap.start - 1, olds, entries, in_order) and _is_unmoved(
            new_gap.stop, olds, entries, in_order
        ):
            partners.update((index, free[key]) for index, key in keys.items() if key in free)
    for index, cell in enumerate(olds):
        entry = entries[partners[index]] if index in partners else _ADDED
        if entry.target != digests[index]:
            entry = entry._replace(target=digests[index], maker=PERSON, lead="")
        yield FormerCell(cell, entry)


def cell_key(cell: CellEdit) -> str:
    return key_of(cell.address if cell.row_name is None else cell.row_name)


def cell_entry(cell: CellEdit, written: CellEdit, maker: str) -> Entry:
    """`written` is the cell that holds the translation of `cell`."""
    source = digest(cell.source_text + cell.original.render())
    words = digest(words_of(cell.source_text))
    return Entry(cell_key(cell), source, words, digest(written.own_text), maker)


def _is_unmoved(
    index: int, cells: list[CellEdit], entries: list[Entry], partners: dict[int, int]
) -> bool:
    """Return whether a cell is at the address that it was written at, or is beyond either end."""
    return index not in partners or cell_key(cells[index]) == entries[partners[index]].key
