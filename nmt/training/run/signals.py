"""Hold signals until the end of a step, where the run can be saved."""

import signal
import threading
from typing import Any, Self

from nmt.errors import Interrupted
from nmt.system.stopping import StopOnSignal


class Signals:
    """SIGINT, SIGTERM and SIGHUP ask to save and stop; SIGUSR1 asks to save and go on."""

    def __init__(self) -> None:
        self.stop = 0
        self.save = False
        self._deferring = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"):
                number = getattr(signal, name, None)
                # nohup ignores SIGHUP, so that the run outlives its terminal.
                if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
                    self._previous[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self.stop and not error:  # it came after the last step
            raise Interrupted(self.stop)

    def defer_stop(self) -> None:
        """Until this is called there is no training to lose, and a stop is immediate."""
        self._deferring = True

    def _receive(self, number: int, frame: object) -> None:
        if number == getattr(signal, "SIGUSR1", None):
            self.save = True
            return
        self.stop = number  # also for the loop to find, should the exception be swallowed
        if self._deferring:
            return
        if isinstance(programs_handler := self._previous.get(number), StopOnSignal):
            programs_handler(number, frame)
        else:
            raise Interrupted(number)
