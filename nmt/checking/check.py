"""`nmt.check`: list what looks wrong in a delivery or a corpus, worst first."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

from nmt.checking.entries import Direction, read_directions
from nmt.checking.review import REASONS, faulty_entries
from nmt.checking.variants import Variant, count_variants, learn_spellings
from nmt.corpus.reading import CorpusFiles
from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import UsageError
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.writing import FORMULA_SIGNS
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths, write_whole
from nmt.text.normalisation import tidy
from nmt.translator import Translator

_DELIMITERS = {".tsv": "\t", ".txt": "\t", ".csv": ","}


@dataclass(frozen=True)
class Suspect:
    file: str  # for two files of lines, the sources'
    line: int
    source: str
    target: str
    reason: str  # names its kind, and gives any detail after a colon; further faults follow " | "


@dataclass(frozen=True)
class CorpusReport:
    pairs: int
    suspects: list[Suspect]  # worst first
    counts: dict[str, int] = field(default_factory=dict)  # by their worst kinds, the worst first
    untranslated: int = 0  # messages of catalogues, which are not among the pairs
    variants: list[Variant] = field(default_factory=list)  # of letters; they are no suspects


def check(
    *,
    src: Paths = None,
    tgt: Paths = None,
    corpus: Paths = None,
    source_language: str | None = None,
    target_language: str | None = None,
    model: PathLike | None = None,
    glossary: Paths = None,
    output: PathLike | None = None,
    encoding: str = DEFAULT_ENCODING,
    engine: str = DEFAULT_ENGINE,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> CorpusReport:
    """Find the suspect pairs, and write them to the table `output`, if that is given.

    The arguments are the options of `nmt check`. `progress` is given the share that is done.
    """
    files, glossaries = CorpusFiles.of(src, tgt, corpus, "--src and --tgt"), as_paths(glossary)
    if not files.files:
        raise UsageError("Give what to check: --src and --tgt, or --corpus.")
    files.require_files()
    if output is not None:
        _require_table(Path(output), files, glossaries)
    directions = read_directions(files, source_language, target_language, encoding)
    load = partial(Translator.load, model, engine=engine, device=device, threads=threads)
    total, done, entries = sum(len(each.pairs) for each in directions), 0, []
    variants: list[Variant] = []
    for direction in directions:
        translator = None if model is None else _translator_for(direction, load)
        report = partial(_report_share, progress, done, len(direction.pairs), total)
        learned = learn_spellings(direction.pairs)
        # A model must be asked in its own spelling, which a larger corpus has taught it.
        spellings = translator.config.chosen_spellings if translator else learned
        own = faulty_entries(direction, spellings, translator, glossaries, report)
        variants += count_variants(direction.pairs, learned, {(e.file, e.line) for e in own})
        entries += own
        done += len(direction.pairs)
    entries.sort(key=lambda entry: entry.rank)
    suspects = [Suspect(e.file, e.line, e.source, e.target, e.reason) for e in entries]
    counts = Counter(REASONS[entry.worst] for entry in entries)
    if output is not None:
        write_whole(Path(output), _table(suspects, Path(output).suffix.lower()))
    untranslated = sum(len(each.untranslated) for each in directions)
    return CorpusReport(total, suspects, dict(counts), untranslated, variants)


def _translator_for(direction: Direction, load: Callable[..., Translator]) -> Translator:
    """The model says what the languages are, if the files do not."""
    known = direction.options
    translator = load(source_language=known.source_language, target_language=known.target_language)
    known.found(translator.config.source_language, translator.config.target_language)
    return translator


def _report_share(
    progress: Callable[[float], object] | None, before: int, size: int, total: int, share: float
) -> None:
    if progress:
        progress((before + share * size) / total)


def _require_table(output: Path, files: CorpusFiles, glossaries: list[Path]) -> None:
    if output.suffix.lower() not in _DELIMITERS or output.is_dir():
        raise UsageError(f"-o {output}: name a file that ends in .tsv or .csv.")
    for folder in filter(Path.is_dir, files.corpora):
        if output.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"-o {output} would become part of the corpus. Put it elsewhere.")
    read = (
        file for path in [*files.files, *filter(Path.exists, glossaries)] for file in files_in(path)
    )
    if output.exists() and any(map(output.samefile, read)):
        raise UsageError(f"-o {output} is part of the corpus. Choose another name.")


def _table(suspects: Sequence[Suspect], suffix: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=_DELIMITERS[suffix])
    writer.writerow(column.name for column in fields(Suspect))
    for each in suspects:
        file = _mark_as_text(each.file) if each.file.startswith(FORMULA_SIGNS) else each.file
        writer.writerow([file, each.line, _cell(each.source), _cell(each.target), each.reason])
    # Without the byte order mark, Excel takes the file for its locale's old encoding.
    return text.getvalue().encode("utf-8-sig", "replace")


def _cell(text: str) -> str:
    """Mark what a spreadsheet would take for a formula, a number, a date or a truth value."""
    text = tidy(text)
    may_be_value = any(map(str.isdigit, text)) and len(text.split()) <= 3
    if may_be_value or text.upper() in ("TRUE", "FALSE") or text.startswith(FORMULA_SIGNS):
        return _mark_as_text(text)
    return text


def _mark_as_text(text: str) -> str:
    return f"'{text}"
