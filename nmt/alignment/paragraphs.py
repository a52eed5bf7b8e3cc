"""Read any document as paragraphs, in reading order, each with its kind and its place."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import median
from urllib.parse import unquote

import regex

from nmt.formats.core.document import Document, open_document, read_content
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import unwrapped
from nmt.formats.core.xml_tree import parse
from nmt.formats.corpora.plain import read_sentences
from nmt.formats.kinds import format_of
from nmt.formats.office.archive import MAX_PACKAGE_BYTES
from nmt.formats.office.package import read_package
from nmt.formats.office.paragraphs import Paragraph as StyledParagraph
from nmt.formats.office.paragraphs import ParagraphEdit, Run
from nmt.formats.subtitles.cues import seconds
from nmt.spans.marked import Marked
from nmt.spans.protection import protect

_ADVICE = "Save it as plain text, HTML, Word or another document that nmt translates."
_SUBTITLES = "srt", "vtt", "ass"
_TIME = r"(\d+:\d+(?::\d+)?(?:[,.]\d+)?)"
_TIMING = re.compile(rf"(?m)^(?:Dialogue:[^,\n]*,)? *{_TIME} *(?:-+>|,) *{_TIME}")
# What stands before a paragraph of each kind in HTML, Word, slides, OpenDocument and Markdown.
_KINDS = re.compile(
    r"(?P<heading><h[1-6]\b|<text:h\b|:pStyle [^<>]*(?i:heading|title|berschrift)"
    r'|type="\w*[tT]itle"|(?:^|\n) *#+ +\Z)'
    r"|(?P<cell><t[dh]\b|<[wa]:tc>|<table:table-cell\b|\| *\Z)"
    r"|(?P<item><li\b|<w:numPr>|<text:list-item\b|(?:^|\n)[ >]*(?:[-*+]|\d+[.)]) +\Z)"
    r"|(?P<end></(?:p|h[1-6]|li|t[dh]|w:p|text:[ph])>)"
)
_FIELD_MARKUP = re.compile(r"<[\w:]*instrText\b[^<>]*>[^<>]*|<[^<>]*>")

_OPEN_END = regex.compile(r"(?r)(?<![\p{STerm}…:][\"'”’“»)\]]*)")
_BULLET = regex.compile(r"\s*(?:[-–•·*+]\s|\(?\d{1,2}[.)]\s|[|+=_*-]{3}|\|)")
_WIDEST_WRAP = 132  # characters
_FULL = 0.85  # of the width; editors and people do not fill each line to the last column


@dataclass(frozen=True)
class Paragraph:
    text: Marked
    line: int  # in a zip file, whose lines nobody sees, its number among the paragraphs
    written: str = ""  # as it stands in the file from that line on, to find each sentence's line
    kind: str = ""
    time: tuple[float, float] | None = None
    codes: Mapping[str, str] = field(default_factory=dict)  # the text behind each tag such as <x1/>


def prose_format(path: Path) -> Format | None:
    """Return the format of a document or a workbook, and None for a catalogue or plain text."""
    format = format_of(path)
    return format if format and (format.holds is Holds.PROSE or format.parts) else None


def read_paragraphs(path: Path, encoding: str, joins_lines: bool = True) -> Iterator[Paragraph]:
    """With `joins_lines`, the lines of a hard-wrapped text file are joined into its paragraphs."""
    if not (format := prose_format(path)):
        return _text_paragraphs(list(read_sentences(path, encoding, _ADVICE)), joins_lines)
    # With no language, no text is set apart as foreign. A translation often has its source's marks.
    blank = Source("", str(path), format)
    if not format.parts:
        return _paragraphs(open_document(read_content(path), blank, encoding).read())
    parts = _in_reading_order(read_package(read_content(path, MAX_PACKAGE_BYTES), blank).parts)
    found = (paragraph for part in parts for paragraph in _paragraphs(part))
    return (replace(each, line=number, written="") for number, each in enumerate(found, 1))


def _in_reading_order(parts: dict[str, Document]) -> list[Document]:
    """Put Word's body before its notes and headers, and a book's pages in its spine's order."""
    order = [name for name in parts if re.fullmatch(r"word/document\d*\.xml", name)]
    for name in (name for name, part in parts.items() if part.source.format.name == "opf"):
        root = parse(parts[name].source)
        links = {
            item.attributes.get("id"): unquote(item.attributes.get("href", ""))
            for item in root.descendants("item")
        }
        pages = (
            links.get(page.attributes.get("idref"), "") for page in root.descendants("itemref")
        )
        order += (posixpath.normpath(posixpath.join(name, "..", page)) for page in pages)
    return [parts[name] for name in dict.fromkeys([*order, *parts]) if name in parts]


