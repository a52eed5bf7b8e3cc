"""Bring a catalogue up to date: fill what it lacks, and renew what its record shows to be stale."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from nmt.errors import NmtError
from nmt.files.drafter import Drafter, Pair
from nmt.files.records import (
    COPIED,
    DOUBTFUL,
    NONE,
    PERSON,
    REVIEWED,
    Entry,
    Record,
    digest,
    key_of,
    quoted,
    words_of,
)
from nmt.files.review.merging import FileReview, Listed
from nmt.files.updating.judge import RecordJudge, has_original, is_persons_message, message_entry
from nmt.files.updating.revision import Outcome, Revision
from nmt.files.updating.wordings import Message, OwnTranslations, Wordings, is_confirmed
from nmt.formats.catalogues.merging import Merge, constant_in, stated_source
from nmt.formats.core.document import Document, Written
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Holds
from nmt.formats.core.reading import Reading, failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Remark, State, Unit, UnitId
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation


def revise(
    original: Document,
    drafter: Drafter,
    review: FileReview,
    output: Document,
    record: Record,
    elsewhere: Collection[UnitId],
) -> "CatalogueRevision":
    """Only a merge shows which translations lead, so the drafts that they outdate need another."""
    revision = CatalogueRevision(original, drafter, review, output, record, elsewhere)
    if outdated := revision.drafts_with_other_lead() | revision.renewed_for_review():
        return CatalogueRevision(original, drafter, review, output, record, elsewhere, outdated)
    return revision


class CatalogueRevision(Revision):
    document: Document

    def __init__(
        self,
        original: Document,
        drafter: Drafter,
        review: FileReview | None = None,
        output: Document | None = None,
        record: Record | None = None,
        elsewhere: Collection[UnitId] = (),
        outdated_drafts: Collection[UnitId] = (),
    ) -> None:
        """Neither document has been read yet. `elsewhere` has the keys that other files supply."""
        super().__init__(drafter, review)
        self._record, self._output = record or Record(), (output or original).source
        self._is_bilingual = original.source.format.holds is Holds.BOTH_LANGUAGES
        self._former = Wordings()  # of the messages that are gone from the source, or have changed
        self._renamed: dict[UnitId, Message] = {}  # those that take such a wording along
        self._is_rearranged = False
        original, reading = original.in_target_shape()
        if output and not output.source.text.strip():
            output = None
        new_root = reading.root
        if output:
            original, new_root = _without_clashes(original, new_root, output.source)
        self._original, self._sources = original.source, dict(new_root.walk())
        self._judge = RecordJudge(self, self._record, self._output, self._original, outdated_drafts)
        if output:
            self.document = self._merge(new_root, output, elsewhere)
        else:
            self.document = self._read(original, reading, ())
        for unit, _ in self.document.filled:
            if unit.id not in self._judge.redrafted:
                kind = FaultKind.STALE if unit.id in self._judge.stale else FaultKind.MISSING
                self.needs.append(Fault(kind, quoted(unit.source)))
        self.redrafts = len(self._judge.redrafted)
        if self._is_rearranged and not (self.needs or self.redrafts):
            self.needs.append(Fault(FaultKind.STALE, "a list's order, or a value that is no text"))

    def _merge(self, new_root: Node, output: Document, elsewhere: Collection[UnitId]) -> Document:
        old_root = tree_of(output.source)
        merge = Merge(output.source, self._original, elsewhere, self._judge)
        merged = output.changed(list(merge.edits(old_root, new_root)), keeps_line_numbers=False)
        self._is_rearranged = merged.source.text != output.source.text
        self._collect_former_wordings(old_root)
        try:
            reading = read_units(merged.source)
            nodes = dict(reading.root.walk())
        except NmtError:
            nodes = {}
        if not nodes or not merge.copied <= nodes.keys():
            raise NmtError(
                f"The new messages of {self._original.name} do not fit the layout of "
                f"{output.source.name}, which is left as it was. Lay the two out alike."
            )
        for path in self._judge.redrafted & nodes.keys():
            if unit := nodes[path].unit:
                unit.is_redrafted = True
        # In a file of one language, what is copied from the source looks translated.
        again = merge.outdated if self._is_bilingual else merge.copied
        earlier = [
            (nodes[path].start, match) for path, match in self._judge.stale.items() if match.source
        ]
        return replace(self._read(merged, reading, again), earlier=earlier)

    def _read(self, document: Document, reading: Reading, again: Collection[UnitId]) -> Document:
        """Find what people have translated, and then what is left to translate."""
        sources = [node.unit for node in self._sources.values() if node.unit]
        languages = self._original.language, self._original.target_language
        self.review.locate(self._all_texts(reading.root))
        messages = dict(self._persons_messages(reading.root, again))
        self._own = OwnTranslations([*messages.values()], sources, languages)
        document = document.read(again, self._wording_for, reading)
        # In a file of both languages, a renamed message is marked for review, and so cannot lead.
        if self._renamed and not self._is_bilingual:
            messages |= self._renamed
            in_order = [messages[path] for path in self._sources if path in messages]
            self._own = OwnTranslations(in_order, sources, languages)
        return document

    def _all_texts(self, root: Node) -> Iterator[Listed]:
        """Yield the texts that translating the whole catalogue would take."""
        for path, node in root.walk():
            source = self._sources.get(path)
            original = source.unit if source else None
            if unit := node.unit if self._judge.has_own_source(original) else original:
                yield from _listed(path, unit, unit.edits(again=True))

    def listed_texts(self) -> Iterator[Listed]:
        owners = {id(edit): unit for unit, edits in self.document.filled for edit in edits}
        for edit in (edit for edit in self.document.edits if edit.texts):
            yield from _listed(owners[id(edit)].id, owners[id(edit)], [edit])

    def _persons_messages(
        self, root: Node, again: Collection[UnitId]
    ) -> Iterator[tuple[UnitId, Message]]:
        """Yield the translations that are a person's, and of their source as it is now."""
        if not self._is_bilingual:
            targets = dict(root.walk())
            for path, node in self._sources.items():
                entry, target = self._judge.kept.get(path), targets.get(path)
                if entry and entry.maker == PERSON and node.unit and target and target.unit:
                    yield path, Message(node.unit, target.unit, node.form)
            return
        for path, node in root.walk():
            if not (unit := node.unit) or path in again or not is_confirmed(unit, self._output):
                continue
            source = self._sources.get(path)
            original = source.unit if source else None
            entry = self._judge.kept.get(path) if source else self._record.find(key_of(path))
            if entry and entry.maker == DOUBTFUL:
                continue
            if original and original.original:
                yield path, Message(original, unit)
            elif not (entry and has_original(entry)):  # whose source is only a key
                yield path, Message(unit, unit, is_in_source=bool(source))

    def _collect_former_wordings(self, root: Node) -> None:
        """A message may have a new key, or the same words in another case."""
        for path, node in root.walk():
            if not (unit := node.unit) or node.is_blank:
                continue
            if self._is_bilingual:
                # A message that the record shows to be stale has its new source already.
                has_changed = (
                    path in self._judge.stale and self._judge.stale[path].source == unit.source
                )
                if (has_changed or path not in self._sources) and is_confirmed(unit, self._output):
                    self._former.add(digest(words_of(unit.source)), unit, None)
            elif path not in self._sources:
                entry = self._record.find(key_of(path), digest(unit.target))
                if entry and entry.maker != DOUBTFUL and is_persons_message(node, entry):
                    self._former.add(entry.words, unit, node.form)

    def _wording_for(self, unit: Unit) -> Unit | None:
        """Return a person's translation of the same words.

        That of another message in use is only a draft for this one, whose context may differ. That
        of a former message is carried over, and stays a person's.
        """
        if self.review.has_rows([unit.id]):
            return None
        source = self._sources.get(unit.id)
        form = source.form if source else None
        if model := self._own.wordings.find(unit, form):
            return model
        model = None if unit.id in self._judge.redrafted else self._former.find(unit, form)
        if model and source and source.unit:
            self._renamed[unit.id] = Message(source.unit, model, form)
        return model

    def own_pairs(self) -> list[Pair]:
        return self._own.pairs

    def drafts_with_other_lead(self) -> set[UnitId]:
        drafts = self._judge.kept_drafts.items()
        return {
            path
            for path, unit in drafts
            if self._lead_of(path, unit) != self._judge.kept[path].lead
        }

    def renewed_for_review(self) -> set[UnitId]:
        if not self.review.is_active:
            return set()
        return {
            path
            for path, entry in self._judge.kept.items()
            if entry.is_settled or path in self._judge.kept_drafts
            if (self._is_bilingual or path in self._texts_in_source)
            and self.review.renews([path], entry)
        }

    def _lead_of(self, path: UnitId, unit: Unit) -> str:
        """Return a digest of what people's translations would give the source's `unit`."""
        source, lead = self._sources.get(path), ""
        if model := self._own.wordings.find(unit, source.form if source else None):
            lead = digest("\0".join(text.render() for text in model.plain_targets().values()))
        elif self.led_drafter.has_memory:
            lead = self.led_drafter.lead_of(unit.plain_sources(self._original.target_language))
        return lead if lead and (self._is_bilingual or path in self._texts_in_source) else ""

    @cached_property
    def _texts_in_source(self) -> set[UnitId]:
        """The other strings of a file of one language, such as its settings, are only copied."""
        with failing_cleanly(self._original.name):
            return {unit.id for unit in read_units(replace(self._original, faults=[])).units()}

    def finish(self, results: Sequence[Translation]) -> Outcome:
        written = self.write(results)
        makers = {}
        for unit, edits in self.document.filled:
            has_texts = any(edit.texts for edit in edits)
            # Some of its plural forms may be a person's, or all of its wording.
            is_renewed = unit.id in self._judge.stale or unit.id in self._judge.redrafted
            is_shared = self._is_bilingual and unit.target.strip() and not is_renewed
            if is_shared or (not has_texts and unit.id in self._renamed):
                makers[unit.id] = PERSON
            elif has_texts:
                makers[unit.id] = self.maker_of(edits, [unit.id], results, written)
            else:
                makers[unit.id] = COPIED
        output = replace(
            self.document.source, text=written.parts[""].text, line_numbers=(), is_output=True
        )
        nodes = dict(tree_of(output).walk())
        faults = [
            Fault(FaultKind.EDIT_REPLACED, quoted(text), f"line {output.line(node.start)}")
            for path, text in self._judge.replaced
            if (node := nodes[path])
            and not (node.unit and words_of(node.unit.target) == words_of(text))
        ]
        return Outcome(written, list(self._entries(nodes, makers)), faults, bool(faults))

    def write(self, results: Sequence[Translation]) -> Written:
        """A warning's note stays on its entry for as long as that is the same draft."""
        written, remarks = super().write(results), {}
        if not self._is_bilingual:
            return written
        for unit, edits in self.document.filled:
            own = self.indices_of(edits)
            warnings = [text for index in own for text in results[index].warnings]
            if written.rejected & {*own}:
                remarks[unit.id] = Remark([*dict.fromkeys(warnings), FaultKind.WOULD_DAMAGE])
            else:
                is_done = self.review.is_confirmed(unit.id)
                remarks[unit.id] = Remark([*dict.fromkeys(warnings)], is_done)

        def remark(path: UnitId, unit: Unit) -> Remark | None:
            if path in remarks:
                return remarks[path]
            entry = self._judge.kept.get(path)
            is_marked = any(text.state is State.FUZZY for text in unit.texts)
            return None if is_marked and not (entry and entry.is_persons) else Remark()

        if not (any(map(any, remarks.values())) or "nmt" in written.parts[""].text):
            return written
        return self.document.with_remarks(written, remark)

    def _entries(self, nodes: dict[UnitId, Node], makers: dict[UnitId, str]) -> Iterator[Entry]:
        for path, node in nodes.items():
            original = self._sources.get(path)
            constant = original and not self._is_bilingual and constant_in(self._original, original)
            if constant and not node.unit:
                yield Entry(key_of(path), digest(constant), NONE, NONE, COPIED)
                continue
            if not node.unit or node.is_blank:
                continue
            if self._judge.has_own_source(original.unit if original else None):
                original = node if original or not self._record.find(key_of(path)) else None
            recorded = self._record.find(key_of(path), digest(node.unit.target))
            if path in self._judge.kept and path not in makers:
                yield self._judge.kept[path]
            elif not (original and original.unit) or (
                path not in makers and self._judge.is_left_alone(path)
            ):
                yield from [recorded] if recorded else []
            else:
                maker = makers.get(path, PERSON if self._is_bilingual else COPIED)
                if maker not in (PERSON, REVIEWED):
                    lead = self._lead_of(path, original.unit)
                else:
                    lead = self.review.merged_lead_of([path])
                yield message_entry(path, original.unit, node.unit.target, maker)._replace(
                    lead=lead
                )


