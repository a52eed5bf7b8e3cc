"""A document is its own text and a list of edits, so whatever no edit covers stays as it was."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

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
    format: str = ""
    linked: frozenset[str] = frozenset()  # the fragments, as in #usage, that other files link to
    warnings: list[tuple[int, str]] = field(default_factory=list)  # (line number, message)
    is_output: bool = False  # it is an earlier translation, to be updated
    line_numbers: Sequence[int] = ()  # in the user's file, if lines have been added or removed

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    @property
    def target_tag(self) -> str:
        """The target language as XML and HTML write it, such as `pt-BR`; empty if unknown."""
        return (self.target_language or "").replace("_", "-")

    def line(self, place: int) -> int:
        line = bisect_right(self.line_starts, place)
        return self.line_numbers[line - 1] if self.line_numbers else line

    def fault(self, place: int, message: str) -> NmtError:
        return NmtError(f"{self.name}, line {self.line(place)}: {message}")

    def warn(self, place: int, message: str) -> None:
        self.warnings.append((self.line(place), message))

    def is_foreign(self, code: str) -> bool:
        """Return whether `code` names another language than the one that the model reads."""
        return bool(self.language and is_code(code) and not same_language(code, self.language))

    def expect_source(self, place: int, declared: str) -> None:
        if self.is_foreign(declared):
            self.warn(place, f"the file is in {declared}, but the model reads {self.language}")

    def expect_target(self, place: int, declared: str) -> None:
        target = self.target_language
        if target and is_code(declared) and not same_language(declared, target):
            problem = f"the file is meant for {declared}, but the model writes {target}"
            if self.is_output:
                raise self.fault(place, f"{problem}. Check -o, -m and --to.")
            self.warn(place, problem)

    def expect_language(self, place: int, declared: str) -> None:
        """For a file that holds one language."""
        if self.is_output:
            self.expect_target(place, declared)
        elif not same_language(declared, self.target_language or ""):
            self.expect_source(place, declared)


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


@dataclass(frozen=True)
class Fact:
    """Something about a document that translating it must not change, such as a tag or a timing."""

    start: int
    end: int  # beyond `start` only if the fact is about a stretch of text to translate
    value: Hashable
    may_repeat: bool = False  # within its text, any number of times counts as once


@dataclass(frozen=True)
class Spliced:
    """A text with edits made, which knows where each of its parts came from."""

    text: str
    starts: list[int]  # of each outermost edit's result, in `text`
    ends: list[int]
    edits: list[Edit]

    def origin(self, place: int) -> tuple[int, int]:
        """Return the range in the source that became `text[place]`: an edit's, or else a point."""
        index = bisect_right(self.starts, place) - 1
        if index < 0:
            return place, place
        edit = self.edits[index]
        if place < self.ends[index]:
            return edit.start, edit.end
        point = edit.end + place - self.ends[index]
        return point, point


def spliced(text: str, edits: Iterable[tuple[Edit, Sequence[Marked]]]) -> Spliced:
    """Return `text` with each edit made, given the translations of the edit's texts."""
    needed = [(edit, new) for edit, new in edits if edit.adds or [*new] != [*edit.texts]]
    needed.sort(key=lambda pair: pair[0].start)
    starts = [edit.start for edit, _ in needed]

    def edited_range(start: int, end: int, first: int, last: int) -> Spliced:
        pieces, made = [], []
        for edit, translations in needed[first:last]:
            if edit.start >= start and edit.end <= end:
                written = edit.write(*(each.replaced(updated) for each in translations))
                pieces += [text[start : edit.start], written]
                made.append(edit)
                start = edit.end
        ends = list(accumulate(map(len, pieces)))
        return Spliced("".join(pieces) + text[start:end], ends[::2], ends[1::2], made)

    def updated(span: Span) -> Span:
        if span.start is None:
            return span
        start, end = span.start, span.start + len(span.text)
        first, last = bisect_right(starts, start), bisect_left(starts, end)
        return replace(span, text=edited_range(start, end, first, last).text)

    return edited_range(0, len(text), 0, len(needed))
