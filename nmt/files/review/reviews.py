"""The reviews of one run: those that have come back in the memory, and the one to be written."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

import msgspec

from nmt.errors import NmtError, UsageError, counted
from nmt.files.jobs import Job
from nmt.files.review.merging import FileReview
from nmt.formats.reviews.reading import is_for_variety, is_in_languages, is_review, read_review
from nmt.formats.reviews.rows import Draft, Row, Spot
from nmt.system.files import write_whole
from nmt.text.faults import Fault
from nmt.translating.pipeline import Pipeline

log = logging.getLogger(__name__)


class Reviews:
    def __init__(
        self,
        pipeline: Pipeline,
        names: Mapping[Job, str] | None = None,
        memories: Iterable[Path] = (),
        path: Path | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """`names` has what a review calls each job's file. `path` is the review to write."""
        self._pipeline, self._names, self._path = pipeline, names or {}, path
        self.is_wanted = path is not None
        self.drafts: dict[str, list[Draft]] = {name: [] for name in self._names.values()}
        self.returned: list[dict[str, list[Row]]] = []  # each review's rows, by their files
        self.faults: list[Fault] = []
        languages = pipeline.config.source_language, pipeline.config.target_language
        for memory in filter(is_review, memories):
            if not is_in_languages(review := read_review(memory, encoding), languages):
                continue
            if not is_for_variety(review, languages[1]):
                log.info(
                    f"{memory} reviews another variety than {languages[1]}, so it is only a memory."
                )
            else:
                self.returned.append(files := defaultdict[str, list[Row]](list))
                self.faults += review.faults
                for row in review.rows:
                    files[row.draft.file].append(row)

    @property
    def is_used(self) -> bool:
        return self.is_wanted or bool(self.returned)

    def of(self, job: Job) -> FileReview:
        return FileReview(self, self._names.get(job, ""), self._pipeline)

    def needs_whole(self, job: Job) -> bool:
        """Return whether a text must be read to its end first. A pipe may await each answer."""
        name = self._names.get(job)
        return self.is_wanted or any(job.size is not None or name in each for each in self.returned)

    def rows_for(self, name: str, spots: Sequence[Spot]) -> Iterator[tuple[list[Row], bool]]:
        """Yield each review's rows for a file, and whether they have its very name.

        A file that has been renamed or moved is known by most of its texts' having a neighbour
        that they had.
        """
        neighbours = {(spot.text, spot.before) for spot in spots}

        def share(rows: list[Row]) -> float:
            own = [row.draft.paragraph for row in rows]
            known = (
                (s.text, s.before) in neighbours or (s.after, s.text) in neighbours for s in own
            )
            return sum(known) / len(own)

        for files in self.returned:
            if name in files:
                yield files[name], True
                continue
            base = PurePosixPath(name).name
            ranks = {
                other: (share(rows), PurePosixPath(other).name == base)
                for other, rows in files.items()
                if other not in self.drafts
            }
            best = max(ranks, key=ranks.__getitem__, default=None)
            if best is not None and ranks[best][0] > 0.5:
                yield files[best], False

    def write(self) -> int:
        """Write the review, if one is wanted, and return the number of its rows."""
        if not self._path:
            return 0
        numbers = count(1)
        drafts = [
            msgspec.structs.replace(draft, number=next(numbers))
            for own in self.drafts.values()
            for draft in own
        ]
        if not drafts:
            log.info(f"No sentence awaits review, so {self._path} is not written.")
            return 0
        content = _writer(self._path)(drafts)
        _require_no_work_in(self._path)  # a reviewer may have saved it meanwhile
        write_whole(self._path, content)
        first = sum(draft.priority == 1 for draft in drafts)
        log.info(f"{self._path}: {counted(len(drafts), 'sentence')}, {first:,} with priority 1.")
        return len(drafts)


def names_of(jobs: Sequence[Job], folder: Path | None) -> dict[Job, str]:
    """Name each file by its path in the `folder` of outputs, which is the same on any machine."""
    return {
        job: job.target.relative_to(folder).as_posix()
        if folder and job.target
        else Path(job.name).name
        for job in jobs
    }


def require_free(path: Path, jobs: Sequence[Job], protected: Iterable[Path]) -> None:
    """Refuse a review's name before any work is done."""
    _writer(path)
    others = {
        **dict.fromkeys(protected, "a memory, a glossary or the model"),
        **{job.target: "an output" for job in jobs if job.target},
        **{job.source: "an input" for job in jobs if job.source},
    }
    for other, role in others.items():
        is_same = path.exists() and other.exists() and path.samefile(other)
        if is_same or os.path.realpath(path) == os.path.realpath(other):
            raise NmtError(f"--review {path} is also {role}. Give the review another name.")
    _require_no_work_in(path)


def _writer(path: Path) -> Callable[[Sequence[Draft]], bytes]:
    from nmt.formats.reviews import workbook, xliff  # slow to import

    writers = {".xlsx": workbook.write, ".xlf": xliff.write, ".xliff": xliff.write}
    if path.suffix.lower() not in writers:
        raise UsageError(f"--review {path}: name it .xlsx for a workbook, or .xlf for a CAT tool.")
    return writers[path.suffix.lower()]


def _require_no_work_in(path: Path) -> None:
    """Only a file that is byte for byte what its own drafts give has no comment or edit in it."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    with suppress(NmtError, OSError):
        drafts = [row.draft for row in read_review(path).rows] if is_review(path) else []
        if drafts and _writer(path)(drafts) == path.read_bytes():
            return
    raise NmtError(
        f"{path} is not as nmt wrote it, and may hold a reviewer's work. Give --review another "
        f"name. To merge that work, give --memory {path}."
    )
