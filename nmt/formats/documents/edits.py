"""A document is its own text and a list of edits, so whatever no edit covers stays as it was."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from nmt.errors import NmtError
from nmt.spans.marked import Marked, Span
from nmt.text.languages import is_code, same_language


@dataclass(frozen=True)
class Source:
    """A document's text and languages, as each format's reader receives them."""

    text: str  # with LF for line ends, and no byte order mark
    name: str
    language: str | None = None
    target_language: str | None = None
    warnings: list[tuple[int, str]] = field(default_factory=list)  # (line number, message)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def line(self, place: int) -> int:
        return bisect_right(self.line_starts, place)

    def fault(self, place: int, message: str) -> NmtError:
        return NmtError(f"{self.name}, line {self.line(place)}: {message}")

    def warn(self, place: int, message: str) -> None:
        self.warnings.append((self.line(place), message))

    def expect_target(self, place: int, declared: str) -> None:
        target = self.target_language
        if target and is_code(declared) and not same_language(declared, target):
            self.warn(place, f"the file is meant for {declared}, but the model writes {target}")


@dataclass(frozen=True)
class Edit:
    """A replacement of the source's `text[start:end]` by `write(*translations of texts)`.

    An edit may lie within another, inside a span that has a `start`.
    """

    start: int
    end: int
    texts: Sequence[Marked]
    write: Callable[..., str]  # takes one translation for each text
    adds: bool = False  # if set, the edit is made even when the translation equals its source

    @classmethod
    def fixed(cls, start: int, end: int, text: str) -> "Edit":
        return cls(start, end, (), lambda: text, adds=True)


def spliced(text: str, edits: Iterable[tuple[Edit, Sequence[Marked]]]) -> str:
    """Return `text` with each edit made, given the translations of the edit's texts."""
    needed = [(edit, new) for edit, new in edits if edit.adds or [*new] != [*edit.texts]]
    needed.sort(key=lambda pair: pair[0].start)
    starts = [edit.start for edit, _ in needed]

    def edited_range(start: int, end: int, first: int, last: int) -> str:
        pieces = []
        for edit, translations in needed[first:last]:
            if edit.start >= start and edit.end <= end:
                written = edit.write(*(each.replaced(updated) for each in translations))
                pieces += [text[start : edit.start], written]
                start = edit.end
        return "".join(pieces) + text[start:end]

    def updated(span: Span) -> Span:
        if span.start is None:
            return span
        start, end = span.start, span.start + len(span.text)
        first, last = bisect_right(starts, start), bisect_left(starts, end)
        return replace(span, text=edited_range(start, end, first, last))

    return edited_range(0, len(text), 0, len(needed))
