"""Run the jobs: small files share batches, large ones stream, and a bad one stops no other."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from nmt.errors import NmtError, UsageError, explained
from nmt.files import replacing
from nmt.formats.documents.document import Document, format_of, read_document
from nmt.jobs.plan import Job
from nmt.jobs.style import Style
from nmt.text.lines import plain_name, read_blocks, read_lines, stream_blocks
from nmt.translation import Translation
from nmt.translator import Translator, described

log = logging.getLogger(__name__)

_POOL_BYTES = 1 << 18


@dataclass
class Tally:
    warnings: int = 0
    failed: int = 0
    copied: int = 0


class Runner:
    """`progress` is told how much more is done, in the unit of `Job.size`, or in a pipe's lines."""

    def __init__(
        self, translator: Translator, style: Style, progress: Callable[[float], object]
    ) -> None:
        self._translator, self._style, self._progress = translator, style, progress
        self._texts: list[tuple[Job, list[str]]] = []
        self._documents: list[tuple[Job, Document]] = []
        self._alone = False
        self._tally = Tally()

    def run(self, jobs: Sequence[Job]) -> Tally:
        self._alone, pooled = len(jobs) == 1, 0
        for job in jobs:
            with self._guarded():
                self._take(job)
                pooled += job.size or 0
            if pooled >= _POOL_BYTES or job is jobs[-1]:
                self._finish_texts()
                self._finish_documents()
                pooled = 0
        return self._tally

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except NmtError as error:
            if self._alone or isinstance(error, UsageError):
                raise
            log.error(f"{error} The file is skipped.")
            self._tally.failed += 1

    def _take(self, job: Job) -> None:
        path, encoding, config = job.source, self._style.encoding, self._translator.config
        if path is None:
            stdin = cast(BufferedIOBase, sys.stdin.buffer)
            self._stream(job, stream_blocks(stdin, job.name, encoding), 1)
        elif job.copied:
            self._copy(job, path)
        elif format_of(path):
            languages = config.source_language, config.target_language
            self._documents.append((job, read_document(path, *languages, encoding)))
        elif job.size is None:
            self._stream(job, read_blocks(path, encoding), 1)
        elif job.size < _POOL_BYTES and plain_name(path) == path:
            self._texts.append((job, list(read_lines(path, encoding))))
        else:
            # Read through first, so that a fault in the last line costs no waiting.
            lines = sum(map(len, read_blocks(path, encoding)))
            self._stream(job, read_blocks(path, encoding), job.size / max(lines, 1))

    def _copy(self, job: Job, path: Path) -> None:
        with explained(f"read {path}", "Check its permissions."):
            original = path.open("rb")
        with original, _opened(job.target) as file:
            shutil.copyfileobj(original, file)
        self._tally.copied += 1
        if job.holds_text:
            self._warn(f"{path}: copied untranslated, since it is no format that nmt translates.")

    def _stream(self, job: Job, blocks: Iterable[list[str]], weight: float) -> None:
        done = 0
        with _opened(job.target) as file:
            for block in blocks:
                results = self._translator.translate_in_detail(block, *self._search(weight))
                self._report(job, range(done + 1, done + 1 + len(block)), results)
                file.write(self._style.render(results))
                file.flush()
                done += len(block)

    def _finish_texts(self) -> None:
        pool, self._texts = self._texts, []
        lines = [line for _, each in pool for line in each]
        weight = sum(job.size or 0 for job, _ in pool) / max(len(lines), 1)
        found = iter(self._translator.translate_in_detail(lines, *self._search(weight)))
        for job, each in pool:
            results = list(islice(found, len(each)))
            self._report(job, range(1, len(each) + 1), results)
            self._write(job, self._style.render(results))

    def _finish_documents(self) -> None:
        pool, self._documents = self._documents, []
        texts = [text for _, document in pool for text in document.texts]
        weight = sum(job.size or 0 for job, _ in pool) / max(len(texts), 1)
        found = iter(self._translator.translate_marked(texts, *self._search(weight)))
        for job, document in pool:
            pairs = [(text, next(found)) for text in document.texts]
            results = [described(text.render(), result) for text, result in pairs]
            for line, warning in document.source.warnings:
                self._warn(f"{job.name}, line {line}: {warning}.")
            self._report(job, document.lines, results)
            if self._style.as_json:
                self._write(job, self._style.render(results))
            else:
                self._write(job, document.translated(result.text for _, result in pairs))

    def _search(self, weight: float) -> tuple[int, int, Callable[[float], object]]:
        return self._style.beam, self._style.n_best or 1, lambda n: self._progress(n * weight)

    def _report(self, job: Job, lines: Sequence[int], results: list[Translation]) -> None:
        for line, result in zip(lines, results, strict=True):
            for warning in result.warnings:
                self._warn(f"{job.name}, line {line}: {warning}.")

    def _warn(self, message: str) -> None:
        log.warning(message)
        self._tally.warnings += 1

    def _write(self, job: Job, content: bytes) -> None:
        with self._guarded(), _opened(job.target) as file:
            file.write(content)


def _opened(target: Path | None) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if target is None else replacing(target)
