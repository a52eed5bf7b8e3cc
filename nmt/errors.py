"""The exceptions that nmt raises on purpose, and helpers for their messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

WRITABLE = "Check the path, its permissions and the free disk space."


class Option(NamedTuple):
    """An option that a message names. The server spells it as a field of its requests."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"--{self.name} {self.value}"


class NmtError(Exception):
    """Something that the user can put right. The message says what is wrong and what to do.

    The message may be given in parts, some of them `Option`s.
    """

    def __str__(self) -> str:
        return self.message(str)

    def message(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(part) if isinstance(part, Option) else str(part) for part in self.args)


class UsageError(NmtError):
    """Options that are missing, malformed or contradict each other."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work. Any training done by then has been saved."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


@contextmanager
def explained(action: str, advice: str) -> Iterator[None]:
    """Turn the operating system's refusal of `action` into an `NmtError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NmtError(f"Cannot {action}: {error.strerror or error}. {advice}") from error


def counted(count: int, noun: str) -> str:
    """For a message: "1 file", or "1,200 files"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
