"""The one reader of text: from a file, a compressed file or a pipe to numbered, clean lines."""

import bz2
import codecs
import gzip
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings

from nmt.errors import NmtError, UsageError, explained


class DefaultEncoding(str):
    """UTF-8 where the user has named no encoding, which a file's own declaration overrules."""


DEFAULT_ENCODING: str = DefaultEncoding("utf-8")
MAX_LINE_CHARACTERS = 1_000_000

COMPRESSION: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_CHUNK_BYTES = 1 << 18
# Some readers of JSON Lines take these characters for line breaks, so they are escaped.
_ESCAPED_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
# How the binary files begin that people take for text.
_SIGNATURES = {
    (b"PK\3\4",): "a zip archive, such as a .docx or .xlsx file",
    (b"\xd0\xcf\x11\xe0",): "an older Office file, such as .doc",
    (b"bplist00",): "a compiled property list, as in a built app",
    (b"\x1f\x8b", b"\xfd7zXZ"): "a compressed file",
    (b"%PDF-",): "a PDF file",
    (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"): "a compiled gettext catalogue",
}


def plain_name(path: Path) -> Path:
    """Return `path` without its compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION else path


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file for one pass, decompressing it if its name says so."""
    if path.is_dir():
        raise NmtError(f"{path} is a folder. Name a file in it.")
    try:
        with (
            explained(f"read {path}", "Check the name and the file."),
            COMPRESSION.get(path.suffix.lower(), open)(path, "rb") as stream,
        ):
            yield stream
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise NmtError(f"{path} is damaged or cut short ({error}). Get a whole copy.") from error


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[str]:
    for block in read_blocks(path, encoding):
        yield from block


def read_blocks(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[list[str]]:
    with open_bytes(path) as stream:
        yield from stream_blocks(stream, str(path), encoding)


def stream_blocks(
    stream: BufferedIOBase, name: str, encoding: str = DEFAULT_ENCODING
) -> Iterator[list[str]]:
    """Yield lists of lines, each as soon as its lines have arrived.

    Lines end at LF, as `wc -l` counts them, or at CR in a file that has no LF. They come without
    line ends and byte order marks, and otherwise as they were written.
    """
    count, rest, ending = 0, "", None
    try:
        for text in decode(_unless_binary(byte_chunks(stream), name), encoding):
            rest += text.replace("\ufeff", "")
            if ending is None and "\n" in text:
                ending = "\n"
            elif ending is None and "\r" in rest[:-1] and len(rest) > MAX_LINE_CHARACTERS:
                ending = "\r"
            *lines, rest = rest.split(ending or "\n")
            _check_lines([*lines, rest], name, count)
            count += len(lines)
            if lines:
                yield [line.strip("\r") for line in lines]
    except UnicodeDecodeError as error:
        before = rest + error.object[: error.start].decode(error.encoding, "ignore")
        line = count + 1 + (before.count(ending or "\n") or (0 if ending else before.count("\r")))
        raise undecodable(name, line, encoding, error) from error
    if rest:
        rest = rest.removesuffix("\r")
        yield [rest] if ending else rest.split("\r")


def _unless_binary(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    first = next(chunks, b"")
    refuse_if_binary(first, name)
    return chain([first], chunks)


def refuse_if_binary(head: bytes, name: str) -> None:
    """Say what a well-known binary file is, before its encoding gets the blame."""
    for signatures, kind in _SIGNATURES.items():
        if head.startswith(signatures):
            raise NmtError(f"{name} is {kind}, and not text. Export its text, and give that.")


def byte_chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: stream.read1(_CHUNK_BYTES), b"")


def undecodable(name: str, line: int, encoding: str, error: UnicodeDecodeError) -> NmtError:
    if error.encoding == "utf-8" and b"\0" in error.object:
        return binary_file_error(name, line)
    return NmtError(
        f"{name}, line {line}: not valid {encoding} text (byte 0x{error.object[error.start]:02X}). "
        "Name the file's encoding, as in --encoding cp1252, or save it as UTF-8."
    )


def binary_file_error(name: str, line: int) -> NmtError:
    """Return the error for a file that has NUL bytes."""
    return NmtError(
        f"{name}, line {line}: NUL bytes, so this is a binary file, or UTF-16 without a byte "
        "order mark. Give a text file, or use --encoding utf-16le or utf-16be."
    )


def decode(chunks: Iterable[bytes], label: str) -> Iterator[str]:
    """Decode `chunks` in the encoding that a byte order mark names, or else in `label`."""
    try:
        encoding = webencodings.lookup(label) or webencodings.Encoding(label, codecs.lookup(label))
        "-".encode(encoding.codec_info.name)  # hex and zlib are codecs too, but not of text
    except LookupError:
        raise UsageError(
            f"Unknown --encoding {label!r}. Use a name such as utf-8, utf-16le, cp1252 or gbk."
        ) from None
    texts: Iterator[str] = webencodings.iter_decode(chunks, encoding, errors="strict")[0]
    return texts


def _check_lines(lines: list[str], name: str, before: int) -> None:
    for number, line in enumerate(lines, before + 1):
        if "\0" in line:
            raise binary_file_error(name, number)
        if len(line) > MAX_LINE_CHARACTERS and len(line.strip("\r")) > MAX_LINE_CHARACTERS:
            raise NmtError(
                f"{name}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
                "characters. Break it into shorter lines."
            )


def json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).translate(_ESCAPED_SEPARATORS)
