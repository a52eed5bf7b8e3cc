"""Markdown's blocks: find where the text of each paragraph, heading and cell stands."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it.token import Token

from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.html import VOID, edits_within, is_kept
from nmt.formats.documents.html_tokens import tokens
from nmt.formats.documents.markdown_inline import Inline
from nmt.formats.documents.markdown_parser import PARSER

# Directives for site generators, which are not part of any paragraph.
_DIRECTIVE = re.compile(
    r"\A\+\+\+\n(?s:.*?)\n\+\+\+$"  # TOML front matter
    r"|^[ \t]*+\{(?:%-?|\{<) ?highlight (?s:.*?)(?:(?:end|/ ?)highlight.*|\Z)"
    r"|^[ \t]*+(?::::.*|\*\[.+\]:.*|\{[%:][^{}\n]*+\}|\{\{[<%][^{}\n]*+\}\}|\[TOC\])[ \t]*+$",
    re.MULTILINE,
)
_TAB = re.compile(r'^( *)=== "', re.MULTILINE)  # a MkDocs tab, parsed like an admonition
_LEAD = re.compile(r"\[[ xX]\]\s++|\[![A-Za-z]++\]\s*+")  # a checkbox, or [!NOTE]
_ANCHOR = re.compile(r"(?<=\S) \{[#:][^{}]*+\}$")


def edits(source: Source) -> Iterator[Edit]:
    references: dict[str, object] = {}
    plain = _TAB.sub(r'\1!!! tab "', _DIRECTIVE.sub(lambda found: _blank(found[0]), source.text))
    place = 0
    blocks = _translatable(PARSER.parse(plain, references))
    for before, block in pairwise([Token("", "", 0), *blocks]):
        if before.type == "admonition_title_open" and block.map:
            line = source.line_starts[block.map[0]]
            start = source.text.find(f'"{block.content}"', line, line + len(block.content) + 80)
            if start >= 0:  # else the title is made from the keyword
                yield from Inline(source, block.content, start + 1, references).edits()
        elif block.type == "tr_open" and block.map:
            place = source.line_starts[block.map[0]]
        elif block.type == "inline" and before.type in ("th_open", "td_open"):
            cell = block.content.replace("|", "\\|")
            if cell and (start := source.text.find(cell, place)) >= 0:
                place = start + len(cell)
                yield from Inline(source, cell, start, references, in_table=True).edits()
        elif block.type == "html_block":
            yield from edits_within(source, *_text_and_offset(source, block))
        elif block.type == "inline" and block.content:
            text, start = _text_and_offset(source, block)
            skipped = lead.end() if (lead := _LEAD.match(text)) else 0
            text = _ANCHOR.sub("", text[skipped:])
            yield from Inline(source, text, start + skipped, references).edits()
        elif block.type.endswith("_open") and block.level >= PARSER.options["maxNesting"] - 1:
            line = block.map[0] if block.map else 0
            raise source.fault(
                source.line_starts[line], "lists or quotes nest too deep. Flatten them."
            )


def _translatable(blocks: list[Token]) -> Iterator[Token]:
    """Yield the blocks, except those between a <div translate="no"> and its end tag.

    Blank lines make such an element's content into separate blocks.
    """
    name, depth = "", 0
    for block in blocks:
        if not depth:
            yield block
        for tag in tokens(block.content) if block.type == "html_block" else ():
            if (
                not depth
                and tag.kind == "start"
                and is_kept(tag)
                and f"</{tag.name}" not in block.content
            ):
                name, depth = tag.name, int(tag.name not in VOID)
            elif depth and tag.name == name:
                depth += {"start": 1, "end": -1}.get(tag.kind, 0)


def _text_and_offset(source: Source, block: Token) -> tuple[str, int]:
    """Return the block's text, with quote and list markers blanked out, and its source offset."""
    first = block.map[0] if block.map else 0
    pieces, start, reached = [], None, 0
    for number, content in enumerate(map(str.strip, block.content.split("\n")), first):
        if content:
            line_start = source.line_starts[number]
            line_end = source.text.find("\n", line_start) % (len(source.text) + 1)
            at = source.text.rindex(content, line_start, line_end)
            if start is None:
                start = reached = at
            pieces += [_blank(source.text[reached:at]), content]
            reached = at + len(content)
    return "".join(pieces), start or 0


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
