"""`nmt.check`: list the pairs of a corpus that look wrong, worst first."""

import csv
import io
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

from nmt.checking.suspects import FEWEST_PAIRS, Finding, find_suspects
from nmt.corpus.directions import DirectionReader
from nmt.corpus.reading import CorpusFiles
from nmt.errors import UsageError
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.pairs import CorpusOptions, PlacedPair, Purpose
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, write_whole
from nmt.text.faults import FaultKind
from nmt.text.normalisation import tidy

log = logging.getLogger(__name__)

# Each kind's name, in the order in which they are listed: the most harmful first.
_REASONS = {
    FaultKind.SHIFTED: FaultKind.SHIFTED.value,
    FaultKind.SWAPPED: FaultKind.SWAPPED.value,
    FaultKind.COPY: "untranslated copy",
    FaultKind.WRONG_LANGUAGE: FaultKind.WRONG_LANGUAGE.value,
    FaultKind.NOT_A_TRANSLATION: FaultKind.NOT_A_TRANSLATION.value,
    FaultKind.PLACEHOLDERS: "placeholders differ",
    FaultKind.CHANGED: "numbers differ",
    FaultKind.CONFLICT: FaultKind.CONFLICT.value,
    FaultKind.EMPTY: "empty side",  # harmless, since training leaves these out
}
_DELIMITERS = {".tsv": "\t", ".txt": "\t", ".csv": ","}
_FORMULA_SIGNS = (*"=+-@＝＋－＠",)


@dataclass(frozen=True)
class Suspect:
    file: str  # for two aligned files, the sources'
    line: int
    source: str
    target: str
    reason: str  # names its kind, and gives any detail after a colon


@dataclass(frozen=True)
class CorpusReport:
    pairs: int
    suspects: list[Suspect]  # worst first
    counts: dict[str, int] = field(default_factory=dict)  # of each kind, the worst kind first


def check(
    *,
    src: Paths = None,
    tgt: Paths = None,
    corpus: Paths = None,
    source_language: str | None = None,
    target_language: str | None = None,
    output: PathLike | None = None,
    encoding: str = DEFAULT_ENCODING,
    progress: Callable[[float], object] | None = None,
) -> CorpusReport:
    """Find a corpus's suspect pairs, and write them to the table `output`, if that is given.

    The arguments are the options of `nmt check`. `progress` is given the share that is done.
    """
    files = CorpusFiles.of(src, tgt, corpus, "--src and --tgt")
    if not files.files:
        raise UsageError("Give the corpus: --src and --tgt, or --corpus.")
    files.require_files()
    if output is not None:
        _require_table(Path(output), files)
    options = CorpusOptions(source_language, None, encoding, purpose=Purpose.DELIVERY)
    reader = DirectionReader(options, [target_language] if target_language else [])
    by_direction: defaultdict[int, list[PlacedPair]] = defaultdict(list)
    for index, pairs in reader.read(files):
        by_direction[index] += (p for p in pairs if not p.message or p[1].strip())
    total, done = sum(map(len, by_direction.values())), 0
    ranked: list[tuple[Finding, Suspect]] = []
    for index, read in by_direction.items():
        found = reader.directions[index]
        report = progress and partial(_report_share, progress, done, len(read), total)
        ranked += _suspects(read, (found.source_language, found.target_language), report)
        done += len(read)
    kinds = list(_REASONS)
    ranked.sort(key=lambda item: (kinds.index(item[0].fault.kind), item[0].score))
    suspects = [suspect for _, suspect in ranked]
    counts = Counter(_REASONS[finding.fault.kind] for finding, _ in ranked)
    if output is not None:
        write_whole(Path(output), _table(suspects, Path(output).suffix.lower()))
    return CorpusReport(total, suspects, dict(counts))


def _report_share(
    progress: Callable[[float], object], before: int, size: int, total: int, share: float
) -> None:
    progress((before + share * size) / total)


def _suspects(
    read: Sequence[PlacedPair],
    languages: tuple[str | None, str | None],
    progress: Callable[[float], object] | None,
) -> Iterator[tuple[Finding, Suspect]]:
    pairs = [(tidy(source), tidy(target)) for source, target in read]
    if len(set(pairs)) < FEWEST_PAIRS:
        log.warning(
            f"With under {FEWEST_PAIRS} distinct pairs to learn the words from, only copies, "
            "numbers, placeholders and conflicts are checked."
        )
    fixed_counts = {
        index for index, pair in enumerate(read) if pair.message and pair.message.has_fixed_count
    }
    for finding in find_suspects(pairs, languages, progress, fixed_counts):
        pair = read[finding.index]
        yield finding, Suspect(pair.file, pair.line, *pair, _reason(finding, read))


def _reason(finding: Finding, read: Sequence[PlacedPair]) -> str:
    reason = finding.fault.describe(_REASONS)
    if finding.other is not None:
        other = read[finding.other]
        reason += f" {other.line}"
        if other.file != read[finding.index].file:
            reason += f" of {other.file}"
    return reason


def _require_table(output: Path, files: CorpusFiles) -> None:
    if output.suffix.lower() not in _DELIMITERS or output.is_dir():
        raise UsageError(f"-o {output}: name a file that ends in .tsv or .csv.")
    for folder in filter(Path.is_dir, files.corpora):
        if output.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"-o {output} would become part of the corpus. Put it elsewhere.")
    read = (file for path in files.files for file in files_in(path))
    if output.exists() and any(map(output.samefile, read)):
        raise UsageError(f"-o {output} is part of the corpus. Choose another name.")


def _table(suspects: Sequence[Suspect], suffix: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=_DELIMITERS[suffix])
    writer.writerow(column.name for column in fields(Suspect))
    for each in suspects:
        file = _mark_as_text(each.file) if each.file.startswith(_FORMULA_SIGNS) else each.file
        writer.writerow([file, each.line, _cell(each.source), _cell(each.target), each.reason])
    # Without the byte order mark, Excel takes the file for its locale's old encoding.
    return text.getvalue().encode("utf-8-sig", "replace")


def _cell(text: str) -> str:
    """Mark what a spreadsheet would take for a formula, a number, a date or a truth value."""
    text = tidy(text)
    may_be_value = any(map(str.isdigit, text)) and len(text.split()) <= 3
    if may_be_value or text.upper() in ("TRUE", "FALSE") or text.startswith(_FORMULA_SIGNS):
        return _mark_as_text(text)
    return text


def _mark_as_text(text: str) -> str:
    return f"'{text}"