def _paragraphs(document: Document) -> Iterator[Paragraph]:
    source, reached = document.source, 0
    is_timed = source.format.name in _SUBTITLES
    timings = list(_TIMING.finditer(source.text)) if is_timed else []
    for edit in (edit for edit in document.edits if edit.texts):
        kind = _kind(source.text[reached : edit.start])
        line, written = source.line(edit.start), source.text[edit.start : edit.end]
        reached = max(reached, edit.end)
        if not timings:
            yield from (Paragraph(text, line, written, kind, None, c) for text, c in _texts(edit))
            continue
        first, last = (
            timings[bisect_right(timings, place, key=re.Match.start) - 1]
            for place in (edit.start, edit.end)
        )
        # A passage over several cues is one edit, with a text for each sentence. Here all of a
        # cue's tags are for its looks, though they are not marked so.
        plain = (text.replaced(lambda span: "" if span.hidden else span) for text in edit.texts)
        whole = Marked.of(piece for text in plain for piece in (*text.pieces(), " "))
        yield Paragraph(whole, line, written, time=(seconds(first[1]), seconds(last[2])))


def _kind(before: str) -> str:
    """Return a paragraph's kind, given the markup since the last text."""
    opened: list[str] = []
    for found in _KINDS.finditer(before):
        opened = [] if found.lastgroup == "end" else [*opened, str(found.lastgroup)]
    return next(iter(opened), "")


def _texts(edit: Edit) -> Iterator[tuple[Marked, dict[str, str]]]:
    """Yield an edit's texts. In an office file, a paragraph's notes and text boxes follow it."""
    if isinstance(edit, ParagraphEdit):
        yield edit.texts[0], _codes(edit.paragraph)
        for inner in edit.paragraph.inner_edits:
            yield from _texts(inner)
    else:
        yield from ((text, {}) for text in edit.texts)


def _codes(paragraph: StyledParagraph) -> dict[str, str]:
    """A field's words are left out: "Table 3" is "Tabelle 3" on the other side, yet one field."""
    codes = {}
    for tag, code in paragraph.codes.items():
        if isinstance(code, Run):
            codes[tag] = code.text
        else:
            shown = _FIELD_MARKUP.sub("", paragraph.text[code.start : code.end]).strip()
            codes[tag] = shown if re.fullmatch(r"[\d.]+", shown) else ""
    return codes


def _text_paragraphs(lines: list[str], joins_lines: bool) -> Iterator[Paragraph]:
    width = _wrapping_width(lines) if joins_lines else None
    start = 0
    for end, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        if not (width and _runs_on(line, following, width)):
            if written := "\n".join(map(str.strip, lines[start:end])):
                yield Paragraph(protect(unwrapped(written)), start + 1, written)
            start = end


def _wrapping_width(lines: list[str]) -> float | None:
    """Return the width at which a text's lines were broken, or None if each is whole.

    In wrapped text, the lines that stop in mid-sentence are many, and about equally long.
    """
    inner = [(a.rstrip(), b) for a, b in pairwise(lines) if a.strip() and b.strip()]
    prose = [(line, following) for line, following in inner if not _BULLET.match(following)]
    broken = [(line, following) for line, following in prose if _OPEN_END.match(line)]
    if len(broken) <= len(prose) / 2:
        return None
    # A sentence that goes on in lower case is the surest sign, in a script that has case.
    going_on = [line for line, following in broken if not following.lstrip()[0].isupper()]
    width = median(map(len, going_on)) if going_on else 0
    even = sum(0.75 * width <= len(line) <= 1.2 * width for line in going_on)
    is_wrapped = even > len(going_on) * 0.6 and even > len(broken) / 3
    return width if is_wrapped and width <= _WIDEST_WRAP else None


def _runs_on(line: str, following: str, width: float) -> bool:
    if not (line.strip() and following.strip()) or _BULLET.match(following):
        return False
    line, word = line.rstrip(), following.split()[0]
    is_full = len(line) + 1 + len(word) > _FULL * width
    return is_full or (word[0].islower() and bool(_OPEN_END.match(line)))
