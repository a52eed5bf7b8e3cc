"""Running figures for the progress bar and the log."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.errors import NmtError, counted
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import RunState, Spent

log = logging.getLogger(__name__)

MAX_SKIPPED = 5  # updates in a row


@dataclass(frozen=True)
class TrainingProgress:
    done: float  # the share of the schedule, from 0 to 1
    steps: int
    loss: float
    tokens_per_second: float
    best_bleu: float | None
    best_chrf: float | None
    seconds_left: float


class Meter:
    """Sums losses on the device, so that only a report waits for it."""

    def __init__(
        self,
        folder: RunFolder,
        device: torch.device,
        listener: Callable[[TrainingProgress], object] | None,
    ) -> None:
        self._folder, self._listener = folder, listener
        self._sums = torch.zeros(2, device=device)  # loss, and the updates applied
        self._skipped_in_a_row = torch.zeros((), device=device)
        self._steps, self._tokens, self._rate = 0, 0, 0.0
        self._marks: deque[tuple[float, int, float]] = deque(maxlen=10)  # seconds, tokens, done

    def start(self, spent: Spent, done: float) -> None:
        self._marks.append((spent.seconds, 0, done))

    def add(self, loss: Tensor, applied: Tensor, tokens: int, rate: float) -> None:
        self._sums += torch.stack([torch.where(applied, loss, 0), applied])
        self._skipped_in_a_row = torch.where(applied, 0, self._skipped_in_a_row + 1)
        self._steps, self._tokens, self._rate = self._steps + 1, self._tokens + tokens, rate

    def report(self, state: RunState, done: float) -> None:
        """Log the updates since the last report, and stop a run that has diverged."""
        if not self._steps:
            return
        spent, (total, applied) = state.spent, self._sums.tolist()
        self._check(state, skipped=self._steps - int(applied))
        self._sums.zero_()
        self._steps = 0
        self._marks.append((spent.seconds, self._tokens, done))
        if not applied:
            return
        seconds, tokens, advance = (
            now - then for now, then in zip(self._marks[-1], self._marks[0], strict=True)
        )
        loss, speed = total / applied, tokens / max(seconds, 1e-9)
        rate = float(f"{self._rate:.4g}")  # of the last update
        self._folder.log(
            spent, loss=round(loss, 4), tokens_per_second=round(speed), learning_rate=rate
        )
        if self._listener:
            budget = state.schedule.budget
            left = (
                budget.amount - spent.seconds
                if budget.unit == "seconds"
                else seconds * (1 - done) / max(advance, 1e-9)
            )
            best = state.history.best
            scores = (best.bleu, best.chrf) if best else (None, None)
            self._listener(
                TrainingProgress(min(done, 1), spent.steps, loss, speed, *scores, max(left, 0))
            )

    def _check(self, state: RunState, skipped: int) -> None:
        step, lower_rate = state.spent.steps, min(state.plan.learning_rate / 2, 0.003)
        if self._skipped_in_a_row >= MAX_SKIPPED:
            raise NmtError(
                f"Training diverged: by step {step:,}, {MAX_SKIPPED} updates in a row had an "
                "exploding loss or gradient. The last save is intact. Train into a new folder "
                f"with a lower rate, such as --set learning_rate={lower_rate:.2g}."
            )
        if skipped:
            log.warning(
                f"Step {step:,}: skipped {counted(skipped, 'update')} with an exploding loss or "
                "gradient."
            )
