"""Running figures for the progress bar and the log."""

import math
from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Progress:
    done: float  # the share of the schedule, from 0 to 1
    steps: int
    loss: float
    tokens_per_second: float
    best_bleu: float | None
    best_chrf: float | None
    seconds_left: float


class Meter:
    """Sums losses on the device, so that only a reading waits for it."""

    def __init__(self, device: torch.device, seconds: float) -> None:
        self._sums = torch.zeros(2, device=device)  # loss, and the updates that were applied
        self._streak = torch.zeros((), device=device)
        self._tokens = 0
        self._marks = deque([(seconds, 0)], maxlen=10)
        self.loss = math.nan
        self.skipped_in_a_row = 0

    def add(self, loss: Tensor, applied: Tensor, tokens: int) -> None:
        self._sums += torch.stack([torch.where(applied, loss, 0), applied])
        self._streak = torch.where(applied, 0, self._streak + 1)
        self._tokens += tokens

    def read(self, seconds: float) -> int:
        """Bring the figures up to date. Return the number of updates applied since last time."""
        total, applied = self._sums.tolist()
        self._sums.zero_()
        self.loss = total / applied if applied else self.loss
        self.skipped_in_a_row = int(self._streak)
        self._marks.append((seconds, self._tokens))
        return int(applied)

    @property
    def tokens_per_second(self) -> float:
        (start, before), (end, after) = self._marks[0], self._marks[-1]
        return (after - before) / max(end - start, 1e-9)
