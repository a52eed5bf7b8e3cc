"""Markdown's blocks: find where the text of each paragraph, heading, cell and title stands."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import regex
from markdown_it.token import Token

from nmt.formats.core.density import limit_pieces
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.markup import front_matter, html
from nmt.formats.markup.html_text import is_kept
from nmt.formats.markup.html_tokens import tokens
from nmt.formats.markup.links import Headings
from nmt.formats.markup.markdown_extensions import (
    ATTRIBUTES,
    MASK,
    blanked,
    find_extensions,
    masked,
)
from nmt.formats.markup.markdown_inline import Inline, inline_facts
from nmt.formats.markup.markdown_parser import blocks_of, markdown_parser
from nmt.spans.marked import Marked
from nmt.spans.protection import protect
from nmt.text.faults import FaultKind

_MARK = re.compile(r"\n\n?|[][]|<(?!/)|[*`~]{1,3}|\b_")
_DEEPEST_BRACKET = 20  # that adds to the count of marks
_LEAD = re.compile(r"\[[ xX]\]\s++|\[![A-Za-z]++\][-+]?\s*+")  # a checkbox, or [!NOTE]
_CALLOUT_TITLE = re.compile(r"\[![A-Za-z]++\][-+]? ++(.*\S) *+\n\s*+")
_LAST_MASK = regex.compile(rf"(?r)\s*+({MASK}++)")
_ATTRIBUTES = regex.compile(rf"\\?{ATTRIBUTES}")
_ANCHOR = re.compile(r"\{#[\w.-]++\}")  # which a heading may have gained


def read(source: Source) -> Reading:
    limit_pieces(source.name, _count_marks(source.text), len(source.text), "lines and marks")
    page = _Page(source)
    return Reading.of_prose(_edits(source, page), _facts(source, page))


def _count_marks(text: str) -> int:
    """The parser searches for the end of a bracket again for each one that is open round it."""
    count = depth = 0
    for mark in (found[0] for found in _MARK.finditer(text)):
        depth = 0 if mark == "\n\n" else max(depth + (mark == "[") - (mark == "]"), 0)
        count += min(depth, _DEEPEST_BRACKET) if mark == "[" else mark != "]"
    return count


def _edits(source: Source, page: "_Page") -> Iterator[Edit]:
    yield from front_matter.edits(source.text)
    found = sorted(page.edits(), key=lambda edit: edit.start)
    yield from found
    for start, end in page.extensions.labels:
        yield Edit(start, end, [protect(source.text[start:end])], _without_quotes)
    for start, name in page.extensions.unknown:
        source.warn(start, FaultKind.UNKNOWN_DIRECTIVE, name)
    starts = [edit.start for edit in found]
    for start, end in page.extensions.titles:
        before = bisect_right(starts, start)
        if not before or found[before - 1].end <= start:  # else it is part of a block of HTML
            title = masked(source.text[start:end], page.is_mdx)
            yield from Inline(source, title, start, page.references).edits()


def _facts(source: Source, page: "_Page") -> Iterator[Fact]:
    """Yield each block's kind and depth, the links, code and emphasis in it, and all extensions."""
    yield from front_matter.facts(source.text)
    yield from (Fact(start, end, "title") for start, end in page.extensions.titles)
    for start, syntax in page.extensions.hidden:
        if not _ANCHOR.fullmatch(syntax):
            yield Fact(start, start, syntax)
    for block in (block for block in page.blocks if block.map):
        start, end = page.range_of(block)
        if block.type == "html_block":
            yield from html.facts_within(*page.html_of(block))
        elif block.type == "inline":
            yield Fact(start, end, inline_facts(block.content, page.references))
        else:
            first_line_end = page.plain.text.find("\n", start) % (len(page.plain.text) + 1)
            yield Fact(start, first_line_end, (block.type, block.tag, block.level, block.content))


def _without_quotes(label: Marked) -> str:
    return label.render(lambda text: text.replace('"', "”"))


