"""Read a job's document, and look after what an earlier translation has left at its output."""

import os
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

from nmt.errors import WRITABLE, NmtError, explained
from nmt.files.reading import parse_document
from nmt.formats.catalogues.names import language_and_family
from nmt.formats.catalogues.updating import loses_translations, updated
from nmt.formats.core.document import (
    MAX_DOCUMENT_BYTES,
    Document,
    open_document,
    read_content,
    read_source,
)
from nmt.formats.core.format import Holds
from nmt.formats.core.source import Source
from nmt.formats.office.archive import MAX_PACKAGE_BYTES
from nmt.formats.office.package import Package
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import replacing_by_name
from nmt.text.languages import same_language


def read_document(
    path: Path | None, blank: Source, encoding: str, earlier: Path | None = None
) -> Document | Package:
    """`blank` has the name, format and languages. `earlier` is a catalogue to bring up to date."""
    if earlier:
        return _updated(path, blank, encoding, earlier)
    limit = MAX_PACKAGE_BYTES if blank.format.parts else MAX_DOCUMENT_BYTES
    return parse_document(read_content(path, limit), blank, encoding)


def _updated(path: Path | None, blank: Source, encoding: str, earlier: Path) -> Document:
    if path and blank.format.holds is Holds.ONE_LANGUAGE:
        _require_target_language(path, earlier, blank)
    original = open_document(read_content(path), blank, encoding)
    # `--encoding` is for the input, and outputs are in UTF-8. But Java's are in ASCII if the input
    # was not, so they can be read like the input, as a person's own in Latin-1 must be.
    if not (blank.format.escape_to_ascii or (path and path.samefile(earlier))):
        encoding = DEFAULT_ENCODING
    output = replace(blank, name=str(earlier), is_output=True)
    beside = [
        read_source(f, blank.format, encoding) for f in blank.format.shares_keys_with(earlier)
    ]
    return updated(open_document(read_content(earlier), output, encoding), original, beside)


def _require_target_language(path: Path, output: Path, blank: Source) -> None:
    """Refuse `en.json -o fr.json` from a model that writes German."""
    target = blank.target_language
    (_, family), (named, own) = (language_and_family(each, target) for each in (path, output))
    if target and named and family == own and not same_language(named, target):
        raise NmtError(
            f"{output} is named for {named}, but the model writes {target}. Check -o, -m and --to."
        )


def variety_of(output: Path | None, language: str | None) -> str | None:
    """Return `pt-BR` for `app_pt_BR.arb`, if the language is Portuguese; or else the language."""
    named = language_and_family(output, language)[0] if output else None
    is_narrower = named and language and "-" in named and same_language(named, language)
    return named if is_narrower else language


def loses_translations_of(target: Path, content: bytes, blank: Source) -> bool:
    """Return whether the catalogue at `target` may have translations that `content` lacks."""
    try:
        old, new = (
            open_document(c, blank, DEFAULT_ENCODING) for c in (read_content(target), content)
        )
    except NmtError:
        return True  # what cannot be read may hold anything
    return loses_translations(old.source, new.source)


def back_up(target: Path) -> Path:
    # GNU's name for a backup, which Android's build and most ignore lists pass over.
    names = (target.with_name(f"{target.name}.~{number}~") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    with explained(f"write {backup}", WRITABLE), replacing_by_name(backup) as partial:
        shutil.copyfile(target, partial)
    return backup
