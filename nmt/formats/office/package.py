"""Translate some parts of a zip file, and keep the bytes of all others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from nmt.formats.core.document import Document, Written
from nmt.formats.core.edits import Edit
from nmt.formats.core.matches import Match
from nmt.formats.core.source import Source
from nmt.formats.office.archive import Archive
from nmt.formats.office.cells import CellEdit
from nmt.spans.marked import Marked, Span
from nmt.text.faults import Fault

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
    def faults(self) -> list[Fault]:
        return [fault for part in self.parts.values() for fault in part.faults]

    def write(
        self, translations: Iterable[Marked], matches: Sequence[Sequence[Match]] = ()
    ) -> Written:
        """Nobody sees the lines of these files, so a text's place is its first words."""
        supply, contents, texts = iter(translations), {}, {}
        places, rejected = list[str](), set[int]()
        for name, part in self.parts.items():
            own = list(islice(supply, len(part.texts)))
            written = part.write(own)
            contents[name], texts[name] = written.content, written.parts[""]
            rejected |= {len(places) + index for index in written.rejected}
            shown = (part.texts[i] if i in written.rejected else t for i, t in enumerate(own))
            owners = (edit for edit in part.edits for _ in edit.texts)
            places += map(_place, owners, shown)
        changed = {name: contents[name] for name, part in self.parts.items() if part.edits}
        return Written(self.archive.with_parts(changed), places, rejected, texts)


def parts_of(document: Document | Package) -> dict[str, Document]:
    """A document that is no zip file is its own only part, which has no name."""
    return document.parts if isinstance(document, Package) else {"": document}


def replace_parts(document: Document | Package, parts: dict[str, Document]) -> Document | Package:
    return replace(document, parts=parts) if isinstance(document, Package) else parts[""]


def _place(edit: Edit, text: Marked) -> str:
    return edit.address if isinstance(edit, CellEdit) else place_by_words(text)


def place_by_words(text: Marked) -> str:
    """Quote a paragraph as it can be searched for: up to its first field, picture or line break."""

    def shown(span: Span) -> str:
        return span.text if not span.markup else "" if span.hidden else "\n"

    words = Marked.of(text.smallest_pieces()).replaced(shown).text.strip().partition("\n")[0]
    return f'at "{words[:_QUOTED_CHARACTERS].strip()}"'


def read_package(content: bytes, blank: Source) -> Package:
    archive = Archive(content, blank)
    assert blank.format.parts, "only a zip file has parts"
    formats = dict(blank.format.parts(archive))
    opened = {name: archive.opened(name, format) for name, format in formats.items()}
    return Package(archive, {name: document.read() for name, document in opened.items()})
