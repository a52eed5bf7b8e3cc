"""The training loop: update, validate and save until the budget is spent."""

import logging
import math
from collections.abc import Callable

from nmt.devices import Workers
from nmt.errors import Interrupted
from nmt.training.batches import Batches
from nmt.training.budget import Clock
from nmt.training.gradients import Gradients
from nmt.training.keeper import Keeper
from nmt.training.optimiser import rate_factor
from nmt.training.progress import Meter, Progress
from nmt.training.ranks import Ranks
from nmt.training.run import Run
from nmt.training.sampling import EXACT_FROM, OutputSampler
from nmt.training.signals import Signals

log = logging.getLogger(__name__)

MIN_STEPS_BETWEEN_VALIDATIONS = 50
_REPORT_STEPS = 10


class Loop:
    def __init__(
        self,
        run: Run,
        seed: int,
        ranks: Ranks,
        workers: Workers,
        clock: Clock,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self.run, self.ranks, self.workers, self.clock = run, ranks, workers, clock
        self.state, self.plan, self.schedule = run.state, run.state.plan, run.state.schedule
        tokenizer = run.folder.read_tokenizer(run.state.config)
        dataset = run.folder.read_dataset(run.model.architecture)
        self.batches = Batches(dataset, tokenizer, self.plan, seed, self.state.position)
        self.gradients = Gradients(run.model, self.plan, seed, ranks)
        share = self.plan.output_sampling
        self.sampler = OutputSampler(dataset, tokenizer.size, share) if share < 1 else None
        self.keeper = Keeper(run, tokenizer, workers, clock)
        self.meter = Meter(run, progress)
        # Guessing blindly costs ln(vocabulary). A loss far above that is an explosion.
        self.worst_loss = 10 * math.log(tokenizer.size)
        self.saved_at, self.save_seconds, self.step_seconds = clock.read(), 0.0, 0.0

    def train(self, signals: Signals) -> None:
        state, schedule = self.state, self.schedule
        if self.ranks.leads:
            self.keeper.score_kept_weights()
        if schedule.origin is None:
            state.seconds = self.clock.read()
            schedule.origin = state.spent(schedule.budget.unit)
        self.meter.start(self._done())
        while True:
            done = self._attend() if self.ranks.leads else 0.0
            # Clocks and signals differ between ranks, and all must take the same turn.
            done, stop, save = self.ranks.highest(done, signals.stop, signals.save)
            if done >= 1 and state.steps:
                break
            if (stop or save) and self.ranks.leads:
                self._save(done)
            signals.save = signals.save and not save
            if stop:
                # torchrun kills the rest once one rank has ended, so wait for the leader's save.
                self.ranks.highest(0)
                raise Interrupted(int(stop))
            self._update(done if state.steps else 0.0)
        if self.ranks.leads:
            self._finish()

    def _done(self) -> float:
        """The share of this schedule that has been spent."""
        state, schedule = self.state, self.schedule
        state.seconds = self.clock.read()
        if self._stalled:
            return 1.0
        end, origin = schedule.budget.amount, schedule.origin or 0.0
        if schedule.budget.unit == "seconds":
            # Leave time for the step that crosses the line, the last validation and the last save.
            closing = self.keeper.closing_seconds or 0.03 * end + 2 * self.step_seconds
            end -= min(closing + self.step_seconds + 2 * self.save_seconds + 0.5, 0.3 * end)
        spent = state.spent(schedule.budget.unit) - origin
        return spent / (end - origin) if end > origin else 1.0

    def _update(self, done: float) -> None:
        state, plan, workers, start = self.state, self.plan, self.workers, self.clock.seconds
        update = self.batches.take()
        sampler = self.sampler if done < EXACT_FROM else None
        loss, gradients = self.gradients.compute(update, state.steps, workers, sampler)
        factor = rate_factor(done, state.steps - self.schedule.first_step, plan.warmup_steps)
        sound = loss < self.worst_loss
        applied = self.run.optimiser.step(gradients, plan.learning_rate * factor, sound, workers)
        self.meter.add(loss, applied, sum(batch.target_tokens for batch in update))
        state.steps, state.epochs = state.steps + 1, self.batches.epochs
        self.step_seconds = self.clock.read() - start

    def _attend(self) -> float:
        """Report, validate and save, as each falls due. Return the share of the schedule spent."""
        state, schedule, done = self.state, self.schedule, self._done()
        if done >= 1:
            return done
        due = int(done * self.plan.validations)
        rested = state.steps >= state.validated_step + MIN_STEPS_BETWEEN_VALIDATIONS
        if due > schedule.validations and rested:
            schedule.validations = due
            self._validate(done)
            self._save(done)
            return self._done()
        if state.seconds >= self.saved_at + self.plan.save_seconds:
            self._save(done)
        elif state.steps % _REPORT_STEPS == 0:
            self.meter.report(done)
        return done

    def _validate(self, done: float) -> None:
        self.meter.report(done)
        self.keeper.validate()

    def _save(self, done: float) -> None:
        self.meter.report(done)  # which stops a run that has diverged, before it is saved
        self.state.seconds = self.clock.read()
        with self.clock.waiting():
            self.run.save()
        self.saved_at = self.clock.seconds
        self.save_seconds = self.saved_at - self.state.seconds

    def _finish(self) -> None:
        budget = self.schedule.budget
        if self._stalled:
            log.info(f"Stopping early: no gain on dev in {self.plan.patience} validations.")
        if self.state.validated_step < self.state.steps:
            self._validate(1.0)
        # The promise is an overrun of at most 5% or 5 seconds, and this uses up half of it.
        deadline = budget.amount + max(0.025 * budget.amount, 2.5)
        self.keeper.conclude(deadline if budget.unit == "seconds" else math.inf)
        self.schedule.finished = True
        self._save(1.0)

    @property
    def _stalled(self) -> bool:
        return 0 < self.plan.patience <= self.schedule.stale
