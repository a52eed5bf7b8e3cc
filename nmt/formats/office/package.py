"""Translate some parts of a zip file, and keep the bytes of all others."""

import lzma
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import islice
from zipfile import BadZipFile, ZipFile

from nmt.errors import NmtError
from nmt.formats.core.document import MAX_DOCUMENT_BYTES, Document, open_document
from nmt.formats.core.format import Format
from nmt.formats.core.matches import Match
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse
from nmt.spans.marked import HOLE, Marked
from nmt.system.encodings import DEFAULT_ENCODING, XML_DECLARATION
from nmt.text.faults import Fault
from nmt.text.normalisation import tidy

MAX_PACKAGE_BYTES = 250_000_000  # packed, and unpacked; its XML has a document's limit

_OLE = b"\xd0\xcf\x11\xe0"
_QUOTED_CHARACTERS = 40
_XML = Format("xml", "", declaration=XML_DECLARATION)


class Archive:
    """The zip file, as a format's `parts` sees it."""

    def __init__(self, content: bytes, blank: Source) -> None:
        self._blank, self.name, self._parsed_bytes = blank, blank.name, 0
        if content.startswith(_OLE):
            raise NmtError(
                f"{self.name} has a password, or is in Office's older format. Save it without a "
                f"password, as .{blank.format.name}."
            )
        with self._reading():
            self._zip = ZipFile(BytesIO(content))
        self.names = {*self._zip.namelist()}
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
            lzma.LZMAError,
            zlib.error,
        ) as error:
            raise NmtError(
                f"{self.name} is damaged, locked, or no .{self._blank.format.name} file ({error}). "
                "Open it in its program, and save it again."
            ) from error

    def opened(self, part: str, format: Format) -> Document:
        if part not in self.names:
            raise NmtError(
                f"{self.name} lacks {part}, so it is not whole. Save it again, in its program."
            )
        size = self._zip.getinfo(part).file_size
        self._parsed_bytes += size
        if self._parsed_bytes > MAX_DOCUMENT_BYTES:
            raise NmtError(
                f"{self.name} has more XML than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB. "
                "Split it."
            )
        with self._reading(), self._zip.open(part) as member:
            content = member.read(size)
        blank = replace(self._blank, name=f"{self.name}, {part}", format=format)
        return open_document(content, blank, DEFAULT_ENCODING)

    def root(self, part: str) -> Element:
        return parse(self.opened(part, _XML).source)

    def with_parts(self, contents: dict[str, bytes]) -> bytes:
        """Return the zip file, with the same order, dates and compression."""
        written = BytesIO()
        with self._reading(), ZipFile(written, "w") as output:
            output.comment = self._zip.comment
            for member in self._zip.infolist():
                with self._zip.open(member) as file:
                    content = contents.get(member.filename) or file.read(member.file_size)
                output.writestr(copy(member), content)
        return written.getvalue()


@dataclass(frozen=True)
class Package:
    """Has what `FileTranslator` uses of a `Document`."""

    archive: Archive
    parts: dict[str, Document]
    takes_matches = False

    @property
    def texts(self) -> list[Marked]:
        return [text for part in self.parts.values() for text in part.texts]

    @property
    def places(self) -> list[str]:
        """Nobody sees the lines of these files, so a text is named by its first words."""
        words = (tidy(text.text.replace(HOLE, " "))[:_QUOTED_CHARACTERS] for text in self.texts)
        return [f'{self.archive.name}, at "{each}"' for each in words]

    @property
    def faults(self) -> list[Fault]:
        return [fault for part in self.parts.values() for fault in part.faults]

    def translated(
        self, translations: Iterable[Marked], matches: Sequence[Sequence[Match]] = ()
    ) -> bytes:
        supply = iter(translations)
        return self.archive.with_parts(
            {
                name: part.translated(list(islice(supply, len(part.texts))))
                for name, part in self.parts.items()
                if part.edits
            }
        )


def read_package(content: bytes, blank: Source) -> Package:
    archive = Archive(content, blank)
    assert blank.format.parts, "only a zip file has parts"
    formats = dict(blank.format.parts(archive))
    opened = {name: archive.opened(name, format) for name, format in formats.items()}
    return Package(archive, {name: document.read() for name, document in opened.items()})
