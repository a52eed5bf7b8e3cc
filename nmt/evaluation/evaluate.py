"""`nmt.evaluate`: score files of translations, or models, against references."""

import logging
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError, UsageError
from nmt.evaluation.comparison import SystemScores, compare
from nmt.evaluation.references import (
    TestSet,
    is_matched_by_entry,
    read_corpora,
    read_files,
    read_translations,
)
from nmt.evaluation.scores import Scorer
from nmt.evaluation.systems import Output, TranslateOptions, term_counter, translate_test_set
from nmt.evaluation.tokenizers import require_tokenizer
from nmt.formats.corpora.aligned import are_keyed, require_aligned, warn_if_reversed
from nmt.formats.corpora.columns import language_in
from nmt.formats.corpora.counterparts import are_documents
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.store.config import ModelConfig
from nmt.store.finding import open_model
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths, write_whole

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
    glossary: Paths = None,
    memory: Paths = None,
    beam: int = DEFAULT_BEAM,
    tokenize: str | None = None,
    lowercase: bool = False,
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
    options = TranslateOptions(
        as_paths(glossary), as_paths(memory), beam, device, threads, encoding
    )
    if options.memories and files and not models:
        raise UsageError("--memory is for a model to translate with. Name one with -m.")
    if beam != DEFAULT_BEAM and files and not models:
        raise UsageError("--beam is for a model to translate with. Name one with -m.")
    tokenizer = None if tokenize is None else require_tokenizer(tokenize)
    if options.glossaries and not (src or corpora):
        raise UsageError("--glossary needs the sources, to find its terms in. Give --src.")
    if report:
        inputs = [*references, *corpora, *files, *options.glossaries, *options.memories]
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
    terms = term_counter(options, test, reading)
    outputs = list(map(Output, given))
    for folder in folders:
        share = progress and (lambda lines: progress(lines / len(test.sources) / len(folders)))
        outputs.append(translate_test_set(folder, test, options, share))

    scorer = Scorer(test.references, test.language, tokenizer, lowercase)
    translations = [output.lines for output in outputs]
    counts = list(map(scorer.count, translations))
    systems = [
        replace(system, remembered=output.remembered, beam=output.beam, terms=terms(output.lines))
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
