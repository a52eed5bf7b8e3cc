"""Keep the checkpoint that scores best on the dev set as the folder's model."""

import logging
from dataclasses import replace
from typing import Any

from nmt.engines.pytorch.engine import Searchable
from nmt.store.config import Decoding
from nmt.system.threads import Workers
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training import messages
from nmt.training.fine_tuning import Blender
from nmt.training.plan.budget import Clock
from nmt.training.run.run import Run
from nmt.training.run.state import Best, RunState, Spent
from nmt.training.step.gradients import Trainable
from nmt.training.validation import DevResult, Validator

log = logging.getLogger(__name__)


_TUNING_COST = 4  # of choosing the length penalty, in validations


class BestCheckpoint:
    """Keeps the best weights so far in the model folder, and owns the run's `DevHistory`."""

    def __init__(
        self, run: Run[Any], state: RunState, tokenizer: Tokenizer, workers: Workers, clock: Clock
    ) -> None:
        self.history = state.history
        self._run, self._workers, self._clock = run, workers, clock
        self._config, self._kept_config = state.config, state.kept_config
        self._patience = state.plan.patience
        dev, plan, language = run.folder.read_dev(), state.plan, state.config.target_language
        self._validator = Validator(dev, tokenizer, plan, language)
        blends = state.base and plan.blending == "on" and run.can_blend
        self._blender = Blender(dev, tokenizer, plan) if blends else None
        general = run.folder.read_general()
        self._general = Validator(general, tokenizer, plan, language) if general else None
        self._validation_seconds = self._blending_seconds = 0.0

    @property
    def has_stopped_improving(self) -> bool:
        return 0 < self._patience <= self.history.validations_without_gain

    @property
    def closing_seconds(self) -> float:
        """What a last validation and `conclude` will take; 0 while that is unknown."""
        validations = 1 + (_TUNING_COST if self._run.TUNES_LENGTH_PENALTY else 0)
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
            result = self._score(self._run.kept_model(), self._kept_config.decoding)
            best = Best(kept.step, result.score, result.bleu, result.chrf)
            self.history = replace(self.history, best=best)
            if not spent.steps:
                self._log(spent, result)
            messages.validation(kept.step, result, best=True)

    def validate(self, spent: Spent) -> None:
        """Score the model as it is now, and keep its weights if they are the best so far."""
        model, history, best = self._candidate(), self.history, self.history.best
        result = self._score(model, self._config.decoding)
        score = result.score
        # In a tie, later weights are the better guess; but a base model must be beaten.
        improved = not best or score > best.dev_score or (score == best.dev_score and best.step > 0)
        if improved:
            self._run.keep_weights(model)
            best = Best(spent.steps, score, result.bleu, result.chrf)
        gained = score > history.schedule_best_score
        self.history = replace(
            history,
            best=best,
            validated_step=spent.steps,
            schedule_best_score=max(history.schedule_best_score, score),
            validations_without_gain=0 if gained else history.validations_without_gain + 1,
        )
        self._log(spent, result)
        messages.validation(spent.steps, result, improved)

    def conclude(self, deadline: float) -> None:
        """Choose the length penalty, if that can be done by `deadline`, and report forgetting."""
        best = self.history.best
        assert best
        if best.step == 0:
            log.warning("No checkpoint beat the base model on dev, so the base is kept.")
            return
        has_time = self._clock.read() + _TUNING_COST * self._validation_seconds < deadline
        if self._run.TUNES_LENGTH_PENALTY and has_time:
            with self._workers.paused():
                penalty, result = self._validator.choose_length_penalty(
                    self._run.kept_model(), self._config.decoding
                )
            best = replace(best, bleu=result.bleu, chrf=result.chrf)
            self.history = replace(self.history, best=best, length_penalty=penalty)
            messages.final_scores(result)
        if self._general:
            with self._workers.paused():
                result = self._general.validate(self._run.kept_model(), self._config.decoding)
            messages.forgetting(result, len(self._general))

    def _candidate(self) -> Trainable:
        """The model to validate: in fine-tuning, a blend of the trained one and its base."""
        if not self._blender:
            return self._run.model
        start = self._clock.read()
        with self._workers.paused():
            model = self._run.blended(self._blender.best_share(self._run.blended))
        self._blending_seconds = self._clock.read() - start
        return model

    def _score(self, model: Searchable, decoding: Decoding) -> DevResult:
        start = self._clock.read()
        with self._workers.paused():
            result = self._validator.validate(model, decoding)
        self._validation_seconds = self._clock.read() - start
        return result

    def _log(self, spent: Spent, result: DevResult) -> None:
        self._run.folder.log(spent, dev_bleu=round(result.bleu, 2), dev_chrf=round(result.chrf, 2))
