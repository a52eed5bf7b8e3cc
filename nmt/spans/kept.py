"""Protect the text that the user's own patterns name, with `--keep`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import regex

from nmt.errors import NmtError, UsageError
from nmt.spans.marked import HOLE, Marked, Role, Span, TextOrSpan

_SECONDS = 10  # for one pattern on one text


class KeptText:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = list(map(_compiled, patterns))

    def mark_matches(self, text: Marked) -> Marked:
        """Return `text` with a span for each match, which may take in spans found before."""
        # One item for each character, and one for each span.
        items: list[TextOrSpan] = [
            item
            for piece in text.pieces()
            for item in (piece if isinstance(piece, str) else [piece])
        ]
        shown = [item if isinstance(item, str) else _shown(item) for item in items]
        owners = [index for index, characters in enumerate(shown) for _ in characters]
        matched = {owners[at] for at in self._offsets("".join(shown))}
        if not matched:
            return text

        def is_kept(index: int) -> bool:
            item = items[index]
            return index in matched and (isinstance(item, str) or not item.markup)

        pieces: list[TextOrSpan] = []
        for kept, indices in groupby(range(len(items)), is_kept):
            run = [items[index] for index in indices]
            written = Marked.of(run)
            if kept and written.render().strip():
                ordered = any(span.ordered for span in written.spans)
                pieces.append(Span(written.render(), ordered=ordered))
            else:
                pieces += run
        return replace(Marked.of(pieces), syntax=text.syntax)

    def _offsets(self, text: str) -> Iterator[int]:
        for pattern in self._patterns:
            try:
                for found in pattern.finditer(text, timeout=_SECONDS):
                    yield from range(*found.span())
            except TimeoutError as error:
                raise NmtError(
                    f"--keep {pattern.pattern} takes too long on {text[:40]!r}. Avoid a repetition "
                    "inside a repetition."
                ) from error


def _compiled(pattern: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise UsageError(
            f"--keep {pattern} is not a regular expression ({error}). Put a backslash before a "
            "sign such as ( or + that is meant as it is."
        ) from error


def _shown(span: Span) -> str:
    """A pattern is written for the text, so it does not see a document's tags."""
    if not span.markup or span.role is Role.WORD:
        return span.text
    return "" if span.hidden else HOLE
