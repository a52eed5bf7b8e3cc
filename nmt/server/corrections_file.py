"""The file of corrections: a table that is an ordinary corpus, and that people may edit.

    source	target	source language	target language (nmt corrections 1)
    Good morning.	Moin.	en	de

A change replaces the whole file, under a lock. Every other row keeps its text, understood or not.
"""

import csv
import glob
import io
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from nmt.errors import WRITABLE, NmtError, UsageError, explained
from nmt.formats.corpora.columns import language_in
from nmt.server.models import name_of
from nmt.system.files import PARTIAL, file_signature, is_stream, write_whole
from nmt.text.languages import is_code
from nmt.text.normalisation import tidy

log = logging.getLogger(__name__)

VERSION = 1

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": "\t"}
_COLUMNS = "source", "target", "source language", f"target language (nmt corrections {VERSION})"
# A spreadsheet may save the file with other quotes, delimiters and line ends, and a person may
# tidy its headings.
_HEADER = re.compile(
    r'(?i)\ufeff?[" ]*source[" ]*(?P<delimiter>[\t,;]).*\(nmt corrections (?P<version>\d+)\)'
)
# A spreadsheet would run a cell that starts with one of these. A no-break space before it makes it
# text, and unlike the usual apostrophe, is dropped by whatever reads the table as a corpus.
_FORMULA_STARTS, _NO_BREAK_SPACE = ("=", "+", "-", "@", "＝", "＋", "－", "＠"), "\xa0"
_LINE_SEPARATOR = "\u2028"  # for a line break in a cell, so that each row is one line of the file
_LINE_BREAK = re.compile(rf"\r\n|[\n\r{_LINE_SEPARATOR}]")
_LOCK_SECONDS = 10

Signature = tuple[int, ...] | None  # None while there is no file


@dataclass(frozen=True)
class Row:
    source: str
    target: str
    languages: tuple[str, str]  # both empty if the row names none
    written: str  # as it stands in the file, with its line end


def tidy_lines(text: str) -> str:
    """Return the text as a row holds it: tidied as any corpus is, but with its line breaks."""
    return "\n".join(map(tidy, _LINE_BREAK.split(text))).strip()


