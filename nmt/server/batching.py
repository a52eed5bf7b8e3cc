"""Let concurrent requests share batches, and keep short ones from waiting for long ones.

The queues are touched only by the event loop, so they need no lock. Batches run in threads.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from nmt.server.limits import too_busy
from nmt.translating.pipeline import OnLinesDone

SHORT_CHARACTERS = 2_000  # a request with more is long
# Enough for the engines to run at full speed. Long requests take turns, a batch at a time.
BATCH_CHARACTERS = 40_000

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
    """Every client with a share in the running batch has gone."""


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
        self._thread = ThreadPoolExecutor(1, "nmt-batches")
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
        def stop_if_abandoned(_: float) -> None:
            if all(job.answer.done() for job, _ in batch):
                raise _Abandoned

        task, texts = batch[0][0].task, [text for _, share in batch for text in share]
        try:
            outcomes = await asyncio.get_running_loop().run_in_executor(
                self._thread, task.run, texts, stop_if_abandoned
            )
        except Exception as error:
            waiting = [(job, share) for job, share in batch if not job.answer.done()]
            if len(batch) > 1:  # one request's fault must not fail the others
                for alone in waiting:
                    await self._run_batch([alone])
            elif waiting:
                batch[0][0].answer.set_exception(error)
            return
        start = 0
        for job, share in batch:
            job.outcomes += outcomes[start : start + len(share)]
            start += len(share)
            if len(job.outcomes) == len(job.texts) and not job.answer.done():
                job.answer.set_result(job.outcomes)
