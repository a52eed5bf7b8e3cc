"""How long to train, and the clock that `--time` runs on."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nmt.errors import UsageError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(
    r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


@dataclass(frozen=True)
class Budget:
    unit: str  # "seconds", "epochs" or "steps"
    amount: float

    def __str__(self) -> str:
        return duration(self.amount) if self.unit == "seconds" else f"{self.amount:,g} {self.unit}"

    @property
    def option(self) -> tuple[str, str]:
        """The option of `nmt train` that gives exactly this budget, with its value."""
        if self.unit != "seconds":
            return f"--{self.unit}", f"{self.amount:.15g}"
        unit = next((unit for unit, size in _UNITS.items() if self.amount % size == 0), "s")
        return "--time", f"{self.amount / _UNITS[unit]:.15g}{unit}"


def parse_budget(
    time: str | float | None, epochs: float | None, steps: int | None
) -> Budget | None:
    seconds = parse_duration(time) if isinstance(time, str) else time
    amounts = {"seconds": seconds, "epochs": epochs, "steps": steps}
    given = [Budget(unit, amount) for unit, amount in amounts.items() if amount is not None]
    if len(given) > 1:
        raise UsageError("Give only one of --time, --epochs and --steps.")
    if given and not 0 < given[0].amount < float("inf"):
        raise UsageError("--time, --epochs and --steps must be above 0.")
    return given[0] if given else None


def parse_duration(text: str) -> float:
    spelled = text.strip().lower()
    if not spelled or _PART.sub("", spelled):
        raise UsageError(
            f"--time {text}: give a duration with its unit, such as 90s, 10m or 1h30m."
        )
    return sum(float(number) * _UNITS[unit[0]] for number, unit in _PART.findall(spelled))


def duration(seconds: float) -> str:
    """Return `seconds` as text in its two largest units, as in `1h 30m`."""
    rest, parts = round(seconds), []
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:2]) or "0s"


class Clock:
    """Seconds for which the run has been awake. Read it at least once a step.

    A sleeping laptop or a suspended job uses no processor time. So the time between two readings
    counts only up to the processor time used, plus `ALLOWANCE` seconds for waiting.
    """

    ALLOWANCE = 3.0

    def __init__(self) -> None:
        self.seconds = 0.0
        self._last = time.monotonic(), time.process_time()

    def read(self) -> float:
        (wall, busy), self._last = self._last, (time.monotonic(), time.process_time())
        self.seconds += min(self._last[0] - wall, self._last[1] - busy + self.ALLOWANCE)
        return self.seconds

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count all the time in this block, which is known to wait for a disk."""
        seconds, start = self.read(), time.monotonic()
        yield
        self.seconds = max(self.read(), seconds + time.monotonic() - start)
