"""The pairs that two documents give, and which of them are fit to learn from."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmt.alignment.sentences import DOUBTFUL
from nmt.errors import counted
from nmt.formats.corpora.catalogues import pairs_of_messages
from nmt.formats.corpora.pairs import CorpusOptions, MarkedPair, Pairs
from nmt.spans.marked import Marked
from nmt.spans.protection import protect

log = logging.getLogger(__name__)


class Place(NamedTuple):
    file: str
    lines: range = range(0)  # counting from 1; none for a side that has no text
    unit: str = "line"  # or "paragraph" in an office file or a book, whose lines nobody sees

    @classmethod
    def of_line(cls, file: str, line: int) -> "Place":
        return cls(file, range(line, line + 1))

    @property
    def line(self) -> int:
        return self.lines[0] if self.lines else 0

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}" if self.lines else self.file


@dataclass(frozen=True)
class DocumentPair:
    """Sentences that translate each other. A side is "" where there is no counterpart."""

    source: str
    target: str
    score: float  # the probability that the pairing is right
    source_place: Place
    target_place: Place
    sentences: range = range(0)  # the indices of the source's, in its document; or a verse's lines
    is_copy: bool = False  # the translator left the source as it was
    message: MarkedPair | None = None  # if the two were paired by their key

    @property
    def marked_source(self) -> Marked:
        return self.message.source if self.message else protect(self.source)

    @property
    def marked_target(self) -> Marked:
        return self.message.target if self.message else protect(self.target)

    @property
    def shortcoming(self) -> str | None:
        """Why this is no pair to learn from."""
        if not (self.source and self.target):
            return "one-sided"
        if self.score < DOUBTFUL or (self.message and self.message.is_fuzzy):
            return "doubtful"
        return "untranslated" if self.is_copy else None

    def as_message(self) -> MarkedPair:
        file, line = self.source_place.file, self.source_place.line
        sides = self.marked_source, self.marked_target
        return self.message or MarkedPair((), *sides, False, file, line, sentences=self.sentences)


def corpus_pairs(pairs: Sequence[DocumentPair], options: CorpusOptions, name: str) -> Pairs:
    """Yield the pairs that are fit to learn from, and say how many others there are."""
    log.info(f"{name}: {summary(pairs)}")
    fit = (pair.as_message() for pair in pairs if not pair.shortcoming)
    yield from pairs_of_messages(fit, options, name)


def summary(pairs: Sequence[DocumentPair]) -> str:
    counts = Counter(pair.shortcoming for pair in pairs)
    texts = {
        "doubtful": counted(counts["doubtful"], "doubtful pair"),
        "untranslated": counted(counts["untranslated"], "untranslated sentence"),
        "one-sided": f"{counted(counts['one-sided'], 'sentence')} with no counterpart",
    }
    left_out = ", ".join(text for kind, text in texts.items() if counts[kind])
    return f"aligned {counted(counts[None], 'pair')}{left_out and f'; left out {left_out}'}."
