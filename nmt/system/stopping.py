"""Make one Ctrl-C or SIGTERM stop the program, even if its exception is swallowed.

Python drops an exception that is raised in a finaliser or a callback, and libraries catch it or
turn it into another while they are imported. So the signal is sent again until it takes effect.
"""

import _thread
import os
import signal
import sys
import time
from typing import Self

from nmt.errors import Interrupted

_REMINDER_SECONDS = 0.05


class StopOnSignal:
    """Raises `Interrupted` in its block, and then exits with 128 plus the signal.

    It is for a program's whole life, and leaves its handlers in place. An exception, unlike the
    signal's default action, removes a half-written file on its way out.
    """

    def __init__(self) -> None:
        self._received = 0
        self._is_reminder = self._has_ended = False
        self._main_thread = _thread.get_ident()

    def __enter__(self) -> Self:
        for number in signal.SIGINT, signal.SIGTERM:
            if signal.getsignal(number) != signal.SIG_IGN:  # as a shell leaves a background job
                signal.signal(number, self)
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended = True
        if self._received:
            raise SystemExit(128 + self._received)

    def __call__(self, number: int, _: object) -> None:
        is_reminder, self._is_reminder = self._is_reminder, False
        if is_reminder and (self._has_ended or _is_unwinding()):
            return
        if self._has_ended:
            os._exit(128 + number)
        if not self._received:
            self._received = number
            sys.unraisablehook = sys.excepthook = _print_nothing
            # Not `threading`, whose locks the interrupted code may hold.
            _thread.start_new_thread(self._remind, ())
        raise Interrupted(number)

    def _remind(self) -> None:
        time.sleep(_REMINDER_SECONDS)
        while not self._has_ended:
            self._is_reminder = True
            if hasattr(signal, "pthread_kill"):  # which also ends a read that is waiting
                signal.pthread_kill(self._main_thread, self._received)
            else:
                _thread.interrupt_main(signal.Signals(self._received))
            time.sleep(_REMINDER_SECONDS)


def _print_nothing(*_: object) -> None:
    """In place of the hooks that would print the traceback of a swallowed signal."""


def _is_unwinding() -> bool:
    """Return whether this code is cleaning up after the signal, and so must be left to finish."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
