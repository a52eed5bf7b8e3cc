"""`nmt.evaluate`: score files of translations, or models, against references."""

import logging
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UsageError
from nmt.evaluation.scores import Score, Scorer
from nmt.files import PathLike, Paths, as_paths
from nmt.finding import describe_model, find_model
from nmt.formats.aligned import require_aligned, warn_if_reversed
from nmt.formats.columns import language_in
from nmt.formats.corpus import Sources
from nmt.formats.pairs import Reading
from nmt.text.languages import code_of, language_of
from nmt.text.lines import DEFAULT_ENCODING, read_lines

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SystemScores:
    name: str
    bleu: Score
    chrf: Score
    length_ratio: float


@dataclass(frozen=True)
class Evaluation:
    systems: list[SystemScores]  # the files in the order given, then the models


@dataclass(frozen=True)
class _TestSet:
    sources: list[str]  # empty when only references were given
    references: list[list[str]]
    name: str
    language: str | None


def evaluate(
    *,
    src: PathLike | None = None,
    ref: Paths = None,
    corpus: Paths = None,
    hyp: Paths = None,
    model: Paths = None,
    source_language: str | None = None,
    target_language: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    progress: Callable[[float], object] | None = None,
) -> Evaluation:
    """Score each `hyp` file and each `model`; with neither, the starter.

    The arguments are the options of `nmt evaluate`. While models translate, `progress` hears
    the further share of that work which is done.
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
    folders = [find_model(name) for name in models] if models or files else [find_model(None)]
    configs = [describe_model(folder) for folder in folders]
    reading = Reading(source_language, target_language, encoding)
    for config in configs:
        # For a corpus the options may name columns, which say nothing of the model.
        asked = source_language, target_language
        config.require_languages(
            *(name and language_in(name) if corpora else name for name in asked)
        )
        reading.found(
            *(
                codes[0] if len(codes) == 1 else None
                for codes in (config.source_languages, config.target_languages)
            )
        )
        if src:
            warn_if_reversed(
                Path(src), references[0], config.source_language, config.target_language
            )

    test = _read_corpora(corpora, reading) if corpora else _read_files(src, references, reading)
    systems = [(str(path), list(read_lines(path, encoding))) for path in files]
    lengths = {name: len(lines) for name, lines in systems}
    require_aligned({test.name: len(test.references[0])} | lengths)
    for folder in folders:
        several = len(describe_model(folder).target_languages) > 1
        language = (test.language or reading.target_language) if several else None
        translations = _translate(
            folder, language, test.sources, device, threads, progress, len(folders)
        )
        systems.append((str(folder) if models else "starter", translations))

    scorer = Scorer(test.references, test.language or reading.target_language)
    return Evaluation([_score(scorer, name, lines, test) for name, lines in systems])


def _read_files(source: PathLike | None, paths: list[Path], reading: Reading) -> _TestSet:
    files = {
        str(path): list(read_lines(path, reading.encoding)) for path in [*paths, *as_paths(source)]
    }
    require_aligned({name: len(lines) for name, lines in files.items()})
    sources = files[str(Path(source))] if source else []
    references = [files[str(path)] for path in paths]
    return _TestSet(
        sources, references, str(paths[0]), code_of(reading.target) or language_of(paths[0])
    )


def _read_corpora(paths: list[Path], reading: Reading) -> _TestSet:
    corpora = Sources([], paths)
    sources, targets = map(list, zip(*corpora.read(reading), strict=True))
    return _TestSet(sources, [targets], str(corpora), reading.target_language)


def _translate(
    folder: Path,
    language: str | None,
    lines: list[str],
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
    models: int,
) -> list[str]:
    from nmt.translator import Translator  # scoring files alone never imports torch

    translator = Translator.load(folder, target_language=language, device=device, threads=threads)
    report = progress and (lambda done: progress(done / len(lines) / models))
    results = translator.translate_in_detail(lines, progress=report)
    if flagged := sum(bool(result.warnings) for result in results):
        log.info(f"{folder}: {flagged:,} line(s) have warnings, which `nmt translate` shows.")
    return [result.translation for result in results]


def _score(scorer: Scorer, name: str, lines: list[str], test: _TestSet) -> SystemScores:
    scores = scorer.score(lines)
    if any(any(map(_differ_in_form, lines, other)) for other in test.references):
        log.warning(
            f"{name} and {test.name} differ in how accents are encoded (composed or decomposed), "
            "which lowers the scores. They are scored as written; convert both to NFC to compare "
            "them fairly."
        )
    if scores.bleu.score == 0 and all(len(line.split()) < 4 for line in lines):
        log.warning(
            f"{name}: BLEU is 0 because no line has the four words that it counts. Go by chrF."
        )
    return SystemScores(name, scores.bleu, scores.chrf, scores.length_ratio)


def _differ_in_form(one: str, other: str) -> bool:
    """Whether the lines would share more words if their accents were encoded alike."""
    left, right = (unicodedata.normalize("NFC", line) for line in (one, other))
    return len({*left.split()} & {*right.split()}) > len({*one.split()} & {*other.split()})
