"""Read a job's document, and look after what an earlier translation has left at its output."""

import os
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

from nmt.errors import WRITABLE, NmtError, explained
from nmt.formats.documents.document import MAX_DOCUMENT_BYTES, Document, open_document, read_content
from nmt.formats.documents.edits import Source
from nmt.formats.documents.kinds import PACKAGES
from nmt.formats.documents.office.package import MAX_PACKAGE_BYTES, Package, read_package
from nmt.system.files import replacing_by_name
from nmt.system.lines import DEFAULT_ENCODING


def read_document(
    path: Path | None, blank: Source, encoding: str, earlier: Path | None = None
) -> Document | Package:
    """`blank` has the name, format and languages. `earlier` is a catalogue to bring up to date."""
    if earlier:
        from nmt.formats.documents.updating import updated

        # `--encoding` is for the input. An output is in UTF-8, unless it says otherwise itself.
        output = replace(blank, name=str(earlier), is_output=True)
        document = open_document(read_content(path), blank, encoding)
        in_place = path is not None and path.samefile(earlier)
        output_encoding = encoding if in_place else DEFAULT_ENCODING
        return updated(open_document(read_content(earlier), output, output_encoding), document)
    limit = MAX_PACKAGE_BYTES if blank.format in PACKAGES else MAX_DOCUMENT_BYTES
    return parse_document(read_content(path, limit), blank, encoding)


def parse_document(content: bytes, blank: Source, encoding: str) -> Document | Package:
    if blank.format in PACKAGES:
        return read_package(content, blank)
    return open_document(content, blank, encoding).read()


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
