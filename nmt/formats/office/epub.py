"""EPUB books: their description and their NCX table of contents. Their pages are HTML."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote
from xml.sax.saxutils import escape

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, attribute_edit, parse
from nmt.formats.markup.html import HTML, XHTML
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.formats.office.marks import changes_direction, directions
from nmt.spans.protection import protect
from nmt.system.encodings import XML_DECLARATION
from nmt.text.faults import FaultKind

_SIDE = re.compile(r"(?<![\w-])(?:direction\s*:\s*(ltr|rtl)|text-align\s*:\s*(left|right))\b")
_MIRRORED = {"left": "right", "right": "left"}


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    locked = set()
    if "META-INF/encryption.xml" in archive.names:  # mostly of fonts alone
        references = archive.root("META-INF/encryption.xml").descendants("CipherReference")
        locked = {unquote(each.attributes.get("URI", "")) for each in references}
    books = archive.root("META-INF/container.xml").descendants("rootfile")
    turns = changes_direction(archive.blank)
    for path in dict.fromkeys(book.attributes.get("full-path", "") for book in books):
        yield path, _CONTENTS
        root = archive.root(path)
        pages = {each.attributes.get("idref") for each in root.descendants("itemref")}
        for item in root.descendants("item"):
            link = unquote(item.attributes.get("href", ""))
            name = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
            kind = _media_type(item)
            if (kind == "text/css" and not turns) or (
                kind == "image/svg+xml" and item.attributes.get("id") not in pages
            ):
                continue
            if kind in _FORMATS and name in locked:
                raise NmtError(
                    f"{archive.name} is protected against copying. Use a copy that is not."
                )
            if kind in _FORMATS and name in archive.names:
                yield name, _FORMATS[kind]


def _media_type(item: Element) -> str:
    return item.attributes.get("media-type", "").partition(";")[0].strip().lower()


def _read_style_sheet(source: Source) -> Reading:
    """A style sheet overrides a page's `dir`, so it is mirrored too."""
    direction = "rtl" if directions(source)[1] else "ltr"
    return Reading(
        Edit.fixed(*found.span(1), direction)
        if found[1]
        else Edit.fixed(*found.span(2), _MIRRORED[found[2]])
        for found in _SIDE.finditer(source.text)
    )


def read(source: Source) -> Reading:
    root = parse(source)
    return Reading.of_prose(_edits(source, root), paragraphs.facts(root, ()))


def _edits(source: Source, root: Element) -> Iterator[Edit]:
    target = source.target_tag
    authors = {text.start for each in root.descendants("docAuthor") for text in each.children()}
    for element in root.descendants("title", "description", "text"):
        text = protect(" ".join("".join(element.texts()).split()))
        if text.text and element.start not in authors and not any(element.children()):
            yield Edit(
                element.inner_start, element.inner_end, [text], lambda new: new.render(escape)
            )
    pages = {each.attributes.get("idref") for each in root.descendants("itemref")}
    for item in root.descendants("item"):
        if item.attributes.get("id") in pages and (kind := _media_type(item)) not in _FORMATS:
            reason = f"the page {item.attributes.get('href')} is of the type {kind}"
            source.warn(item.start, FaultKind.LEFT_AS_IT_IS, reason)
    was_rtl, is_rtl = directions(source)
    direction = "rtl" if is_rtl else "ltr"
    values = {"xml:lang": target, "dir": direction}
    if target and (stated := {k: v for k, v in values.items() if k in root.attributes}):
        yield attribute_edit(root, stated)
    if was_rtl != is_rtl and not root.attributes.get("version", "").startswith("2"):
        for spine in root.children("spine"):  # EPUB 2 cannot say which way the pages turn
            yield attribute_edit(spine, {"page-progression-direction": direction})
    if target and (language := next(root.descendants("language"), None)) and language.content:
        source.expect_source(language.start, "".join(language.texts()).strip())
        yield Edit.fixed(language.inner_start, language.inner_end, target)


_CONTENTS = Format("opf", "", read, declaration=XML_DECLARATION)
_FORMATS = {
    "application/xhtml+xml": XHTML,
    "text/x-oeb1-document": XHTML,
    "text/html": HTML,
    "image/svg+xml": XHTML,
    "application/x-dtbncx+xml": _CONTENTS,
    "text/css": Format("css", "", _read_style_sheet),
}
EPUB = Format("epub", "epub", parts=parts)
