"""Judge by a catalogue's record which translations stay, which are stale, and whose they are."""

from collections.abc import Collection, Sequence

from rapidfuzz.fuzz import ratio

from nmt.files.records import (
    DOUBTFUL,
    PERSON,
    REVIEWED,
    Entry,
    Record,
    digest,
    key_of,
    quoted,
    words_of,
)
from nmt.files.updating import lists
from nmt.files.updating.agreement import disagreement
from nmt.files.updating.revision import Revision
from nmt.formats.catalogues.merging import Item, Meeting, constant_in
from nmt.formats.core.format import Holds
from nmt.formats.core.matches import Match
from nmt.formats.core.plurals import missing_branches
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import State, Unit, UnitId
from nmt.text.faults import Fault, FaultKind

_AND = "-"  # between the digests of a source and of the original that a template has for it


class RecordJudge:
    """The `Judge` of one merge. Its public attributes hold what it has decided."""

    def __init__(
        self,
        revision: Revision,
        record: Record,
        output: Source,
        original: Source,
        outdated_drafts: Collection[UnitId],
    ) -> None:
        """`outdated_drafts` are made again, though their sources are the same."""
        self._revision, self._record, self._outdated_drafts = revision, record, outdated_drafts
        self._output, self._original = output, original
        self.kept: dict[UnitId, Entry] = {}  # the entries of the translations that stay
        self.kept_drafts: dict[UnitId, Unit] = {}  # each with its source's unit
        self.stale: dict[UnitId, Match] = {}  # what a changed message said before
        self.redrafted: set[UnitId] = set()
        self.replaced: list[tuple[UnitId, str]] = []  # a person's translations
        self._left_lists: set[UnitId] = set()
        self._misplaced: set[int] = set()  # the starts of messages that may be in the wrong place

    def is_outdated(self, message: Meeting) -> bool:
        old, new = message.units
        entry = self._record.find(key_of(message.earlier_path), digest(old.target))
        is_persons = is_persons_message(message.old, entry)
        now = message_entry(message.path, new, old.target, PERSON)
        # Where a source is only a key, the text that was translated may not be at hand.
        lacks_original = bool(entry and has_original(entry) and not new.original)
        if entry and lacks_original and _is_same_source(entry, now):
            now = now._replace(source=entry.source, words=entry.words)
        # msgmerge and lupdate note the source that they took a translation from.
        earlier = old.earlier_source if _is_marked_as_outdated(old, new) else None
        if earlier or (entry and not _is_same_source(entry, now)):
            words = digest(words_of(earlier)) if earlier else entry and entry.words
            firsts = digest(words_of(new.texts[0].source.text)) if earlier and new.texts else None
            if is_persons and words in (now.words, firsts) and not _disagreement(message):
                self.kept[message.path] = now
                return False
            self._note_stale(message, earlier or "", is_persons)
            return True
        is_merged = entry and entry.is_settled and entry.lead and entry.target == now.target
        if entry and is_merged:  # from a review, and only another may change it
            if message.path in self._outdated_drafts and not lacks_original:
                self.redrafted.add(message.path)
                return True
            now = now._replace(maker=PERSON if is_persons else REVIEWED, lead=entry.lead)
        elif entry and not is_persons:
            is_old = entry.is_old_draft(self._revision.drafter.digest)
            if not lacks_original:
                if is_old or message.path in self._outdated_drafts:
                    self.redrafted.add(message.path)
                    return True
                self.kept_drafts[message.path] = old if self.has_own_source(new) else new
            now = now._replace(maker=entry.maker, lead=entry.lead)
        elif reason := self._doubt_about(message, entry):
            now = self._revision.doubt(now, reason, self._output.where(old.start))
        self.kept[message.path] = now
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
        self._revision.doubts.append(Fault(FaultKind.CHECK_BY_HAND, reason, place))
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
        self._note_stale(message, message.units[0].source, is_persons_message(message.old, entry))

    def _note_stale(self, message: Meeting, earlier_source: str, is_persons: bool) -> None:
        old, new = message.units
        percent = min(int(ratio(earlier_source, new.source)), 99)
        self.stale[message.path] = Match(earlier_source, old.target, percent)
        if is_persons:
            self.replaced.append((message.path, old.target))

    def arrange(self, meeting: Meeting) -> Sequence[Item | None] | None:
        old = meeting.old.children or []
        if recorded := lists.recorded_items(meeting, self._record):
            items = lists.arrange_by_record(meeting, recorded)
        else:
            items, misplaced = lists.arrange_by_meaning(meeting, self._revision.drafter)
            self._misplaced |= {node.start for i in misplaced for _, node in old[i].walk()}
        if items is None:
            place = self._output.where(meeting.old.start)
            self._revision.doubts.append(Fault(FaultKind.LIST_UNMATCHED, place=place))
        if not items:
            self._left_lists.add(meeting.path)
            return None
        ours = {entry.target for item in recorded for entry in item if not entry.is_persons}
        for index in {*range(len(old))} - {item.now for item in items if item}:
            texts = (node.value.text for _, node in old[index].walk() if node.value)
            self.replaced += ((meeting.path, text) for text in texts if digest(text) not in ours)
        return items

    def is_left_alone(self, path: UnitId) -> bool:
        """Return whether a message is in a list that could not, or must not, be rearranged."""
        return any(path[:depth] in self._left_lists for depth in range(len(path)))

    def has_own_source(self, original: Unit | None) -> bool:
        """Return whether the output's unit has its text to translate, given the source's unit."""
        is_bilingual = self._original.format.holds is Holds.BOTH_LANGUAGES
        return is_bilingual and not (original and original.original)


def message_entry(path: UnitId, unit: Unit, target: str, maker: str) -> Entry:
    """`unit` is the source's."""
    source = digest(unit.source) + (_AND + digest(unit.original) if unit.original else "")
    words = digest(words_of(unit.original or unit.source))
    return Entry(key_of(path), source, words, digest(target), maker)


def has_original(entry: Entry) -> bool:
    """Return whether a template had the text to translate, beside a source that is only a key."""
    return _AND in entry.source


def _is_same_source(one: Entry, other: Entry) -> bool:
    """The digests of their originals count only if both have one."""
    pairs = zip(one.source.split(_AND), other.source.split(_AND), strict=False)
    return all(own == theirs for own, theirs in pairs)


def is_persons_message(node: Node, entry: Entry | None) -> bool:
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
