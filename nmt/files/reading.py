"""Read a file as lines or as a document, whether it is on disk, piped in or uploaded."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.formats.core.format import TEXT, Format
from nmt.formats.kinds import refuse_by_content, refuse_by_name

if TYPE_CHECKING:
    from nmt.formats.core.document import Document
    from nmt.formats.core.source import Source
    from nmt.formats.office.package import Package


def plain_text_only(
    blocks: Iterable[list[str]], name: str, format: Format | None, language: str | None
) -> Iterator[list[str]]:
    """Yield a file's blocks of lines. Unless its `format` says that it is text, make sure."""
    if format is not TEXT:
        refuse_by_name(Path(name), language)
    for index, block in enumerate(blocks):
        if index == 0 and format is not TEXT:
            refuse_by_content(block, name)
        yield block


def parse_document(content: bytes, blank: "Source", encoding: str) -> "Document | Package":
    """`blank` has the document's name, format and languages, and no text yet."""
    # Plain text is translated without waiting for these.
    from nmt.formats.core.document import open_document
    from nmt.formats.office.package import read_package

    if blank.format.parts:
        return read_package(content, blank)
    return open_document(content, blank, encoding).read()
