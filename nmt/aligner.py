"""`nmt.align`: turn documents and their translations into sentence pairs, and write them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.alignment.documents import aligned_documents, find_sides
from nmt.alignment.pairs import DocumentPair, summary
from nmt.alignment.sentences import ModelEvidence
from nmt.errors import NmtError, UsageError, explained
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.formats.corpora.writing import SUFFIXES, ScoredPair, pairs_bytes
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, write_whole
from nmt.text.languages import code_of, is_code

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AlignedPair:
    source: str
    target: str
    score: float  # the probability that the pairing is right
    source_lines: list[int]  # counting from 1; in an office file or a book, paragraphs
    target_lines: list[int]
    source_file: str
    target_file: str
    left_out: str | None  # of every file that is written: "doubtful" or "untranslated"


@dataclass(frozen=True)
class AlignedDocuments:
    pairs: list[AlignedPair]  # in the documents' order, with those that no file gets
    source_language: str | None
    target_language: str | None
    table: str  # the others as TSV


def align(
    source: PathLike,
    target: PathLike,
    *,
    model: PathLike | None = None,
    output: PathLike | None = None,
    split: bool = True,
    source_language: str | None = None,
    target_language: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    progress: Callable[[float], object] | None = None,
) -> AlignedDocuments:
    """Pair the sentences of two documents, or of two folders, and write them to any `output`.

    The arguments are the options of `nmt align`. While a `model` translates, `progress` is called
    with the number of sentences done since its last call.
    """
    paths, destination = (Path(source), Path(target)), None if output is None else Path(output)
    for path in paths:
        with explained(f"read {path}", "Check the name."):
            path.stat()
    if paths[0].is_file() and paths[0].samefile(paths[1]):
        raise UsageError(f"{source} is given twice. Give a document and its translation.")
    for option, asked in ("--from", source_language), ("--to", target_language):
        if asked and not is_code(str(code_of(asked))):
            raise UsageError(f"{option} {asked} is no language. Give a code, such as de or pt-BR.")
    if destination:
        _require_safe_output(destination, paths)
    options = CorpusOptions(source_language, target_language, encoding)
    find_sides(*paths, options)  # for their languages
    evidence = None if model is None else _evidence(model, options, progress)
    languages = options.source_language, options.target_language
    if destination and destination.suffix.lower() == ".tmx" and not all(languages):
        raise UsageError(
            f"A TMX file must state its languages, and the names of {source} and {target} do not "
            "give both. Add --from and --to."
        )
    found = aligned_documents(*paths, options, split, evidence)
    log.info(summary(found).capitalize())
    fit = _scored([pair for pair in found if not pair.shortcoming])
    if destination:
        if not fit:
            raise NmtError(f"No pair is sure enough for {destination}. To see them, use --json.")
        write_whole(destination, pairs_bytes(fit, languages, destination.suffix.lower()))
    pairs = [_public(pair) for pair in found if pair.source and pair.target]
    return AlignedDocuments(pairs, *languages, pairs_bytes(fit, languages, "").decode())


def _require_safe_output(output: Path, inputs: Sequence[Path]) -> None:
    if output.suffix.lower() not in SUFFIXES or output.is_dir():
        raise UsageError(f"-o {output}: name a file that ends in one of {', '.join(SUFFIXES)}.")
    if output.exists() and any(output.samefile(file) for path in inputs for file in files_in(path)):
        raise UsageError(f"-o {output} is among the inputs. Choose another name.")


def _evidence(
    model: PathLike, options: CorpusOptions, progress: Callable[[float], object] | None
) -> ModelEvidence:
    from nmt.translator import Translator

    source, target = options.wanted_languages()
    translator = Translator.load(model, source_language=source, target_language=target)
    options.found(translator.config.source_language, translator.config.target_language)

    known: dict[str, str] = {}  # documents that are paired by content are aligned twice

    def translate(sentences: list[str]) -> list[str]:
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]
        results = translator.translate_in_detail(new, beam=1, progress=progress)
        known.update(zip(new, (result.translation for result in results), strict=True))
        return [known[sentence] for sentence in sentences]

    return ModelEvidence(translate)


def _scored(pairs: Sequence[DocumentPair]) -> list[ScoredPair]:
    return [ScoredPair(p.source, p.target, p.score, str(p.source_place)) for p in pairs]


def _public(pair: DocumentPair) -> AlignedPair:
    start, end = pair.source_place, pair.target_place
    places = [*start.lines], [*end.lines], start.file, end.file
    return AlignedPair(pair.source, pair.target, round(pair.score, 3), *places, pair.shortcoming)
