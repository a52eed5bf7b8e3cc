"""A file's text and languages, as the reader of its format receives them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from nmt.errors import NmtError, Option
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import is_code, same_language

if TYPE_CHECKING:
    from nmt.formats.core.format import Format


@dataclass(frozen=True)
class Source:
    text: str  # with LF for line ends, and no byte order mark
    name: str
    format: "Format"
    language: str | None = None
    target_language: str | None = None
    linked: frozenset[str] = frozenset()  # the fragments, as in #usage, that other files link to
    faults: list[Fault] = field(default_factory=list)
    is_output: bool = False  # it is an earlier translation, to be updated
    line_numbers: Sequence[int] = ()  # in the user's file, if lines have been added or removed

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    @property
    def target_tag(self) -> str:
        """The target language as XML and HTML write it, such as `pt-BR`; empty if unknown."""
        return (self.target_language or "").replace("_", "-")

    def line(self, place: int) -> int:
        line = bisect_right(self.line_starts, place)
        return self.line_numbers[line - 1] if self.line_numbers else line

    def where(self, place: int) -> str:
        return f"{self.name}, line {self.line(place)}"

    def error(self, place: int, *message: str | Option) -> NmtError:
        return NmtError(f"{self.where(place)}: ", *message)

    def warn(self, place: int, kind: FaultKind, detail: str = "") -> None:
        self.faults.append(Fault(kind, detail, self.where(place)))

    def is_foreign(self, code: str) -> bool:
        """Return whether `code` names another language than the one that the model reads."""
        return bool(self.language and is_code(code) and not same_language(code, self.language))

    def expect_source(self, place: int, declared: str) -> None:
        if self.is_foreign(declared):
            self.warn(
                place, FaultKind.OTHER_SOURCE, f"{declared}, but the model reads {self.language}"
            )

    def expect_target(self, place: int, declared: str) -> None:
        target = self.target_language
        if target and is_code(declared) and not same_language(declared, target):
            fault = Fault(FaultKind.OTHER_TARGET, f"{declared}, but the model writes {target}")
            if self.is_output:
                raise self.error(place, f"{fault.describe()}. Check -o, -m and --to.")
            self.warn(place, fault.kind, fault.detail)

    def expect_language(self, place: int, declared: str) -> None:
        """For a file that holds one language."""
        if self.is_output:
            self.expect_target(place, declared)
        elif not same_language(declared, self.target_language or ""):
            self.expect_source(place, declared)
