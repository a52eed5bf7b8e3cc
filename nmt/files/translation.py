"""Translate files: small ones share batches, large ones stream, and a bad one stops no other."""

import filecmp
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from io import BufferedIOBase
from itertools import chain, compress, count, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, cast

from nmt.errors import NmtError, UsageError, counted, explained
from nmt.files.delivery import Delivery, Target
from nmt.files.drafter import Drafter
from nmt.files.jobs import Action, Job
from nmt.files.journal import Journal, Text
from nmt.files.lines import as_lines
from nmt.files.options import FileOptions, FileReport
from nmt.files.outputs import Output, file_digest
from nmt.files.reading import plain_text_only
from nmt.files.records import COPIED, NONE, WHOLE_FILE, digest
from nmt.files.review.merging import FileReview, Listed
from nmt.files.review.reviews import Reviews
from nmt.formats.core.format import TEXT, Holds
from nmt.formats.kinds import format_of, holds, is_asset
from nmt.formats.reviews.reading import is_review
from nmt.spans.marked import Marked
from nmt.spans.protection import protect
from nmt.system.lines import (
    byte_chunks,
    plain_name,
    read_blocks,
    read_lines,
    stream_blocks,
)
from nmt.text.faults import Fault, FaultKind
from nmt.translating.pipeline import OnLinesDone, Pipeline, mark_line
from nmt.translating.results import Translation

if TYPE_CHECKING:
    from nmt.files.documents import Documents, OpenDocument

log = logging.getLogger(__name__)

# Files smaller than this are translated together, until they add up to it.
_POOL_BYTES = 1 << 18
_MOST_TRIES = 10  # to update a file that others keep changing


