"""Run work in threads that stop when nobody waits for it any longer, whatever the work is.

A reader cannot be trusted to ask whether it should go on. So its thread is sent an exception, as
Ctrl-C sends one to the main thread. That costs nothing until it is needed.
"""

import asyncio
import ctypes
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from types import FrameType
from typing import Generic, TypeVar

_POLL_SECONDS = 0.01
# These take locks that other threads share. An exception between two of their steps may leave one
# taken for ever, so the thread is stopped once it has left them.
_HOLD_LOCKS = {"threading", "concurrent", "queue", "logging", "importlib", "_frozen_importlib"}

Outcome = TypeVar("Outcome")


class Stopped(BaseException):
    """Not an `Exception`, so that no library takes it for a fault of its input."""


class Threads:
    def __init__(self, count: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(count, name)
        self._free = asyncio.Semaphore(count)  # so that waiting for a thread is not timed

    async def run(self, work: Callable[[], Outcome], seconds: float | None = None) -> Outcome:
        """The work is stopped if this is cancelled, or with a `TimeoutError` after `seconds`."""
        stoppable = _Stoppable(work)
        async with self._free, asyncio.timeout(seconds):
            future = self._executor.submit(stoppable.run)
            try:
                return await asyncio.wrap_future(future)
            except asyncio.CancelledError:
                future.cancel()
                stoppable.stop(future)
                raise


class _Stoppable(Generic[Outcome]):
    def __init__(self, work: Callable[[], Outcome]) -> None:
        self._work = work
        self._thread: int | None = None  # while the work runs
        self._lock = threading.Lock()  # so that the exception cannot meet the thread's next work

    def run(self) -> Outcome:
        with suppress(Stopped):  # and with it the frames, which hold all that the work has made
            try:
                self._thread = threading.get_ident()
                return self._work()
            finally:
                with self._lock:
                    self._thread = None
        raise asyncio.CancelledError

    def stop(self, future: Future[Outcome]) -> None:
        """The exception is raised at the thread's next step, so a call into C ends first."""
        if future.done():
            return
        with self._lock:
            if self._thread and _is_safe_to_stop(sys._current_frames().get(self._thread)):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread), ctypes.py_object(Stopped)
                )
                return
        asyncio.get_running_loop().call_later(_POLL_SECONDS, self.stop, future)


def _is_safe_to_stop(frame: FrameType | None) -> bool:
    while frame and frame.f_code is not _Stoppable.run.__code__:
        if frame.f_globals.get("__name__", "").partition(".")[0] in _HOLD_LOCKS:
            return False
        if frame.f_code.co_name == "__del__":  # Python ignores an exception there
            return False
        frame = frame.f_back
    return frame is not None
