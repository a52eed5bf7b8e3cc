"""Read a file as lines of text, unless it has a structure that would be taken for text."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.kinds import extension_of, format_of, refuse_by_name, structure_in
from nmt.system.lines import read_lines
from nmt.text.languages import is_code

HEAD_LINES = 50
_TABLES = {"tsv": "\t", "csv": "[,;]"}  # with their delimiters
# One sentence of a corpus about software may begin as these files do. Most of their lines do.
_USUAL_LINE = {"{": r'[\[\]{}"]|//', "[": r'[\[\]{}"]|//|.*=|.*:', "<": r".*[<>=]"}


def read_sentences(path: Path, encoding: str, advice: str) -> Iterator[str]:
    """Yield the lines of a file of text in one language. `advice` ends a refusal."""
    require_plain(path, [], advice)  # by its name, before its bytes are refused as no text
    lines = read_lines(path, encoding)
    head = list(islice(lines, HEAD_LINES))
    require_plain(path, head, advice)
    delimiter = _TABLES.get(extension_of(path))
    if delimiter and any(head) and all(re.search(delimiter, line) for line in head if line):
        raise NmtError(f"{path} is a table, and not a sentence on each line. {advice}")
    yield from chain(head, lines)


def require_plain(path: Path, head: list[str], advice: str) -> None:
    """Refuse a file whose name, or whose first lines, show a structure."""
    if kind := _kind_by_name(path) or _kind_by_content(head):
        raise NmtError(f"{path} is {kind}, and not plain text. {advice}")


def _kind_by_name(path: Path) -> str | None:
    extension = extension_of(path)
    # train.ts may be Tsonga, and train.pl Polish. Markdown's lines are text enough.
    if extension in _TABLES or (len(extension) == 2 and is_code(extension)):
        return None
    if format := format_of(path):
        return None if format.name == "markdown" else f"a .{extension} file"
    try:
        refuse_by_name(path, extension)  # so a code of three letters, such as .org, passes
    except NmtError:
        return f"a .{extension} file"
    return None


def _kind_by_content(head: list[str]) -> str | None:
    lines = [line.strip() for line in head if line.strip()]
    if not (structure := structure_in("\n".join(head))):
        return None
    usual = _USUAL_LINE.get(lines[0][0], "")
    is_usual = sum(bool(re.match(usual, line)) for line in lines) > len(lines) / 2
    # Lines such as "error: no file" look like YAML, which its name has shown by now.
    return structure[0] if is_usual and structure[1] != "yaml" else None
