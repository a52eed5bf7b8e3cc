"""The options that every corpus reader takes, and the sentence pairs that it yields."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.core.messages import Message
from nmt.system.lines import DEFAULT_ENCODING
from nmt.text.languages import code_of

Pair = tuple[str, str]


class PlacedPair(tuple[str, str]):
    """A pair that also knows where it was read. In a workbook, its line is its row."""

    file: str
    line: int


Pairs = Iterator[PlacedPair]


def placed(pair: Pair, file: str, line: int) -> PlacedPair:
    located = PlacedPair(pair)
    located.file, located.line = file, line
    return located


class OtherLanguages(NmtError):
    """A corpus file lacks a language that is wanted. In a folder, such a file is passed over."""


class Purpose(Enum):
    CORPUS = auto()
    MEMORY = auto()  # wants inline codes too, and no translation that is for one context only
    GLOSSARY = auto()  # may be a single column, of terms to keep as they are


def as_written(message: Message) -> Iterable[Pair]:
    return [(message.source.render(), message.target.render())]


@dataclass
class CorpusOptions:
    """`--from`, `--to` and `--encoding`, and the languages that the files turn out to have."""

    source: str | None = None
    target: str | None = None
    encoding: str = DEFAULT_ENCODING
    source_language: str | None = None
    target_language: str | None = None
    pairs_of: Callable[[Message], Iterable[Pair]] = as_written  # for a catalogue's messages
    purpose: Purpose = Purpose.CORPUS
    first_target: Path | None = None  # the first file of targets whose name gave a language

    def wanted_languages(self) -> tuple[str | None, str | None]:
        """Return the languages that the user has asked for, or else those found so far."""
        source, target = code_of(self.source), code_of(self.target)
        return source or self.source_language, target or self.target_language

    def found(self, source_language: str | None, target_language: str | None) -> None:
        """Record a file's languages, unless an earlier file has already set them."""
        self.source_language = self.source_language or source_language
        self.target_language = self.target_language or target_language
