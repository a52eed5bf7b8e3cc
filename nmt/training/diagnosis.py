"""Warn of faults in a corpus that cleaning cannot mend."""

import logging
import re

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)

_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#\d+);|@@ |@-@|▁")
_WINDOW, _SMALLEST_WINDOW = 200, 40
_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)


class Markup:
    """Counts targets that another toolkit has escaped or tokenised."""

    def __init__(self) -> None:
        self.seen = 0
        self.escaped: list[int] = [0, 0]  # how many, and the first
        self.spaced: list[int] = [0, 0]

    def see(self, target: str) -> None:
        self.seen += 1
        if _ESCAPE.search(target):
            self.escaped = [self.escaped[0] + 1, self.escaped[1] or self.seen]
        elif target.endswith(" ."):
            self.spaced = [self.spaced[0] + 1, self.spaced[1] or self.seen]

    def warn(self, name: str) -> None:
        # A stray space before a full stop is only a typing error, unless it is common.
        signs = [self.escaped, self.spaced] if self.spaced[0] > self.seen / 20 else [self.escaped]
        if count := sum(count for count, _ in signs):
            first = min(first for count, first in signs if count)
            log.warning(
                f"{name}: {count:,} of the targets, first in pair {first}, look escaped or already "
                'tokenised, like "l &apos; eau .". The model will write the same way; for natural '
                "output, train on the raw text."
            )


def warn_of_shift(sizes: NDArray[np.int32], name: str) -> None:
    """Warn where sources match the lengths of nearby targets far better than their own."""
    # Differences between neighbours, so that a corpus sorted by length shows no false match.
    changes = np.diff(np.log1p(sizes, dtype=np.float32), axis=0)
    margin = max(_SHIFTS)
    window = min(_WINDOW, len(changes) - 2 * margin)
    if window < _SMALLEST_WINDOW:
        return
    span = (len(changes) - 2 * margin) // window * window

    def windows(side: int, shift: int) -> NDArray[np.float32]:
        rows = changes[margin + shift :, side][:span].reshape(-1, window)
        unit: NDArray[np.float32] = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
        return unit

    sources = windows(0, 0)
    own, *others = ((sources * windows(1, shift)).sum(1) for shift in (0, *_SHIFTS))
    best = np.max(others, axis=0)
    shifted = np.flatnonzero((best > 0.6) & (best > own + 0.4))
    if len(shifted):
        first = shifted[0]
        shift = _SHIFTS[int(np.argmax([other[first] for other in others]))]
        log.warning(
            f"{name}: the two sides look shifted against each other by {abs(shift)}, from before "
            f"pair {margin + (first + 1) * window}. Look there for a line that was lost or added."
        )
