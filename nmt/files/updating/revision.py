"""What a document needs, and what becomes of its output once that is translated."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count

from nmt.files.drafter import Drafter, Pair
from nmt.files.jobs import Job
from nmt.files.records import COPIED, DOUBTFUL, REJECTED, Entry
from nmt.files.review.merging import FileReview, Listed, Owner
from nmt.files.review.reviews import Reviews
from nmt.formats.core.document import Document, Written
from nmt.formats.core.edits import Edit
from nmt.formats.office.package import Package, parts_of
from nmt.spans.marked import Marked
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation


@dataclass
class Outcome:
    written: Written
    entries: list[Entry]
    # Without a line, they are about the whole output.
    faults: list[Fault] = field(default_factory=list)
    loses_work: bool = False  # of a person's, so the old output must be copied first

    @classmethod
    def unchanged(cls, entries: list[Entry]) -> "Outcome":
        """For an output that stays as it is, though its record may not."""
        return cls(Written(b"", [], set(), {}), entries)


class Unmatched(Exception):
    """An output cannot be brought up to date without harm. The message says why."""


class Revision(ABC):
    """An update of one output. A first translation is an update of nothing."""

    document: Document | Package  # its `texts` are what must be translated

    def __init__(self, drafter: Drafter, review: FileReview | None) -> None:
        self.drafter = drafter
        self.review = review or Reviews(drafter.pipeline).of(Job(None, None))
        self.needs: list[Fault] = []  # each unit that is missing or stale
        self.doubts: list[Fault] = []  # each unit that is kept, and may be stale
        self.is_current = False  # the output stays as it is, whatever `finish` writes
        self.keeps_layout = False  # a table's output is edited, and not made anew from its source
        self.redrafts = 0  # units that are translated again for another model, glossary or lead

    @abstractmethod
    def own_pairs(self) -> list[Pair]:
        """Return what people have translated in the file. The next update must find the same."""

    @cached_property
    def led_drafter(self) -> Drafter:
        return self.drafter.led_by(self.own_pairs())

    @abstractmethod
    def listed_texts(self) -> Iterator[Listed]:
        """Yield each of the document's texts, with the message or paragraph that it belongs to."""

    @cached_property
    def texts_to_translate(self) -> list[Marked]:
        """The document's texts, but for those that a review has whole."""
        if not self.review.is_active:
            return self.document.texts
        return [*compress(self.document.texts, self.review.choose(self.listed_texts()))]

    def merged(self, translated: Sequence[Translation]) -> list[Translation]:
        """Return a result for each of the document's texts, given `texts_to_translate`'s."""
        if not self.review.is_active:
            return [*translated]
        results = self.review.merge(translated)
        if self.review.has_corrections and self.review.refuse(self.write(results).rejected):
            return self.review.merge(translated)
        return results

    @abstractmethod
    def finish(self, results: Sequence[Translation]) -> Outcome:
        """`results` has one for each of the document's texts."""

    def write(self, results: Sequence[Translation]) -> Written:
        return self.document.write([r.marked for r in results], [r.matches for r in results])

    @cached_property
    def _text_indices(self) -> dict[int, list[int]]:
        edits = (edit for part in parts_of(self.document).values() for edit in part.edits)
        numbers = count()
        return {id(edit): [next(numbers) for _ in edit.texts] for edit in edits}

    def indices_of(self, edits: Iterable[Edit]) -> list[int]:
        """Return where these edits' texts are among the document's."""
        return [index for edit in edits for index in self._text_indices.get(id(edit), ())]

    def maker_of(
        self,
        edits: Iterable[Edit],
        owners: Iterable[Owner],
        results: Sequence[Translation],
        written: Written,
    ) -> str:
        """Return who made the unit that these edits translate."""
        indices = self.indices_of(edits)
        if not written.rejected.isdisjoint(indices):
            return REJECTED
        if maker := self.review.maker_of(owners):
            return maker
        is_copied = all(results[index].origin in ("memory", "source") for index in indices)
        return COPIED if is_copied and indices else self.drafter.digest

    def doubt(self, entry: Entry, reason: str, place: str) -> Entry:
        """Warn of a kept translation, and return an entry that brings the warning up again."""
        advice = "Edit it; or if it is right, change `doubtful` to `person` in its record"
        self.doubts.append(Fault(FaultKind.DOUBTFUL, f"{reason}. {advice}", place))
        return entry._replace(maker=DOUBTFUL, note=" ".join(reason.split()))
