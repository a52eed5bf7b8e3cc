"""Read a document by its extension, and write it back in the shape that it had."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path

import webencodings

from nmt.errors import NmtError
from nmt.formats.documents.edits import Edit, Source, spliced
from nmt.spans.marked import Marked
from nmt.system.lines import (
    DEFAULT_ENCODING,
    MAX_LINE_CHARACTERS,
    binary_file_error,
    decode,
    open_bytes,
    plain_name,
    undecodable,
)

MAX_DOCUMENT_BYTES = 50_000_000

# Each module has `edits(source)`, and is imported only when a file needs it.
FORMATS = {
    ".srt": "subtitles",
    ".vtt": "subtitles",
    ".po": "po",
    ".pot": "po",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
}
_XML = r"""\A\s*<\?xml[^>]{0,99}encoding\s*=\s*["']"""
_BEFORE_ENCODING = {
    "po": r'"Content-Type:[^"]{0,99}charset=',
    "xliff": _XML,
    "html": rf"""{_XML}|<meta\s[^<>]{{0,99}}charset\s*=\s*["']?""",
}
_HEAD_SIZE = 1 << 16  # how far into a file to look for an encoding declaration
_BYTE_ORDER_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE


@dataclass(frozen=True)
class Document:
    source: Source
    edits: list[Edit]
    line_end: str
    mark: str  # the byte order mark, which some players need to recognise UTF-8

    @property
    def texts(self) -> list[Marked]:
        return [text for edit in self.edits for text in edit.texts]

    @property
    def lines(self) -> list[int]:
        """Return the line number at which each of `texts` begins."""
        return [self.source.line(edit.start) for edit in self.edits for _ in edit.texts]

    def translated(self, translations: Iterable[Marked]) -> bytes:
        supply = iter(translations)
        edits = [(edit, list(islice(supply, len(edit.texts)))) for edit in self.edits]
        return (self.mark + spliced(self.source.text, edits).replace("\n", self.line_end)).encode()


def format_of(path: Path) -> str | None:
    return FORMATS.get(plain_name(path).suffix.lower())


def read_document(
    path: Path,
    language: str | None = None,
    target_language: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Document:
    kind = str(format_of(path))
    content = read_content(path)
    text = _decoded(content, str(path), kind, encoding)
    first_end = re.search(r"\r*\n|\r", text)
    source = _source(text, path, language, target_language)
    edits = sorted(import_module(f"{__package__}.{kind}").edits(source), key=lambda e: e.start)
    for edit in edits:
        if any(len(text.text) > MAX_LINE_CHARACTERS for text in edit.texts):
            raise source.fault(
                edit.start,
                f"a text is over the limit of {MAX_LINE_CHARACTERS:,} characters. Break it up.",
            )
    keep_mark = content.startswith(_BYTE_ORDER_MARKS) and kind != "po"  # gettext refuses one
    mark = "\ufeff" if keep_mark else ""
    return Document(source, edits, first_end[0][-2:] if first_end else "\n", mark)


def read_source(path: Path, kind: str, encoding: str) -> Source:
    """Read a document's text, for a reader that will not write it back."""
    return _source(_decoded(read_content(path), str(path), kind, encoding), path, None, None)


def read_content(path: Path) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise NmtError(
            f"{path} is over a document's limit of {MAX_DOCUMENT_BYTES // 10**6} MB. Split it."
        )
    return content


def _source(text: str, path: Path, language: str | None, target_language: str | None) -> Source:
    source = Source(re.sub(r"\r\r?\n|\r", "\n", text), str(path), language, target_language)
    if "\0" in source.text:
        raise binary_file_error(source.name, source.line(source.text.index("\0")))
    return source


def _decoded(content: bytes, name: str, kind: str, encoding: str) -> str:
    """Decode a document in the encoding that it declares, and change the declaration to UTF-8."""
    declaration = re.compile(rf"(?:{_BEFORE_ENCODING.get(kind, '(?!)')})([\w-]+)", re.IGNORECASE)
    found = declaration.search(content[:_HEAD_SIZE].decode("latin-1"))
    declared = found and webencodings.lookup(found[1])
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    if declared and encoding == DEFAULT_ENCODING and not declared.name.startswith("utf-16"):
        encoding = declared.name
    try:
        text = "".join(decode([content], encoding)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise undecodable(name, line, encoding, error) from error
    for found in reversed(list(declaration.finditer(text, 0, _HEAD_SIZE))[:2]):
        if found[1].lower() != "utf-8":
            text = f"{text[: found.start(1)]}UTF-8{text[found.end(1) :]}"
    return text
