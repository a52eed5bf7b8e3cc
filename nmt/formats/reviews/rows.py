"""A review's row: a sentence as it was drafted, and what the reviewer has made of it.

Each row carries its draft in a hidden field, so it needs no other row, no order and no record.
"""

import base64
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from nmt.errors import NmtError
from nmt.formats.core.matches import Match
from nmt.formats.reviews.marks import cell_of, tidy_cell
from nmt.spans.marked import NOTHING, Marked
from nmt.text.faults import Fault, FaultKind

SIGNATURE, VERSION = "nmt-review-", 1
REVIEWER = "reviewer"  # the origin of a sentence that an earlier review has corrected
LEFT_OUT = "<empty>"  # typed for a sentence that its neighbour's translation covers

_MOST_BYTES = 10_000_000  # of a hidden field, unpacked
_LEAST_ALIKE = 70  # percent, for a source cell in which a typing error has been mended


class Spot(NamedTuple):
    """Where a text stands, in terms that outlast changes elsewhere. The strings are digests."""

    text: str
    key: str  # of a catalogue's message
    before: str
    after: str
    occurrence: int  # among the same texts, from 0
    occurrences: int


class Draft(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """A sentence as it was sent. These fields are stored, so a change needs another `VERSION`."""

    file: str
    place: str
    languages: tuple[str | None, str | None]
    paragraph: Spot  # of its line, paragraph or message, in the file
    sentence: Spot  # in the paragraph
    position: tuple[int, int]  # its index among the paragraph's sentences, and their number
    source: Marked
    target: Marked
    origin: str
    priority: int  # from 1, which is to be read first, to 3
    gaps: tuple[Marked, Marked] = (NOTHING, NOTHING)  # before it, and after the last
    likelihood: tuple[float, int] = (0.0, 0)  # its log-probability, and its length in tokens
    confidence: float | None = None
    faults: tuple[tuple[str, str], ...] = ()  # each kind's name, and the detail
    is_rejected: bool = False  # it would have damaged the file
    match: Match | None = None
    offers: tuple[Match, ...] = ()  # those that a catalogue got for the paragraph
    number: int = 0

    @cached_property
    def source_cell(self) -> str:
        return cell_of(self.source)

    @cached_property
    def target_cell(self) -> str:
        return cell_of(self.source, self.target)

    def known_faults(self) -> tuple[Fault, ...]:
        kinds = FaultKind.__members__
        return tuple(Fault(kinds[name], detail) for name, detail in self.faults if name in kinds)

    def warnings(self) -> list[str]:
        damage = [Fault(FaultKind.WOULD_DAMAGE)] if self.is_rejected else []
        return [tidy_cell(fault.describe()) for fault in [*self.known_faults(), *damage]]

    def packed(self) -> str:
        """In this form, no Replace All alters it unnoticed, since zlib has a checksum."""
        content = base64.b16encode(zlib.compress(msgspec.msgpack.encode(self)))
        return f"{SIGNATURE}{VERSION}:{content.decode()}"


def _unpacked(field: str, where: str) -> Draft | None:
    version, _, content = field.strip().removeprefix(SIGNATURE).partition(":")
    if field.startswith(SIGNATURE) and version.isdecimal() and int(version[:9]) > VERSION:
        raise NmtError(f"{where} was written by a newer nmt. Upgrade nmt to use it.")
    try:
        packed = base64.b16decode("".join(content.split()), casefold=True)
        unpacker = zlib.decompressobj()
        draft = msgspec.msgpack.decode(unpacker.decompress(packed, _MOST_BYTES), type=Draft)
        return draft if unpacker.eof and draft.source_cell + draft.target_cell else None
    except (ValueError, zlib.error, msgspec.DecodeError):
        return None


class Cells(NamedTuple):
    """A row as it is found in a file."""

    where: str  # such as "review.xlsx, row 7"
    line: int
    number: str
    hidden: str
    source: str
    translation: str
    is_approved: bool


@dataclass(frozen=True, eq=False)
class Row:
    draft: Draft
    translation: str
    where: str
    line: int
    is_approved: bool = False

    @property
    def is_edited(self) -> bool:
        return self.translation != self.draft.target_cell

    @property
    def is_corrected(self) -> bool:
        """In this review, or in an earlier one whose wording it shows."""
        return bool(self.translation) and (self.is_edited or self.draft.origin == REVIEWER)

    @property
    def is_persons(self) -> bool:
        return self.is_corrected or (self.is_approved and bool(self.translation))


class Review(NamedTuple):
    rows: list[Row]
    faults: list[Fault]  # of the rows that cannot be used


def review_of(found: Sequence[Cells]) -> Review:
    """Give each row its draft. Where only some columns were sorted, that is in another row."""
    from rapidfuzz.fuzz import ratio  # slow to import

    drafts = [_unpacked(cells.hidden, cells.where) for cells in found]
    by_number = {str(draft.number): draft for draft in drafts if draft}
    sources = {draft.source_cell for draft in drafts if draft}

    def candidates(cells: Cells, own: Draft | None) -> Iterator[Draft]:
        source, numbered = tidy_cell(cells.source), by_number.get(cells.number)
        if own and str(own.number) == cells.number:
            numbered = own
        yield from (draft for draft in (numbered, own) if draft and draft.source_cell == source)
        if own and source not in sources and ratio(source, own.source_cell) >= _LEAST_ALIKE:
            yield own

    review = Review([], [])
    for cells, own in zip(found, drafts, strict=True):
        if draft := next(candidates(cells, own), None):
            row = Row(draft, tidy_cell(cells.translation), cells.where, cells.line)
            review.rows.append(replace(row, is_approved=cells.is_approved))
        elif cells.translation.strip():
            reason = "its source is not the one that was sent" if own else "nmt did not write it"
            reason = "its hidden field is damaged" if cells.hidden and not own else reason
            review.faults.append(Fault(FaultKind.ROW_UNUSED, reason, cells.where))
    return review
