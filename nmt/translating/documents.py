"""Read a job's document, and look after what an earlier translation has left at its output."""

import os
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import WRITABLE, NmtError, explained
from nmt.formats.documents.document import Document, open_document, read_content
from nmt.formats.documents.edits import Source
from nmt.formats.documents.kinds import PACKAGES
from nmt.system.files import replacing_by_name
from nmt.system.lines import DEFAULT_ENCODING

if TYPE_CHECKING:
    from nmt.formats.documents.office.package import Package


def read_document(
    path: Path | None, blank: Source, encoding: str, earlier: Path | None = None
) -> "Document | Package":
    """`blank` has the name, format and languages. `earlier` is a catalogue to bring up to date."""
    if blank.format in PACKAGES:
        from nmt.formats.documents.office.package import MAX_PACKAGE_BYTES, read_package

        return read_package(read_content(path, MAX_PACKAGE_BYTES), blank)
    document = open_document(read_content(path), blank, encoding)
    if not earlier:
        return document.read()
    from nmt.formats.documents.updating import updated

    output = replace(blank, name=str(earlier), is_output=True)
    return updated(_open_output(read_content(earlier), output, encoding), document)


def _open_output(content: bytes, blank: Source, encoding: str) -> Document:
    """`--encoding` is for the input. An output is in UTF-8 if nmt wrote it."""
    try:
        return open_document(content, blank, DEFAULT_ENCODING)
    except NmtError:
        return open_document(content, blank, encoding)


def back_up_translations(target: Path, content: bytes, blank: Source) -> Path | None:
    """Copy the catalogue at `target`, if it has translations that `content` lacks."""
    from nmt.formats.documents.updating import loses_translations

    try:
        old, new = (
            open_document(c, blank, DEFAULT_ENCODING) for c in (read_content(target), content)
        )
        if not loses_translations(old.source, new.source):
            return None
    except NmtError:
        pass  # what cannot be read may hold anything
    # GNU's name for a backup, which Android's build and most ignore lists pass over.
    names = (target.with_name(f"{target.name}.~{number}~") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    with explained(f"write {backup}", WRITABLE), replacing_by_name(backup) as partial:
        shutil.copyfile(target, partial)
    return backup
