"""Read a document, and write it back in the shape that it had."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType

import webencodings

from nmt.errors import NmtError
from nmt.formats.documents.checking import checked
from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.kinds import FORMATS, format_of
from nmt.spans.marked import Marked
from nmt.system.lines import (
    DEFAULT_ENCODING,
    MAX_LINE_CHARACTERS,
    DefaultEncoding,
    binary_file_error,
    decode,
    open_bytes,
    refuse_if_binary,
    undecodable,
)

MAX_DOCUMENT_BYTES = 50_000_000

_XML = r"""\A\s*<\?xml[^>]{0,99}encoding\s*=\s*["']"""
_BEFORE_ENCODING = {
    "po": r'"Content-Type:[^"]{0,99}charset=',
    "xliff": _XML,
    "html": rf"""{_XML}|<meta\s[^<>]{{0,99}}charset\s*=\s*["']?""",
}
_XML_COMMENT = r"<!--(?s:.*?)(?:-->|\Z)"
_HEAD_SIZE = 1 << 16  # how far into a file to look for an encoding declaration
_BYTE_ORDER_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_LINE_END = re.compile(r"\r\r?\n|\r|\n")


@dataclass(frozen=True)
class Document:
    source: Source
    edits: list[Edit]
    line_ends: list[str]  # of each line of the source; or just one, if they are all alike
    mark: str  # the byte order mark, which some players need to recognise UTF-8

    @property
    def texts(self) -> list[Marked]:
        return [text for edit in self.edits for text in edit.texts]

    @property
    def lines(self) -> list[int]:
        """Return the line number at which each of `texts` begins."""
        return [self.source.line(edit.start) for edit in self.edits for _ in edit.texts]

    def translated(self, translations: Iterable[Marked]) -> bytes:
        """Return the file's bytes. A text that would damage it is not used, with a warning."""
        source, supply = self.source, iter(translations)
        texts = [tuple(islice(supply, len(edit.texts))) for edit in self.edits]
        with _failing_cleanly(source.name):
            output = checked(source, self.edits, [*texts], _module(source.format).facts)

        def line_end(found: re.Match[str]) -> str:
            line = source.line(output.origin(found.start())[0])
            return self.line_ends[min(line, len(self.line_ends)) - 1]

        ending = line_end if len(self.line_ends) > 1 else self.line_ends[0]
        return (self.mark + re.sub("\n", ending, output.text)).encode()


def read_document(
    path: Path,
    language: str | None = None,
    target_language: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Document:
    """Read a file in the format that its extension names."""
    content, format = read_content(path), str(format_of(path))
    return parse_document(content, str(path), format, encoding, language, target_language)


def parse_document(
    content: bytes,
    name: str,
    format: str,
    encoding: str,
    language: str | None,
    target_language: str | None,
    linked: frozenset[str] = frozenset(),
) -> Document:
    text = _decoded(content, name, format, encoding)
    source = Source(_LINE_END.sub("\n", text), name, language, target_language, format, linked)
    with _failing_cleanly(name):
        edits = sorted(_module(format).edits(source), key=lambda edit: edit.start)
    for edit in edits:
        if any(len(text.text) > MAX_LINE_CHARACTERS for text in edit.texts):
            raise source.fault(
                edit.start,
                f"a text is over the limit of {MAX_LINE_CHARACTERS:,} characters. Break it up.",
            )
    ends = [end[-2:] for end in _LINE_END.findall(text)] if "\r" in text else ["\n"]
    keep_mark = content.startswith(_BYTE_ORDER_MARKS) and format != "po"  # gettext refuses one
    return Document(
        source, edits, ends if len({*ends}) > 1 else ends[:1], "\ufeff" if keep_mark else ""
    )


def read_source(path: Path, format: str, encoding: str) -> Source:
    """Read a document's text, for a reader that will not write it back."""
    text = _decoded(read_content(path), str(path), format, encoding)
    return Source(_LINE_END.sub("\n", text), str(path), format=format)


def read_content(path: Path | None) -> bytes:
    """Read a whole file, or stdin for None."""
    with open_bytes(path) if path else nullcontext(sys.stdin.buffer) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise NmtError(
            f"{path or 'stdin'} is over a document's limit of {MAX_DOCUMENT_BYTES // 10**6} MB. "
            "Split it."
        )
    return content


def _module(format: str) -> ModuleType:
    """Each has `edits(source)` and `facts(source)`, and is imported only when a file needs it."""
    return import_module(f"{__package__}.{FORMATS[format][0]}")


@contextmanager
def _failing_cleanly(name: str) -> Iterator[None]:
    """A file that trips a reader or its library must not end the run for the other files."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError) as error:
        raise NmtError(
            f"{name} cannot be parsed ({error!r}). This is a fault in nmt: please report it, with "
            "the file."
        ) from error


def _decoded(content: bytes, name: str, format: str, encoding: str) -> str:
    """Decode a document in the encoding that it declares, and change the declaration to UTF-8."""
    refuse_if_binary(content, name)
    found = next(_declarations(content[:_HEAD_SIZE].decode("latin-1"), format), None)
    declared = found and webencodings.lookup(found[1])
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    if (
        declared
        and isinstance(encoding, DefaultEncoding)
        and not declared.name.startswith("utf-16")
    ):
        encoding = declared.name
    try:
        text = "".join(decode([content], encoding)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise undecodable(name, line, encoding, error) from error
    if "\0" in text:
        raise binary_file_error(name, 1 + len(_LINE_END.findall(text, 0, text.index("\0"))))
    for found in reversed(list(islice(_declarations(text[:_HEAD_SIZE], format), 2))):
        if found[1].lower() != "utf-8":
            text = f"{text[: found.start(1)]}UTF-8{text[found.end(1) :]}"
    return text


def _declarations(head: str, format: str) -> Iterator[re.Match[str]]:
    """Yield each match whose first group is the name of an encoding."""
    if format in _BEFORE_ENCODING:
        comment = "^#.*" if format == "po" else _XML_COMMENT  # one inside these does not count
        pattern = rf"(?im){comment}|(?:{_BEFORE_ENCODING[format]})([\w-]+)"
        yield from (found for found in re.finditer(pattern, head) if found[1])
