"""The training loop: update, validate and save until the budget is spent."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from nmt.errors import Interrupted
from nmt.training.data.batches import Batches, Position
from nmt.training.run.back_translation import back_translate
from nmt.training.run.best_checkpoint import BestCheckpoint
from nmt.training.run.progress import Meter, TrainingProgress
from nmt.training.run.session import Session
from nmt.training.run.state import RunState
from nmt.training.step.gradients import Gradients
from nmt.training.step.loss import EXACT_FROM, OutputSampler
from nmt.training.step.optimiser import rate_factor

log = logging.getLogger(__name__)

MIN_STEPS_BETWEEN_VALIDATIONS = 50
_REPORT_STEPS = 10
_MOST_TRANSLATING = 0.12  # the share of a budget of time that back-translation may take


class Loop:
    """Owns the schedule and what has been spent. `done` is the share of the schedule, 0 to 1."""

    def __init__(
        self, session: Session, progress: Callable[[TrainingProgress], object] | None
    ) -> None:
        run, state, clock = session.run, session.state, session.clock
        self.session, self.run, self.clock = session, run, clock
        self.ranks, self.workers, self.signals = session.ranks, session.workers, session.signals
        self.plan, self.schedule, self.spent = state.plan, state.schedule, state.spent
        self.back_translation = state.back_translation
        self._prepare_updates(state.position)
        self.best = BestCheckpoint(run, state, self.workers, clock)
        self.meter = Meter(run.folder, run.model.device, progress)
        # Guessing blindly costs ln(vocabulary). A loss far above that is an explosion.
        self.worst_loss = 10 * math.log(run.model.architecture.vocabulary)
        self.saved_at, self.save_seconds, self.step_seconds = clock.read(), 0.0, 0.0

    @property
    def state(self) -> RunState:
        """The state as it is now, with each part taken from its owner."""
        return replace(
            self.session.state,
            plan=self.plan,
            schedule=self.schedule,
            spent=self.spent,
            position=self.batches.position,
            history=self.best.history,
            back_translation=self.back_translation,
        )

    def _prepare_updates(self, position: Position) -> None:
        plan, state, seed = self.plan, self.session.state, self.session.seed
        config = state.config
        self.gradients = Gradients(self.run.model, plan, seed, self.ranks)
        mixture = self.run.folder.read_mixture(config, self.back_translation, state.inheritance)
        self.batches = Batches(mixture, plan, seed, position, self.gradients.needs_padding)
        self.sampler = None
        if plan.samples_output:
            counts = mixture.target_counts(config.architecture.vocabulary)
            self.sampler = OutputSampler(counts, plan.output_sampling)

    def train(self) -> None:
        signals = self.signals
        if self.ranks.is_leader:
            self.best.score_kept_weights(self.spent)
        signals.defer_stop()
        if self.schedule.origin is None:
            self._read_clock()
            origin = self.spent.measured_in(self.schedule.budget.unit)
            self.schedule = replace(self.schedule, origin=origin)
        done = self._done()
        self.meter.start(self.spent, done)
        while True:
            done = self._validate_and_save_if_due() if self.ranks.is_leader else 0.0
            # Clocks and signals differ between ranks, and all must take the same turn.
            done, stop, save = self.ranks.highest(done, signals.stop, signals.save)
            if done >= 1 and self.spent.steps:
                break
            if (stop or save) and self.ranks.is_leader:
                self._save(done)
            signals.save = signals.save and not save
            if stop:
                # torchrun kills the rest once one rank has ended, so wait for the leader's save.
                self.ranks.wait_for_all()
                raise Interrupted(int(stop))
            is_at_turn = self.spent.steps and done >= self.schedule.turn
            if is_at_turn and self.state.awaits_back_translation:
                self._back_translate_and_switch(done)
            else:
                self._update(done if self.spent.steps else 0.0)
        if self.ranks.is_leader:
            self._finish()

    def _back_translate_and_switch(self, done: float) -> None:
        """Back-translate, and go on with the synthetic pairs. If stopped, do it again next time."""
        if self.ranks.is_leader:
            if self.best.history.validated_step < self.spent.steps:
                self._validate(done)
            self._save(done)
            self._back_translate()
        state = self.session.read_saved_state()
        self.ranks.wait_for_all()  # before the leader saves again
        self.back_translation, self.schedule = state.back_translation, state.schedule
        self.plan = self.run.optimiser.plan = state.plan
        self._prepare_updates(self.batches.position)

    def _back_translate(self) -> None:
        assert self.back_translation
        budget, start = self.schedule.budget, self.clock.read()
        allowed = _MOST_TRANSLATING * budget.amount if budget.unit == "seconds" else math.inf

        def should_stop(share: float) -> bool:
            return self.clock.read() > start + share * allowed or bool(self.signals.stop)

        with self.workers.paused():
            made = back_translate(self.run.model, self.state, self.run.folder, should_stop)
        if not self.signals.stop:
            self.back_translation = replace(self.back_translation, made=made)
            if not any(made) and not self.state.method.uses_adapters:
                # The validations are counted over the whole schedule, so their number stays.
                plain = self.back_translation.plain_plan
                self.plan = replace(plain, validations=self.plan.validations)
            self.best.history = self.best.history.for_new_schedule()
            turn = min(self._done(), 0.95)
            self.schedule = replace(self.schedule, first_step=self.spent.steps, turn=turn)
            self._save(turn)

    def _read_clock(self) -> None:
        self.spent = replace(self.spent, seconds=self.clock.read())

    def _done(self) -> float:
        self._read_clock()
        if self.best.has_stopped_improving and not self.state.awaits_back_translation:
            return 1.0
        budget = self.schedule.budget
        end, origin = budget.amount, self.schedule.origin or 0.0
        if budget.unit == "seconds":
            # Leave time for the step that crosses the line, the last validation and the last save.
            closing = self.best.closing_seconds or 0.03 * end + 2 * self.step_seconds
            end -= min(closing + self.step_seconds + 2 * self.save_seconds + 0.5, 0.3 * end)
        spent = self.spent.measured_in(budget.unit) - origin
        return spent / (end - origin) if end > origin else 1.0

    def _update(self, done: float) -> None:
        plan, workers, steps, start = self.plan, self.workers, self.spent.steps, self.clock.seconds
        update, turn = self.batches.take(), self.schedule.turn
        # The rate rises and falls once before the turn, and once after it.
        before_turn = self.state.awaits_back_translation
        done = done / turn if before_turn else max(done - turn, 0) / (1 - turn)
        sampler = self.sampler if done < EXACT_FROM else None
        loss, gradients = self.gradients.compute(update, steps, workers, sampler)
        factor = rate_factor(done, steps - self.schedule.first_step, plan.warmup_steps)
        rate, loss_is_sane = plan.learning_rate * factor, loss < self.worst_loss
        applied = self.run.optimiser.step(gradients, rate, loss_is_sane, workers)
        self.meter.add(loss, applied, sum(batch.target_tokens for batch in update), rate)
        self.spent = replace(self.spent, steps=steps + 1, epochs=self.batches.epochs)
        self.step_seconds = self.clock.read() - start

    def _validate_and_save_if_due(self) -> float:
        """Report, validate and save, as each falls due. Return the share of the schedule done."""
        done = self._done()
        if done >= 1:
            return done
        due = int(done * self.plan.validations)
        steps_since = self.spent.steps - self.best.history.validated_step
        if due > self.schedule.validations and steps_since >= MIN_STEPS_BETWEEN_VALIDATIONS:
            self.schedule = replace(self.schedule, validations=due)
            self._validate(done)
            self._save(done)
            return self._done()
        if self.spent.seconds >= self.saved_at + self.plan.save_seconds:
            self._save(done)
        elif self.spent.steps % _REPORT_STEPS == 0:
            self.meter.report(self.state, done)
        return done

    def _validate(self, done: float) -> None:
        self.meter.report(self.state, done)
        self.best.validate(self.spent)

    def _save(self, done: float) -> None:
        self.meter.report(self.state, done)  # stops a run that has diverged, before it is saved
        self._read_clock()
        with self.clock.waiting():
            self.run.save(self.state)
        self.saved_at = self.clock.seconds
        self.save_seconds = self.saved_at - self.spent.seconds

    def _finish(self) -> None:
        budget = self.schedule.budget
        if self.best.has_stopped_improving:
            log.info(f"Stopping early: no gain on dev in {self.plan.patience} validations.")
        if self.best.history.validated_step < self.spent.steps:
            self._validate(1.0)
        # Choosing the best weights and their settings may overrun the time by this much.
        deadline = budget.amount + max(0.025 * budget.amount, 2.5)
        self.best.conclude(deadline if budget.unit == "seconds" else math.inf)
        self.schedule = replace(self.schedule, finished=True)
        self._save(1.0)
