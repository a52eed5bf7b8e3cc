"""Time a few training steps, so that a plan fits the machine that it runs on."""

import math
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

import numpy as np
import torch

from nmt.system.threads import Workers
from nmt.training.data.batches import fixed_batches
from nmt.training.plan.planner import choose_plan, choose_shape
from nmt.training.plan.workload import Machine, Workload
from nmt.training.step.gradients import Gradients
from nmt.training.step.loss import OutputSampler
from nmt.training.step.optimiser import Optimiser
from nmt.training.step.ranks import Ranks
from nmt.training.step.trainable import Trainable, WholeModel

_SECONDS, _MOST_STEPS = 0.8, 12
_MOST_SHARE = 0.04  # of the run, that measuring may take
_STEPS_PER_DOUBLING = 4  # a speed is rounded to these, so that noise seldom changes a plan
_OTHER_WORK = 0.1  # the share of a run that goes to batches, validation and saving


def time_new_models(work: Workload, size: str, device: torch.device) -> Machine:
    """Time the model that the rule of thumb chooses; and if that speed chooses another, it too."""

    def timed(work: Workload) -> Workload:
        return measure_speed(work, lambda: WholeModel.new(work.shape, seed=0).to(device))

    second = choose_shape(timed(work), size)
    return second.machine if second.shape == work.shape else timed(second).machine


def measure_speed(work: Workload, get_model: Callable[[], Trainable]) -> Workload:
    """Return the work with its machine's speed on this model, unless the run is too short to ask.

    The model's weights do not change.
    """
    plan, machine, vocabulary = choose_plan(work), work.machine, work.shape.vocabulary
    if _SECONDS + 2 * plan.batch_tokens / work.planned_speed > _MOST_SHARE * work.seconds:
        return work
    model = get_model()
    length = max(2, min(round(work.tokens / work.pairs), plan.max_length))
    rows = max(1, plan.batch_tokens // (plan.micro_batches * machine.ranks * length))
    # As in text, a few pieces are most of the tokens.
    ids = (np.random.default_rng(0).zipf(1.3, (rows, length - 1)) % vocabulary).tolist()
    counts = np.bincount(np.ravel(ids), minlength=vocabulary)
    sampler = OutputSampler(counts, plan.output_sampling) if plan.samples_output else None
    update = plan.micro_batches * fixed_batches(ids, ids, end=0, tokens_per_batch=2**30)
    gradients, optimiser = Gradients(model, plan, 0, Ranks(model.device)), Optimiser(model, plan)
    seconds: list[float] = []
    with Workers(min(machine.workers, plan.micro_batches)) as workers:
        # The first steps are slow: they allocate memory, and compile kernels.
        while len(seconds) < 2 or (sum(seconds[1:]) < _SECONDS and len(seconds) < _MOST_STEPS):
            start = perf_counter()
            loss, found = gradients.compute(update, 0, workers, sampler)
            bool(optimiser.step(found, 0.0, torch.isfinite(loss), workers))  # waits for a GPU
            seconds.append(perf_counter() - start)
    tokens = machine.ranks * sum(batch.target_tokens for batch in update)
    speed = (1 - _OTHER_WORK) * tokens / float(np.median(seconds[len(seconds) // 2 :]))
    steps = round(math.log2(speed / work.usual_speed) * _STEPS_PER_DOUBLING)
    return replace(work, machine=replace(machine, speed_factor=2 ** (steps / _STEPS_PER_DOUBLING)))