class _Page:
    def __init__(self, source: Source) -> None:
        self.source, self.is_mdx = source, source.format is MDX
        self.extensions = find_extensions(source.text, self.is_mdx)
        self.plain = Source(self.extensions.plain, source.name, source.format)
        # Hugo leaves HTML out by default, and Docusaurus checks links only against {#id}.
        self._knows_ids = self.is_mdx or "{{<" in source.text or "{{%" in source.text
        self.references: dict[str, object] = {}
        self.blocks = blocks_of(source.name, self.plain.text, self.is_mdx, self.references)

    def edits(self) -> Iterator[Edit]:
        source, place = self.source, 0
        headings = Headings(source.text, source.linked)
        for before, block in pairwise([Token("", "", 0), *self._translatable()]):
            if block.type == "tr_open":
                place, _ = self.range_of(block)
            elif block.type == "inline" and before.type in ("th_open", "td_open"):
                cell = block.content.replace("|", "\\|")
                if cell and (start := self.plain.text.find(cell, place)) >= 0:
                    place = start + len(cell)
                    yield from Inline(source, cell, start, self.references, in_table=True).edits()
            elif block.type == "html_block":
                yield from html.edits_within(source, *self.html_of(block))
            elif (
                block.type == "inline" and block.content and before.type != "admonition_title_open"
            ):
                found = [edit for inline in self._inlines(block) for edit in inline.edits()]
                if found and before.type == "heading_open":
                    found[-1] = self._anchored(found[-1], block, headings)
                yield from found
            elif block.nesting > 0 and block.level >= markdown_parser().options["maxNesting"] - 1:
                message = "lists or quotes nest too deep. Flatten them."
                raise source.error(self.range_of(block)[0], message)

    def range_of(self, block: Token) -> tuple[int, int]:
        """Return the start of the block's first line, and the end of its last."""
        starts, (first, last) = self.plain.line_starts, block.map or (0, 1)
        return starts[first], starts[last] - 1 if last < len(starts) else len(self.plain.text)

    def html_of(self, block: Token) -> tuple[str, int]:
        """Like `_text_of`, but with nothing masked, since HTML's reader knows templates itself."""
        text, start = self._text_of(block)
        written = self.source.text[start : start + len(text)]
        parts = re.finditer(rf"!!! {MASK} *+|{MASK}++|(?s:.)[^!{MASK}]*+", text)
        return "".join(written[slice(*p.span())] if MASK in p[0] else p[0] for p in parts), start

    def _inlines(self, block: Token) -> Iterator[Inline]:
        text, start = self._text_of(block)
        skipped = lead.end() if (lead := _LEAD.match(text)) else 0
        last = _LAST_MASK.match(text)
        # Attributes at the end, after a space, are the whole block's.
        written = self.source.text[start + last.start(1) : start + last.end()] if last else ""
        if last and last.start() < last.start(1) and _ATTRIBUTES.fullmatch(written):
            text = text[: last.start()]
        if title := _CALLOUT_TITLE.match(text):
            yield Inline(self.source, title[1], start + title.start(1), self.references)
            skipped = title.end()
        yield Inline(self.source, text[skipped:], start + skipped, self.references)

    def _anchored(self, edit: Edit, heading: Token, headings: Headings) -> Edit:
        """Give a translated heading its old address as an anchor, if a link leads there."""
        fragments = headings.fragments_of_next(heading.content.replace(MASK, ""))
        if len(fragments) == 1 and self._knows_ids and not heading.content.endswith(MASK):
            anchors = f" {{#{fragments[0]}}}"
        else:
            anchors = "".join(f'<a id="{fragment}"></a>' for fragment in fragments)

        def write(translation: Marked) -> str:
            return edit.write(translation) + anchors

        return replace(edit, write=write)

    def _translatable(self) -> Iterator[Token]:
        """Yield the blocks, except those between a <div translate="no"> and its end tag.

        Blank lines make such an element's content into separate blocks.
        """
        name, depth = "", 0
        for block in self.blocks:
            if not depth:
                yield block
            for tag in tokens(block.content) if block.type == "html_block" else ():
                if depth and tag.name == name:
                    depth += {"start": 1, "end": -1}.get(tag.kind, 0)
                elif not depth and tag.kind == "start" and is_kept(tag, self.source):
                    is_closed = f"</{tag.name}" in block.content or tag.name in html.VOID
                    name, depth = tag.name, int(not is_closed)

    def _text_of(self, block: Token) -> tuple[str, int]:
        """Return the block's text, with quote and list markers blanked out, and its offset."""
        plain, first = self.plain.text, block.map[0] if block.map else 0
        pieces, start, reached = [], None, 0
        for number, content in enumerate(map(str.strip, block.content.split("\n")), first):
            if content:
                line_start = self.plain.line_starts[number]
                line_end = plain.find("\n", line_start) % (len(plain) + 1)
                at = plain.rindex(content, line_start, line_end)
                if start is None:
                    start = reached = at
                pieces += [blanked(plain[reached:at]), content]
                reached = at + len(content)
        return "".join(pieces), start or 0


MARKDOWN = Format("markdown", "md markdown mdown mkd", read)
MDX = Format("mdx", "mdx", read)
