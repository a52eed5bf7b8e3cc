"""Bring a table or a workbook up to date. The source gives the layout, and cells are carried in.

Where each language has a column, a row of the output says what it translates. Where the cells were
translated in their places, only the record does.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from nmt.errors import NmtError, UsageError
from nmt.files.drafter import Drafter, Pair
from nmt.files.reading import parse_document
from nmt.files.records import (
    NONE,
    PERSON,
    REVIEWED,
    WHOLE_FILE,
    Entry,
    Record,
    digest,
    key_of,
    quoted,
    words_of,
)
from nmt.files.review.merging import FileReview, Listed
from nmt.files.updating.matching import gaps, match_in_order, match_moved
from nmt.files.updating.parts import untagged
from nmt.files.updating.prose import parts_of
from nmt.files.updating.revision import Outcome, Revision, Unmatched
from nmt.files.updating.screening import is_fit_to_lead
from nmt.formats.core.document import Document, Written, read_content
from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.office.archive import MAX_PACKAGE_BYTES
from nmt.formats.office.cells import CellEdit
from nmt.formats.office.package import Package
from nmt.spans.marked import Marked
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation

GIVEN = "given"  # a maker: the source has this translation in the target's column
KEPT = "kept"  # a maker: the source's text was left, as one that a formula depends on is

_ADDED = Entry(NONE, NONE, NONE, NONE, PERSON)  # of a cell that a person has added

Table = Document | Package


@dataclass(frozen=True)
class _Former:
    """A cell of the output, with an entry that says what it translates and who wrote it."""

    cell: CellEdit
    entry: Entry
    is_stale: bool = False  # its row's source has been changed since

    @property
    def is_persons(self) -> bool:
        return self.entry.is_persons or self.entry.maker == GIVEN

    @property
    def translation(self) -> Marked:
        return self.cell.target or self.cell.original


class TableRevision(Revision):
    def __init__(
        self,
        original: Table,
        drafter: Drafter,
        blank: Source,
        review: FileReview | None = None,
        output: Table | None = None,
        record: Record | None = None,
        has_same_source: bool = False,
        is_edited: bool = False,
    ) -> None:
        """`blank` has the format and the languages. Raises `Unmatched`.

        The output `is_edited` if it is not as it was written. It may be the original itself.
        """
        super().__init__(drafter, review)
        self._blank = blank
        self._cells = _cells_of(original)
        olds = self._olds = _cells_of(output) if output else {}
        has_columns = any(cell.row_name is not None for cell in self._cells.values())
        # One table may be filled in several languages, so each key in its record begins with one.
        self._prefix = f"{blank.target_tag}_" if has_columns else ""
        self._recorded, self._of_other_languages = list[Entry](), list[Entry]()
        for entry in (e for e in (record or Record()).entries if e.key != WHOLE_FILE):
            if "_" in (key := entry.key.removeprefix(self._prefix)):
                self._of_other_languages.append(entry)
            else:
                self._recorded.append(entry._replace(key=key))
        if output is original and self._cells and not has_columns:
            raise UsageError(
                f"{blank.name} has no column for each language, so its cells would be replaced. "
                "Give -o, the translation to bring up to date."
            )
        # With nothing new to take from the source, the output keeps all that was done to it.
        self.is_in_place = bool(output and has_same_source and (has_columns or not self._cells))
        if output and self.is_in_place:
            original, self._cells = output, olds
        cells = [*self._cells.values()]
        self.review.locate(
            listed
            for key, cell in self._cells.items()
            for listed in _listed(key, cell, cell.texts or [cell.original])
        )
        if has_columns:
            formers = list(self._in_columns([*olds.values()]))
        else:
            formers = list(self._in_places([*olds.values()], cells)) if output else []
        self._kept: dict[int, _Former] = {}  # by the id of the edit, like `_cells`
        self._replaced: list[Fault] = []
        self._carry(formers)
        # Writing an edited workbook would undo a person's layout, so that waits for a new source.
        waits = has_same_source and is_edited and not has_columns
        waits = waits and not self.review.has_corrections
        edits = {} if waits else dict(self._edits(formers))
        self._wanted = {key: edit for key, edit in edits.items() if edit.texts}
        self.is_current = has_same_source and not self._wanted
        if output and not (self.is_current or self.needs or self.redrafts):
            self.needs.append(Fault(FaultKind.STALE, "its other cells, or its layout"))
        documents = {
            name: replace(part, edits=[edits.get(id(edit), edit) for edit in part.edits])
            for name, part in parts_of(original).items()
        }
        if self.is_current:
            documents = {name: replace(part, edits=[]) for name, part in documents.items()}
        self.document = (
            replace(original, parts=documents) if isinstance(original, Package) else documents[""]
        )

    def _in_columns(self, cells: list[CellEdit]) -> Iterator[_Former]:
        by_texts = {(entry.source, entry.target): entry for entry in self._recorded}
        entries = [_entry(cell, cell, PERSON) for cell in cells]
        present = {(entry.key, entry.source) for entry in entries}
        orphans = {(e.key, e.target): e for e in self._recorded if (e.key, e.source) not in present}
        by_rows = {(entry.key, entry.source, entry.target): entry for entry in self._recorded}
        for cell, now in zip(cells, entries, strict=True):
            if cell.target is None:
                continue
            known = by_rows.get((now.key, now.source, now.target))
            orphan = None if known else orphans.get((now.key, now.target))
            if orphan and orphan.words != now.words:
                yield _Former(cell, now._replace(maker=orphan.maker), is_stale=True)
            else:
                known = known or orphan or by_texts.get((now.source, now.target)) or now
                yield _Former(cell, now._replace(maker=known.maker, lead=known.lead))

    def _in_places(self, olds: list[CellEdit], cells: list[CellEdit]) -> Iterator[_Former]:
        """Find each entry's cell by its text; or if that is edited, by its place."""
        entries = self._recorded
        if not entries:
            if [cell.address for cell in olds] != [cell.address for cell in cells]:
                raise Unmatched("it has no record, and its cells are not those of its source")
            yield from (_Former(o, _entry(c, o, PERSON)) for c, o in zip(cells, olds, strict=True))
            return
        digests, targets = [digest(cell.own_text) for cell in olds], [e.target for e in entries]
        in_order = match_in_order(digests, targets)
        partners = in_order | match_moved(digests, targets, in_order)
        taken = {*partners.values()}
        for new_gap, old_gap in gaps(in_order, len(olds), len(entries)):
            edited = [index for index in new_gap if index not in partners]
            free = {entries[index].key: index for index in old_gap if index not in taken}
            keys = {index: _key(olds[index]) for index in edited}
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
            yield _Former(cell, entry)

    def _carry(self, formers: list[_Former]) -> None:
        """Choose the former cell that each cell keeps. The same text may be in several rows."""
        entries = [_entry(cell, cell, PERSON) for cell in self._cells.values()]
        usable = [former for former in formers if not former.is_stale]
        sources = [entry.source for entry in entries], [former.entry.source for former in usable]
        named = [(f.entry.key, f.entry.source) if f.cell.row_name else None for f in usable]
        partners = match_moved([(entry.key, entry.source) for entry in entries], named, {})
        if self.is_in_place:
            own = {id(former.cell): index for index, former in enumerate(usable)}
            partners = {i: own[key] for i, key in enumerate(self._cells) if key in own}
        taken = {*partners.values()}
        rest = (
            [(i,) if i in partners else each for i, each in enumerate(sources[0])],
            [i if i in taken else each for i, each in enumerate(sources[1])],
        )
        partners |= match_in_order(*rest)
        partners |= match_moved(*sources, partners)
        theirs = [former.entry.words if former.is_persons else None for former in usable]
        partners |= match_moved([entry.words for entry in entries], theirs, partners)
        for index, (key, cell) in enumerate(self._cells.items()):
            former = usable[partners[index]] if index in partners else None
            if former and self._may_keep(cell, former):
                self._kept[key] = former
        kept = {id(former) for former in self._kept.values()}
        texts = {words_of(cell.own_text) for cell in self._cells.values()}
        self._replaced = [
            Fault(FaultKind.EDIT_REPLACED, quoted(former.cell.own_text))
            for former in formers
            if former.entry.is_persons and id(former) not in kept
            if former.is_stale or words_of(former.cell.own_text) not in texts
        ]

    def _may_keep(self, cell: CellEdit, former: _Former) -> bool:
        if self.is_in_place:
            return True
        if "r:id=" in former.cell.content and cell.row_name is None:  # an editor renumbers links
            return False
        if cell.target is not None:
            return former.entry.is_persons
        return bool(cell.texts) and former.entry.maker not in (KEPT, GIVEN)

    def _edits(self, formers: list[_Former]) -> Iterator[tuple[int, Edit]]:
        stale = {id(former.cell) for former in formers if former.is_stale}
        places = {former.entry.key for former in formers if former.cell.own_text}
        for key, cell in self._cells.items():
            former = self._kept.get(key)
            if former and self._is_outdated(key, former.entry):
                self.redrafts += 1
                del self._kept[key]
                yield key, cell.renewed()
            elif former and former.cell.content != cell.content:
                yield key, cell.holding(former.cell.content)
            elif former:
                yield key, replace(cell, texts=(), adds=False)
            elif cell.texts or id(cell) in stale:
                kind = FaultKind.STALE if _key(cell) in places else FaultKind.MISSING
                self.needs.append(Fault(kind, quoted(cell.source_text)))
                yield key, cell.renewed() if id(cell) in stale else cell

    def _is_outdated(self, key: int, entry: Entry) -> bool:
        if entry.maker == GIVEN:
            return False
        if self.review.renews([key], entry):
            return True
        return not entry.is_settled and (
            entry.is_old_draft(self.drafter.digest) or entry.lead != self._lead_of(self._cells[key])
        )

    def listed_texts(self) -> Iterator[Listed]:
        for key, edit in self._wanted.items():
            yield from _listed(key, self._cells[key], edit.texts)

    def _lead_of(self, cell: CellEdit) -> str:
        return self.led_drafter.lead_of([cell.original])

    def own_pairs(self) -> list[Pair]:
        pairs = []
        for key, cell in self._cells.items():
            if former := self._kept.get(key):
                target = former.translation if former.is_persons else None
            else:
                target = None if self.is_in_place else cell.target
            pairs += [(untagged(cell.original), untagged(target))] if target else []
        languages = self._blank.language, self._blank.target_language
        return [pair for pair in pairs if is_fit_to_lead(pair, languages)]

    def finish(self, results: Sequence[Translation]) -> Outcome:
        if self.is_current:
            is_waiting = self._recorded and not self.is_in_place
            entries = self._recorded if is_waiting else self._entries(self._olds, {})
            return Outcome(Written(b"", [], set(), {}), self._whole_record(entries))
        written, numbers = self.write(results), count()
        edits = (edit for part in parts_of(self.document).values() for edit in part.edits)
        indices = {id(edit): [next(numbers) for _ in edit.texts] for edit in edits}
        makers = {
            key: self.maker_of(indices[id(edit)], [key], results, written)
            for key, edit in self._wanted.items()
        }
        output = parse_document(written.content, self._blank, DEFAULT_ENCODING)
        entries = self._entries(_cells_of(output), makers)
        loses_work = bool(self._replaced or (self._of_other_languages and not self.is_in_place))
        return Outcome(written, self._whole_record(entries), self._replaced, loses_work)

    def _whole_record(self, entries: list[Entry]) -> list[Entry]:
        own = [entry._replace(key=self._prefix + entry.key) for entry in entries]
        others = self._of_other_languages if self.is_in_place else []
        return sorted([*own, *others], key=lambda entry: entry.key.rpartition("_")[0])

    def _entries(self, cells: dict[int, CellEdit], makers: dict[int, str]) -> list[Entry]:
        """`cells` are the output's."""
        output = list(cells.values())
        by_address, entries = {cell.address: cell for cell in output}, []
        for index, (key, cell) in enumerate(self._cells.items()):
            if cell.row_name is None:
                written = by_address.get(cell.address, cell)
            else:
                written = output[index] if len(output) == len(self._cells) else cell
            if former := self._kept.get(key):
                maker, lead = former.entry.maker, former.entry.lead
            elif key in makers:
                maker = makers[key]
                is_settled = maker in (PERSON, REVIEWED)
                lead = self.review.lead_of([key]) if is_settled else self._lead_of(cell)
            else:
                maker, lead = KEPT if cell.target is None else GIVEN, ""
            entries.append(_entry(cell, written, maker)._replace(lead=lead))
        return entries


