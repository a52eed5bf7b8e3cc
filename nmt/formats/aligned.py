"""A corpus as two text files, aligned line by line."""

from collections.abc import Mapping, Sized
from itertools import zip_longest
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.pairs import Pairs, Reading
from nmt.text.languages import language_of
from nmt.text.lines import read_lines


def read_aligned(source: Path, target: Path, reading: Reading) -> Pairs:
    reading.found(reading.source or language_of(source), reading.target or language_of(target))
    sources, targets = 0, 0
    for left, right in zip_longest(
        read_lines(source, reading.encoding), read_lines(target, reading.encoding)
    ):
        sources += left is not None
        targets += right is not None
        if left is not None and right is not None:
            yield left, right
    require_aligned({str(source): range(sources), str(target): range(targets)})


def require_aligned(files: Mapping[str, Sized]) -> None:
    """Refuse files, given by name with their lines, that are empty or differ in length."""
    (first, expected), *others = ((name, len(lines)) for name, lines in files.items())
    for name, count in others:
        if count != expected:
            raise NmtError(
                f"{first} has {_lines(expected)}, but {name} has {_lines(count)}. They must match "
                "line for line: look for a line that was lost, added or broken in two."
            )
    if not expected:
        raise NmtError(f"{first} is empty. Give a file with one sentence on each line.")


def _lines(count: int) -> str:
    return f"{count} line{'s' * (count != 1)}" if count else "0 lines (it is empty)"
