"""Validate the model as it trains, and keep the best weights in the folder."""

import logging
from dataclasses import replace

from nmt.checkpoint import load_model
from nmt.config import Decoding
from nmt.devices import Workers
from nmt.model.transformer import Transformer
from nmt.text.tokenizer import Tokenizer
from nmt.training import describe
from nmt.training.blending import Blender
from nmt.training.budget import Clock
from nmt.training.run import Run
from nmt.training.state import Best
from nmt.training.validation import DevResult, Validator

log = logging.getLogger(__name__)

_TUNING_COST = 4  # of choosing the length penalty, in validations


class Keeper:
    def __init__(self, run: Run, tokenizer: Tokenizer, workers: Workers, clock: Clock) -> None:
        self._run, self._state, self._workers, self._clock = run, run.state, workers, clock
        dev, plan, base = run.folder.read_dev(), run.state.plan, run.folder.base
        self._validator = Validator(dev, tokenizer, plan, run.state.config.target_language)
        blends = run.state.base and base.exists()
        self._blender = Blender(base, dev, tokenizer, plan) if blends else None
        self._validation_seconds = self._blending_seconds = 0.0

    @property
    def closing_seconds(self) -> float:
        """What a last validation and `conclude` will take; 0 while that is unknown."""
        return (1 + _TUNING_COST) * self._validation_seconds + self._blending_seconds

    def score_kept_weights(self) -> None:
        """Score what an earlier session or a base model left, which stays unless it is beaten.

        Its saved score will not do: a new plan may use other dev sentences, and a kill may have
        come between writing the weights and writing their score.
        """
        state = self._state
        self._candidate()  # to learn what blending will cost, or that it cannot be done
        if state.best:
            result = self._score(self._kept_model(), state.kept_config.decoding)
            state.best = Best(state.best.step, result.merit, result.bleu, result.chrf)
            if not state.steps:
                self._log(result)
            describe.validation(state.best.step, result, best=True)

    def validate(self) -> None:
        state, schedule = self._state, self._state.schedule
        model = self._candidate()
        result = self._score(model, state.config.decoding)
        # In a tie, later weights are the better guess; but a base model must be beaten.
        best = state.best
        improved = (
            not best or result.merit > best.merit or (result.merit == best.merit and best.step > 0)
        )
        if improved:
            self._run.keep_weights(model)
            state.best = Best(state.steps, result.merit, result.bleu, result.chrf)
        schedule.stale = 0 if result.merit > schedule.peak else schedule.stale + 1
        schedule.peak = max(schedule.peak, result.merit)
        state.validated_step = state.steps
        self._log(result)
        describe.validation(state.steps, result, improved)

    def conclude(self, deadline: float) -> None:
        """Choose the length penalty for the kept weights, if that can be done by `deadline`."""
        state = self._state
        assert state.best
        if state.best.step == 0:
            log.warning("No checkpoint beat the base model on dev, so the base is kept.")
        elif self._clock.read() + _TUNING_COST * self._validation_seconds < deadline:
            decoding = state.config.decoding
            with self._workers.resting():
                penalty, result = self._validator.choose_length_penalty(
                    self._kept_model(), decoding
                )
            state.config = replace(state.config, decoding=replace(decoding, length_penalty=penalty))
            describe.length_penalty(penalty, result)
            state.best = replace(state.best, bleu=result.bleu, chrf=result.chrf)

    def _candidate(self) -> Transformer:
        if not self._blender:
            return self._run.model
        start = self._clock.read()
        with self._workers.resting():
            model = self._blender.best(self._run.model)
        self._blending_seconds = self._clock.read() - start
        return model

    def _score(self, model: Transformer, decoding: Decoding) -> DevResult:
        start = self._clock.read()
        with self._workers.resting():
            result = self._validator.validate(model, decoding)
        self._validation_seconds = self._clock.read() - start
        return result

    def _kept_model(self) -> Transformer:
        run = self._run
        return load_model(run.folder.path, run.model.architecture, run.model.device)

    def _log(self, result: DevResult) -> None:
        self._run.log(dev_bleu=round(result.bleu, 2), dev_chrf=round(result.chrf, 2))
