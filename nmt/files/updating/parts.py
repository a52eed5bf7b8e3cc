"""Compare one part of a document with the record of its translation, passage by passage."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nmt.files.drafter import Pair
from nmt.files.records import COPIED, DOUBTFUL, NONE, PERSON, Entry, quoted
from nmt.files.updating.agreement import disagreement
from nmt.files.updating.matching import gaps, match_in_order, match_moved
from nmt.files.updating.passages import Held, Passage, find_entries, target_of
from nmt.files.updating.revision import Revision, Unmatched
from nmt.files.updating.screening import is_fit_to_lead
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit, Spliced
from nmt.spans.marked import Marked, joined
from nmt.text.faults import Fault, FaultKind

_TANGLED = "its source has changed where paragraphs have been added, joined or split in it"
_UNLIKE = "it has no record, and its paragraphs are not those of its source"


@dataclass
class Finished:
    entries: list[Entry]
    faults: list[Fault]
    content: bytes | None = None  # if it is not what translating wrote
    places: list[str] = field(default_factory=list)  # of the texts in `content`


Maker = Callable[[Sequence[Edit]], str]


class Part(ABC):
    """A document, or one member of a zip file."""

    def __init__(self, revision: Revision, original: Document, key: str) -> None:
        self._revision, self._original, self._key = revision, original, key
        self._passages = self._passages_of(original)
        self._old: Document | None = None
        self._entries: Sequence[Entry] = ()
        self._held: list[Held] = []
        self._opening: list[int] = []
        self._kept: dict[int, int] = {}  # the entry of each passage whose translation stays
        self._redrafted: set[int] = set()
        self._in_order: dict[int, int] = {}
        self._dropped: list[int] = []  # the entries whose source is gone or has changed
        self.is_current = not any(passage.edits for passage in self._passages)

    @abstractmethod
    def _passages_of(self, document: Document) -> list[Passage]: ...

    @abstractmethod
    def _digests(self, output: Document, start: int = 0, end: int | None = None) -> list[str]:
        """Return a digest for each line or paragraph of an output, or of a range of it."""

    @abstractmethod
    def _text_and_place(self, lines: Sequence[int]) -> tuple[str, str]:
        """Return some lines or paragraphs of the old output, and where they are."""

    @abstractmethod
    def _old_edits(self) -> Iterator[tuple[Edit, Iterable[int]]]:
        """Yield each paragraph of the old output, with the indices of the lines that it is on."""

    @abstractmethod
    def to_translate(self) -> Document:
        """Return the source, with only the edits that are needed."""

    @abstractmethod
    def finish(self, document: Document, written: Spliced, maker: Maker) -> Finished: ...

    def adopt(self, output: Document) -> list[Entry]:
        """Return a record for an output that has none, in which every translation is a person's."""
        self._old, theirs = output, self._passages_of(output)
        if [bool(each.edits) for each in theirs] != [bool(each.edits) for each in self._passages]:
            raise Unmatched(_UNLIKE)
        entries = []
        for own, other in zip(self._passages, theirs, strict=True):
            maker = COPIED if own.source == other.source and not own.edits else PERSON
            entry = self._entry(own, self._digests(output, other.start, other.end), maker)
            sides = (
                joined([t for edit in each.edits for t in edit.texts]) for each in (own, other)
            )
            is_cut = any(edit.joints for edit in own.edits + other.edits)
            if own.edits and not is_cut and (reason := disagreement(next(sides), next(sides))):
                entry = entry._replace(
                    maker=DOUBTFUL, note=f"{quoted(other.edits[0].texts[0].render())} {reason}"
                )
            entries.append(entry)
        return entries

    def compare(self, output: Document, entries: Sequence[Entry]) -> None:
        self._old, self._entries = output, entries
        self._opening, self._held = find_entries(entries, self._digests(output))
        passages, known = self._passages, [e if e.source != NONE else None for e in entries]
        self._in_order = match_in_order([p.source for p in passages], [e.source for e in entries])
        # Only a text is followed when it moves. Lines of layout, such as a cue's number, recur.
        texts = [e and e.source if e and e.words != NONE else None for e in known]
        partners = self._in_order | match_moved([p.source for p in passages], texts, self._in_order)
        theirs = [
            e.words if e and e.words != NONE and self._is_persons(i) else None
            for i, e in enumerate(known)
        ]
        partners |= match_moved([p.words for p in passages], theirs, partners)
        taken = {*partners.values()}
        self._dropped = [index for index, e in enumerate(known) if e and index not in taken]
        for passage, index in partners.items():
            entry, held = entries[index], self._held[index]
            if not held.is_edited and entry.is_old_draft(self._revision.drafter.digest):
                self._redrafted.add(passage)
                continue
            self._kept[passage] = index
            if entry.maker == DOUBTFUL and not held.is_edited:
                self._revision.doubt(entry, entry.note, self._text_and_place(held.lines)[1])
        order = [partners.get(index) for index in range(len(passages))]
        wanted = [index for index, entry in enumerate(known) if entry]
        self.is_current = order == wanted and not self._redrafted
        self._require_untangled(partners)

    def _require_untangled(self, partners: dict[int, int]) -> None:
        """Entries whose lines cannot be told apart must stay, and stay together."""
        places = {index: passage for passage, index in partners.items()}
        for index, held in enumerate(self._held):
            follows = index > 0 and self._held[index - 1].is_tangled and not held.lines
            stays = index in places and (not follows or places[index] - 1 == places.get(index - 1))
            if held.is_tangled and self._entries[index].source != NONE and not stays:
                raise Unmatched(_TANGLED)

    def _is_persons(self, index: int) -> bool:
        return self._held[index].is_edited or self._entries[index].is_persons

    def own_pairs(self) -> Iterator[Pair]:
        """Yield each text that a person has edited, with its source.

        A subtitle's sentence may run over several passages. So texts are paired where the same
        passages have as many of them in the source as in the output.
        """
        if not self._persons_passages:
            return
        kept = ((passage, self._held[index]) for passage, index in self._kept.items())
        owners = {line: passage for passage, held in kept for line in held.lines}
        targets = defaultdict[frozenset[int | None], list[Marked]](list)
        for edit, lines in self._old_edits():
            targets[frozenset(map(owners.get, lines))] += edit.texts
        languages = self._original.source.language, self._original.source.target_language
        for passages, sources in self._texts_by_passages.items():
            if passages & self._persons_passages and len(sources) == len(targets[passages]):
                pairs = zip(map(untagged, sources), map(untagged, targets[passages]), strict=True)
                yield from (pair for pair in pairs if is_fit_to_lead(pair, languages))

    @cached_property
    def _persons_passages(self) -> set[int]:
        """Those whose translation is a person's, and is known to be of their source alone."""
        return {
            passage
            for passage, index in self._kept.items()
            if self._held[index].is_edited or self._entries[index].maker == PERSON
            if not self._held[index].is_tangled
        }

    @cached_property
    def _texts_by_passages(self) -> dict[frozenset[int], list[Marked]]:
        """The source's texts, by the passages that they run over."""
        edits = {id(edit): edit for passage in self._passages for edit in passage.edits}
        passages, texts = defaultdict(set), defaultdict[frozenset[int], list[Marked]](list)
        for index, passage in enumerate(self._passages):
            for edit in passage.edits:
                passages[id(edit)].add(index)
        for name, edit in edits.items():
            texts[frozenset(passages[name])] += edit.texts
        return texts

    def renew_drafts(self) -> None:
        """Renew what has another lead, or what a review needs. Call it once all parts are compared.

        A sentence that is partly a person's stays.
        """
        kept, review = self._kept.items(), self._revision.review
        theirs = self._with_their_sentences({p for p, index in kept if self._is_persons(index)})
        edited = self._with_their_sentences({p for p, index in kept if self._held[index].is_edited})
        for number, index in list(kept):
            passage, entry = self._passages[number], self._entries[index]
            if not passage.edits or number in (edited if entry.is_settled else theirs):
                continue
            if review.renews([*map(id, passage.edits)], entry) or (
                not entry.is_settled and self._lead_of(passage) != entry.lead
            ):
                del self._kept[number]
                self._redrafted.add(number)
                self.is_current = False

    def _with_their_sentences(self, passages: set[int]) -> set[int]:
        return passages.union(*(each for each in self._texts_by_passages if each & passages))

    def _lead_of(self, passage: Passage) -> str:
        texts = [text for edit in passage.edits for text in edit.texts]
        return self._revision.led_drafter.lead_of(texts) if texts else ""

    def note_needs(self) -> None:
        self._revision.redrafts += len(self._redrafted)
        changed = {
            index
            for new, old in gaps(self._in_order, len(self._passages), len(self._entries))
            if old
            for index in new
        }
        needs = [
            Fault(
                FaultKind.STALE if index in changed else FaultKind.MISSING,
                quoted(passage.edits[0].texts[0].render()),
            )
            for index, passage in enumerate(self._passages)
            if passage.edits and index not in self._kept and index not in self._redrafted
        ]
        self._revision.needs += needs

    def kept_entries(self) -> list[Entry]:
        renewed = {index: self._kept_entry(passage) for passage, index in self._kept.items()}
        return [renewed.get(index, entry) for index, entry in enumerate(self._entries)]

    def _kept_entry(self, index: int) -> Entry:
        passage = self._passages[index]
        return self._entries[self._kept[index]]._replace(source=passage.source, words=passage.words)

    def _entry(self, passage: Passage, digests: Iterable[str], maker: str) -> Entry:
        entry = Entry(self._key, passage.source, passage.words, target_of(list(digests)), maker)
        if not entry.is_settled:
            return entry._replace(lead=self._lead_of(passage))
        return entry._replace(lead=self._revision.review.merged_lead_of([*map(id, passage.edits)]))

    def _losses(self) -> list[tuple[int, str]]:
        """Return the passage that replaces each wording of a person's, and that wording."""
        olds = sorted(self._in_order.values())
        news = sorted(self._in_order)
        return [
            (
                news[at - 1] + 1 if (at := bisect_left(olds, index)) else 0,
                self._text_and_place(self._held[index].lines)[0],
            )
            for index in self._dropped
            if self._is_persons(index) and self._held[index].lines
        ]


def untagged(text: Marked) -> Marked:
    """An editor names and numbers tags anew whenever it saves, and the model never sees them."""
    return Marked.of(text.smallest_pieces()).replaced(
        lambda span: "" if span.hidden and span.markup else span
    )
