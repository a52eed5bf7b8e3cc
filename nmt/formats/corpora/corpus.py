"""Read pairs from any mixture of aligned files and two-sided corpus files."""

from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from nmt.errors import NmtError, UsageError, explained
from nmt.formats.corpora.aligned import read_aligned
from nmt.formats.corpora.delimited import read_delimited
from nmt.formats.corpora.jsonl import read_jsonl
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.tmx import read_tmx
from nmt.formats.corpora.xlsx import read_xlsx
from nmt.system.files import Paths, as_paths
from nmt.system.lines import plain_name, read_lines


@dataclass(frozen=True)
class CorpusFiles:
    aligned: list[tuple[Path, Path]]
    corpora: list[Path]

    @classmethod
    def of(cls, sources: Paths, targets: Paths, corpora: Paths, options: str) -> "CorpusFiles":
        left, right = as_paths(sources), as_paths(targets)
        if len(left) != len(right):
            raise UsageError(f"{options} go together: give each the same number of times.")
        return cls(list(zip(left, right, strict=True)), as_paths(corpora))

    @property
    def files(self) -> list[Path]:
        return [*(path for pair in self.aligned for path in pair), *self.corpora]

    def __str__(self) -> str:
        return ", ".join(map(str, self.files))

    def require_files(self) -> None:
        """Check that every file exists, so that a mistyped name fails before any is read."""
        for path in self.files:
            with explained(f"read {path}", "Check the name."):
                path.stat()

    def read(self, options: CorpusOptions) -> Pairs:
        for source, target in self.aligned:
            yield from read_aligned(source, target, options)
        for path in self.corpora:
            yield from read_corpus(path, options)


def read_corpus(path: Path, options: CorpusOptions) -> Pairs:
    pairs = _read_by_kind(path, options)
    first = next(pairs, None)
    if first is None:
        raise NmtError(
            f"{path} is empty, or has no pair in the two languages. Give another corpus."
        )
    return chain([first], pairs)


def _read_by_kind(path: Path, options: CorpusOptions) -> Pairs:
    suffix = plain_name(path).suffix.lower()
    if suffix in (".tmx", ".xml"):
        return read_tmx(path, options)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_xlsx(path, options)
    if suffix in (".po", ".xlf", ".xliff", ".srt", ".vtt", ".docx", ".pdf", ".zip", ".parquet"):
        raise NmtError(
            f"{path}: {suffix} is not a corpus format. Convert it to TSV, CSV, xlsx, JSON "
            "lines or TMX."
        )
    lines = read_lines(path, options.encoding)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return read_jsonl(lines, options, str(path))
    # A pipe has no name to go by.
    head = list(islice(lines, 1))
    lines = chain(head, lines)
    if not suffix and head and head[0].startswith('{"'):
        return read_jsonl(lines, options, str(path))
    return read_delimited(lines, options, str(path), is_csv=suffix == ".csv")
