"""Translate files: small ones share batches, large ones stream, and a bad one stops no other."""

import filecmp
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BufferedIOBase
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from nmt.errors import NmtError, UsageError, counted, explained
from nmt.files.jobs import Action, Job
from nmt.files.reading import plain_text_only
from nmt.files.warnings import Warnings
from nmt.formats.core.format import TEXT, Format, Holds
from nmt.formats.kinds import format_of, holds, is_asset
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import replacing
from nmt.system.lines import COMPRESSION, json_line, plain_name, read_blocks, stream_blocks
from nmt.text.faults import Fault, FaultKind
from nmt.translating.pipeline import OnLinesDone, Pipeline
from nmt.translating.results import Translation

if TYPE_CHECKING:
    from nmt.formats.core.document import Document
    from nmt.formats.core.source import Source
    from nmt.formats.office.package import Package

log = logging.getLogger(__name__)


UNSURE_SCORE = -0.75

# Files smaller than this are translated together, until they add up to it.
_POOL_BYTES = 1 << 18


@dataclass(frozen=True)
class FileOptions:
    """How to read the files, search, and write: plain translations, or JSON objects."""

    beam: int = DEFAULT_BEAM
    n_best: int | None = None
    as_json: bool = False
    encoding: str = DEFAULT_ENCODING
    format: Format | None = None  # overrules each file's extension
    update: bool = False  # fill only what an existing output lacks


@dataclass
class FileReport:
    """What `Translator.translate_file` did. Files are named by their sources."""

    translated: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)  # as they were, since they hold no known format
    failed: dict[str, str] = field(default_factory=dict)  # with the reason for each
    warnings: int = 0
    texts: int = 0  # the lines or messages that the model translated
    unsure: int = 0  # those of them whose score is under `UNSURE_SCORE`
    unchanged: list[str] = field(default_factory=list)  # whose outputs `update` left as they were
    backups: list[str] = field(default_factory=list)  # the copies kept of replaced catalogues


