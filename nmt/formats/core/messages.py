"""The translations that a catalogue already holds, which make it a corpus."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum

from nmt.spans.marked import Marked


class Status(Enum):
    TRANSLATED = "translated"
    FUZZY = "fuzzy"  # marked for review
    UNTRANSLATED = "untranslated"


@dataclass(frozen=True)
class Message:
    """Both sides are as `translate` reads them: with their spans, and without an access key."""

    key: Hashable  # the same in the catalogue of every language
    source: Marked
    target: Marked
    status: Status
    file: str
    line: int

    @classmethod
    def of(
        cls, key: Hashable, source: Marked, target: Marked, fuzzy: bool, file: str, line: int
    ) -> "Message":
        status = Status.FUZZY if fuzzy else Status.TRANSLATED
        return cls(
            key, source, target, status if target.text.strip() else Status.UNTRANSLATED, file, line
        )


@dataclass(frozen=True)
class Catalogue:
    source_language: str | None
    target_language: str | None
    messages: Iterator[Message]  # parsed only when asked for, since most languages are not wanted


@dataclass(frozen=True)
class Match:
    """A stored pair whose source is close to a text, to be offered beside its translation."""

    source: str
    translation: str
    percent: int
