"""Log the first few warnings of each kind, and count the rest."""

import logging
from collections import Counter

log = logging.getLogger(__name__)

MOST_SHOWN = 5  # of each kind


class Warnings:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, place: str, warning: str) -> None:
        """A warning's kind is its text up to any colon."""
        kind = warning.partition(": ")[0]
        self._counts[kind] += 1
        if self._counts[kind] <= MOST_SHOWN:
            log.warning(f"{place}: {warning}.")

    def log_the_rest(self) -> None:
        for kind, count in self._counts.most_common():
            if count > MOST_SHOWN:
                log.warning(f"and in {count - MOST_SHOWN:,} more, {kind}.")
