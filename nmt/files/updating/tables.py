"""Bring a table or a workbook up to date. The source gives the layout, and cells are carried in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nmt.errors import NmtError, UsageError
from nmt.files.drafter import Drafter, Pair
from nmt.files.reading import parse_document
from nmt.files.records import (
    PERSON,
    REVIEWED,
    WHOLE_FILE,
    Entry,
    Record,
    key_of,
    quoted,
    words_of,
)
from nmt.files.review.merging import FileReview, Listed
from nmt.files.updating.former_cells import (
    GIVEN,
    KEPT,
    FormerCell,
    Table,
    cell_entry,
    cell_key,
    cells_of,
    find_in_columns,
    find_in_places,
)
from nmt.files.updating.matching import match_in_order, match_moved
from nmt.files.updating.parts import untagged
from nmt.files.updating.revision import Outcome, Revision
from nmt.files.updating.screening import is_fit_to_lead
from nmt.formats.core.document import Document, Written, read_content
from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.office.archive import MAX_PACKAGE_BYTES
from nmt.formats.office.cells import CellEdit
from nmt.formats.office.ooxml import DRAWING
from nmt.formats.office.package import parts_of, replace_parts
from nmt.spans.marked import Marked
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation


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
        self._cells = cells_of(original)
        olds = self._olds = cells_of(output) if output else {}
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
        self._is_in_place = bool(output and has_same_source and (has_columns or not self._cells))
        # If it has no column for the source, its changed cells are written apart, and patched in.
        whole = record and record.find(WHOLE_FILE)
        has_persons_work = is_edited or bool(whole and whole.is_persons)
        is_patched = has_same_source and has_persons_work and not self._is_in_place
        self._patched = output if is_patched else None
        self.keeps_layout = self._is_in_place or is_patched
        if output and self._is_in_place:
            original, self._cells = output, olds
        self.review.locate(
            listed
            for key, cell in self._cells.items()
            for listed in _listed(key, cell, cell.texts or [cell.original])
        )
        formers: list[FormerCell] = []
        if has_columns:
            formers += find_in_columns([*olds.values()], self._recorded)
        elif output:
            formers += find_in_places([*olds.values()], [*self._cells.values()], self._recorded)
        self._kept: dict[int, FormerCell] = {}  # by the id of the edit, like `_cells`
        self._renewed: dict[int, FormerCell] = {}
        self._replaced: list[Fault] = []
        self._carry(formers)
        # A person may have built on an edited workbook's drafts, so they wait for a correction.
        waits = is_patched and is_edited and not self.review.has_corrections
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
        self.document = replace_parts(original, documents)

    def _carry(self, formers: list[FormerCell]) -> None:
        """Choose the former cell that each cell keeps. The same text may be in several rows."""
        entries = [cell_entry(cell, cell, PERSON) for cell in self._cells.values()]
        usable = [former for former in formers if not former.is_stale]
        sources = [entry.source for entry in entries], [former.entry.source for former in usable]
        named = [(f.entry.key, f.entry.source) if f.cell.row_name else None for f in usable]
        partners = match_moved([(entry.key, entry.source) for entry in entries], named, {})
        if self._is_in_place:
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

    def _may_keep(self, cell: CellEdit, former: FormerCell) -> bool:
        if self._is_in_place:
            return True
        if "r:id=" in former.cell.content and cell.row_name is None:  # an editor renumbers links
            return False
        if cell.target is not None:
            return former.entry.is_persons
        return bool(cell.texts) and former.entry.maker not in (KEPT, GIVEN)

    def _edits(self, formers: list[FormerCell]) -> Iterator[tuple[int, Edit]]:
        stale = {id(former.cell) for former in formers if former.is_stale}
        places = {former.entry.key for former in formers if former.cell.own_text}
        for key, cell in self._cells.items():
            former = self._kept.get(key)
            if self._patched and not (former and former.may_change):
                yield key, replace(cell, texts=(), adds=False)
            elif former and self._is_outdated(key, former.entry):
                self.redrafts += 1
                self._renewed[key] = self._kept.pop(key)
                yield key, cell.renewed()
            elif former and former.cell.content != cell.content:
                yield key, cell.holding(former.cell.content)
            elif former:
                yield key, replace(cell, texts=(), adds=False)
            elif cell.texts or id(cell) in stale:
                kind = FaultKind.STALE if cell_key(cell) in places else FaultKind.MISSING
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
                target = None if self._is_in_place else cell.target
            pairs += [(untagged(cell.original), untagged(target))] if target else []
        languages = self._blank.language, self._blank.target_language
        return [pair for pair in pairs if is_fit_to_lead(pair, languages)]

    def finish(self, results: Sequence[Translation]) -> Outcome:
        if self.is_current:
            is_waiting = self._recorded and not self._is_in_place
            entries = self._recorded if is_waiting else self._entries(self._olds, {})
            return Outcome.unchanged(self._whole_record(entries))
        written = self.write(results)
        makers = {
            key: self.maker_of([edit], [key], results, written)
            for key, edit in self._wanted.items()
        }
        output = parse_document(written.content, self._blank, DEFAULT_ENCODING)
        if self._patched:
            return self._patch(self._patched, written, cells_of(output), makers)
        entries = self._entries(cells_of(output), makers)
        loses_work = bool(self._replaced or (self._of_other_languages and not self._is_in_place))
        return Outcome(written, self._whole_record(entries), self._replaced, loses_work)

    def _patch(
        self, output: Table, written: Written, cells: dict[int, CellEdit], makers: dict[int, str]
    ) -> Outcome:
        """Put the renewed cells, which are among the `written` table's, into the old output."""
        by_address = {cell.address: cell for cell in cells.values()}
        entries = dict(zip(self._cells, self._entries(cells, makers), strict=True))
        contents, renewed = {}, {}
        for key, former in self._renewed.items():
            contents[id(former.cell)] = by_address[self._cells[key].address].content
            renewed[former.entry.key] = entries[key]._replace(key=former.entry.key)

        def edits(part: Document) -> Iterator[Edit]:
            for edit in part.edits:
                if (old := self._olds.get(id(edit))) and id(old) in contents:
                    yield old.holding(contents[id(old)])
                # These have formulas worked out again. A drawing's would turn it a second time.
                elif not old and part.source.format is not DRAWING:
                    yield edit

        parts = {
            name: replace(part, edits=[*edits(part)]) for name, part in parts_of(output).items()
        }
        content = replace_parts(output, parts).write(()).content
        record = [renewed.get(entry.key, entry) for entry in self._recorded]
        return Outcome(replace(written, content=content), record)

    def _whole_record(self, entries: list[Entry]) -> list[Entry]:
        own = [entry._replace(key=self._prefix + entry.key) for entry in entries]
        others = self._of_other_languages if self._is_in_place else []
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
            entries.append(cell_entry(cell, written, maker)._replace(lead=lead))
        return entries


def require_own_column(
    path: Path, blank: Source, encoding: str, other_languages: Sequence[str]
) -> None:
    """Refuse a language that would take another's column for its own, and so seem to be done."""
    content = read_content(path, MAX_PACKAGE_BYTES)

    def filled(language: str | None) -> set[tuple[str, int]]:
        table = parse_document(content, replace(blank, target_language=language), encoding)
        cells = cells_of(table).values()
        return {(cell.address, cell.start) for cell in cells if cell.target is not None}

    own = filled(blank.target_language)
    for other in other_languages:
        if own & filled(other):
            raise NmtError(
                f"{path}: --to {other} and --to {blank.target_language} would share one column. "
                "Head a column with each of those codes."
            )


def _listed(owner: int, cell: CellEdit, texts: Sequence[Marked]) -> Iterator[Listed]:
    """An address changes when a row is put above it, so it is no key."""
    key = key_of(cell.row_name) if cell.row_name else ""
    return (Listed(owner, text, key, cell.address) for text in texts)
