"""The training loop: update, validate and save until the budget is spent."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from nmt.checkpoint import load_model
from nmt.devices import Workers
from nmt.errors import Interrupted, NmtError
from nmt.model.transformer import Transformer
from nmt.training import describe
from nmt.training.batches import Batches
from nmt.training.budget import Clock
from nmt.training.gradients import Gradients
from nmt.training.optimiser import rate_factor
from nmt.training.progress import Meter, Progress
from nmt.training.ranks import Ranks
from nmt.training.run import Run
from nmt.training.signals import Signals
from nmt.training.state import Best
from nmt.training.validation import DevResult, Validator

log = logging.getLogger(__name__)

MAX_SKIPPED = 5  # updates in a row
MIN_STEPS_BETWEEN_VALIDATIONS = 50
_REPORT_STEPS = 10
_TUNING_COST = 4  # of choosing the length penalty, in validations


class Loop:
    def __init__(
        self,
        run: Run,
        seed: int,
        ranks: Ranks,
        clock: Clock,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self.run, self.ranks, self.clock, self.progress = run, ranks, clock, progress
        self.state, self.plan, self.schedule = run.state, run.state.plan, run.state.schedule
        tokenizer = run.folder.read_tokenizer()
        dataset = run.folder.read_dataset(tokenizer.size)
        self.batches = Batches(dataset, tokenizer, self.plan, seed, self.state.position)
        self.gradients = Gradients(run.model, self.plan, seed, ranks)
        language = self.state.config.target_language
        self.validator = Validator(run.folder.read_dev(), tokenizer, self.plan, language)
        self.meter = Meter(run.model.device, clock.read())
        # Guessing blindly costs ln(vocabulary). A loss far above that is an explosion.
        self.worst_loss = 10 * math.log(tokenizer.size)
        self.saved_at = clock.read()
        self.reported_step = self.state.steps
        self.validation_seconds = 0.0
        self.began = clock.read(), 0.0

    def train(self, workers: Workers, signals: Signals) -> None:
        state, schedule = self.state, self.schedule
        if self.ranks.leads and state.best and state.best.merit is None:
            self._score_incumbent(state.best)
        if schedule.origin is None:
            state.seconds = self.clock.read()
            schedule.origin = state.spent(schedule.budget.unit)
        self.began = self.clock.read(), self._done()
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
            self._update(done if state.steps else 0.0, workers)
        if self.ranks.leads:
            self._finish()

    def _done(self) -> float:
        """The share of this schedule that has been spent."""
        state, schedule = self.state, self.schedule
        state.seconds = self.clock.read()
        if self.plan.patience and schedule.stale >= self.plan.patience:
            return 1.0
        end, origin = schedule.budget.amount, schedule.origin or 0.0
        if schedule.budget.unit == "seconds":
            closing = (1 + _TUNING_COST) * self.validation_seconds or 0.03 * end
            end -= min(closing + 0.5, 0.15 * end)
        return (
            (state.spent(schedule.budget.unit) - origin) / (end - origin) if end > origin else 1.0
        )

    def _update(self, done: float, workers: Workers) -> None:
        state, plan = self.state, self.plan
        update = self.batches.take()
        loss, gradients = self.gradients.compute(update, state.steps, workers)
        factor = rate_factor(done, state.steps - self.schedule.first_step, plan.warmup_steps)
        sound = loss < self.worst_loss
        applied = self.run.optimiser.step(gradients, plan.learning_rate * factor, sound, workers)
        self.meter.add(loss, applied, sum(batch.target_tokens for batch in update))
        state.steps, state.epochs = state.steps + 1, self.batches.epochs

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
            self._report(done)
        return done

    def _report(self, done: float) -> None:
        state, meter = self.state, self.meter
        if not (steps := state.steps - self.reported_step):
            return
        self.reported_step = state.steps
        skipped = steps - meter.read(state.seconds)
        if meter.skipped_in_a_row >= MAX_SKIPPED:
            raise NmtError(
                f"Training diverged: by step {state.steps}, {meter.skipped_in_a_row} updates in a "
                "row had an exploding loss or gradient. The last save is intact. Train again with "
                "a lower rate, such as --set learning_rate=0.003."
            )
        if skipped:
            log.warning(
                f"Step {state.steps:,}: skipped {skipped} update(s) with an exploding loss or "
                "gradient."
            )
        if math.isfinite(meter.loss):
            self._log(loss=round(meter.loss, 4), tokens_per_second=round(meter.tokens_per_second))
        if self.progress:
            start, done_at_start = self.began
            left = (state.seconds - start) * max(0, 1 - done) / max(done - done_at_start, 1e-6)
            best = (state.best.bleu, state.best.chrf) if state.best else (None, None)
            self.progress(
                Progress(
                    min(done, 1), state.steps, meter.loss, meter.tokens_per_second, *best, left
                )
            )

    def _validate(self, done: float) -> None:
        state = self.state
        self._report(done)
        result = self._score(self.run.model)
        improved = not state.best or state.best.merit is None or result.merit > state.best.merit
        if improved:
            self.run.keep_weights()
            state.best = Best(state.steps, result.merit, result.bleu, result.chrf)
        self.schedule.stale = 0 if improved else self.schedule.stale + 1
        state.validated_step = state.steps
        self._log(dev_bleu=round(result.bleu, 2), dev_chrf=round(result.chrf, 2))
        describe.validation(state.steps, result, improved)

    def _score_incumbent(self, best: Best) -> None:
        """Score a base model, or an earlier schedule's best, which stays unless it is beaten."""
        result = self._score(self._kept_model())
        self.state.best = Best(best.step, result.merit, result.bleu, result.chrf)
        if not self.state.steps:
            self._log(dev_bleu=round(result.bleu, 2), dev_chrf=round(result.chrf, 2))
        describe.validation(best.step, result, best=True)

    def _score(self, model: Transformer) -> DevResult:
        start = self.clock.read()
        result = self.validator.validate(model, self.state.config.decoding)
        self.validation_seconds = self.clock.read() - start
        return result

    def _finish(self) -> None:
        state, budget = self.state, self.schedule.budget
        if self.plan.patience and self.schedule.stale >= self.plan.patience:
            log.info(f"Stopping early: no gain on dev in {self.plan.patience} validations.")
        if state.validated_step < state.steps:
            self._validate(1.0)
        assert state.best
        # The promise is an overrun of at most 5% or 5 seconds, and this uses up half of it.
        deadline = (
            max(1.025 * budget.amount, budget.amount + 2.5)
            if budget.unit == "seconds"
            else math.inf
        )
        if state.best.step == 0:
            log.warning("No checkpoint beat the base model on dev, so the base's weights are kept.")
        elif self.clock.read() + _TUNING_COST * self.validation_seconds < deadline:
            decoding = state.config.decoding
            penalty, result = self.validator.choose_length_penalty(self._kept_model(), decoding)
            state.config = replace(state.config, decoding=replace(decoding, length_penalty=penalty))
            state.best = replace(state.best, bleu=result.bleu, chrf=result.chrf)
        self.schedule.finished = True
        self._save(1.0)

    def _kept_model(self) -> Transformer:
        return load_model(
            self.run.folder.path, self.state.config.architecture, self.run.model.device
        )

    def _save(self, done: float) -> None:
        self._report(done)  # which stops a run that has diverged, before it is saved
        self.state.seconds = self.clock.read()
        self.run.save()
        self.saved_at = self.clock.read()

    def _log(self, **figures: float) -> None:
        state = self.state
        self.run.folder.log(
            step=state.steps,
            epochs=round(state.epochs, 3),
            seconds=round(state.seconds, 1),
            **figures,
        )