def require_own_column(
    path: Path, blank: Source, encoding: str, other_languages: Sequence[str]
) -> None:
    """Refuse a language that would take another's column for its own, and so seem to be done."""
    content = read_content(path, MAX_PACKAGE_BYTES)

    def filled(language: str | None) -> set[tuple[str, int]]:
        table = parse_document(content, replace(blank, target_language=language), encoding)
        cells = _cells_of(table).values()
        return {(cell.address, cell.start) for cell in cells if cell.target is not None}

    own = filled(blank.target_language)
    for other in other_languages:
        if own & filled(other):
            raise NmtError(
                f"{path}: --to {other} and --to {blank.target_language} would share one column. "
                "Head a column with each of those codes."
            )


def _cells_of(table: Table) -> dict[int, CellEdit]:
    """Return each cell by the id of its edit. So too each paragraph of a chart or text box."""
    cells = {}
    for name, part in parts_of(table).items():
        for number, edit in enumerate(e for e in part.edits if e.texts or isinstance(e, CellEdit)):
            content = part.source.text[edit.start : edit.end]
            text = re.sub("<[^<>]*+>", "", content)
            cells[id(edit)] = (
                edit
                if isinstance(edit, CellEdit)
                else CellEdit(
                    edit.start,
                    edit.end,
                    edit.texts,
                    edit.write,
                    address=f"{name}, text {number + 1}",
                    original=edit.texts[0],
                    source_text=text,
                    own_text=text,
                    content=content,
                    put=str,
                )
            )
    return cells


def _listed(owner: int, cell: CellEdit, texts: Sequence[Marked]) -> Iterator[Listed]:
    """An address changes when a row is put above it, so it is no key."""
    key = key_of(cell.row_name) if cell.row_name else ""
    return (Listed(owner, text, key, cell.address) for text in texts)


def _key(cell: CellEdit) -> str:
    return key_of(cell.address if cell.row_name is None else cell.row_name)


def _entry(cell: CellEdit, written: CellEdit, maker: str) -> Entry:
    source = digest(cell.source_text + cell.original.render())
    words = digest(words_of(cell.source_text))
    return Entry(_key(cell), source, words, digest(written.own_text), maker)


def _is_unmoved(
    index: int, cells: list[CellEdit], entries: list[Entry], partners: dict[int, int]
) -> bool:
    """Return whether a cell is at the address that it was written at, or is beyond either end."""
    return index not in partners or _key(cells[index]) == entries[partners[index]].key
