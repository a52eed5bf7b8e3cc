"""Show the first few warnings of each kind, and count the rest."""

import logging
from collections import Counter
from collections.abc import Callable

log = logging.getLogger(__name__)

MOST_SHOWN = 5  # of each kind


class Warnings:
    def __init__(self, show: Callable[[str], object] = log.warning) -> None:
        self._show = show
        self._counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, place: str, warning: str) -> None:
        """A warning's kind is its text up to any colon."""
        kind = warning.partition(": ")[0]
        self._counts[kind] += 1
        if self._counts[kind] <= MOST_SHOWN:
            self._show(f"{place}: {warning}." if place else f"{warning}.")

    def count_the_rest(self) -> None:
        for kind, count in self._counts.most_common():
            if count > MOST_SHOWN:
                self._show(f"and in {count - MOST_SHOWN:,} more, {kind}.")
