"""Turn a file's bytes into text, in the encoding that it declares or that the user has named."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

import webencodings

from nmt.errors import NmtError, Option, UsageError


class DefaultEncoding(str):
    """UTF-8 where the user has named no encoding, which a file's own declaration overrules."""


DEFAULT_ENCODING: str = DefaultEncoding("utf-8")
BYTE_ORDER_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE

# How each kind of file declares its encoding, in group 1. One inside a comment does not count.
_XML = r"""\A\s*<\?xml[^>]{0,99}encoding\s*=\s*["']"""
_META = r"""<meta\s[^<>]{0,99}charset\s*=\s*["']?"""
XML_DECLARATION = rf"{_XML}([\w-]+)"
HTML_DECLARATION = rf"<!--(?s:.*?)(?:-->|\Z)|(?:{_XML}|{_META})([\w-]+)"
GETTEXT_DECLARATION = r'^#.*|"Content-Type:[^"]{0,99}charset=([\w-]+)'

_HEAD_SIZE = 1 << 16  # how far into a file to look for a declaration
# How the binary files begin that people take for text.
_SIGNATURES = {
    (b"PK\3\4",): "a zip archive, such as a .docx or .xlsx file",
    (b"\xd0\xcf\x11\xe0",): "an older Office file, such as .doc",
    (b"bplist00",): "a compiled property list, as in a built app",
    (b"\x1f\x8b", b"\xfd7zXZ"): "a compressed file",
    (b"%PDF-",): "a PDF file",
    (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"): "a compiled gettext catalogue",
}


def decode(
    chunks: Iterator[bytes], name: str, encoding: str, declaration: str = ""
) -> Iterator[str]:
    """Yield the text of a file. A byte order mark overrules both its declaration and `encoding`."""
    head = next(chunks, b"")
    for signatures, kind in _SIGNATURES.items():
        if head.startswith(signatures):  # or else its encoding would get the blame
            raise NmtError(f"{name} is {kind}, and not text. Export its text, and give that.")
    if isinstance(encoding, DefaultEncoding):
        found = declarations(head[:_HEAD_SIZE].decode("latin-1"), declaration)
        declared = found and webencodings.lookup(found[0][1])
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        encoding = declared.name if declared and "utf-16" not in declared.name else encoding
    line_feeds = returns = 0
    try:
        for text in webencodings.iter_decode(chain([head], chunks), _named(encoding), "strict")[0]:
            line_feeds += text.count("\n")
            returns += 0 if line_feeds else text.count("\r")
            yield text
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "ignore")
        line = 1 + (line_feeds + before.count("\n") or returns + before.count("\r"))
        if error.encoding == "utf-8" and b"\0" in error.object:
            raise binary_file_error(name, line) from error
        raise NmtError(
            f"{name}, line {line}: not valid {encoding} text (byte "
            f"0x{error.object[error.start]:02X}). Name the file's encoding, as in ",
            Option("encoding", "cp1252"),
            ", or save it as UTF-8.",
        ) from error


def declarations(text: str, declaration: str) -> list[re.Match[str]]:
    """Find where a file names its encoding, given one of the patterns above."""
    found = re.finditer(f"(?im){declaration}", text[:_HEAD_SIZE]) if declaration else ()
    return [each for each in found if each[1]]


def binary_file_error(name: str, line: int) -> NmtError:
    """Return the error for a file that has NUL bytes."""
    return NmtError(
        f"{name}, line {line}: NUL bytes, so this is a binary file, or UTF-16 without a byte "
        "order mark. Give a text file, or use ",
        Option("encoding", "utf-16le"),
        " or utf-16be.",
    )


def _named(label: str) -> webencodings.Encoding:
    """Take the names that browsers know, and Python's too, such as cp850."""
    try:
        encoding = webencodings.lookup(label) or webencodings.Encoding(label, codecs.lookup(label))
        "-".encode(encoding.codec_info.name)  # hex and zlib are codecs too, but not of text
    except LookupError:
        raise UsageError(
            "Unknown ",
            Option("encoding", repr(label)),
            ". Use a name such as utf-8, utf-16le, cp1252 or gbk.",
        ) from None
    return encoding
