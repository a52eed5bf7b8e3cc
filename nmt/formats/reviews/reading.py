"""Know a review by its content, and read its rows, or its people's pairs as a corpus."""

import csv
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nmt.errors import NmtError, counted
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pairs, Purpose, placed
from nmt.formats.reviews.marks import Unusable, is_mark, read_cell, tidy_cell
from nmt.formats.reviews.rows import LEFT_OUT, SIGNATURE, Cells, Review, review_of
from nmt.spans.marked import Marked, Span
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import open_bytes, plain_name, read_lines
from nmt.text.languages import is_code, same_language

log = logging.getLogger(__name__)

_XLIFF = ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"
_TABLES = ".csv", ".tsv"
_HEAD_BYTES = 1 << 20
# A hidden field; or else what is left if those are gone: XLIFF's tool, or the headings.
_SIGNS = re.compile(
    SIGNATURE.encode() + rb"""\d+:78|tool-id=["']nmt-review"""
    rb"|Closest match(?s:.{1,400}?)Origin(?s:.{1,400}?)Confidence"
)


def is_review(path: Path) -> bool:
    suffix = plain_name(path).suffix.lower()
    if suffix not in (*_XLIFF, *_WORKBOOKS, *_TABLES) or not path.is_file():
        return False
    # Any fault is reported by whatever reads the file next.
    with suppress(NmtError, OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        # Without its zeros, UTF-16 looks like ASCII.
        return any(_SIGNS.search(head.replace(b"\0", b"")) for head in _heads(path))
    return False


def _heads(path: Path) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        with open_bytes(path) as stream:
            yield stream.read(_HEAD_BYTES)
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                yield member.read(_HEAD_BYTES)


def read_review(path: Path, encoding: str = DEFAULT_ENCODING) -> Review:
    found = list(_cells(path, encoding))
    if not any(cells.hidden for cells in found):
        raise NmtError(
            f"{path} is a review that has lost its rows, or their hidden fields: the last column "
            "of a workbook, or `extradata` in XLIFF. Copy the corrections into the review as it "
            "was sent."
        )
    return review_of(found)


def _cells(path: Path, encoding: str) -> Iterator[Cells]:
    # A memory that is no review does not wait for these.
    from nmt.formats.core.document import read_source
    from nmt.formats.corpora.xlsx import read_sheets
    from nmt.formats.kinds import format_named
    from nmt.formats.reviews import workbook, xliff

    suffix = plain_name(path).suffix.lower()
    if suffix in _XLIFF:
        yield from xliff.read(read_source(path, format_named("xliff"), DEFAULT_ENCODING))
    elif suffix in _WORKBOOKS:
        sheets = read_sheets(path)
        for name, table in sheets.items():
            yield from workbook.read(
                table, f"{path}, sheet {name}" if len(sheets) > 1 else str(path)
            )
    else:
        text = "\n".join(read_lines(path, encoding))
        before_heading = re.search(r'([,;\t|]) ?"?(?:Priority|Translation|Warnings)\b', text)
        delimiter = before_heading[1] if before_heading else ","
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            yield from workbook.read(list(rows), str(path))
        except csv.Error as error:
            raise NmtError(f"{path}, line {rows.line_num}: {error}. Save it as .xlsx.") from error


def is_in_languages(review: Review, languages: tuple[str | None, str | None]) -> bool:
    pairs = zip(review.rows[0].draft.languages, languages, strict=True) if review.rows else ()
    return all(not (own and wanted) or same_language(own, wanted) for own, wanted in pairs)


def is_for_variety(review: Review, language: str | None) -> bool:
    """A review of `de` is also one of `de-DE`, which that code implies, but not of `de-CH`."""
    own = review.rows[0].draft.languages[1] if review.rows else None
    if not (own and language) or own == language or not (is_code(own) and is_code(language)):
        return True
    from langcodes import Language  # slow to import

    one, other = (Language.get(code).maximize() for code in (own, language))
    return (one.script, one.territory) == (other.script, other.territory)


def read_review_pairs(path: Path, options: CorpusOptions) -> Pairs:
    """Yield the rows that a person has corrected or approved, without their marks."""
    review, wanted = read_review(path, options.encoding), options.wanted_languages()
    step = 1 if is_in_languages(review, wanted) else -1
    if not is_in_languages(review, (wanted[1], wanted[0]) if step < 0 else wanted):
        source, target = review.rows[0].draft.languages
        raise OtherLanguages(f"{path} is a review from {source} into {target}. Check --to and -m.")
    is_memory, count = options.purpose is Purpose.MEMORY, 0
    # Rows that are joined translate each other's sources.
    joined = {row.draft.paragraph for row in review.rows if row.translation == LEFT_OUT}
    for row in review.rows:
        options.found(*row.draft.languages[::step])
        if row.is_persons and row.draft.paragraph not in joined:
            with suppress(Unusable):  # merging says why
                read = read_cell(row.draft.source, row.translation)
                sides = [_without_marks(s, is_memory) for s in (read.source, read.as_typed())]
                yield placed((sides[::step][0], sides[::step][1]), str(path), row.line)
                count += 1
    if not (count or is_memory):
        raise OtherLanguages(f"{path} is a review in which no row is corrected or approved yet.")
    if not is_memory and (others := len(review.rows) - count):
        log.info(f"{path}: left out {counted(others, 'row')} with no person's translation.")


def _without_marks(text: Marked, keeps_codes: bool) -> str:
    """A memory needs the code of a field or a picture, to match the same sentence elsewhere."""

    def shown(span: Span) -> str:
        return "" if span.hidden else span.text if keeps_codes or not is_mark(span) else " "

    return tidy_cell(text.replaced(shown).text)
