"""Begin a run: from the user's files to a tokenised corpus, a model and a plan."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from nmt.errors import explained
from nmt.training.data.directions import DirectionCorpus
from nmt.training.data.inputs import TrainingInputs
from nmt.training.data.languages import has_direction
from nmt.training.data.mixture import Mixture, sampled_sizes
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import (
    SMALLEST,
    choose_shape,
    default_budget,
    settle_settings,
)
from nmt.training.plan.workload import BYTES_PER_TOKEN, Machine, Workload
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import (
    BackTranslation,
    Best,
    DevHistory,
    Inheritance,
    RunState,
    Schedule,
    Speed,
)
from nmt.training.start.base_run import read_base_text
from nmt.training.start.mono_text import Mono, affordable_mono, tokens_needed, usable_mono
from nmt.training.start.origins import prepare_origin, require_room
from nmt.training.start.rehearsal import choose_rehearsals, is_few, plan_for, settle_inheritance
from nmt.training.start.run_text import RunText, read_corpus, report_text
from nmt.training.start.speed import measure_speed, time_new_models
from nmt.training.start.tokenising import write_datasets
from nmt.training.step.trainable import Trainable

_CORRECTING_EPOCHS = 20


def start_run(
    inputs: TrainingInputs, folder: RunFolder, machine: Machine, device: torch.device
) -> tuple[RunState, Trainable]:
    """Write the tokenizer and the text into the folder. Return what is to be saved first."""
    options = inputs.options
    if inputs.base and inputs.method.uses_adapters:
        require_room(inputs.base.config.architecture, device, folder.path)
    base = read_base_text(inputs.base) if inputs.base else None
    with (
        explained(f"write to {folder.run}", "Free some disk space."),
        read_corpus(inputs, folder, base) as (loaded, of_model),
    ):
        directions = [each for each in of_model if len(each)]
        if _corrects(inputs, directions):
            messages.few_pairs(max(directions, key=len), options)

        # Estimate the work, which decides a new model's shape and how much --mono text is used.
        mono = usable_mono(loaded, directions, options)
        estimate = partial(_estimate, inputs, directions)
        if not inputs.base:
            machine = time_new_models(estimate(mono, machine), options.size, device)
        mono = affordable_mono(mono, directions, estimate(mono, machine), options)
        work = estimate(mono, machine)

        # Learn a vocabulary or grow the base's, and tokenise.
        text = RunText(directions, mono, loaded.dictionaries, of_model[len(directions) :])
        origin = prepare_origin(inputs, text, work.shape, folder)
        work = replace(work, shape=origin.config.architecture)
        rehearsals = choose_rehearsals(origin, text, work)
        config, kept = write_datasets(inputs, folder, origin, text, rehearsals)
        config = replace(config, spellings=loaded.spellings)
        report_text(inputs, loaded, text, kept, work)
    inheritance = Inheritance()
    if base:
        inheritance = settle_inheritance(base, origin, text, rehearsals, options)
    inputs.require_time()

    # Now the tokens can be counted, and the model built. A base is timed as it will be trained.
    waiting = BackTranslation([*mono], epoch_pairs=work.pairs) if mono else None
    mixture = folder.read_mixture(config, waiting, inheritance)
    work = replace(work, pairs=len(mixture), tokens=mixture.tokens_per_side)
    rehearsal = round(sum(inheritance.rehearsed) / sum(kept), 2)
    work = settle_settings(work, inputs.max_length, rehearsal, back_translates=bool(mono))
    model = origin.build_model(mixture, work.overrides["adapter_rank"])
    if inputs.base:
        work = measure_speed(work, lambda: model.to(device))

    # Plan the run; and with --mono, what it falls back on.
    plan = plan_for(work, inheritance)
    if waiting:
        pairs_alone = _work_on_pairs_alone(work, Mixture(mixture.parts[: len(directions)]), waiting)
        waiting = replace(waiting, plain_plan=plan_for(pairs_alone, inheritance))
    state = RunState(
        loaded.record,
        config,
        plan,
        Schedule(work.budget, turn=plan.reverse_share),
        base=origin.base,
        direction_pairs=kept,
        trained_on_dev=[i for i, each in enumerate(of_model) if each.trains_on_dev or not each.dev],
        speed=Speed.of(work),
        back_translation=waiting,
        inheritance=inheritance,
        history=DevHistory(Best(step=0) if origin.base else None),
    )
    messages.plan(state, work, options)
    return state, model


def _corrects(inputs: TrainingInputs, directions: list[DirectionCorpus]) -> bool:
    """Whether the corpus is a few pairs, in directions that the base model has."""
    base = inputs.base
    known = base and all(has_direction(base.config, each.direction) for each in directions)
    return bool(known) and is_few(directions)


def _estimate(
    inputs: TrainingInputs, directions: list[DirectionCorpus], mono: Mono, machine: Machine
) -> Workload:
    """Return the work, as well as it is known without a tokenizer."""
    options, method = inputs.options, inputs.method
    sizes = sampled_sizes([*map(len, directions), *map(len, mono.values())])
    means = [each.bytes_per_side / len(each) for each in directions]
    means += [sum(len(line.encode()) for line in lines) / len(lines) for lines in mono.values()]
    tokens = float(np.dot(sizes, means)) / BYTES_PER_TOKEN
    shape = inputs.base.config.architecture if inputs.base else SMALLEST
    if not (budget := options.budget):
        budget = default_budget(tokens, method, machine.usual_speed(shape, method))
        if _corrects(inputs, directions) and budget.unit == "epochs":
            budget = Budget("epochs", min(budget.amount, _CORRECTING_EPOCHS))
        if mono and budget.unit == "epochs":
            needed = math.ceil(tokens_needed(directions, method) / tokens)
            budget = Budget("epochs", max(budget.amount, needed))
    work = Workload(shape, sum(sizes), tokens, budget, machine, method, options.overrides)
    return work if inputs.base else choose_shape(work, options.size)


def _work_on_pairs_alone(work: Workload, pairs: Mixture, waiting: BackTranslation) -> Workload:
    """Return the work that is left if no back-translation is usable. An epoch keeps its length."""
    budget = work.budget
    if budget.unit == "epochs":
        budget = Budget("epochs", budget.amount * waiting.epoch_pairs / len(pairs))
    return replace(work, pairs=len(pairs), tokens=pairs.tokens_per_side, budget=budget)
