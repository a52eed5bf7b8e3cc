"""The options that every corpus reader takes, and the sentence pairs that it yields."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.core.plurals import forms_of
from nmt.spans.marked import Marked
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.text.languages import code_of

Pair = tuple[str, str]


class PlacedPair(tuple[str, str]):
    """A pair that also knows where it was read. In a workbook, its line is its row."""

    file: str
    line: int
    message: "MarkedPair | None" = None  # of a catalogue that is read as a delivery


Pairs = Iterator[PlacedPair]


def placed(pair: Pair, file: str, line: int) -> PlacedPair:
    located = PlacedPair(pair)
    located.file, located.line = file, line
    return located


@dataclass(frozen=True)
class MarkedPair:
    """One text of a catalogue, as `translate` reads it: with its spans, and no access key."""

    key: tuple[Hashable, ...]  # the same in the catalogue of every language
    source: Marked
    target: Marked  # empty if it is untranslated
    is_fuzzy: bool
    file: str
    line: int
    has_fixed_count: bool = False  # a plural form such as English's `one`, which may spell it out
    sentences: range = range(0)  # as in `DocumentPair`, if it is from two documents
    source_line: int = 0  # if the source is in another file
    with_keys: tuple[Marked, Marked] | None = None  # both texts, with their access keys

    @property
    def is_aligned(self) -> bool:
        """Whether it is from two documents, and so has no smaller pairs in it."""
        return bool(self.sentences)

    @property
    def shortcoming(self) -> str | None:
        """Why this is no pair to learn from."""
        return (
            "untranslated" if not self.target.text.strip() else "fuzzy" if self.is_fuzzy else None
        )


def has_fixed_count(category: str, language: str | None) -> bool:
    """Return whether a plural form is for one number, or for 0 and 1. Russian's `one` is not."""
    return category in ("zero", "one", "two") and len(forms_of(language).get(category, ())) <= 2


class OtherLanguages(NmtError):
    """A corpus file lacks a language that is wanted. In a folder, such a file is passed over."""


class Unrelated(NmtError):
    """No document translates another. Beside other corpora in a folder, they are passed over."""


class Purpose(Enum):
    CORPUS = auto()
    MEMORY = auto()  # wants inline codes too, and no translation that is for one context only
    GLOSSARY = auto()  # may be a single column, of terms to keep as they are
    DICTIONARY = auto()  # wants every synonym that may be used, and knows a word list's headings
    TEST_SET = auto()  # wants every row, since a file of translations has a line for each
    DELIVERY = auto()  # wants drafts too, and what is untranslated, each with its message


def as_written(message: MarkedPair) -> Iterable[Pair]:
    return [(message.source.render(), message.target.render())]


@dataclass
class CorpusOptions:
    """`--from`, `--to` and `--encoding`, and the languages that the files turn out to have."""

    source: str | None = None
    target: str | None = None
    encoding: str = DEFAULT_ENCODING
    source_language: str | None = None
    target_language: str | None = None
    pairs_of: Callable[[MarkedPair], Iterable[Pair]] = as_written  # for a catalogue's messages
    purpose: Purpose = Purpose.CORPUS
    first_target: Path | None = None  # the first file of targets whose name gave a language
    forbidden: list[Pair] | None = None  # a glossary's forbidden translations are added to this
    # False to read as the first release did, so that its runs know their corpus again: with no
    # documents, LIFT, merged verses, or header that names a small language.
    aligns: bool = True
    outputs: frozenset[Path] = frozenset()  # resolved; documents that are being translated anew

    @property
    def joins_ranges(self) -> bool:
        return self.aligns and self.purpose is not Purpose.TEST_SET

    def wanted_languages(self) -> tuple[str | None, str | None]:
        """Return the languages that the user has asked for, or else those found so far."""
        source, target = code_of(self.source), code_of(self.target)
        return source or self.source_language, target or self.target_language

    def found(self, source_language: str | None, target_language: str | None) -> None:
        """Record a file's languages, unless an earlier file has already set them."""
        self.source_language = self.source_language or source_language
        self.target_language = self.target_language or target_language
