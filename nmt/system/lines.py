"""The one reader of text: from a file, a compressed file or a pipe to numbered, clean lines."""

import bz2
import gzip
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from nmt.errors import NmtError, explained
from nmt.system.encodings import DEFAULT_ENCODING, binary_file_error, decode

MAX_LINE_CHARACTERS = 1_000_000

COMPRESSION: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_CHUNK_BYTES = 1 << 18
# Some readers of JSON Lines take these characters for line breaks, so they are escaped.
_ESCAPED_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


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
    for text in decode(byte_chunks(stream), name, encoding):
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
    if rest:
        rest = rest.removesuffix("\r")
        yield [rest] if ending else rest.split("\r")


def byte_chunks(stream: BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: stream.read1(_CHUNK_BYTES), b"")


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
