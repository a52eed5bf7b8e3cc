"""Read the text of `--mono`, which has no translation."""

import heapq
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from nmt.alignment.reading import read_document, text_of
from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.aligned import language_of_file
from nmt.formats.corpora.counterparts import documents_among, is_document
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.plain import read_sentences
from nmt.system.files import PathLike
from nmt.text.languages import closest_language, code_of, is_code
from nmt.text.normalisation import normalise_target, tidy
from nmt.text.scripts import has_letters
from nmt.text.sentences import sentence_starts

MOST_LINES = 500_000  # of one file; from more, a sample is taken
_ADVICE = "Give --mono a document, or text with a sentence or a paragraph on each line."


@dataclass(frozen=True)
class MonoFile:
    path: Path
    language: str | None

    @classmethod
    def of(cls, given: PathLike) -> "MonoFile":
        """Understand `FILE` and `LANG=FILE`."""
        name, _, rest = str(given).partition("=")
        if rest and not Path(given).exists() and is_code(code := str(code_of(name))):
            return cls(Path(rest).expanduser(), code)
        return cls(Path(given), language_of_file(Path(given)))

    def lines(self, encoding: str, reads_documents: bool = True) -> Iterator[str]:
        """Yield a text file's lines; or the sentences of a document, or of a folder of them."""
        for file in documents_among(files_in(self.path)) if self.path.is_dir() else [self.path]:
            if reads_documents and (is_document(file) or self.path.is_dir()):
                yield from (text_of([s]) for s in read_document(file, self.language, encoding))
            else:
                yield from read_sentences(file, encoding, _ADVICE)

    def language_among(self, targets: Sequence[str | None], both_ways: bool) -> str | None:
        """Return the target language that the file is in."""
        named = [*dict.fromkeys(code for code in targets if code)]
        if len(named) <= 1 and not (named and self.language):
            return next(iter(named), None)
        if not self.language:
            raise UsageError(
                f"--mono {self.path}: say which language it is in, as in "
                f"--mono {named[0]}={self.path}."
            )
        if found := closest_language(self.language, named):
            return found
        advice = "" if both_ways else " For text in the source language, add --both-ways."
        raise UsageError(
            f"--mono {self.path} is in {self.language}, but only text in a target language can be "
            f"used: {', '.join(named)}.{advice} If it is misnamed, give {named[0]}={self.path}."
        )


def sampled_lines(lines: Iterable[str], name: Path) -> list[str]:
    """Return distinct lines with letters, in an order that their own order does not affect."""
    usable = (text for line in lines if has_letters(text := tidy(normalise_target(line))))
    sample = heapq.nsmallest(MOST_LINES, usable, key=lambda line: zlib.crc32(line.encode()))
    if not sample:
        raise NmtError(f"--mono {name} holds no text. Give a file with a sentence on each line.")
    return [*dict.fromkeys(sample)]


def sentences_of(lines: Iterable[str], language: str | None, longest: int) -> Iterator[str]:
    """Yield each line; or its sentences, if it has over `longest` bytes."""
    for line in lines:
        starts = sentence_starts(line, language) if len(line.encode()) > longest else []
        yield from (line[start:end].strip() for start, end in pairwise([0, *starts, len(line)]))
