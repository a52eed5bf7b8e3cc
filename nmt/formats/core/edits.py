"""A document is its own text and a list of edits, so whatever no edit covers stays as it was."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from nmt.spans.marked import Marked, Span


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
    # The ranges inside it that `write` copies as they are, such as the timings between cues.
    joints: Sequence[tuple[int, int]] = ()
    # The lines that it writes end as the line with this place does; by default, as its own.
    line_ends_like: int | None = None

    @classmethod
    def fixed(cls, start: int, end: int, text: str) -> "Edit":
        return cls(start, end, (), lambda: text, adds=True)

    def relative_to(self, origin: int) -> "Edit":
        """Return the same edit, of the part of its text that begins at `origin`."""
        return replace(self, start=self.start - origin, end=self.end - origin)

    def rewritten_ranges(self) -> list[tuple[int, int]]:
        """Return the ranges before, between and after its joints."""
        edges = [self.start, *(place for joint in self.joints for place in joint), self.end]
        return list(zip(edges[::2], edges[1::2], strict=True))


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

    def model_of_line_end(self, place: int) -> int:
        """Return a place in the source whose line ends as the one at `text[place]` should."""
        index = bisect_right(self.starts, place) - 1
        like = self.edits[index].line_ends_like if index >= 0 and place < self.ends[index] else None
        return self.origin(place)[0] if like is None else like

    def destination(self, place: int, original: str) -> int:
        """Return where a place of the `original` text now is; inside an edit, the edit's start."""
        index = bisect_left(self.edits, place, key=lambda edit: edit.start) - 1
        if index < 0:
            return place
        edit, reached = self.edits[index], self.starts[index]
        if place >= edit.end:
            return self.ends[index] + place - edit.end
        for start, end in edit.joints:
            reached = self.text.index(original[start:end], reached)
            if start <= place <= end:
                return reached + place - start
            reached += end - start
        return self.starts[index]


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


def splice_fixed(text: str, edits: Iterable[Edit]) -> Spliced:
    """Like `spliced`, for edits that have no texts to translate."""
    return spliced(text, ((edit, ()) for edit in edits))
