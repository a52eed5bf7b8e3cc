"""The scheduler, with a task that records its batches."""

import asyncio
import threading
from dataclasses import dataclass, field

import pytest

from nmt.server.batching import BATCH_CHARACTERS, SHORT_CHARACTERS, Scheduler
from nmt.server.limits import Refusal

LONG = "x" * (BATCH_CHARACTERS // 2)  # two fill a batch


@dataclass(eq=False)
class Shout:
    """A batch with "hold" in it waits until `opened`."""

    batches: list = field(default_factory=list)
    opened: threading.Event = field(default_factory=threading.Event)
    finished: int = 0
    size = len

    def run(self, texts, progress):
        self.batches.append(texts)
        if any(text.startswith("hold") for text in texts):
            assert self.opened.wait(60)
        progress(0)
        if "bad" in texts:
            raise ValueError("bad")
        self.finished += 1
        return [text.upper() for text in texts]


async def queued_behind(task, first, *others, most_waiting=10**7):
    """Return a request for each list of texts, of which the first is running and the rest wait."""
    scheduler = Scheduler(most_waiting)
    requests = [asyncio.create_task(scheduler.run(task, first))]
    while not task.batches:
        await asyncio.sleep(0.001)
    requests += [asyncio.create_task(scheduler.run(task, texts)) for texts in others]
    await asyncio.sleep(0)
    return scheduler, requests


def test_requests_that_wait_together_share_a_batch_if_their_task_is_the_same():
    async def scenario():
        scheduler, requests = await queued_behind(task, ["hold"], ["a", "b"], [], ["c"])
        requests.insert(2, asyncio.create_task(scheduler.run(other, ["d"])))
        await asyncio.sleep(0)
        task.opened.set()
        return await asyncio.gather(*requests)

    task, other = Shout(), Shout()
    assert asyncio.run(scenario()) == [["HOLD"], ["A", "B"], ["D"], [], ["C"]]
    assert (task.batches, other.batches) == ([["hold"], ["a", "b", "c"]], [["d"]])


def test_a_short_request_passes_a_long_one_and_long_ones_take_turns():
    async def scenario():
        _, (_, *others) = _, requests = await queued_behind(task, book, [page], ["short"])
        assert await others[1] == ["SHORT"]
        task.opened.set()
        return await asyncio.gather(*requests)

    task, page = Shout(), "p" * (SHORT_CHARACTERS + 1)
    book = [f"hold{number}{LONG}" for number in range(8)]
    assert asyncio.run(scenario())[0] == [text.upper() for text in book]
    assert task.batches[2][0] == page
    assert len(task.batches) == 5


def test_one_requests_fault_fails_no_other():
    async def scenario():
        _, requests = await queued_behind(task, ["hold"], ["a"], ["bad"], ["c"])
        task.opened.set()
        return await asyncio.gather(*requests, return_exceptions=True)

    task = Shout()
    _, first, failed, last = asyncio.run(scenario())
    assert (first, type(failed), last) == (["A"], ValueError, ["C"])


def test_a_cancelled_request_is_dropped_whether_it_waits_or_runs():
    async def scenario():
        book = [f"hold{LONG}"] * 8
        _, (running, waiting, kept) = await queued_behind(task, book, ["gone" + LONG], [LONG])
        running.cancel()
        waiting.cancel()
        await asyncio.sleep(0)
        task.opened.set()
        return await kept

    task = Shout()
    assert asyncio.run(scenario()) == [LONG.upper()]
    assert (task.batches[1:], task.finished) == ([[LONG]], 1)


def test_a_shared_batch_is_begun_again_without_a_client_that_has_gone(monkeypatch):
    class Endless(Shout):
        def run(self, texts, progress):
            outcomes = super().run(texts, progress)
            while "endless" in texts:
                pass
            return outcomes

    async def scenario():
        _, (_, leaving, staying) = await queued_behind(task, ["hold"], ["endless"], ["a"])
        task.opened.set()
        while task.finished < 2:
            await asyncio.sleep(0.001)
        leaving.cancel()
        return await asyncio.wait_for(staying, 60)

    monkeypatch.setattr("nmt.server.batching.GRACE_SECONDS", 0.01)
    task = Endless()
    assert asyncio.run(scenario()) == ["A"]
    assert task.batches[1:] == [["endless", "a"], ["a"]]


def test_long_texts_are_bounded_and_short_ones_still_get_in():
    async def scenario():
        scheduler, (held,) = await queued_behind(task, ["hold" + LONG], most_waiting=len(LONG) + 9)
        with pytest.raises(Refusal, match="Slowdown"):
            await scheduler.run(task, [LONG])
        assert await scheduler.run(task, ["short one"]) == ["SHORT ONE"]
        task.opened.set()
        await held
        return await scheduler.run(task, [LONG])

    task = Shout()
    assert asyncio.run(scenario()) == [LONG.upper()]
