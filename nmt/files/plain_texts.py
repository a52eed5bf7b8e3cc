"""Translate plain text line by line, and write any translations as lines of text or of JSON."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from itertools import chain, compress, count, islice, zip_longest
from typing import cast

from nmt.errors import counted
from nmt.files.delivery import Delivery, Target
from nmt.files.drafter import Drafter
from nmt.files.jobs import Job
from nmt.files.options import FileOptions
from nmt.files.reading import plain_text_only
from nmt.files.records import NONE, WHOLE_FILE, digest
from nmt.files.review.merging import FileReview, Listed
from nmt.files.review.reviews import Reviews
from nmt.files.work import POOL_BYTES, Work
from nmt.spans.marked import Marked
from nmt.spans.protection import protect
from nmt.system.lines import (
    json_line,
    plain_name,
    read_blocks,
    read_lines,
    stream_blocks,
)
from nmt.translating.pipeline import mark_line
from nmt.translating.results import Translation


class PlainTexts:
    def __init__(self, work: Work, drafter: Drafter, delivery: Delivery, reviews: Reviews) -> None:
        self._work, self._drafter, self._delivery, self._reviews = work, drafter, delivery, reviews
        self._pipeline, self._options = drafter.pipeline, drafter.options
        self._waiting: list[tuple[Target, list[str]]] = []

    def start(self, target: Target) -> None:
        """Translate the file now; or if it is small, read it and let it wait for others."""
        job = target.job
        seems_right, lead = partial(self._has_same_lines, target), partial(self._lead_of, target)
        review, whole = self._reviews.of(job), None
        if self._reviews.needs_whole(job):
            whole = list(chain.from_iterable(self._blocks(job)))
            listed = [Listed(WHOLE_FILE, mark_line(line), line=line) for line in whole]
            review.locate(listed)
        renews = partial(review.renews, [WHOLE_FILE])
        if self._delivery.stays_whole(target, self._drafter.digest, seems_right, lead, renews):
            self._delivery.warnings.extend(review.finish())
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
        elif job.size < POOL_BYTES and plain_name(job.source) == job.source:
            self._waiting.append((target, list(chain.from_iterable(self._blocks(job)))))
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
        progress, done = self._work.progress_of([target.job], lines), 0
        with self.writing(target, self._drafter) as write:
            for block in self._blocks(target.job):
                results = list(
                    self._work.translate([block], self._drafter.translate_lines, progress)
                )
                write(results, _lines_of(target.job, done + 1), None)
                done += len(block)

    def _translate_for_review(self, target: Target, review: FileReview, lines: list[str]) -> None:
        """`lines` are those that no review has whole."""
        progress = self._work.progress_of([target.job], len(lines))
        results = review.merge(
            self._work.translate([lines], self._drafter.translate_lines, progress)
        )
        maker = review.maker_of([WHOLE_FILE])
        settled = (maker, review.lead_of([WHOLE_FILE])) if maker else None
        with self.writing(target, self._drafter, settled) as write:
            write(results, _lines_of(target.job, 1), None)
        self._delivery.warnings.extend(
            review.finish(results, (f"line {line}" for line in count(1)))
        )

    def finish_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        files = [lines for _, lines in waiting]
        progress = self._work.progress_of(
            [target.job for target, _ in waiting], sum(map(len, files))
        )
        results = self._work.translate(files, self._drafter.translate_lines, progress)
        for target, lines in waiting:
            own = list(islice(results, len(lines)))
            with (
                self._work.skipping_on_error(target.job),
                self.writing(target, self._drafter) as write,
            ):
                write(own, _lines_of(target.job, 1), None)

    @contextmanager
    def writing(
        self, target: Target, drafter: Drafter, settled: tuple[str, str] | None = None
    ) -> Iterator[Callable[[list[Translation], Iterable[str], list[Marked] | None], None]]:
        """Yield a function that takes results, their places, and a document's texts.

        `settled` has the record's maker and lead, for a file that a review has settled.
        """
        maker, lead = settled or (self._drafter.digest, self._lead_of(target))
        with self._delivery.writing(target, maker, lead=lead) as write_bytes:

            def write(
                results: list[Translation], places: Iterable[str], texts: list[Marked] | None
            ) -> None:
                if self._options.as_json:
                    self._pipeline.add_close_matches(results, texts)
                self._delivery.note(places, results)
                write_bytes(_as_lines(results, self._options, drafter.has_memory))

            yield write
        self._delivery.report.translated.append(target.job.name)


def _lines_of(job: Job, first: int) -> Iterator[str]:
    name = job.name
    return (f"{name}, line {line}" for line in count(first))


def _as_lines(results: Iterable[Translation], options: FileOptions, has_memory: bool) -> bytes:
    if options.as_json:
        return "".join(f"{_as_json(each, options, has_memory)}\n" for each in results).encode()
    return "".join(f"{each.translation}\n" for each in results).encode()


def _as_json(result: Translation, options: FileOptions, has_memory: bool) -> str:
    fields = dict(vars(result))
    del fields["sentences"], fields["segments"], fields["faults"], fields["marked"]
    for name in "alternatives", "matches", "examples":
        fields[name] = list(map(vars, fields[name]))
    if options.n_best is None:
        del fields["alternatives"]
    if not has_memory:
        del fields["origin"]
    for name in "repairs", "matches", "examples":
        if not fields[name]:
            del fields[name]
    return json_line(fields)
