"""Keep the checkpoint that scores best on the dev set as the folder's model."""

import logging
from dataclasses import replace
from statistics import fmean
from typing import Any

from nmt.store.config import Decoding, Direction
from nmt.store.folder import TorchModel
from nmt.system.threads import Workers
from nmt.training.plan.budget import Clock
from nmt.training.run import messages
from nmt.training.run.aids import AidChooser
from nmt.training.run.blending import Blender
from nmt.training.run.dev_sets import DevSets
from nmt.training.run.run import Run
from nmt.training.run.selection import Marks, Selection
from nmt.training.run.state import Best, RunState, Spent
from nmt.training.run.validation import LENGTH_PENALTIES, DevResult

log = logging.getLogger(__name__)


_TUNING_COST = 4  # of choosing the length penalty, in validations
_ASSESSING_COST = 0.5  # of scoring against unrelated lines, and calibrating the confidence


class BestCheckpoint:
    """Keeps the best weights so far in the model folder, and owns the run's `DevHistory`."""

    def __init__(self, run: Run[Any], state: RunState, workers: Workers, clock: Clock) -> None:
        self.history = state.history
        self._run, self._workers, self._clock = run, workers, clock
        self._directions, self._pairs = state.config.each_direction, state.direction_pairs
        # A base model that is kept has the directions and the decoding that it came with.
        kept = state.kept_config.each_direction
        self._kept_directions = (
            kept if len(kept) == 1 == len(self._directions) else self._directions
        )
        self._patience, self._sets = state.plan.patience, DevSets(run.folder, state)
        inheritance, sets = state.inheritance, self._sets
        self._selection = Selection(inheritance.is_correction, inheritance.adds_direction)
        blends = state.base and state.plan.blending == "on" and run.can_blend
        judges = [(each.pairs, each.tokenizer) for each in sets.new or sets.old or sets.main]
        self._blender = Blender(judges, state.plan) if blends else None
        self._aids = AidChooser(run.folder, state, sets)
        self._trained_on_dev = state.trained_on_dev
        # Corrections leave the base's search as it is, since they were judged with that.
        self._tunes_penalty = state.method.tunes_length_penalty and not inheritance.is_correction
        self._kept_results: list[DevResult] = []
        self._kept_marks = Marks([])
        self._validation_seconds = self._blending_seconds = 0.0

    @property
    def has_stopped_improving(self) -> bool:
        return 0 < self._patience <= self.history.validations_without_gain

    @property
    def closing_seconds(self) -> float:
        """What a last validation and `conclude` will take; 0 while that is unknown."""
        validations = 1 + _ASSESSING_COST + (_TUNING_COST if self._tunes_penalty else 0)
        validations += self._aids.cost(self._kept_results)
        if self._sets.general:
            validations += 1
        blending = (self._blending_seconds or self._validation_seconds) if self._blender else 0
        return validations * self._validation_seconds + blending

    def score_kept_weights(self, spent: Spent) -> None:
        """Score what an earlier session or a base model left, which stays unless it is beaten.

        Its saved score will not do: a new plan may use other dev sentences, and a kill may have
        come between writing the weights and writing their score.
        """
        if self._blender:
            self._run.blended(1.0)  # so that a damaged copy of the base is noticed now
        if kept := self.history.best:
            results, marks = self._score(self._run.kept_model(), self._kept_directions)
            self._kept_results, self._kept_marks = results, marks
            self.history = replace(self.history, best=self._best(kept.step, results))
            if not kept.step:
                self.history = replace(self.history, base_marks=marks)
            if not spent.steps:
                self._log(spent, results)
            self._report(kept.step, results, marks, is_best=True)

    def validate(self, spent: Spent) -> None:
        """Score the model as it is now, and keep its weights if they are the best so far."""
        model, history, best = self._candidate(), self.history, self.history.best
        results, marks = self._score(model, self._directions)
        improved = not best or self._selection.prefers(
            marks, self._kept_marks, history.base_marks, keeps_base=best.step == 0
        )
        if improved:
            self._run.keep_weights(model)
            self._kept_results, self._kept_marks = results, marks
            best = self._best(spent.steps, results)
        # With no dev set to go by, nothing shows that the run has stopped gaining.
        gained = marks.score > history.schedule_best_score or not (marks.new or marks.old)
        self.history = replace(
            history,
            best=best,
            validated_step=spent.steps,
            schedule_best_score=max(history.schedule_best_score, marks.score),
            validations_without_gain=0 if gained else history.validations_without_gain + 1,
        )
        self._log(spent, results)
        self._report(spent.steps, results, marks, improved)

    def conclude(self, deadline: float) -> None:
        """Settle each direction's decoding, scores and aids, and report forgetting.

        The length penalty is chosen only if that can be done by `deadline`.
        """
        best, results = self.history.best, self._kept_results
        assert best
        decodings = self.history.decodings or [each.decoding for each in self._directions]
        has_time = self._clock.read() + _TUNING_COST * self._validation_seconds < deadline
        if best.step == 0:
            messages.base_kept(self._selection.is_correction)
        elif self._tunes_penalty and has_time:
            results, decodings = self._tune_length_penalties(decodings)
            messages.final_scores(results, self._directions)
        decodings = [
            replace(decoding, confidence=self._confidence(index, results[index], decoding))
            for index, decoding in enumerate(decodings)
        ]
        if best.step:
            self._report_forgetting(decodings)
        with self._workers.paused():
            aided = self._aids.choose(self._run.kept_model, decodings, results)
        final = self._best(best.step, results, final=True)
        scores = [replace(s, has_aids=has) for s, has in zip(final.scores, aided, strict=True)]
        self.history = replace(
            self.history, best=replace(final, scores=scores), decodings=decodings
        )

    def _report_forgetting(self, decodings: list[Decoding]) -> None:
        before, now = self.history.base_marks, self._kept_marks
        for each, *marks in zip(
            self._sets.old, before.old if before else [], now.old, strict=False
        ):
            messages.base_dev(self._directions[each.index], len(each.validator), *marks)
        for each in self._sets.general:
            with self._workers.paused():
                result = each.validator.validate(self._run.kept_model(), decodings[each.index])
            messages.forgetting(self._directions[each.index], len(each.validator), result)

    def _confidence(self, index: int, result: DevResult, decoding: Decoding) -> list[float] | None:
        if index in self._trained_on_dev:
            return None
        return self._sets.main[index].validator.calibrate_confidence(result, decoding)

    def _tune_length_penalties(
        self, decodings: list[Decoding]
    ) -> tuple[list[DevResult], list[Decoding]]:
        """A dev set that is unfit to choose weights by leaves the base's penalty as it is."""
        model, results, tuned = self._run.kept_model(), [], []
        for each, decoding in zip(self._sets.main, decodings, strict=True):
            is_fit = each in self._sets.new or each in self._sets.old
            penalties = LENGTH_PENALTIES if is_fit else [decoding.length_penalty]
            with self._workers.paused():
                penalty, result = each.validator.choose_length_penalty(model, decoding, penalties)
            results.append(result)
            tuned.append(replace(decoding, length_penalty=penalty))
        return results, tuned

    def _best(self, step: int, results: list[DevResult], final: bool = False) -> Best:
        scores = [
            replace(
                each.validator.scores(result, self._pairs[each.index], final),
                trained_on=each.index in self._trained_on_dev,
            )
            for each, result in zip(self._sets.main, results, strict=True)
        ]
        judged = self._against_references(results)
        return Best(step, fmean(r.bleu for r in judged), fmean(r.chrf for r in judged), scores)

    def _against_references(self, results: list[DevResult]) -> list[DevResult]:
        """Return those that belong in a mean. Agreement with the base model is not quality."""
        sets = zip(self._sets.main, results, strict=True)
        return [result for each, result in sets if each not in self._sets.general]

    def _candidate(self) -> TorchModel:
        """The model to validate: in fine-tuning, a blend of the trained one and its base."""
        if not self._blender:
            return self._run.model
        start = self._clock.read()
        with self._workers.paused():
            model = self._run.blended(self._blender.best_share(self._run.blended))
        self._blending_seconds = self._clock.read() - start
        return model

    def _score(
        self, model: TorchModel, directions: list[Direction]
    ) -> tuple[list[DevResult], Marks]:
        start = self._clock.read()
        with self._workers.paused():
            found = self._sets.validate(model, directions)
        self._validation_seconds = self._clock.read() - start
        return found

    def _report(self, step: int, results: list[DevResult], marks: Marks, is_best: bool) -> None:
        old = zip(self._sets.old, marks.old, strict=True)
        beside = [mark for each, mark in old if each not in self._sets.main]
        messages.validation(step, results, self._directions, beside, is_best)

    def _log(self, spent: Spent, results: list[DevResult]) -> None:
        directions = [
            {"source": direction.source, "target": direction.target} | _figures([result])
            for direction, result in zip(self._directions, results, strict=True)
        ]
        figures = _figures(self._against_references(results))
        means = {f"dev_{name}": value for name, value in figures.items()}
        self._run.folder.log(spent, **means, directions=directions)


def _figures(results: list[DevResult]) -> dict[str, float | None]:
    """Return the means, for the log. A model that has diverged has no loss."""
    losses = [each.loss for each in results if each.loss is not None]
    return {
        "bleu": round(fmean(each.bleu for each in results), 2),
        "chrf": round(fmean(each.chrf for each in results), 2),
        "loss": round(fmean(losses), 4) if len(losses) == len(results) else None,
    }
