"""EPUB books: their description and their NCX table of contents. Their pages are HTML."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote
from xml.sax.saxutils import escape

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, attribute_edit, parse
from nmt.formats.markup.html import XHTML
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.spans.protection import protect
from nmt.system.encodings import XML_DECLARATION


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    locked = set()
    if "META-INF/encryption.xml" in archive.names:  # mostly of fonts alone
        references = archive.root("META-INF/encryption.xml").descendants("CipherReference")
        locked = {unquote(each.attributes.get("URI", "")) for each in references}
    for book in archive.root("META-INF/container.xml").descendants("rootfile"):
        path = book.attributes.get("full-path", "")
        yield path, _CONTENTS
        for item in archive.root(path).descendants("item"):
            link = unquote(item.attributes.get("href", ""))
            name = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
            format = _FORMATS.get(item.attributes.get("media-type", ""))
            if format and name in locked:
                raise NmtError(
                    f"{archive.name} is protected against copying. Use a copy that is not."
                )
            if format and name in archive.names:
                yield name, format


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
    if target and "xml:lang" in root.attributes:
        yield attribute_edit(root, {"xml:lang": target})
    if target and (language := next(root.descendants("language"), None)) and language.content:
        source.expect_source(language.start, "".join(language.texts()).strip())
        yield Edit.fixed(language.inner_start, language.inner_end, target)


_CONTENTS = Format("opf", "", read, declaration=XML_DECLARATION)
_FORMATS = {"application/xhtml+xml": XHTML, "application/x-dtbncx+xml": _CONTENTS}
EPUB = Format("epub", "epub", parts=parts)
