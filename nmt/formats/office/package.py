"""Translate some parts of a zip file, and keep the bytes of all others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from nmt.formats.core.document import Document
from nmt.formats.core.matches import Match
from nmt.formats.core.source import Source
from nmt.formats.office.archive import Archive
from nmt.spans.marked import HOLE, Marked
from nmt.text.faults import Fault
from nmt.text.normalisation import tidy

_QUOTED_CHARACTERS = 40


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
