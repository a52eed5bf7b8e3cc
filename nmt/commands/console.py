"""Notes, warnings and progress, on stderr: a bar on a terminal, an occasional line in a log."""

import logging
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from tqdm import tqdm

log = logging.getLogger("nmt")

_LOG_SECONDS = 30


class _Handler(logging.Handler):
    has_warned = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_warned |= record.levelno >= logging.WARNING
        prefix = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        with suppress(OSError):  # a closed terminal must not cost a run its save
            _write(prefix + record.getMessage())


def _write(line: str) -> None:
    """Above any bar. tqdm is slow to import, so only a bar brings it in."""
    write = sys.modules["tqdm"].tqdm.write if "tqdm" in sys.modules else print
    write(line, file=sys.stderr)


def show_messages(quiet: bool = False) -> None:
    log.handlers = [_Handler()]
    log.propagate = False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def has_warned() -> bool:
    return any(isinstance(handler, _Handler) and handler.has_warned for handler in log.handlers)


def summarise(line: str, urgent: bool) -> None:
    """A run's last line. An urgent one outlasts --quiet, as the warnings that it counts do."""
    if urgent or log.isEnabledFor(logging.INFO):
        _write(line)


class Bar:
    """Appears only for work that lasts, and never with --quiet."""

    def __init__(self, layout: str, total: float | None, hidden: bool = False) -> None:
        self._shown = log.isEnabledFor(logging.INFO) and not hidden
        self._layout, self._total = layout, total
        self._done = 0.0
        self._started = self._logged = time.monotonic()
        self._bar: tqdm | None = None  # type: ignore[type-arg]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float) -> None:
        self.move_to(self._done + amount)

    def move_to(self, done: float, figures: str = "") -> None:
        self._done, now = min(done, self._total or done), time.monotonic()
        if not self._shown or now < self._started + 1:
            return
        from tqdm import tqdm

        line = self._layout
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(
                    total=self._total,
                    initial=self._done,
                    bar_format=line,
                    leave=False,
                    dynamic_ncols=True,
                    miniters=0,
                )
            self._bar.set_description_str(figures, refresh=False)
            self._bar.update(self._done - self._bar.n)
        elif now >= self._logged + _LOG_SECONDS:
            self._logged = now
            line = line.replace("|{bar}|", "")
            log.info(
                tqdm.format_meter(
                    self._done,
                    self._total or 0,
                    now - self._started,
                    prefix=figures,
                    bar_format=line,
                )
            )
