"""The options that every corpus reader takes, and the sentence pairs that it yields."""

from collections.abc import Iterator
from dataclasses import dataclass

from nmt.system.lines import DEFAULT_ENCODING

Pair = tuple[str, str]
Pairs = Iterator[Pair]


@dataclass
class CorpusOptions:
    """`--from`, `--to` and `--encoding`, and the languages that the files turn out to have."""

    source: str | None = None
    target: str | None = None
    encoding: str = DEFAULT_ENCODING
    source_language: str | None = None
    target_language: str | None = None

    def found(self, source_language: str | None, target_language: str | None) -> None:
        """Record a file's languages, unless an earlier file has already set them."""
        self.source_language = self.source_language or source_language
        self.target_language = self.target_language or target_language
