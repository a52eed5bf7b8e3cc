"""`nmt.Translator`: load a model, and translate lines, files and folders with it."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from nmt import __version__
from nmt.engines.engine import DEFAULT_ENGINE, open_engine
from nmt.engines.interface import Engine
from nmt.errors import UsageError, explained
from nmt.files.drafter import Drafter
from nmt.files.jobs import is_into_folder, plan_jobs, refuse_conversion
from nmt.files.journal import Journal
from nmt.files.language_paths import fill_in_language, fill_in_model, outputs_of_any_language
from nmt.files.options import FileOptions, FileReport
from nmt.files.records import digest
from nmt.files.review.reviews import Reviews, names_of, require_free
from nmt.files.translation import FileTranslator
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.formats.kinds import format_named
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.spans.kept import KeptText
from nmt.spans.marked import Marked
from nmt.spans.protection import protect
from nmt.store.aids import Aids, read_aids
from nmt.store.config import ModelConfig
from nmt.store.finding import open_model
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths, file_signature, is_stream
from nmt.translating.glossary import Glossary, read_glossary
from nmt.translating.pipeline import OnLinesDone, Pipeline
from nmt.translating.results import Translation
from nmt.translating.scoring import TokenScores, score_pairs

if TYPE_CHECKING:
    from nmt.translating.memory import TranslationMemory

log = logging.getLogger(__name__)

_SAMPLES, _SAMPLE_BYTES = 512, 1024


class Translator:
    """Create one with `load`. Threads may share it, and it changes nothing process-wide."""

    def __init__(
        self,
        config: ModelConfig,
        engine: Engine,
        glossary: Glossary | None = None,
        memory: "TranslationMemory | None" = None,
        split: bool = True,
        *,
        keep: str | Sequence[str] = (),
        loaded_from: Sequence[Path] = (),
        aids: Aids | None = None,
    ) -> None:
        """`loaded_from` lists the model, glossary and memory files, which no output may replace."""
        self.config, self.engine, self._loaded_from = config, engine, loaded_from
        self._split, self._keep = split, [keep] if isinstance(keep, str) and keep else [*keep]
        kept = KeptText(self._keep) if self._keep else None
        self._pipeline = Pipeline(config, engine, glossary, memory, split, kept, aids)
        self._learning = Lock()

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        glossary: Paths = None,
        memory: Paths = None,
        split: bool = True,
        engine: str = DEFAULT_ENGINE,
        device: str = "auto",
        threads: int | None = None,
        encoding: str = DEFAULT_ENCODING,
        keep: str | Sequence[str] = (),
    ) -> "Translator":
        """Load a model folder, or the starter model. Refuse a language that the model lacks.

        `keep` has regular expressions for text that must not be translated. `{lang}` in a path
        stands for the target language.
        """
        model = model and fill_in_model(model, target_language)
        folder = open_model(model).for_languages(source_language, target_language)
        config = folder.config
        glossaries, memories = (
            [Path(fill_in_language(path, config.target_language)) for path in as_paths(paths)]
            for paths in (glossary, memory)
        )
        options = CorpusOptions(
            None, None, encoding, config.source_language, config.target_language
        )
        terms = read_glossary(glossaries, options) if glossaries else None
        known = None
        if memories:
            from nmt.translating.memory import TranslationMemory  # which imports NumPy

            known = TranslationMemory(memories, options)
        opened = open_engine(engine, folder, device, threads)
        aids = read_aids(folder.path, config)
        files = [*folder.files(), *aids.files, *_files_in([*glossaries, *memories])]
        return cls(config, opened, terms, known, split, keep=keep, loaded_from=files, aids=aids)

    def translate(self, lines: Iterable[str], beam: int = DEFAULT_BEAM) -> list[str]:
        """Return one translation for each line."""
        return self._pipeline.translate_to_strings(_as_list(lines), beam)

    def translate_in_detail(
        self,
        lines: Iterable[str],
        beam: int = DEFAULT_BEAM,
        n_best: int = 1,
        progress: OnLinesDone = None,
        matches: bool = True,
    ) -> list[Translation]:
        """Return each line's translation with its score, warnings and `n_best` alternatives.

        `progress` is called after each batch, with roughly the number of lines in that batch.
        Without `matches`, the memory is not searched for close matches to offer.
        """
        results = self._pipeline.translate_lines(_as_list(lines), beam, n_best, progress)
        if matches:
            self._pipeline.add_close_matches(results)
        return results

    def learn(self, source: str, target: str) -> None:
        """Add a pair to the memory, in time for the next sentence. Nothing is written to disk.

        It wins over the memory's files, and over an earlier translation of the same source.
        """
        with self._learning:
            self._pipeline.ensure_memory().learn(source, target)

    def forget(self, source: str) -> None:
        """Take back what `learn` was told of this source, if anything."""
        if memory := self._pipeline.memory:
            memory.forget(source)

    def remembers(self, source: str) -> bool:
        """Return whether the memory has this very text."""
        return bool((memory := self._pipeline.memory) and memory.holds(protect(source)))

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[TokenScores]:
        """Return how likely the model finds each token of each target, given its source.

        A pair is read whole and as it stands: no glossary or memory applies, and nothing is hidden.
        """
        return score_pairs(self.engine, self.config, _as_list(sources), _as_list(targets))

    def translate_marked(
        self, texts: Sequence[Marked], progress: OnLinesDone = None, matches: bool = False
    ) -> list[Translation]:
        """Translate a document's texts, whose spans have been found already."""
        results = self._pipeline.translate_texts(texts, DEFAULT_BEAM, 1, progress)
        if matches:
            self._pipeline.add_close_matches(results, texts)
        return results

    def make_drafter(self) -> Drafter:
        """Return a drafter for a file that gets no record, such as an upload."""
        return Drafter(self._pipeline, FileOptions(), digest="")

    def translate_file(
        self,
        source: PathLike | Sequence[PathLike],
        output: PathLike,
        *,
        beam: int = DEFAULT_BEAM,
        n_best: int | None = None,
        as_json: bool = False,
        encoding: str = DEFAULT_ENCODING,
        format: str | None = None,
        update: bool = False,
        review: PathLike | None = None,
        dry_run: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> FileReport:
        """Translate a file into `output`; or a folder, or several paths, into the folder `output`.

        The arguments are the options of `nmt translate`, and "-" is stdin or stdout. `{lang}` in
        `output` or `review` stands for the target language. Warnings go to the logger "nmt". A
        single file that cannot be translated raises `NmtError`; one among several is listed in the
        report, and the others are finished.

        `review` names an .xlsx or .xlf file that is to list the sentences for a reviewer. Give it
        to `load` as a memory when it comes back.

        `progress` is called with the share of the work done since its last call; for a pipe, whose
        length is unknown, with the number of lines instead.
        """
        chosen, language = format_named(format) if format else None, self.config.source_language
        as_json = as_json or n_best is not None
        # A dry run writes no JSON, and counts the same with it as without.
        options = FileOptions(
            beam, n_best, as_json and not dry_run, encoding, chosen, update, dry_run
        )
        if update and options.as_json:
            raise UsageError("--update writes documents, so it cannot go with --json or --n-best.")
        paths, protected, memory = as_paths(source), self._loaded_from, self._pipeline.memory
        if update and memory:  # an output may be its own memory
            protected = list({*protected} - {*_files_in(memory.paths)})
        destination = fill_in_language(output, self.config.target_language)
        others = outputs_of_any_language(output, language) if is_into_folder(paths) else []
        jobs = plan_jobs(paths, destination, protected, chosen, language, update, dry_run, others)
        for other in others:
            is_inside = any(path.resolve() in other.resolve().parents for path in paths)
            if is_inside and other != Path(destination):
                log.info(f"{other} is taken for another language's output, and not for a source.")
        if not as_json:
            refuse_conversion(jobs[0], chosen, (language, self.config.target_language))
        is_folder, first = is_into_folder(paths), jobs[0].target
        place = Path(destination) if is_folder else first
        is_kept = place and not dry_run and (is_folder or not is_stream(place))
        if review is not None:
            review = fill_in_language(review, self.config.target_language)
            require_free(Path(review), jobs, self._loaded_from)
        # An output's drafts must not lead themselves. Its people's work leads it in any case.
        pipeline = self._pipeline.without_files(job.target for job in jobs if job.target)
        reviews = Reviews(
            pipeline,
            names_of(jobs, place if is_folder else None),
            _files_in(memory.paths) if memory else (),
            None if review is None or dry_run else Path(review),
            encoding,
        )
        settings, maker = self._settings(options), self._maker if first else ""
        with Journal(place if is_kept else None, is_folder, settings, reviews.is_used) as journal:
            translator = FileTranslator(pipeline, options, progress, maker, journal, reviews)
            return translator.run(jobs, is_folder)

    @cached_property
    def _maker(self) -> str:
        """A digest of what makes a draft, which is the same on every machine."""
        weights = (path for path in self._loaded_from if path.suffix in (".safetensors", ".bin"))
        glossary = self._pipeline.glossary
        parts = [
            *map(_sample_of, weights),
            self.config.target_language,
            glossary and glossary.digest,
        ]
        return digest(repr([*parts, self._keep]))

    def _settings(self, options: FileOptions) -> str:
        """Return a digest of all that a translation on this machine depends on."""
        files = [file_signature(path) for path in self._loaded_from if path.exists()]
        languages = self.config.source_language, self.config.target_language
        search = type(self.engine).__name__, options.beam, options.n_best, self._split, self._keep
        learned = (memory := self._pipeline.memory) and memory.learned_digest()
        return digest(repr([__version__, files, languages, search, learned]))


def _sample_of(weights: Path) -> str:
    """Training changes weights throughout, so a few places of a large file tell it from others."""
    with explained(f"read {weights}", "Check the file."), weights.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        places = range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES))
        samples = []
        for place in places:
            file.seek(place)
            samples.append(file.read(_SAMPLE_BYTES))
    return digest(b"".join(samples))


def _files_in(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        yield from filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]


def _as_list(lines: Iterable[str]) -> list[str]:
    if isinstance(lines, str):
        raise TypeError("Pass a list of lines, such as [text], not one string.")
    return list(lines)