def holds_persons_work(output: Source, record: Record, new: Source) -> bool:
    """Return whether a catalogue has a translation that is not ours, and that `new` lacks."""

    def translations(source: Source) -> Iterator[tuple[UnitId, Node, Unit]]:
        nodes = tree_of(source).walk()
        return ((path, node, node.unit) for path, node in nodes if node.unit)

    kept = {
        (stated_source(node) or path, text)
        for path, node, unit in translations(new)
        for text in (unit.target, *unit.other_targets)
    }
    for path, node, unit in translations(output):
        is_ours = not is_persons_message(node, record.find(key_of(path), digest(unit.target)))
        own = [] if node.is_blank or is_ours else [unit.target]
        others = [text for text in unit.other_targets if text not in unit.target]
        if any((stated_source(node) or path, text) not in kept for text in own + others):
            return True
    return False


def tree_of(source: Source) -> Node:
    with failing_cleanly(source.name):
        return read_units(replace(source, faults=[])).root


def _without_clashes(original: Document, root: Node, output: Source) -> tuple[Document, Node]:
    """Return the source and its tree, with nodes that are safe to copy into the output."""
    with failing_cleanly(original.source.name):
        renaming = list(original.source.format.avoid_clashes(original.source, output))
    renamed = original.changed(renaming)
    return renamed, tree_of(renamed.source) if renaming else root


def _listed(path: UnitId, unit: Unit, edits: Iterable[Edit]) -> Iterator[Listed]:
    """A key that is a number changes when another message is put before it."""
    keys = [part for key in path for part in (key if isinstance(key, tuple) else [key])]
    is_numbered = any(isinstance(key, int) or str(key).isdecimal() for key in keys)
    names = [str(key) for key in keys if key not in (None, "") and str(key) not in unit.source]
    for text in (text for edit in edits for text in edit.texts):
        counts = [span.example for span in text.spans if span.example]
        label = [".".join(names), f"for a count of {counts[0]}" if len({*counts}) == 1 else ""]
        key = "" if is_numbered else key_of([path, counts])
        yield Listed(path, text, key, ", ".join(filter(None, label)))
