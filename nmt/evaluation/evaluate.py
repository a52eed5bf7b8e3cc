"""`nmt.evaluate`: score files of translations, or models, against references."""

import logging
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import NmtError, UsageError
from nmt.evaluation.comparison import SystemScores, compare
from nmt.evaluation.references import TestSet, read_corpora, read_files
from nmt.evaluation.scores import Scorer
from nmt.formats.corpora.aligned import require_aligned, warn_if_reversed
from nmt.formats.corpora.columns import language_in
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.store.config import ModelConfig
from nmt.store.finding import open_model
from nmt.system.files import PathLike, Paths, as_paths, write_whole
from nmt.system.lines import DEFAULT_ENCODING, read_lines

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    systems: list[SystemScores]  # the files in the order given, then the models


def evaluate(
    *,
    src: PathLike | None = None,
    ref: Paths = None,
    corpus: Paths = None,
    hyp: Paths = None,
    model: Paths = None,
    source_language: str | None = None,
    target_language: str | None = None,
    report: PathLike | None = None,
    device: str = "auto",
    threads: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    progress: Callable[[float], object] | None = None,
) -> Evaluation:
    """Score each `hyp` file and each `model`; with neither, the starter model.

    The arguments are the options of `nmt evaluate`. While models translate, `progress` is called
    with the share of that work done since its last call.
    """
    references, corpora, files, models = map(as_paths, (ref, corpus, hyp, model))
    if bool(references) == bool(corpora) or (corpora and src):
        raise UsageError(
            "Give the references as --ref, or as --corpus in place of --src and --ref."
        )
    if (models or not files) and not (src or corpora):
        raise UsageError(
            "Give --hyp, a file of translations to score, or --src for a model to translate."
        )
    if report:
        _check_report_name(Path(report), [*references, *corpora, *files, *as_paths(src)])
    folders = [open_model(name) for name in models] if models or files else [open_model(None)]
    configs = [folder.config for folder in folders]
    reading = CorpusOptions(source_language, target_language, encoding)
    for config in configs:
        _match_languages(config, reading, named_as_columns=bool(corpora))
        if src:
            languages = config.source_language, _only(config.target_languages)
            warn_if_reversed(Path(src), references[0], *languages)

    test = read_corpora(corpora, reading) if corpora else read_files(src, references, reading)
    names = [*map(str, files), *(map(str, models) if models or files else ["starter"])]
    outputs = [list(read_lines(path, encoding)) for path in files]
    lengths = {str(path): len(lines) for path, lines in zip(files, outputs, strict=True)}
    require_aligned({test.name: len(test.references[0])} | lengths)
    for folder, config in zip(folders, configs, strict=True):
        language = test.language if len(config.target_languages) > 1 else None
        outputs.append(
            _translate(folder.path, language, test.sources, device, threads, progress, len(folders))
        )

    scorer = Scorer(test.references, test.language)
    counts = list(map(scorer.count, outputs))
    systems = compare(scorer, names, counts)
    for system, lines in zip(systems, outputs, strict=True):
        _warn_if_misleading(system, lines, test)
    if report:
        from nmt.evaluation.report import System, report_page

        page = report_page(test, list(map(System, systems, outputs, counts)), scorer)
        write_whole(Path(report), page)
    return Evaluation(systems)


def _check_report_name(report: Path, inputs: list[Path]) -> None:
    if report.is_dir():
        raise UsageError(f"--report {report} is a folder. Name a file, such as report.html.")
    if report.exists() and any(path.exists() and report.samefile(path) for path in inputs):
        raise NmtError(f"Writing {report} would destroy an input. Choose another --report.")


def _match_languages(config: ModelConfig, reading: CorpusOptions, named_as_columns: bool) -> None:
    asked = reading.source, reading.target
    # For a corpus the options may name columns, which say nothing of the model.
    config.require_languages(*(n and language_in(n) if named_as_columns else n for n in asked))
    reading.found(_only(config.source_languages), _only(config.target_languages))


def _only(codes: list[str]) -> str | None:
    return codes[0] if len(codes) == 1 else None


def _translate(
    folder: Path,
    language: str | None,
    lines: list[str],
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
    models: int,
) -> list[str]:
    from nmt.translating.translator import Translator

    translator = Translator.load(folder, target_language=language, device=device, threads=threads)
    report = progress and (lambda done: progress(done / len(lines) / models))
    results = translator.translate_in_detail(lines, progress=report)
    if flagged := sum(bool(result.warnings) for result in results):
        log.info(f"{folder}: {flagged:,} line(s) have warnings, which `nmt translate` shows.")
    return [result.translation for result in results]


def _warn_if_misleading(scores: SystemScores, lines: list[str], test: TestSet) -> None:
    """Warn if accent encoding or very short lines make a score misleadingly low."""
    name = scores.name
    if any(any(map(_differ_in_form, lines, other)) for other in test.references):
        log.warning(
            f"{name} and {test.name} differ in how accents are encoded (composed or decomposed), "
            "which lowers the scores. They are scored as written; convert both to NFC to compare "
            "them fairly."
        )
    if scores.bleu.score == 0 < scores.chrf.score and all(len(line.split()) < 4 for line in lines):
        log.warning(
            f"{name}: BLEU is 0 because no line has the four words that it counts. Go by chrF."
        )


def _differ_in_form(one: str, other: str) -> bool:
    """Return whether the lines would share more words if their accents were encoded alike."""
    left, right = (unicodedata.normalize("NFC", line) for line in (one, other))
    return len({*left.split()} & {*right.split()}) > len({*one.split()} & {*other.split()})
