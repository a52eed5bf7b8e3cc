"""Show a sentence with a simple mark for each tag, such as <1>…</1>, and read a corrected one.

Placeholders, links and code are shown as they are written.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from nmt.spans.codes import open_codes
from nmt.spans.marked import (
    ASIDE,
    ATTACHED,
    FOOTNOTE,
    HOLE,
    PLACEHOLDER,
    Marked,
    Role,
    Span,
    TextOrSpan,
    partners,
)
from nmt.spans.patterns import any_span
from nmt.spans.protection import protect

MARK = re.compile(r"< ?(/?) ?(\d{1,4}) ?(/?) ?>")

_HALF_MARK = re.compile(r"</?\d{1,4}/?(?![\d>])|(?<![\d<])/?\d{1,4}/?>")
_SPACES = re.compile("[ \t-\r\x85\u2028\u2029]+")
_UNWRITABLE = re.compile(f"[\x00-\x08\x0e-\x1f\ud800-\udfff\ufeff{HOLE}\ufffe\uffff]")
_ARGUMENT_NUMBER = re.compile(r"\A%\d+\$")


class Unusable(Exception):
    """A correction cannot go into its file. The message says why."""


class Correction(NamedTuple):
    """A cell, read against its source."""

    source: Marked  # with only the spans that the translation must have
    text: str  # with a hole for each span that the cell has
    order: list[int]  # the source's index of each

    def as_typed(self) -> Marked:
        return Marked(self.text, tuple(self.source.spans[index] for index in self.order))

    def with_all_tags(
        self, place_tags: Callable[[Marked, str, Sequence[int]], tuple[Marked, bool]]
    ) -> Marked:
        """Return the translation. If its marks are missing or broken, `place_tags` places them."""
        spans = self.source.spans
        if self._has_sound_marks():
            return self.as_typed()
        untagged = self.as_typed().replaced(lambda span: "" if span.hidden else span)
        words = [index for index in self.order if not spans[index].hidden]
        return place_tags(self.source, tidy_cell(untagged.text, keeps_holes=True), words)[0]

    def _has_sound_marks(self) -> bool:
        spans, order = self.source.spans, self.order
        if len(order) != len(spans):
            return False
        paired, typed = partners(spans), partners(self.as_typed().spans)
        # A tag whose partner is in another sentence must not cross any other.
        tags = [index for index in order if spans[index].role in (Role.OPEN, Role.CLOSE)]
        single = (i for i in tags if i not in paired and spans[i].name != FOOTNOTE)
        return {order[a]: order[b] for a, b in typed.items()} == paired and all(
            {*tags[: tags.index(index)]} == {tag for tag in tags if tag < index} for index in single
        )


def tidy_cell(text: str, keeps_holes: bool = False) -> str:
    """Return what stays the same however a program wraps, pads or composes a cell's text."""
    parts = (_UNWRITABLE.sub("", part) for part in (text.split(HOLE) if keeps_holes else [text]))
    return unicodedata.normalize("NFC", _SPACES.sub(" ", HOLE.join(parts))).strip(" ")


def is_mark(span: Span) -> bool:
    if span.role is Role.BREAK or span.hidden:
        is_prose = span.name in (ASIDE, ATTACHED, FOOTNOTE)
        is_branch = span.role is Role.BREAK and span.text.strip()[:1] not in "<"
        return span.markup or not (is_prose or is_branch)
    return span.markup and (span.text.startswith("<") or tidy_cell(span.text) != span.text)


def simplified(text: Marked) -> Marked:
    """Return the text with the spans that a reviewer can tell apart, whatever the options were."""

    def pieces(piece: TextOrSpan) -> Iterator[TextOrSpan]:
        if isinstance(piece, str) or is_mark(piece):
            yield piece
        elif piece.name == PLACEHOLDER and not piece.markup:
            yield from _split_placeholders(piece)
        elif piece.text:
            yield replace(piece, role=Role.WORD) if piece.hidden else piece

    smallest = open_codes(text, as_spans=True).smallest_pieces()
    return Marked.of(inner for piece in smallest for inner in pieces(piece))


def _split_placeholders(span: Span) -> Iterator[TextOrSpan]:
    """The model sees %d/%d as one word, but a reviewer may put words between the two."""
    found, end = list(any_span().finditer(span.text)), 0
    if len(found) < 2 or found[0].start() or found[-1].end() < len(span.text):
        yield span
        return
    for each in found:
        yield from (span.text[end : each.start()], replace(span, text=each[0]))
        end = each.end()


def _marks_of(source: Marked) -> dict[int, str]:
    """Return the mark of each tag, by its index. A number that the text itself has is not used."""
    prose = source.replaced(lambda span: "" if is_mark(span) else span.text).text
    taken = {int(found[2]) for found in MARK.finditer(prose)}
    numbers, paired = (n for n in count(1) if n not in taken), partners(source.spans)
    marks: dict[int, str] = {}
    for index, span in enumerate(source.spans):
        if is_mark(span) and index not in marks:
            number = next(numbers)
            if index in paired:
                marks[index], marks[paired[index]] = f"<{number}>", f"</{number}>"
            else:
                marks[index] = f"<{number}/>"
    return marks


