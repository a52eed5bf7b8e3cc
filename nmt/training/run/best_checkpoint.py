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
from nmt.training.run.blending import Blender
from nmt.training.run.run import Run
from nmt.training.run.state import Best, RunState, Spent
from nmt.training.run.validation import DevResult, Validator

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
        self._patience, folder = state.plan.patience, run.folder
        dev_sets = [
            (folder.read_dev(index), folder.read_tokenizer(state.config, direction))
            for index, direction in enumerate(self._directions)
        ]
        each = max(state.plan.dev_sentences // len(dev_sets), min(state.plan.dev_sentences, 200))
        plan = replace(state.plan, dev_sentences=each)
        self._validators = [
            Validator(dev, tokenizer, plan, direction)
            for (dev, tokenizer), direction in zip(dev_sets, self._directions, strict=True)
        ]
        blends = state.base and plan.blending == "on" and run.can_blend
        self._blender = Blender(dev_sets, plan) if blends else None
        general, first = folder.read_general(), self._directions[0]
        self._general = Validator(general, dev_sets[0][1], plan, first) if general else None
        self._trained_on_dev = state.trained_on_dev
        self._tunes_penalty = state.method.tunes_length_penalty
        self._kept_results: list[DevResult] = []
        self._validation_seconds = self._blending_seconds = 0.0

    @property
    def has_stopped_improving(self) -> bool:
        return 0 < self._patience <= self.history.validations_without_gain

    @property
    def closing_seconds(self) -> float:
        """What a last validation and `conclude` will take; 0 while that is unknown."""
        validations = 1 + _ASSESSING_COST + (_TUNING_COST if self._tunes_penalty else 0)
        if self._general:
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
            results = self._kept_results = self._score(
                self._run.kept_model(), self._kept_directions
            )
            self.history = replace(self.history, best=self._best(kept.step, results))
            if not spent.steps:
                self._log(spent, results)
            messages.validation(kept.step, results, self._directions, best=True)

    def validate(self, spent: Spent) -> None:
        """Score the model as it is now, and keep its weights if they are the best so far."""
        model, history, best = self._candidate(), self.history, self.history.best
        results = self._score(model, self._directions)
        score = fmean(result.score for result in results)
        # In a tie, later weights are the better guess; but a base model must be beaten.
        improved = not best or score > best.dev_score or (score == best.dev_score and best.step > 0)
        if improved:
            self._run.keep_weights(model)
            best, self._kept_results = self._best(spent.steps, results), results
        gained = score > history.schedule_best_score
        self.history = replace(
            history,
            best=best,
            validated_step=spent.steps,
            schedule_best_score=max(history.schedule_best_score, score),
            validations_without_gain=0 if gained else history.validations_without_gain + 1,
        )
        self._log(spent, results)
        messages.validation(spent.steps, results, self._directions, improved)

    def conclude(self, deadline: float) -> None:
        """Settle each direction's decoding and scores, and report forgetting.

        The length penalty is chosen only if that can be done by `deadline`.
        """
        best, results = self.history.best, self._kept_results
        assert best
        decodings = self.history.decodings or [each.decoding for each in self._directions]
        has_time = self._clock.read() + _TUNING_COST * self._validation_seconds < deadline
        if best.step == 0:
            log.warning("No checkpoint beat the base model on dev, so the base is kept.")
        elif self._tunes_penalty and has_time:
            results, decodings = self._tune_length_penalties(decodings)
            messages.final_scores(results, self._directions)
        decodings = [
            replace(decoding, confidence=self._confidence(index, results[index], decoding))
            for index, decoding in enumerate(decodings)
        ]
        final = replace(self._best(best.step, results, final=True), dev_score=best.dev_score)
        self.history = replace(self.history, best=final, decodings=decodings)
        if self._general and best.step:
            with self._workers.paused():
                result = self._general.validate(self._run.kept_model(), decodings[0])
            messages.forgetting(result, len(self._general))

    def _confidence(self, index: int, result: DevResult, decoding: Decoding) -> list[float] | None:
        if index in self._trained_on_dev:
            return None
        return self._validators[index].calibrate_confidence(result, decoding)

    def _tune_length_penalties(
        self, decodings: list[Decoding]
    ) -> tuple[list[DevResult], list[Decoding]]:
        model, results, tuned = self._run.kept_model(), [], []
        for validator, decoding in zip(self._validators, decodings, strict=True):
            with self._workers.paused():
                penalty, result = validator.choose_length_penalty(model, decoding)
            results.append(result)
            tuned.append(replace(decoding, length_penalty=penalty))
        return results, tuned

    def _best(self, step: int, results: list[DevResult], final: bool = False) -> Best:
        """Every direction counts alike, whatever its size."""
        each = zip(self._validators, results, self._pairs, strict=True)
        scores = [validator.scores(result, pairs, final) for validator, result, pairs in each]
        return Best(
            step,
            fmean(result.score for result in results),
            fmean(result.bleu for result in results),
            fmean(result.chrf for result in results),
            [replace(own, trained_on=i in self._trained_on_dev) for i, own in enumerate(scores)],
        )

    def _candidate(self) -> TorchModel:
        """The model to validate: in fine-tuning, a blend of the trained one and its base."""
        if not self._blender:
            return self._run.model
        start = self._clock.read()
        with self._workers.paused():
            model = self._run.blended(self._blender.best_share(self._run.blended))
        self._blending_seconds = self._clock.read() - start
        return model

    def _score(self, model: TorchModel, directions: list[Direction]) -> list[DevResult]:
        start = self._clock.read()
        with self._workers.paused():
            results = [
                validator.validate(model, direction.decoding)
                for validator, direction in zip(self._validators, directions, strict=True)
            ]
        self._validation_seconds = self._clock.read() - start
        return results

    def _log(self, spent: Spent, results: list[DevResult]) -> None:
        directions = [
            {"source": direction.source, "target": direction.target} | _figures([result])
            for direction, result in zip(self._directions, results, strict=True)
        ]
        means = {f"dev_{name}": value for name, value in _figures(results).items()}
        self._run.folder.log(spent, **means, directions=directions)


def _figures(results: list[DevResult]) -> dict[str, float | None]:
    """Return the means, for the log. A model that has diverged has no loss."""
    losses = [each.loss for each in results if each.loss is not None]
    return {
        "bleu": round(fmean(each.bleu for each in results), 2),
        "chrf": round(fmean(each.chrf for each in results), 2),
        "loss": round(fmean(losses), 4) if len(losses) == len(results) else None,
    }
