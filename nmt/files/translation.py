"""Translate files: small ones share batches, large ones stream, and a bad one stops no other."""

import filecmp
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import NmtError, explained
from nmt.files.delivery import Delivery, Target
from nmt.files.drafter import Drafter
from nmt.files.jobs import Action, Job
from nmt.files.journal import Journal
from nmt.files.options import FileOptions, FileReport
from nmt.files.outputs import Output, file_digest
from nmt.files.plain_texts import PlainTexts
from nmt.files.records import COPIED, NONE
from nmt.files.review.reviews import Reviews
from nmt.files.work import POOL_BYTES, Work
from nmt.formats.core.format import TEXT, Holds
from nmt.formats.kinds import format_of, holds, is_asset
from nmt.formats.reviews.reading import is_review
from nmt.system.lines import (
    byte_chunks,
)
from nmt.text.faults import Fault, FaultKind
from nmt.translating.pipeline import OnLinesDone, Pipeline
from nmt.translating.results import Translation

if TYPE_CHECKING:
    from nmt.files.documents import Documents, OpenDocument

log = logging.getLogger(__name__)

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
        self._pipeline, self._options, self._reviews = pipeline, options, reviews
        self._drafter, self._delivery = Drafter(pipeline, options, maker), Delivery(options)
        self._progress, self._journal = progress, journal
        self._opened: list[OpenDocument] = []  # these wait, so that small ones can share batches

    def run(self, jobs: Sequence[Job], is_folder: bool) -> FileReport:
        self._jobs, self._is_folder = jobs, is_folder
        self._work = Work(jobs, self._delivery, self._journal, self._progress)
        self._texts = PlainTexts(self._work, self._drafter, self._delivery, self._reviews)
        waiting_bytes = 0
        self._delivery.warnings.extend(self._reviews.faults)
        for job in jobs:
            with self._work.skipping_on_error(job):
                self._start(job)
                waiting_bytes += job.size or 0
            if waiting_bytes >= POOL_BYTES or job is jobs[-1]:
                self._texts.finish_waiting()
                self._finish_documents()
                waiting_bytes = 0
        rows = self._reviews.write()
        return replace(self._delivery.finish(), review_rows=rows)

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
            self._texts.start(self._target(job))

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
        return Documents(self._drafter, self._delivery, self._reviews, linked)

    def _copy(self, target: Target, path: Path) -> None:
        delivery, copy = self._delivery, target.output.file
        if copy and delivery.stays_whole(
            target, self._drafter.digest, lambda: filecmp.cmp(path, copy, shallow=False)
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
            # A script stays executable, where the file system knows of that.
            with suppress(OSError):
                copy.chmod(copy.stat().st_mode | (path.stat().st_mode & 0o111))
        delivery.report.copied.append(target.job.name)
        if not is_asset(path):
            reason = "it is no format that nmt translates"
            if holds(path) is Holds.ONE_LANGUAGE:
                reason = "it seems to hold no messages in the source language. If it does, name it"
            elif holds(path) is Holds.CELLS:
                reason = "no column of text is headed with the source language"
            delivery.warnings.add(Fault(FaultKind.NOT_TRANSLATED, reason, target.job.name))

    def _finish_documents(self) -> None:
        waiting, self._opened = self._opened, []
        files = [opened.revision.texts_to_translate for opened in waiting]
        progress = self._work.progress_of(
            [each.target.job for each in waiting], sum(map(len, files))
        )
        drafters = [self._drafter_for(opened) for opened in waiting]
        # A file that its own translations lead shares no batch with the others.
        pooled = [texts for texts, each in zip(files, drafters, strict=True) if not each.own_pairs]
        results = self._work.translate(pooled, self._drafter.translate_texts, progress)
        for opened, texts, drafter in zip(waiting, files, drafters, strict=True):
            if drafter.own_pairs:
                own = [
                    *self._work.translate(
                        [texts], drafter.translate_texts, progress, drafter.own_pairs
                    )
                ]
            else:
                own = list(islice(results, len(texts)))
            with self._work.skipping_on_error(opened.target.job):
                if self._options.as_json:
                    self._list_texts(opened, own)
                else:
                    self._write_document(opened, own)

    def _drafter_for(self, opened: "OpenDocument") -> Drafter:
        return opened.revision.led_drafter if opened.revision.document.texts else self._drafter

    def _list_texts(self, opened: "OpenDocument", results: list[Translation]) -> None:
        document, review = opened.revision.document, opened.revision.review
        results = [replace(each, matches=[]) for each in opened.revision.merged(results)]
        places = document.write(document.texts).places
        named = (f"{opened.target.job.name}, {place}" for place in places)
        with self._texts.writing(opened.target, self._drafter_for(opened)) as write:
            write(results, named, document.texts)
        self._delivery.warnings.extend([*document.faults, *review.finish(results, places)])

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
            again = self._documents.open(job, opened.blank.format, self._is_folder, piped)
            if not again:
                return
            opened = again
            results = self._drafter_for(opened).translate_texts(opened.revision.texts_to_translate)
        raise NmtError(
            f"{job.target} keeps being changed by another program. Close that, and try again."
        )
