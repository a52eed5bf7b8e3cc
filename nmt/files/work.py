"""What the files of one run share: the journal, the progress, and going on after a bad file."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from nmt.errors import NmtError, UsageError
from nmt.files.delivery import Delivery
from nmt.files.jobs import Job
from nmt.files.journal import Journal, Text
from nmt.translating.pipeline import OnLinesDone
from nmt.translating.results import Translation

log = logging.getLogger(__name__)

POOL_BYTES = 1 << 18  # files smaller than this are translated together, until they add up to it


class Work:
    def __init__(
        self, jobs: Sequence[Job], delivery: Delivery, journal: Journal, progress: OnLinesDone
    ) -> None:
        self._jobs, self._delivery = jobs, delivery
        self._journal, self._progress = journal, progress
        self._total_bytes = sum(job.size or 0 for job in jobs)

    @contextmanager
    def skipping_on_error(self, job: Job) -> Iterator[None]:
        try:
            yield
        except NmtError as error:
            if len(self._jobs) == 1 or isinstance(error, UsageError):
                raise
            log.error(f"{error} The file is skipped.")
            self._delivery.report.failed[job.name] = str(error)

    def translate(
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

    def progress_of(self, jobs: Sequence[Job], lines: int) -> OnLinesDone:
        """Return a callback for the lines of these jobs, which reports their share of the run."""
        progress, size = self._progress, sum(job.size or 0 for job in jobs)
        share = size / self._total_bytes / max(lines, 1) if self._total_bytes else 1
        return progress and (lambda done: progress(done * share))