class CorrectionsFile:
    """Processes may share the file. Within one, only `has_changed` is for several threads."""

    def __init__(self, path: Path) -> None:
        """Make the file if there is none. Raise `NmtError` if it is not ours, or is read-only."""
        if path.suffix.lower() not in _DELIMITERS or is_stream(path):
            raise UsageError(
                f"--corrections {path}: they are kept in a table. Name a .tsv or .csv file, such "
                "as corrections.tsv."
            )
        self.path, self._real = path, Path(os.path.realpath(path))
        self.rows: list[Row] = []  # a new list whenever they change
        self._content: bytes | None = None
        self._signature: Signature = None
        self.read()  # before the lock, so that nothing is left beside someone else's file
        with self._locked():
            leftovers = f".{glob.escape(self._real.name[:50])}.[0-9]*-[0-9]*{PARTIAL}"
            for leftover in self._real.parent.glob(leftovers):  # of a save that was killed
                leftover.unlink()
            self._real.open("ab").close()
            self.read()
            if not self._content:
                self._write([])

    def has_changed(self) -> bool:
        return self._current_signature() != self._signature

    def read(self) -> None:
        """Bring `rows` up to date. If the file cannot be understood, they stay as they were."""
        signature = self._current_signature()  # first, so that a later change is noticed
        try:
            with explained(f"read {self.path}", "Check its permissions."):
                content = self._real.read_bytes() if os.path.lexists(self._real) else b""
            if content != self._content:
                self._parse(content)
        finally:
            self._signature = signature

    def new_row(self, source: str, target: str, languages: tuple[str, str]) -> Row:
        cells = [*map(_text_cell, (source, target)), *map(_language_cell, languages)]
        return Row(source, target, languages, self._line(cells))

    def change(self, changed: Callable[[list[Row]], list[Row]]) -> None:
        """Give `changed` the file's present rows, and return when its result is on disk."""
        with self._locked():
            self.read()
            self._write(changed(self.rows))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with explained(f"write {self.path}", WRITABLE):
            self._real.parent.mkdir(parents=True, exist_ok=True)
            # The system's lock dies with its process, so a killed server leaves none.
            with FileLock(self._real.with_name(f".{self._real.name}.lock"), _LOCK_SECONDS):
                yield

    def _current_signature(self) -> Signature:
        try:
            return file_signature(self._real)
        except OSError:
            return None

    def _write(self, rows: list[Row]) -> None:
        content = "".join([self._header, *(row.written for row in rows)]).encode()
        write_whole(self._real, content)
        self.rows, self._content = rows, content
        if os.name == "posix":  # a rename is on disk only once its folder is
            folder = os.open(self._real.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _parse(self, content: bytes) -> None:
        lines = self._lines(content)
        if not lines:
            self._delimiter, self._line_end = _DELIMITERS[self.path.suffix.lower()], "\n"
            # Without a byte order mark, Excel opens a .csv file in a legacy encoding.
            self._header = ("\ufeff" if self._delimiter == "," else "") + self._line(_COLUMNS)
        elif not (header := _HEADER.match(lines[0])):
            raise NmtError(
                f"{self.path} is not a file of corrections, whose first row is: "
                f"{', '.join(_COLUMNS)}. Put that row back; or if this is another corpus, give it "
                "as --memory, and name a new file for --corrections."
            )
        elif int(header["version"]) > VERSION:
            raise NmtError(f"{self.path} was written by a newer nmt. Upgrade nmt to use it.")
        else:
            self._header, self._delimiter = lines[0], header["delimiter"]
            self._line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
        self.rows, self._content = list(self._rows(lines)), content

    def _lines(self, content: bytes) -> list[str]:
        try:
            lines = io.StringIO(content.decode(), newline="").readlines()
        except UnicodeDecodeError as error:
            line = 1 + content.count(b"\n", 0, error.start)
            raise NmtError(f"{self.path}, line {line}: not UTF-8. Save it as UTF-8.") from error
        if lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += "\n"
        return lines

    def _rows(self, lines: list[str]) -> Iterator[Row]:
        start, incomplete = 1, []
        while start < len(lines):
            rest = (lines[index] for index in range(start, len(lines)))
            reader = csv.reader(rest, delimiter=self._delimiter, strict=True)
            try:
                cells, end = next(reader), start + reader.line_num
            except csv.Error:  # typed by someone for whom a quote is text
                cells, end = lines[start].split(self._delimiter), start + 1
            source, target, *names = map(tidy_lines, [*cells, "", "", "", ""][:4])
            if any(map(str.strip, cells)) and not (source and target):
                incomplete.append(start + 1)
            source_language, target_language = map(_language_in_cell, names)
            written = "".join(lines[start:end])
            yield Row(source, target, (source_language, target_language), written)
            start = end
        if incomplete:
            log.warning(
                f"{self.path}: {len(incomplete):,} row(s) lack a source or a target and are not "
                f"used, the first on line {incomplete[0]}."
            )

    def _line(self, cells: Sequence[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter, lineterminator=self._line_end).writerow(cells)
        return line.getvalue()


def _text_cell(text: str) -> str:
    guard = _NO_BREAK_SPACE if text.startswith(_FORMULA_STARTS) else ""
    return guard + text.replace("\n", _LINE_SEPARATOR)


def _language_cell(code: str) -> str:
    """In a table, three letters are taken for a word. So `hch` is written `Huichol (hch)`."""
    return f"{name_of(code)[:30]} ({code})" if len(code) == 3 and is_code(code) else code


def _language_in_cell(cell: str) -> str:
    return (language_in(cell) if len(cell) > 3 else None) or cell
