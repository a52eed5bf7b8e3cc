"""Show the first few warnings of each kind, and count the rest."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from nmt.text.faults import Fault, FaultKind

if TYPE_CHECKING:
    from nmt.formats.core.document import Written

log = logging.getLogger(__name__)

MOST_SHOWN = 5  # of each kind


class Warnings:
    def __init__(self, show: Callable[[str], object] = log.warning) -> None:
        self._show = show
        self._counts: Counter[Fault] = Counter()

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, fault: Fault) -> None:
        # A detail in the middle of the wording is needed to word the count too.
        group = Fault(fault.kind, fault.detail if "{}" in fault.kind else "")
        self._counts[group] += 1
        if self._counts[group] <= MOST_SHOWN:
            words = fault.describe()
            self._show(f"{fault.place}: {words}." if fault.place else f"{words}.")

    def extend(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            self.add(fault)

    def count_the_rest(self) -> None:
        for group, count in self._counts.most_common():
            if count > MOST_SHOWN:
                self._show(f"and in {count - MOST_SHOWN:,} more, {group.describe()}.")


def faults_of_writing(written: "Written") -> list[Fault]:
    """Return a fault for each place whose translation could not be used."""
    places = dict.fromkeys(written.places[index] for index in sorted(written.rejected))
    return [Fault(FaultKind.WOULD_DAMAGE, place=place) for place in places]
