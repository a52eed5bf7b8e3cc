"""`nmt.evaluate`: score files of translations, or models, against references."""

import logging
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError, UsageError, counted
from nmt.evaluation.comparison import SystemScores, TermUse, compare
from nmt.evaluation.references import (
    TestSet,
    is_matched_by_entry,
    plain_text,
    read_corpora,
    read_files,
    read_translations,
)
from nmt.evaluation.scores import Scorer
from nmt.formats.corpora.aligned import are_keyed, require_aligned, warn_if_reversed
from nmt.formats.corpora.columns import language_in
from nmt.formats.corpora.counterparts import are_documents
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.store.config import ModelConfig
from nmt.store.finding import open_model
from nmt.store.folder import ModelFolder
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths, write_whole

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    systems: list[SystemScores]  # the files in the order given, then the models


class _Output(NamedTuple):
    lines: list[str]
    remembered: int | None = None  # as in `SystemScores`


@dataclass(frozen=True)
class _Loading:
    """The options of `nmt translate` that apply to every model."""

    glossaries: list[Path]
    memories: list[Path]
    device: str
    threads: int | None
    encoding: str


def evaluate(
    *,
    src: PathLike | None = None,
    ref: Paths = None,
    corpus: Paths = None,
    hyp: Paths = None,
    model: Paths = None,
    source_language: str | None = None,
    target_language: str | None = None,
    glossary: Paths = None,
    memory: Paths = None,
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
    more_references: list[Path] = []
    keyed: list[tuple[Path, Path]] = []
    if references and src and _need_pairing(Path(src), references[0]):
        keyed, more_references = [(Path(src), references[0])], references[1:]
    elif references and is_matched_by_entry(references[0]):  # a catalogue has its sources too
        src, corpora, more_references = None, references[:1], references[1:]
    if (models or not files) and not (src or corpora):
        raise UsageError(
            "Give --hyp, a file of translations to score, or --src for a model to translate."
        )
    loading = _Loading(as_paths(glossary), as_paths(memory), device, threads, encoding)
    if loading.memories and files and not models:
        raise UsageError("--memory is for a model to translate with. Name one with -m.")
    if loading.glossaries and not (src or corpora):
        raise UsageError("--glossary needs the sources, to find its terms in. Give --src.")
    if report:
        inputs = [*references, *corpora, *files, *loading.glossaries, *loading.memories]
        _check_report_name(Path(report), [*inputs, *as_paths(src)])
    folders = [open_model(name) for name in models] if models or files else [open_model(None)]
    configs = [folder.config for folder in folders]
    reading = CorpusOptions(source_language, target_language, encoding)
    for config in configs:
        _match_languages(config, reading, named_as_columns=bool(corpora))
        if src:
            languages = _only(config.source_languages), _only(config.target_languages)
            warn_if_reversed(Path(src), references[0], *languages)

    if corpora or keyed:
        test = read_corpora(CorpusFiles(keyed, corpora), reading)
    else:
        test = read_files(src, references, reading)
    test.references.extend(read_translations(path, test, encoding) for path in more_references)
    names = [*map(str, files), *(map(str, models) if models or files else ["starter"])]
    given = [read_translations(path, test, encoding) for path in files]
    others = zip([*files, *more_references], [*given, *test.references[1:]], strict=False)
    lengths = {str(path): len(lines) for path, lines in others}
    require_aligned({test.name: len(test.references[0])} | lengths)
    terms = _term_counter(loading, test, reading)
    outputs = list(map(_Output, given))
    for folder in folders:
        share = progress and (lambda lines: progress(lines / len(test.sources) / len(folders)))
        outputs.append(_translate(folder, test, loading, share))

    scorer = Scorer(test.references, test.language)
    translations = [output.lines for output in outputs]
    counts = list(map(scorer.count, translations))
    systems = [
        replace(system, remembered=output.remembered, terms=terms(output.lines))
        for system, output in zip(compare(scorer, names, counts), outputs, strict=True)
    ]
    for system, lines in zip(systems, translations, strict=True):
        _warn_if_misleading(system, lines, test)
    if report:
        from nmt.evaluation.report import System, report_page

        page = report_page(test, list(map(System, systems, translations, counts)), scorer)
        write_whole(Path(report), page)
    return Evaluation(systems)


def _need_pairing(source: Path, reference: Path) -> bool:
    return are_keyed(source, reference) or are_documents(source, reference)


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


def _term_counter(
    loading: _Loading, test: TestSet, reading: CorpusOptions
) -> Callable[[list[str]], TermUse | None]:
    """Read the glossaries now, so that a mistake in one shows before anything is translated."""
    if not loading.glossaries:
        return lambda _: None
    from nmt.evaluation.wording import count_terms
    from nmt.translating.glossary import read_glossary

    source = test.source_language or reading.source_language
    options = CorpusOptions(None, None, loading.encoding, source, test.language)
    return partial(count_terms, read_glossary(loading.glossaries, options), test)


def _translate(
    folder: ModelFolder,
    test: TestSet,
    loading: _Loading,
    progress: Callable[[float], object] | None,
) -> _Output:
    from nmt.evaluation.wording import count_remembered
    from nmt.translator import Translator

    model, config = folder.hub_name or folder.path, folder.config
    translator = Translator.load(
        model,
        source_language=test.source_language if len(config.source_languages) > 1 else None,
        target_language=test.language if len(config.target_languages) > 1 else None,
        glossary=loading.glossaries,
        memory=loading.memories,
        device=loading.device,
        threads=loading.threads,
        encoding=loading.encoding,
    )
    if test.messages:
        texts = [message.source for message in test.messages]
        results = translator.translate_marked(texts, progress)
    else:
        results = translator.translate_in_detail(test.sources, progress=progress, matches=False)
    if flagged := sum(bool(result.faults) for result in results):
        log.info(f"{model}: warnings for {counted(flagged, 'line')}, which `nmt translate` shows.")
    lines = [plain_text(each.marked) if test.messages else each.translation for each in results]
    return _Output(lines, count_remembered(translator, results) if loading.memories else None)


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
