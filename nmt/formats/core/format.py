"""The record of a file format: its names, its reader, and what it can do."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.errors import Option

if TYPE_CHECKING:
    from nmt.formats.core.edits import Edit
    from nmt.formats.core.reading import Reading
    from nmt.formats.core.source import Source

Languages = tuple[str | None, str | None]  # of the source and of the target


class Holds(Enum):
    PROSE = auto()  # texts with no keys, as in a page
    ONE_LANGUAGE = auto()  # messages by key, with a file for each language
    BOTH_LANGUAGES = auto()  # messages with their translations, as in gettext
    CELLS = auto()  # a table, which may have a column for each language


@dataclass(frozen=True, eq=False)
class Format:
    """`kinds.py` finds each one that a module declares, by its name and extensions."""

    name: str  # as `--format` takes it
    extensions: str  # with spaces between them
    read: "Callable[[Source], Reading] | None" = None  # None for plain text and for a zip file
    holds: Holds = Holds.PROSE
    # For a zip file: given its `Archive`, the name and format of each member that has text.
    parts: Callable[[Any], Iterable[tuple[str, "Format"]]] | None = None
    # For each extension that has other uses too, a pattern for the start of this format's files.
    signatures: Mapping[str, str] = field(default_factory=dict)
    may_hold_settings: bool = False  # so one that is found in a folder need not be for translating

    # For a file of both languages: those that it states. A corpus asks this of many files, and
    # reads the units of few.
    languages: "Callable[[Source], Iterable[Languages]]" = lambda _: [(None, None)]
    has_many_languages: bool = False  # so each needs a record of its own
    # For a file of one language: the other files whose keys count as its own.
    shares_keys_with: Callable[[Path], Iterable[Path]] = lambda _: ()

    # Given a source and its output: the edits that make the source's nodes safe to copy into that.
    avoid_clashes: "Callable[[Source, Source], Iterable[Edit]]" = lambda *_: ()

    declaration: str = ""  # how a file names its encoding: a pattern from `system/encodings.py`
    allows_byte_order_mark: bool = True
    # Escapes all but ASCII, for a format whose programs may not read UTF-8.
    escape_to_ascii: Callable[[str], str] | None = None

    @property
    def is_catalogue(self) -> bool:
        return self.holds in (Holds.ONE_LANGUAGE, Holds.BOTH_LANGUAGES)


TEXT = Format("text", "txt")
IF_TEXT = "If it is plain text, give ", Option("format", TEXT.name), "."  # ends a refusal
