"""Word and PowerPoint files: which of their parts have text, and how each is read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import unquote
from xml.sax.saxutils import escape

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import parse
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.formats.office.marks import changes_direction, directions
from nmt.formats.office.ooxml_paragraphs import BOUND_PROPERTY, LEVEL, read_paragraphs
from nmt.formats.office.ooxml_properties import (
    Styles,
    slide_direction_edits,
)
from nmt.spans.protection import protect
from nmt.system.encodings import XML_DECLARATION
from nmt.text.scripts import has_letters

_MAIN_PART = re.compile(r"(?:wordprocessingml|presentationml|ms-word|ms-powerpoint)\..*\.main\+xml")
_TEXT_PART = re.compile(
    r"(?:wordprocessingml|ms-word)\.(?:.*\.main|header|footer|footnotes|endnotes|comments)\+xml"
    r"|presentationml\.(?:slide|notesSlide)\+xml|drawingml\.(?:chart|diagramData|diagramDrawing)\+xml"
)
_MASTER_PART = re.compile(r"presentationml\.(?:(?:slide|notes)Master|slideLayout|.*\.main)\+xml")


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    types = content_types(archive)
    if not any(_MAIN_PART.search(kind) for kind in types.values()):
        raise NmtError(f"{archive.name} is no file of Word's or PowerPoint's. Check its name.")
    sheet = next((n for n, kind in types.items() if kind.endswith("processingml.styles+xml")), None)
    reader = partial(read_paragraphs, Styles(archive.root(sheet) if sheet else None))
    bound = set[str]()
    for name, kind in types.items():
        if _TEXT_PART.search(kind):
            bound.update(re.findall(BOUND_PROPERTY, archive.content(name).decode(errors="ignore")))
            yield name, replace(_PART, read=reader)
        elif _MASTER_PART.search(kind) and changes_direction(archive.blank):
            yield name, replace(_PART, read=_read_master)
    for name, kind in types.items():
        if bound and kind.endswith("core-properties+xml"):
            yield name, replace(_PART, read=partial(_read_properties, bound))


def content_types(archive: Archive) -> dict[str, str]:
    """A part has the type that is declared for its name, or else that for its extension."""
    declared = {
        unquote(get("PartName") or get("Extension") or "").lower(): get("ContentType") or ""
        for get in (each.attributes.get for each in archive.root("[Content_Types].xml").children())
    }
    return {
        name: declared.get(f"/{name.lower()}") or declared.get(name.lower().rpartition(".")[2], "")
        for name in sorted(archive.names, key=lambda name: (len(name), name))
        if name != "[Content_Types].xml"
    }


def _read_master(source: Source) -> Reading:
    """Slides inherit their alignment, so it is mirrored where it is stated."""
    levels = (each for each in parse(source).descendants() if LEVEL.fullmatch(each.name))
    was_rtl, is_rtl = directions(source)
    return Reading(edit for each in levels for edit in slide_direction_edits(each, was_rtl, is_rtl))


def _read_properties(names: set[str], source: Source) -> Reading:
    """Word fills a control that is bound to the file's title from there, whenever it opens it."""
    root = parse(source)
    texts = ((each, protect("".join(each.texts()))) for each in root.children(*names))
    edits = (
        Edit(element.inner_start, element.inner_end, [text], lambda new: new.render(escape))
        for element, text in texts
        if has_letters(text.text)
    )
    return Reading.of_prose(edits, paragraphs.facts(root, ()))


_PART = Format("ooxml", "", declaration=XML_DECLARATION)
DRAWING = replace(_PART, read=partial(read_paragraphs, Styles()))  # of a workbook
DOCX = Format("docx", "docx", parts=parts)
PPTX = Format("pptx", "pptx", parts=parts)