class FileTranslator:
    """Carries out one list of jobs. `Translator.translate_file` explains `progress`."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: FileOptions,
        progress: OnLinesDone,
        maker: str,
        journal: Journal,
        reviews: Reviews,
    ) -> None:
        """`maker` is the digest of the model and the glossary."""
        self._pipeline, self._options, self._progress = pipeline, options, progress
        self._maker, self._journal, self._delivery = maker, journal, Delivery(options)
        self._drafter, self._reviews = Drafter(pipeline, options, maker), reviews
        # Small files wait here, so that they can share batches.
        self._texts: list[tuple[Target, list[str]]] = []
        self._opened: list[OpenDocument] = []

    def run(self, jobs: Sequence[Job], is_folder: bool) -> FileReport:
        self._jobs, self._is_folder = jobs, is_folder
        self._total_bytes = sum(job.size or 0 for job in jobs)
        waiting_bytes = 0
        self._warn(self._reviews.faults)
        for job in jobs:
            with self._skipping_on_error(job):
                self._start(job)
                waiting_bytes += job.size or 0
            if waiting_bytes >= _POOL_BYTES or job is jobs[-1]:
                self._finish_texts()
                self._finish_documents()
                waiting_bytes = 0
        rows = self._reviews.write()
        return replace(self._delivery.finish(), review_rows=rows)

    def _warn(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            self._delivery.warnings.add(fault)

    @contextmanager
    def _skipping_on_error(self, job: Job) -> Iterator[None]:
        try:
            yield
        except NmtError as error:
            if len(self._jobs) == 1 or isinstance(error, UsageError):
                raise
            log.error(f"{error} The file is skipped.")
            self._delivery.report.failed[job.name] = str(error)

    def _start(self, job: Job) -> None:
        """Copy or stream the job's file now, or read it and let it wait for others."""
        language = self._pipeline.config.source_language
        format = self._options.format or (format_of(job.source, language) if job.source else None)
        if job.action is Action.FAIL:
            raise NmtError(f"Cannot read {job.source}. Check its permissions.")
        if job.action is Action.PASS_OVER:
            self._delivery.warnings.add(Fault(FaultKind.LINK_NOT_FOLLOWED, place=job.name))
        elif self._is_folder and job.source and is_review(job.source):
            log.info(f"{job.source} is a review, so it is left out.")
        elif job.source and job.action is Action.COPY:
            self._copy(self._target(job), job.source)
        elif format and format is not TEXT:
            if opened := self._documents.open(job, format, self._is_folder):
                self._opened.append(opened)
        else:
            self._start_text(self._target(job))

    def _target(self, job: Job) -> Target:
        shows_record = (self._is_folder or self._options.update) and not self._options.as_json
        output = Output(job.target, shows_record, compresses=job.action is not Action.COPY)
        is_known = job.source and job.size is not None and output.file
        source = file_digest(job.source) if job.source and is_known else NONE
        return Target(job, output, output.read_record(), source)

    @cached_property
    def _documents(self) -> "Documents":
        # Plain text is translated without waiting for these.
        from nmt.files.documents import Documents
        from nmt.formats.markup.links import linked_fragments

        others = self._jobs if len(self._jobs) > 1 else []
        linked = linked_fragments(job.source for job in others if job.source and job.size)
        config = self._pipeline.config
        languages = config.source_language, config.target_language
        return Documents(
            self._options, self._delivery, self._drafter, self._reviews, languages, linked
        )

    def _copy(self, target: Target, path: Path) -> None:
        delivery, copy = self._delivery, target.output.file
        if copy and delivery.stays_whole(
            target, self._maker, lambda: filecmp.cmp(path, copy, shallow=False)
        ):
            return
        if self._options.dry_run:
            delivery.announce(target, "be copied from its source")
        else:
            assert copy, "only a folder's files are copied"
            with explained(f"read {path}", "Check its permissions."):
                original = path.open("rb")
            with original, delivery.writing(target, COPIED) as write:
                for block in byte_chunks(original):
                    write(block)
            with suppress(
                OSError
            ):  # a script stays executable, where the file system knows of that
                copy.chmod(copy.stat().st_mode | (path.stat().st_mode & 0o111))
        delivery.report.copied.append(target.job.name)
        if not is_asset(path):
            reason = "it is no format that nmt translates"
            if holds(path) is Holds.ONE_LANGUAGE:
                reason = "it seems to hold no messages in the source language. If it does, name it"
            elif holds(path) is Holds.CELLS:
                reason = "no column of text is headed with the source language"
            delivery.warnings.add(Fault(FaultKind.NOT_TRANSLATED, reason, target.job.name))

    def _start_text(self, target: Target) -> None:
        job = target.job
        seems_right, lead = partial(self._has_same_lines, target), partial(self._lead_of, target)
        review, whole = self._reviews.of(job), None
        if self._reviews.needs_whole(job):
            whole = list(chain.from_iterable(self._blocks(job)))
            listed = [Listed(WHOLE_FILE, mark_line(line), line=line) for line in whole]
            review.locate(listed)
        renews = partial(review.renews, [WHOLE_FILE])
        if self._delivery.stays_whole(target, self._maker, seems_right, lead, renews):
            self._warn(review.finish())
            return
        if self._options.dry_run:
            lines, needed = 0, None if whole is None else [*compress(whole, review.choose(listed))]
            for block in self._blocks(job) if needed is None else [needed]:
                self._delivery.report.quote.add(map(mark_line, block), self._pipeline)
                lines += len(block)
            self._delivery.announce(target, review.describe_work(counted(lines, "line")))
            self._delivery.report.translated.append(job.name)
        elif whole is not None:
            self._translate_for_review(target, review, [*compress(whole, review.choose(listed))])
        elif job.source is None or job.size is None:
            self._stream(target)
        elif job.size < _POOL_BYTES and plain_name(job.source) == job.source:
            self._texts.append((target, list(chain.from_iterable(self._blocks(job)))))
        else:
            # Read the whole file first, so that an error in its last line is reported at once.
            self._stream(target, sum(map(len, self._blocks(job))))

    def _lead_of(self, target: Target) -> str:
        """Return a digest of the memory's pairs that lead any line of a plain text."""
        if not self._drafter.has_memory or target.source == NONE or self._options.as_json:
            return ""
        lines = chain.from_iterable(self._blocks(target.job))
        leads = "".join(self._drafter.lead_of([protect(line)]) for line in lines)
        return leads and digest(leads)

    def _has_same_lines(self, target: Target) -> bool:
        """Return whether an output has a line for each of its source's, and agrees with each."""
        from nmt.files.updating.agreement import disagreement

        if not (target.job.size and target.output.file):
            return False
        lines = zip_longest(
            chain.from_iterable(self._blocks(target.job)), read_lines(target.output.file)
        )
        return all(
            source is not None
            and line is not None
            and not disagreement(protect(source), protect(line))
            for source, line in lines
        )

    def _blocks(self, job: Job) -> Iterator[list[str]]:
        encoding, format = self._options.encoding, self._options.format
        if job.source is None:
            blocks = stream_blocks(cast(BufferedIOBase, sys.stdin.buffer), job.name, encoding)
        else:
            blocks = read_blocks(job.source, encoding)
        return plain_text_only(blocks, job.name, format, self._pipeline.config.source_language)

    def _stream(self, target: Target, lines: int = 0) -> None:
        """Write each block as soon as it is translated. `lines` is their total, if known."""
        progress, done = self._progress_of([target.job], lines), 0
        with self._writing_lines(target, self._drafter) as write:
            for block in self._blocks(target.job):
                results = list(self._translate([block], self._drafter.translate_lines, progress))
                write(results, _lines_of(target.job, done + 1), None)
                done += len(block)

    def _translate_for_review(self, target: Target, review: FileReview, lines: list[str]) -> None:
        """`lines` are those that no review has whole."""
        progress = self._progress_of([target.job], len(lines))
        results = review.merge(self._translate([lines], self._drafter.translate_lines, progress))
        maker = review.maker_of([WHOLE_FILE])
        settled = (maker, review.lead_of([WHOLE_FILE])) if maker else None
        with self._writing_lines(target, self._drafter, settled) as write:
            write(results, _lines_of(target.job, 1), None)
        self._warn(review.finish(results, (f"line {line}" for line in count(1))))

    def _finish_texts(self) -> None:
        waiting, self._texts = self._texts, []
        files = [lines for _, lines in waiting]
        progress = self._progress_of([target.job for target, _ in waiting], sum(map(len, files)))
        results = self._translate(files, self._drafter.translate_lines, progress)
        for target, lines in waiting:
            own = list(islice(results, len(lines)))
            with (
                self._skipping_on_error(target.job),
                self._writing_lines(target, self._drafter) as write,
            ):
                write(own, _lines_of(target.job, 1), None)

    @contextmanager
    def _writing_lines(
        self, target: Target, drafter: Drafter, settled: tuple[str, str] | None = None
    ) -> Iterator[Callable[[list[Translation], Iterable[str], list[Marked] | None], None]]:
        """Yield a function that takes results, their places, and a document's texts.

        `settled` has the record's maker and lead, for a file that a review has settled.
        """
        maker, lead = settled or (self._maker, self._lead_of(target))
        with self._delivery.writing(target, maker, lead=lead) as write_bytes:

            def write(
                results: list[Translation], places: Iterable[str], texts: list[Marked] | None
            ) -> None:
                if self._options.as_json:
                    self._pipeline.add_close_matches(results, texts)
                self._delivery.note(places, results)
                write_bytes(as_lines(results, self._options, drafter.has_memory))

            yield write
        self._delivery.report.translated.append(target.job.name)

    def _finish_documents(self) -> None:
        waiting, self._opened = self._opened, []
        files = [opened.revision.texts_to_translate for opened in waiting]
        progress = self._progress_of([each.target.job for each in waiting], sum(map(len, files)))
        drafters = [self._drafter_for(opened) for opened in waiting]
        # A file that its own translations lead shares no batch with the others.
        pooled = [texts for texts, each in zip(files, drafters, strict=True) if not each.own_pairs]
        results = self._translate(pooled, self._drafter.translate_texts, progress)
        for opened, texts, drafter in zip(waiting, files, drafters, strict=True):
            if drafter.own_pairs:
                own = [
                    *self._translate([texts], drafter.translate_texts, progress, drafter.own_pairs)
                ]
            else:
                own = list(islice(results, len(texts)))
            with self._skipping_on_error(opened.target.job):
                if self._options.as_json:
                    self._list_texts(opened, own)
                else:
                    self._write_document(opened, own)

    def _drafter_for(self, opened: "OpenDocument") -> Drafter:
        return opened.revision.led_drafter if opened.revision.document.texts else self._drafter

    def _list_texts(self, opened: "OpenDocument", results: list[Translation]) -> None:
        document, review = opened.revision.document, opened.revision.review
        results = [replace(each, matches=[]) for each in opened.revision.merged(results)]
        with self._writing_lines(opened.target, self._drafter_for(opened)) as write:
            places = document.write(document.texts).places
            write(
                results, (f"{opened.target.job.name}, {place}" for place in places), document.texts
            )
        self._warn([*document.faults, *review.finish(results, places)])

    def _write_document(self, opened: "OpenDocument", results: list[Translation]) -> None:
        """If a person or another run has changed the output meanwhile, update that version."""
        job = opened.target.job
        for _ in range(_MOST_TRIES):
            revision = opened.revision
            if revision.document.takes_matches:
                self._pipeline.add_close_matches(results, revision.texts_to_translate)
            if self._documents.write(opened, revision.merged(results)):
                return
            piped = None if job.size is not None else opened.content
            if not (
                again := self._documents.open(job, opened.blank.format, self._is_folder, piped)
            ):
                return
            opened = again
            results = self._drafter_for(opened).translate_texts(opened.revision.texts_to_translate)
        raise NmtError(
            f"{job.target} keeps being changed by another program. Close that, and try again."
        )

    def _translate(
        self,
        files: Sequence[Sequence[Text]],
        translate: Callable[[Sequence[Text], OnLinesDone], list[Translation]],
        progress: OnLinesDone,
        own_pairs: str = "",
    ) -> Iterator[Translation]:
        return self._journal.translate(
            files,
            lambda texts: translate(texts, progress),
            lambda known: known and progress and progress(known),
            own_pairs,
        )

    def _progress_of(self, jobs: Sequence[Job], lines: int) -> OnLinesDone:
        """Return a callback for the lines of these jobs, which reports their share of the run."""
        progress, size = self._progress, sum(job.size or 0 for job in jobs)
        share = size / self._total_bytes / max(lines, 1) if self._total_bytes else 1
        return progress and (lambda done: progress(done * share))


def _lines_of(job: Job, first: int) -> Iterator[str]:
    name = job.name
    return (f"{name}, line {line}" for line in count(first))