def with_marks(source: Marked, target: Marked | None = None) -> Marked:
    """Return a sentence, or else its `target`, with a mark as the text of each tag.

    Only the marks are markup in it, and its other spans are its placeholders.
    """
    source = simplified(source.revert_terms())
    text = source if target is None else simplified(target.flatten_terms())
    marks, free = _marks_of(source), defaultdict(list)
    for index in marks:
        free[source.spans[index].text].append(index)
    paired, own_pairs, chosen = partners(source.spans), partners(text.spans), dict[int, int]()
    for index, span in enumerate(text.spans):
        if is_mark(span) and (alike := free[span.text]):
            # All links end with the same tag, so a closing tag goes by its opening one.
            partner = paired.get(chosen.get(own_pairs.get(index, -1), -1), -1)
            chosen[index] = partner if partner in alike else alike[0]
            alike.remove(chosen[index])
    indices = count()

    def shown(span: Span) -> TextOrSpan:
        if (index := next(indices)) in chosen:
            return Span(marks[chosen[index]], markup=True)
        return Span(span.text) if span.name == PLACEHOLDER else span.text

    return text.replaced(shown)


def cell_of(source: Marked, target: Marked | None = None) -> str:
    return tidy_cell(with_marks(source, target).render())


def read_cell(source: Marked, cell: str) -> Correction:
    """Find the source's spans in a corrected cell. Raises `Unusable`."""
    source = simplified(source.revert_terms())
    spans, marks, own = list(source.spans), _marks_of(source), source.render()
    free = defaultdict(list)
    for index, span in enumerate(spans):
        free[marks.get(index, span.text)].append(index)
    cell = _without_stray_marks(tidy_cell(cell), {*marks.values()}, own)
    order: list[int] = []

    def hole(found: re.Match[str]) -> str:
        name = found[0] if found[0] in free else _ARGUMENT_NUMBER.sub("%", found[0])
        if not free[name]:
            return "" if name in marks.values() else found[0]
        order.append(index := free[name].pop(0))
        if name != found[0]:  # %2$s, for a %s that has moved
            spans[index] = replace(spans[index], text=found[0], ordered=False)
        return HOLE

    patterns = map(_pattern, sorted(free, key=len, reverse=True))
    text = re.sub("|".join(patterns), hole, cell) if free else cell
    absent = {*range(len(spans))} - {*order} - {*marks}
    _require_placeholders(Marked(source.text, tuple(spans)), text, order, absent)
    # A reviewer may drop or change a link, a name or an emoji.
    kept = {old: new for new, old in enumerate(i for i in range(len(spans)) if i not in absent)}
    indices = count()
    source = source.replaced(lambda span: spans[i] if (i := next(indices)) in kept else span.text)
    return Correction(source, text, [kept[index] for index in order])


def _without_stray_marks(cell: str, marks: set[str], source: str) -> str:
    def whole(found: re.Match[str]) -> str:
        mark = "<{}{}{}>".format(*found.groups())
        return mark if mark in marks else found[0] if found[0] in source else ""

    def half(found: re.Match[str]) -> str:
        is_broken = any(found[0] in (mark[:-1], mark[1:]) for mark in marks)
        is_inside = found.string.endswith(("<", "</"), 0, found.start())
        return "" if is_broken and not is_inside and found[0] not in source else found[0]

    cell = MARK.sub(whole, cell)
    return cell if all(mark in cell for mark in marks) else _HALF_MARK.sub(half, cell)


def _pattern(text: str) -> str:
    pattern = re.escape(text)
    if text.startswith("%") and "$" not in text:
        pattern = rf"%(?:\d+\$)?{re.escape(text[1:])}"
    return pattern + (r"(?!\d)" if text[-1].isdigit() else "")


def _require_placeholders(source: Marked, text: str, order: list[int], absent: set[int]) -> None:
    spans = source.spans
    for span in (spans[index] for index in sorted(absent)):
        if span.name == PLACEHOLDER or span.ordered or span.role is Role.BREAK:
            raise Unusable(f"it lacks the placeholder {span.text}")
    for span in protect(text.replace(HOLE, " ")).spans:
        if span.name == PLACEHOLDER and span.text not in source.text:
            raise Unusable(f"it has a placeholder more than its source, {span.text}")
    positional = (i for i in order if spans[i].ordered or spans[i].role is Role.BREAK)
    # Where two are alike, it does not matter which is which.
    if (typed := [spans[i].text for i in positional]) != [
        spans[i].text for i in sorted(order) if spans[i].ordered or spans[i].role is Role.BREAK
    ]:
        raise Unusable(f"{' and '.join(typed)} must stay in the source's order")
