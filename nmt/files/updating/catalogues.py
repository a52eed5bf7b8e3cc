"""Bring a catalogue up to date: fill what it lacks, and renew what its record shows to be stale."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from rapidfuzz.fuzz import ratio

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
from nmt.files.updating import lists
from nmt.files.updating.agreement import disagreement
from nmt.files.updating.revision import Outcome, Revision
from nmt.files.updating.wordings import Message, OwnTranslations, Wordings, is_confirmed
from nmt.formats.catalogues.merging import Item, Meeting, Merge, constant_in, stated_source
from nmt.formats.core.document import Document, Written
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Holds
from nmt.formats.core.matches import Match
from nmt.formats.core.plurals import missing_branches
from nmt.formats.core.reading import Reading, failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Remark, State, Unit, UnitId
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation

_AND = "-"  # between the digests of a source and of the original that a template has for it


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
    """It is the `Judge` of its own merge."""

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
        self._kept: dict[UnitId, Entry] = {}  # the entries of the translations that stay
        self._stale: dict[UnitId, Match] = {}  # what a changed message said before
        self._outdated_drafts = outdated_drafts
        self._redrafted: set[UnitId] = set()
        self._kept_drafts: dict[UnitId, Unit] = {}  # each with its source's unit
        self._replaced: list[tuple[UnitId, str]] = []  # a person's translations
        self._left_lists: set[UnitId] = set()
        self._misplaced: set[int] = set()  # the starts of messages that may be in the wrong place
        self._former = Wordings()  # of the messages that are gone from the source, or have changed
        self._renamed: dict[UnitId, Message] = {}  # those that take such a wording along
        self._sources: dict[UnitId, Node] = {}
        self._is_rearranged = False
        if output and output.source.text.strip():
            self.document = self._merge(original, output, elsewhere)
        else:
            original, reading = original.in_target_shape()
            self._original, self._sources = original.source, dict(reading.root.walk())
            self.document = self._read(original, reading, ())
        for unit, _ in self.document.filled:
            if unit.id not in self._redrafted:
                kind = FaultKind.STALE if unit.id in self._stale else FaultKind.MISSING
                self.needs.append(Fault(kind, quoted(unit.source)))
        self.redrafts = len(self._redrafted)
        if self._is_rearranged and not (self.needs or self.redrafts):
            self.needs.append(Fault(FaultKind.STALE, "a list's order, or a value that is no text"))

    def _merge(
        self, original: Document, output: Document, elsewhere: Collection[UnitId]
    ) -> Document:
        old_root = tree_of(output.source)
        original, reading = original.in_target_shape()
        with failing_cleanly(original.source.name):
            renaming = list(original.source.format.avoid_clashes(original.source, output.source))
        original = original.changed(renaming)
        new_root = tree_of(original.source) if renaming else reading.root
        self._original, self._sources = original.source, dict(new_root.walk())
        merge = Merge(output.source, original.source, elsewhere, self)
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
                f"The new messages of {original.source.name} do not fit the layout of "
                f"{output.source.name}, which is left as it was. Lay the two out alike."
            )
        for path in self._redrafted & nodes.keys():
            if unit := nodes[path].unit:
                unit.is_redrafted = True
        # In a file of one language, what is copied from the source looks translated.
        again = merge.outdated if self._is_bilingual else merge.copied
        earlier = [
            (nodes[path].start, match) for path, match in self._stale.items() if match.source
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
            if unit := node.unit if self._is_own_source(original) else original:
                yield from _listed(path, unit, unit.edits(again=True))

    def listed_texts(self) -> Iterator[Listed]:
        owners = {id(edit): unit for unit, edits in self.document.filled for edit in edits}
        for edit in (edit for edit in self.document.edits if edit.texts):
            yield from _listed(owners[id(edit)].id, owners[id(edit)], [edit])

    def is_outdated(self, message: Meeting) -> bool:
        old, new = message.units
        entry = self._record.find(key_of(message.earlier_path), digest(old.target))
        is_persons = _is_persons(message.old, entry)
        now = _entry(message.path, new, old.target, PERSON)
        # Where a source is only a key, the text that was translated may not be at hand.
        lacks_original = bool(entry and _AND in entry.source and not new.original)
        if entry and lacks_original and _is_same_source(entry, now):
            now = now._replace(source=entry.source, words=entry.words)
        # msgmerge and lupdate note the source that they took a translation from.
        earlier = old.earlier_source if _is_marked_as_outdated(old, new) else None
        if earlier or (entry and not _is_same_source(entry, now)):
            words = digest(words_of(earlier)) if earlier else entry and entry.words
            firsts = digest(words_of(new.texts[0].source.text)) if earlier and new.texts else None
            if is_persons and words in (now.words, firsts) and not _disagreement(message):
                self._kept[message.path] = now
                return False
            self._note_stale(message, earlier or "", is_persons)
            return True
        is_merged = entry and entry.is_settled and entry.lead and entry.target == now.target
        if entry and is_merged:  # from a review, and only another may change it
            if message.path in self._outdated_drafts and not lacks_original:
                self._redrafted.add(message.path)
                return True
            now = now._replace(maker=PERSON if is_persons else REVIEWED, lead=entry.lead)
        elif entry and not is_persons:
            is_old = entry.is_old_draft(self.drafter.digest)
            if not lacks_original:
                if is_old or message.path in self._outdated_drafts:
                    self._redrafted.add(message.path)
                    return True
                self._kept_drafts[message.path] = old if self._is_own_source(new) else new
            now = now._replace(maker=entry.maker, lead=entry.lead)
        elif reason := self._doubt_about(message, entry):
            now = self.doubt(now, reason, self._output.where(old.start))
        self._kept[message.path] = now
        return False

    def is_constant_outdated(self, constant: Meeting) -> bool:
        old, new = (
            constant_in(self._output, constant.old),
            constant_in(self._original, constant.new),
        )
        entry = self._record.find(key_of(constant.earlier_path))
        if not (entry and old and new) or old == new or entry.source == digest(new):
            return False
        if entry.source == digest(old):
            return True
        reason = f"the source now has {quoted(new)}, but a person has changed this value"
        place = self._output.where(constant.old.start)
        self.doubts.append(Fault(FaultKind.CHECK_BY_HAND, reason, place))
        return False

    def _doubt_about(self, message: Meeting, entry: Entry | None) -> str:
        """Say why a person's translation may be stale, though its record does not show it."""
        if entry and entry.target == digest(message.units[0].target):
            return entry.note if entry.maker == DOUBTFUL else ""
        if message.old.start in self._misplaced:
            reason = "seems to translate another item of the source's list"
        else:
            reason = _disagreement(message) or self._lack_of_forms(message.units[0])
        return reason and f"{quoted(message.units[0].target)} {reason}"

    def _lack_of_forms(self, unit: Unit) -> str:
        texts = (text.target.text for text in unit.texts if text.target)
        language = self._output.target_language
        lacking = next(filter(None, (missing_branches(text, language) for text in texts)), None)
        return f"lacks a plural form of its language ({', '.join(lacking)})" if lacking else ""

    def note_replaced(self, message: Meeting) -> None:
        entry = self._record.find(key_of(message.earlier_path), digest(message.units[0].target))
        self._note_stale(message, message.units[0].source, _is_persons(message.old, entry))

    def _note_stale(self, message: Meeting, earlier_source: str, is_persons: bool) -> None:
        old, new = message.units
        percent = min(int(ratio(earlier_source, new.source)), 99)
        self._stale[message.path] = Match(earlier_source, old.target, percent)
        if is_persons:
            self._replaced.append((message.path, old.target))

    def arrange(self, meeting: Meeting) -> Sequence[Item | None] | None:
        old = meeting.old.children or []
        if recorded := lists.recorded_items(meeting, self._record):
            items = lists.arrange_by_record(meeting, recorded)
        else:
            items, misplaced = lists.arrange_by_meaning(meeting, self.drafter)
            self._misplaced |= {node.start for i in misplaced for _, node in old[i].walk()}
        if items is None:
            place = self._output.where(meeting.old.start)
            self.doubts.append(Fault(FaultKind.LIST_UNMATCHED, place=place))
        if not items:
            self._left_lists.add(meeting.path)
            return None
        ours = {entry.target for item in recorded for entry in item if not entry.is_persons}
        for index in {*range(len(old))} - {item.now for item in items if item}:
            texts = (node.value.text for _, node in old[index].walk() if node.value)
            self._replaced += ((meeting.path, text) for text in texts if digest(text) not in ours)
        return items

    def _is_own_source(self, original: Unit | None) -> bool:
        """Return whether the output's unit has its text to translate, given the source's unit."""
        return self._is_bilingual and not (original and original.original)

    def _persons_messages(
        self, root: Node, again: Collection[UnitId]
    ) -> Iterator[tuple[UnitId, Message]]:
        """Yield the translations that are a person's, and of their source as it is now."""
        if not self._is_bilingual:
            targets = dict(root.walk())
            for path, node in self._sources.items():
                entry, target = self._kept.get(path), targets.get(path)
                if entry and entry.maker == PERSON and node.unit and target and target.unit:
                    yield path, Message(node.unit, target.unit, node.form)
            return
        for path, node in root.walk():
            if not (unit := node.unit) or path in again or not is_confirmed(unit, self._output):
                continue
            source = self._sources.get(path)
            original = source.unit if source else None
            entry = self._kept.get(path) if source else self._record.find(key_of(path))
            if entry and entry.maker == DOUBTFUL:
                continue
            if original and original.original:
                yield path, Message(original, unit)
            elif not (entry and _AND in entry.source):  # whose source is only a key
                yield path, Message(unit, unit, is_in_source=bool(source))

    def _collect_former_wordings(self, root: Node) -> None:
        """A message may have a new key, or the same words in another case."""
        for path, node in root.walk():
            if not (unit := node.unit) or node.is_blank:
                continue
            if self._is_bilingual:
                # A message that the record shows to be stale has its new source already.
                has_changed = path in self._stale and self._stale[path].source == unit.source
                if (has_changed or path not in self._sources) and is_confirmed(unit, self._output):
                    self._former.add(digest(words_of(unit.source)), unit, None)
            elif path not in self._sources:
                entry = self._record.find(key_of(path), digest(unit.target))
                if entry and entry.maker != DOUBTFUL and _is_persons(node, entry):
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
        model = None if unit.id in self._redrafted else self._former.find(unit, form)
        if model and source and source.unit:
            self._renamed[unit.id] = Message(source.unit, model, form)
        return model

    def own_pairs(self) -> list[Pair]:
        return self._own.pairs

    def drafts_with_other_lead(self) -> set[UnitId]:
        drafts = self._kept_drafts.items()
        return {path for path, unit in drafts if self._lead_of(path, unit) != self._kept[path].lead}

    def renewed_for_review(self) -> set[UnitId]:
        if not self.review.is_active:
            return set()
        return {
            path
            for path, entry in self._kept.items()
            if entry.is_settled or path in self._kept_drafts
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
        for unit, own in self._filled_texts():
            # Some of its plural forms may be a person's, or all of its wording.
            is_renewed = unit.id in self._stale or unit.id in self._redrafted
            is_shared = self._is_bilingual and unit.target.strip() and not is_renewed
            if is_shared or (not own and unit.id in self._renamed):
                makers[unit.id] = PERSON
            else:
                makers[unit.id] = self.maker_of(own, [unit.id], results, written) if own else COPIED
        output = replace(
            self.document.source, text=written.parts[""].text, line_numbers=(), is_output=True
        )
        nodes = dict(tree_of(output).walk())
        faults = [
            Fault(FaultKind.EDIT_REPLACED, quoted(text), f"line {output.line(node.start)}")
            for path, text in self._replaced
            if (node := nodes[path])
            and not (node.unit and words_of(node.unit.target) == words_of(text))
        ]
        return Outcome(written, list(self._entries(nodes, makers)), faults, bool(faults))

    def _filled_texts(self) -> Iterator[tuple[Unit, list[int]]]:
        """Yield each unit that gets a translation, with the indices of its texts."""
        numbers = count()
        indices = {id(edit): [next(numbers) for _ in edit.texts] for edit in self.document.edits}
        for unit, edits in self.document.filled:
            yield unit, [index for edit in edits for index in indices[id(edit)]]

    def write(self, results: Sequence[Translation]) -> Written:
        """A warning's note stays on its entry for as long as that is the same draft."""
        written, remarks = super().write(results), {}
        if not self._is_bilingual:
            return written
        for unit, own in self._filled_texts():
            warnings = [text for index in own for text in results[index].warnings]
            if written.rejected & {*own}:
                remarks[unit.id] = Remark([*dict.fromkeys(warnings), FaultKind.WOULD_DAMAGE])
            else:
                is_done = self.review.is_confirmed(unit.id)
                remarks[unit.id] = Remark([*dict.fromkeys(warnings)], is_done)

        def remark(path: UnitId, unit: Unit) -> Remark | None:
            if path in remarks:
                return remarks[path]
            entry = self._kept.get(path)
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
            if self._is_own_source(original.unit if original else None):
                original = node if original or not self._record.find(key_of(path)) else None
            recorded = self._record.find(key_of(path), digest(node.unit.target))
            if path in self._kept and path not in makers:
                yield self._kept[path]
            elif not (original and original.unit) or (
                path not in makers and self._is_left_alone(path)
            ):
                yield from [recorded] if recorded else []
            else:
                maker = makers.get(path, PERSON if self._is_bilingual else COPIED)
                if maker not in (PERSON, REVIEWED):
                    lead = self._lead_of(path, original.unit)
                else:
                    lead = self.review.lead_of([path]) if self.review.maker_of([path]) else ""
                yield _entry(path, original.unit, node.unit.target, maker)._replace(lead=lead)

    def _is_left_alone(self, path: UnitId) -> bool:
        return any(path[:depth] in self._left_lists for depth in range(len(path)))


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
        is_ours = not _is_persons(node, record.find(key_of(path), digest(unit.target)))
        own = [] if node.is_blank or is_ours else [unit.target]
        others = [text for text in unit.other_targets if text not in unit.target]
        if any((stated_source(node) or path, text) not in kept for text in own + others):
            return True
    return False


def tree_of(source: Source) -> Node:
    with failing_cleanly(source.name):
        return read_units(replace(source, faults=[])).root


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


def _entry(path: UnitId, unit: Unit, target: str, maker: str) -> Entry:
    """`unit` is the source's."""
    source = digest(unit.source) + (_AND + digest(unit.original) if unit.original else "")
    words = digest(words_of(unit.original or unit.source))
    return Entry(key_of(path), source, words, digest(target), maker)


def _is_same_source(one: Entry, other: Entry) -> bool:
    """The digests of their originals count only if both have one."""
    pairs = zip(one.source.split(_AND), other.source.split(_AND), strict=False)
    return all(own == theirs for own, theirs in pairs)


def _is_persons(node: Node, entry: Entry | None) -> bool:
    """A draft becomes a person's when they edit it, or take off its mark for review."""
    assert node.unit
    if entry is None or entry.is_persons or entry.target != digest(node.unit.target):
        return True
    return not node.value and any(text.state is State.TRANSLATED for text in node.unit.texts)


def _is_marked_as_outdated(old: Unit, new: Unit) -> bool:
    """A note of an earlier source that came from the template says nothing of the translation."""
    is_templates_note = old.earlier_source == new.earlier_source and not new.target.strip()
    return any(text.state is State.FUZZY for text in old.texts) and not is_templates_note


def _disagreement(message: Meeting) -> str:
    old, new = message.units
    sources = [text.source for text in (new if message.old.value or new.original else old).texts]
    is_form = bool(message.old.form and message.old.form.category != "other") or len(sources) > 1
    reasons = (
        disagreement(source.marked, text.target.marked, is_form)
        for source, text in zip(sources, old.texts, strict=False)
        if text.target and text.target.text.strip()
    )
    return next(filter(None, reasons), "")
