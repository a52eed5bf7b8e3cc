"""Let concurrent requests share batches, and keep short ones from waiting for long ones.

The queues are touched only by the event loop, so they need no lock. Batches run in threads.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from nmt.server.limits import too_busy
from nmt.server.threads import Threads
from nmt.translating.pipeline import OnLinesDone

SHORT_CHARACTERS = 2_000  # a request with more is long
# Enough for the engines to run at full speed. Long requests take turns, a batch at a time.
BATCH_CHARACTERS = 40_000
# A batch goes on for so long after one of its clients has gone. Then it is begun again without that
# client's texts, since they may be what takes the time.
GRACE_SECONDS = 2.0

Text = TypeVar("Text")
Outcome = TypeVar("Outcome")


class Task(Protocol[Text, Outcome]):
    """Turns each text into an outcome. Requests whose tasks are equal can share a batch."""

    def size(self, text: Text) -> int: ...

    def run(self, texts: list[Text], progress: OnLinesDone) -> list[Outcome]: ...


@dataclass(eq=False)
class _Job:
    task: Task[Any, Any]
    texts: Sequence[Any]
    sizes: list[int]
    answer: asyncio.Future[list[Any]]  # cancelled if the client goes
    outcomes: list[Any] = field(default_factory=list)


_Batch = list[tuple[_Job, Sequence[Any]]]


class _Abandoned(Exception):
    """A batch was stopped, since some or all of its clients have gone."""


class Scheduler:
    """Two queues, each with its own thread: one for short requests, and one for long ones."""

    def __init__(self, most_waiting: int) -> None:
        self._short, self._long = _Queue(), _Queue()
        self._most_waiting = most_waiting

    async def run(self, task: Task[Text, Outcome], texts: Sequence[Text]) -> list[Outcome]:
        sizes = [task.size(text) + 1 for text in texts]  # even an empty line is some work
        size = sum(sizes)
        queue = self._short if size <= SHORT_CHARACTERS else self._long
        if queue is self._long and queue.characters + size > self._most_waiting:
            raise too_busy("too many long texts are waiting")
        return await queue.run(task, texts, sizes) if texts else []


class _Queue:
    """A batch is whatever arrived while the last one ran, so a lone request never waits."""

    def __init__(self) -> None:
        self.characters = 0
        self._jobs: deque[_Job] = deque()
        self._thread = Threads(1, "nmt-batches")
        self._worker: asyncio.Task[None] | None = None

    async def run(self, task: Task[Any, Any], texts: Sequence[Any], sizes: list[int]) -> list[Any]:
        job = _Job(task, texts, sizes, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self.characters += sum(sizes)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await job.answer
        finally:
            self.characters -= sum(sizes)
            if job.answer.cancelled() and job in self._jobs:
                self._jobs.remove(job)

    async def _work(self) -> None:
        while batch := self._next_batch():
            await self._run_batch(batch)
            self._jobs += (job for job, _ in batch if not job.answer.done())

    def _next_batch(self) -> _Batch:
        """Take texts from the oldest job, and while there is room, from others with its task."""
        batch: _Batch = []
        others: deque[_Job] = deque()
        room = BATCH_CHARACTERS
        for job in self._jobs:
            if job.answer.done():
                continue
            if room <= 0 or (batch and job.task != batch[0][0].task):
                others.append(job)
                continue
            start = end = len(job.outcomes)
            while end < len(job.texts) and room > 0:
                room -= job.sizes[end]
                end += 1
            batch.append((job, job.texts[start:end]))
        self._jobs = others
        return batch

    async def _run_batch(self, batch: _Batch) -> None:
        if not (batch := _still_wanted(batch)):
            return
        try:
            outcomes = await self._outcomes_of(batch)
        except _Abandoned:
            await self._run_batch(batch)
            return
        except Exception as error:
            if len(batch) > 1:  # one request's fault must not fail the others
                for alone in batch:
                    await self._run_batch([alone])
            elif _still_wanted(batch):
                batch[0][0].answer.set_exception(error)
            return
        start = 0
        for job, share in batch:
            job.outcomes += outcomes[start : start + len(share)]
            start += len(share)
            if len(job.outcomes) == len(job.texts) and not job.answer.done():
                job.answer.set_result(job.outcomes)

    async def _outcomes_of(self, batch: _Batch) -> list[Any]:
        """Raise `_Abandoned` if the work was stopped because clients have gone."""

        def progress(_: float) -> None:  # an engine that waits for its threads can stop only here
            if is_abandoned or not _still_wanted(batch):
                raise _Abandoned

        def client_has_gone(_: object) -> None:
            now = asyncio.get_running_loop().time()
            if is_running and not deadline.expired():
                latest = now + GRACE_SECONDS if _still_wanted(batch) else now
                deadline.reschedule(min(latest, deadline.when() or latest))

        task, texts = batch[0][0].task, [text for _, share in batch for text in share]
        is_running, is_abandoned = True, False
        try:
            async with asyncio.timeout(None) as deadline:
                for job, _ in batch:
                    job.answer.add_done_callback(client_has_gone)
                return await self._thread.run(partial(task.run, texts, progress))
        except TimeoutError:
            if is_abandoned := deadline.expired():
                raise _Abandoned from None
            raise
        finally:
            is_running = False
            for job, _ in batch:
                job.answer.remove_done_callback(client_has_gone)


def _still_wanted(batch: _Batch) -> _Batch:
    return [(job, share) for job, share in batch if not job.answer.done()]
