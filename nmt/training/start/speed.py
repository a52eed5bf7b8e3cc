"""Time a few training steps, so that a plan fits the machine that it runs on."""

import math
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

import numpy as np
import torch

from nmt.model.architecture import Architecture
from nmt.system.threads import Workers
from nmt.training.data.batches import fixed_batches
from nmt.training.plan.planner import Machine, Workload
from nmt.training.plan.settings import Plan
from nmt.training.step.gradients import Gradients, Trainable
from nmt.training.step.loss import OutputSampler
from nmt.training.step.optimiser import Optimiser
from nmt.training.step.ranks import Ranks

_SECONDS, _MOST_STEPS = 0.8, 12
_MOST_SHARE = 0.04  # of the run, that measuring may take
_STEPS_PER_DOUBLING = 4  # a speed is rounded to these, so that noise seldom changes a plan
_OTHER_WORK = 0.1  # the share of a run that goes to batches, validation and saving


def with_speed(work: Workload, measured: Machine | None) -> Workload:
    """Only a budget of time is planned by a measurement, so that any other's plan repeats."""
    return replace(work, machine=measured) if measured and work.budget.unit == "seconds" else work


def measured_machine(
    get_model: Callable[[], Trainable], shape: Architecture, plan: Plan, work: Workload
) -> Machine | None:
    """Return the machine with its speed on this model; or None if the run is too short to ask.

    The model's weights do not change.
    """
    machine = work.machine
    step_seconds = plan.batch_tokens / machine.tokens_per_second(shape)
    if _SECONDS + 2 * step_seconds > _MOST_SHARE * work.seconds(shape, {}):
        return None
    model = get_model()
    length = max(2, min(round(work.tokens / work.pairs), plan.max_length))
    rows = max(1, plan.batch_tokens // (plan.micro_batches * machine.ranks * length))
    # As in text, a few pieces are most of the tokens.
    ids = (np.random.default_rng(0).zipf(1.3, (rows, length - 1)) % shape.vocabulary).tolist()
    counts = np.bincount(np.ravel(ids), minlength=shape.vocabulary)
    sampler = OutputSampler(counts, plan.output_sampling) if plan.samples_output else None
    update = plan.micro_batches * fixed_batches(ids, ids, end=0, tokens_per_batch=2**30)
    gradients, optimiser = Gradients(model, plan, 0, Ranks(model.device)), Optimiser(model, 0.0)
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
    factor = speed / replace(machine, speed_factor=1.0).tokens_per_second(shape)
    steps = round(math.log2(factor) * _STEPS_PER_DOUBLING)
    return replace(machine, speed_factor=2 ** (steps / _STEPS_PER_DOUBLING))
