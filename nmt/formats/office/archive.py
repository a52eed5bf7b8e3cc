"""Read the members of a zip file within limits, and write it again with some of them changed."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from io import BytesIO
from shutil import copyfileobj
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from nmt.errors import NmtError
from nmt.formats.core.density import BYTES_PER_PIECE, limit_pieces
from nmt.formats.core.document import MAX_DOCUMENT_BYTES, Document, open_document
from nmt.formats.core.format import Format
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse
from nmt.system.encodings import DEFAULT_ENCODING, XML_DECLARATION

MAX_PACKAGE_BYTES = 250_000_000  # packed, and unpacked; its XML has a document's limit

_FREE_XML_BYTES = 5_000_000  # beyond these, XML may unpack to `_MAX_RATIO` times its packed size
_MAX_RATIO = 100
_OLE = b"\xd0\xcf\x11\xe0"
_XML = Format("xml", "", declaration=XML_DECLARATION)


class Archive:
    """The zip file, as a format's `parts` sees it."""

    def __init__(self, content: bytes, blank: Source) -> None:
        self.blank, self.name, self._size = blank, blank.name, len(content)
        self._contents: dict[str, bytes] = {}
        self._packed_bytes = self._xml_bytes = self._elements = 0  # of the parts read so far
        if content.startswith(_OLE):
            raise NmtError(
                f"{self.name} has a password, or is in Office's older format. Save it without a "
                f"password, as .{blank.format.name}."
            )
        with self._reading():
            self._zip = ZipFile(BytesIO(content))
        self.names = {*self._zip.namelist()}
        # Office formats allow no other method, and zipfile would unpack one without a bound.
        if any(m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in self._zip.infolist()):
            raise NmtError(
                f"{self.name} is packed in an unusual way. Save it again, in its program."
            )
        # zipfile reads no more of a member than its stated size.
        if sum(member.file_size for member in self._zip.infolist()) > MAX_PACKAGE_BYTES:
            raise NmtError(
                f"{self.name} unpacks to more than the limit of {MAX_PACKAGE_BYTES // 10**6} MB. "
                "Split it, or shrink its pictures."
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (
            BadZipFile,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
            zlib.error,
        ) as error:
            raise NmtError(
                f"{self.name} is damaged, locked, or no .{self.blank.format.name} file ({error}). "
                "Open it in its program, and save it again."
            ) from error

    def content(self, part: str) -> bytes:
        """Return a part that is to be parsed. All such parts share one set of limits."""
        if part in self._contents:
            return self._contents[part]
        if part not in self.names:
            raise NmtError(
                f"{self.name} lacks {part}, so it is not whole. Save it again, in its program."
            )
        member = self._zip.getinfo(part)
        self._packed_bytes = min(self._packed_bytes + member.compress_size, self._size)
        self._xml_bytes += member.file_size
        limit = min(MAX_DOCUMENT_BYTES, _FREE_XML_BYTES + _MAX_RATIO * self._packed_bytes)
        if self._xml_bytes > limit:
            raise NmtError(
                f"{self.name} has more XML than the limit of {limit // 10**6} MB for a file of its "
                "size. Remove empty paragraphs and rows, or split it."
            )
        with self._reading(), self._zip.open(member) as file:
            content = self._contents[part] = file.read(member.file_size)
        line_ends = max(content.count(b"\n"), content.count(b"\r"))
        self._elements += max(content.count(b"<") - content.count(b"</"), line_ends // 2)
        # Real XML packs to no less than about a byte for each element.
        limit_pieces(self.name, self._elements, self._packed_bytes * BYTES_PER_PIECE, "elements")
        return content

    def opened(self, part: str, format: Format) -> Document:
        blank = replace(self.blank, name=f"{self.name}, {part}", format=format)
        return open_document(self.content(part), blank, DEFAULT_ENCODING)

    def root(self, part: str) -> Element:
        return parse(self.opened(part, _XML).source)

    def with_parts(self, contents: dict[str, bytes]) -> bytes:
        """Return the zip file, with the same order, dates and compression."""
        written = BytesIO()
        with self._reading(), ZipFile(written, "w") as output:
            output.comment = self._zip.comment
            for member in self._zip.infolist():
                if content := contents.get(member.filename):
                    output.writestr(copy(member), content)
                    continue
                with self._zip.open(member) as old, output.open(copy(member), "w") as new:
                    copyfileobj(old, new)
        return written.getvalue()