class FileTranslator:
    """Carries out one list of jobs. `Translator.translate_file` explains `progress`."""

    def __init__(self, pipeline: Pipeline, options: FileOptions, progress: OnLinesDone) -> None:
        self._pipeline, self._options, self._progress = pipeline, options, progress
        # Small files wait here, so that they can share batches.
        self._texts: list[tuple[Job, list[str]]] = []
        self._documents: list[tuple[Job, Document | Package]] = []
        self._report, self._warnings = FileReport(), Warnings()

    def run(self, jobs: Sequence[Job]) -> FileReport:
        self._single_file = len(jobs) == 1
        self._total_bytes = sum(job.size or 0 for job in jobs)
        self._jobs = jobs
        waiting_bytes = 0
        for job in jobs:
            with self._skipping_on_error(job):
                self._start(job)
                waiting_bytes += job.size or 0
            if waiting_bytes >= _POOL_BYTES or job is jobs[-1]:
                self._finish_texts()
                self._finish_documents()
                waiting_bytes = 0
        self._warnings.count_the_rest()
        return replace(self._report, warnings=len(self._warnings))

    @contextmanager
    def _skipping_on_error(self, job: Job) -> Iterator[None]:
        try:
            yield
        except NmtError as error:
            if self._single_file or isinstance(error, UsageError):
                raise
            log.error(f"{error} The file is skipped.")
            self._report.failed[job.name] = str(error)

    def _start(self, job: Job) -> None:
        """Copy or stream the job's file now, or read it and let it wait for others."""
        path, format = job.source, self._format_of(job)
        if job.action is Action.FAIL:
            raise NmtError(f"Cannot read {path}. Check its permissions.")
        if job.action is Action.PASS_OVER:
            self._warnings.add(Fault(FaultKind.LINK_NOT_FOLLOWED, place=job.name))
        elif self._is_update(job) and (
            job.action is Action.COPY or not (format and format.is_catalogue)
        ):
            self._keep_output(job)
        elif path and job.action is Action.COPY:
            self._copy(job, path)
        elif format and format is not TEXT:
            self._read_document(job, format)
        elif path is None or job.size is None:
            self._stream(job, self._blocks(job))
        elif job.size < _POOL_BYTES and plain_name(path) == path:
            self._texts.append((job, list(chain.from_iterable(self._blocks(job)))))
        else:
            # Read the whole file first, so that an error in its last line is reported at once.
            lines = sum(map(len, self._blocks(job)))
            self._stream(job, self._blocks(job), lines)

    def _blank_source(self, job: Job, format: Format) -> "Source":
        from nmt.files.documents import variety_of
        from nmt.formats.core.source import Source

        config = self._pipeline.config
        target = variety_of(
            job.target if format.holds is Holds.ONE_LANGUAGE else None, config.target_language
        )
        return Source("", job.name, format, config.source_language, target, self._linked)

    def _read_document(self, job: Job, format: Format) -> None:
        from nmt.files.documents import read_document  # seldom needed

        blank = self._blank_source(job, format)
        earlier = job.target if self._is_update(job) else None
        self._documents.append(
            (job, read_document(job.source, blank, self._options.encoding, earlier))
        )

    def _format_of(self, job: Job) -> Format | None:
        language = self._pipeline.config.source_language
        return self._options.format or (format_of(job.source, language) if job.source else None)

    def _is_update(self, job: Job) -> bool:
        return bool(self._options.update and job.target and os.path.isfile(job.target))

    def _keep_output(self, job: Job) -> None:
        """Only a catalogue has keys, by which to tell what its translation lacks."""
        self._report.unchanged.append(job.name)
        if job.source and job.target and job.source.stat().st_mtime > job.target.stat().st_mtime:
            self._warnings.add(Fault(FaultKind.OUTPUT_OUTDATED, place=str(job.target)))

    @cached_property
    def _linked(self) -> frozenset[str]:
        """The fragments that the run's pages link to, in case they are in other pages."""
        from nmt.formats.markup.links import linked_fragments

        others = [] if self._single_file else self._jobs
        return linked_fragments(job.source for job in others if job.source and job.size)

    def _blocks(self, job: Job) -> Iterator[list[str]]:
        """Yield the lines of plain text. Unless the user has said so, make sure that it is that."""
        encoding, format = self._options.encoding, self._options.format
        if job.source is None:
            blocks = stream_blocks(cast(BufferedIOBase, sys.stdin.buffer), job.name, encoding)
        else:
            blocks = read_blocks(job.source, encoding)
        return plain_text_only(blocks, job.name, format, self._pipeline.config.source_language)

    def _copy(self, job: Job, path: Path) -> None:
        with explained(f"read {path}", "Check its permissions."):
            original = path.open("rb")
        assert job.target, "only a folder's files are copied"
        is_replaced = os.path.isfile(job.target) and not is_asset(path)
        if is_replaced and not filecmp.cmp(path, job.target, shallow=False):
            self._back_up(job.target)  # which a person may have translated
        with original, replacing(job.target) as file:
            shutil.copyfileobj(original, file)
        with suppress(OSError):  # a script stays executable, where the file system knows of that
            job.target.chmod(job.target.stat().st_mode | (path.stat().st_mode & 0o111))
        self._report.copied.append(job.name)
        if not is_asset(path):
            reason = "it is no format that nmt translates"
            if holds(path) is Holds.ONE_LANGUAGE:
                reason = "it seems to hold no messages in the source language. If it does, name it"
            self._warnings.add(Fault(FaultKind.NOT_TRANSLATED, reason, job.name))

    def _stream(self, job: Job, blocks: Iterable[list[str]], lines: int = 0) -> None:
        """Write each block as soon as it is translated. `lines` is their total, if known."""
        search, done = self._search_arguments([job], lines), 0
        self._back_up_if_catalogue(job.target)
        with _open_output(job.target) as file:
            for block in blocks:
                results = self._translated_lines(block, search)
                self._report_on(_lines_of(job, done + 1), results)
                file.write(self._as_lines(results))
                file.flush()
                done += len(block)
        self._report.translated.append(job.name)

    def _translated_lines(
        self, lines: list[str], search: tuple[int, int, OnLinesDone]
    ) -> list[Translation]:
        results = self._pipeline.translate_lines(lines, *search)
        if self._options.as_json:
            self._pipeline.add_close_matches(results)
        return results

    def _finish_texts(self) -> None:
        waiting, self._texts = self._texts, []
        lines = [line for _, file_lines in waiting for line in file_lines]
        search = self._search_arguments([job for job, _ in waiting], len(lines))
        translations = iter(self._translated_lines(lines, search))
        for job, file_lines in waiting:
            results = list(islice(translations, len(file_lines)))
            self._report_on(_lines_of(job, 1), results)
            self._write_lines(job, results)

    def _finish_documents(self) -> None:
        waiting, self._documents = self._documents, []
        texts = [text for _, document in waiting for text in document.texts]
        search = self._search_arguments([job for job, _ in waiting], len(texts))
        translations = iter(self._pipeline.translate_texts(texts, *search))
        for job, document in waiting:
            results = [next(translations) for _ in document.texts]
            if self._options.as_json or document.takes_matches:
                self._pipeline.add_close_matches(results, document.texts)
            self._report_on(document.places, results)
            with self._skipping_on_error(job):
                if self._options.as_json:
                    self._write_lines(job, results)
                else:
                    texts, matches = [r.marked for r in results], [r.matches for r in results]
                    self._write_document(job, document.translated(texts, matches), len(texts))
            for fault in document.faults:
                self._warnings.add(fault)

    def _write_document(self, job: Job, content: bytes, texts: int) -> None:
        from nmt.files.documents import loses_translations_of
        from nmt.formats.core.document import read_content

        format, target, is_update = self._format_of(job), job.target, self._is_update(job)
        if target and format and format.is_catalogue and os.path.isfile(target):
            if is_update and content == read_content(target):
                self._report.unchanged.append(job.name)
                return
            if loses_translations_of(target, content, self._blank_source(job, format)):
                self._back_up(target)
        self._write(job, content)
        if is_update:
            log.info(f"{target}: translated {counted(texts, 'new or changed text')}.")

    def _back_up(self, target: Path) -> None:
        from nmt.files.documents import back_up

        backup = back_up(target)
        self._report.backups.append(str(backup))
        advice = "" if self._options.update else " To keep them, restore it and give --update."
        log.warning(f"{target} held other translations, so it is kept as {backup}.{advice}")

    def _back_up_if_catalogue(self, target: Path | None) -> None:
        """For lines of text or of JSON that are sent to a catalogue by mistake."""
        if target and os.path.isfile(target) and (format := format_of(target)):
            from nmt.formats.catalogues.names import is_keyed

            if format.holds is Holds.BOTH_LANGUAGES or is_keyed(target):
                self._back_up(target)

    def _search_arguments(self, jobs: Sequence[Job], lines: int) -> tuple[int, int, OnLinesDone]:
        """Return the beam size, the n-best size, and a progress callback for these jobs' lines."""
        if self._total_bytes:
            share = sum(job.size or 0 for job in jobs) / self._total_bytes / max(lines, 1)
        else:
            share = 1
        progress = self._progress
        on_lines_done = progress and (lambda done: progress(done * share))
        return self._options.beam, self._options.n_best or 1, on_lines_done

    def _as_lines(self, results: list[Translation]) -> bytes:
        if self._options.as_json:
            return "".join(f"{self._as_json(result)}\n" for result in results).encode()
        return "".join(f"{result.translation}\n" for result in results).encode()

    def _as_json(self, result: Translation) -> str:
        fields = dict(vars(result))
        del fields["sentences"], fields["faults"], fields["marked"]
        for name in "alternatives", "matches":
            fields[name] = list(map(vars, fields[name]))
        if self._options.n_best is None:
            del fields["alternatives"]
        if self._pipeline.memory is None:
            del fields["origin"]
        for name in "repairs", "matches":
            if not fields[name]:
                del fields[name]
        return json_line(fields)

    def _report_on(self, places: Iterable[str], results: list[Translation]) -> None:
        for place, result in zip(places, results, strict=False):
            if result.score is not None:
                self._report.texts += 1
                self._report.unsure += result.score < UNSURE_SCORE
            for fault in result.faults:
                self._warnings.add(fault.at(place))

    def _write_lines(self, job: Job, results: list[Translation]) -> None:
        with self._skipping_on_error(job):
            self._back_up_if_catalogue(job.target)
            self._write(job, self._as_lines(results))

    def _write(self, job: Job, content: bytes) -> None:
        with self._skipping_on_error(job):
            with _open_output(job.target) as file:
                file.write(content)
            self._report.translated.append(job.name)


def _lines_of(job: Job, first: int) -> Iterator[str]:
    name = job.name
    return (f"{name}, line {line}" for line in count(first))


@contextmanager
def _open_output(target: Path | None) -> Iterator[BinaryIO]:
    if target is None:
        yield sys.stdout.buffer
        return
    with replacing(target) as file:
        if compressing := COMPRESSION.get(target.suffix.lower()):
            with compressing(file, "wb") as compressed:
                yield compressed
        else:
            yield file
