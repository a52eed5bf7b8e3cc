"""Begin a run: clean and tokenise the corpus, and choose the model and the plan."""

import math
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from nmt.checking.suspects import affordable_sample, count_wrong_pairs
from nmt.errors import explained
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.training.data.cleaning import Corpus
from nmt.training.data.directions import (
    DirectionCorpus,
    directions_of,
    has_reverse,
)
from nmt.training.data.inputs import LoadedText, TrainingInputs
from nmt.training.data.mixture import sampled_sizes
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import (
    BYTES_PER_TOKEN,
    Machine,
    Workload,
    choose_architecture,
    choose_plan,
    default_adapter_budget,
    default_budget,
)
from nmt.training.run import back_translation, messages
from nmt.training.run.folder import REVERSE, RunFolder
from nmt.training.run.run import Run
from nmt.training.run.state import BackTranslation, RunState, Schedule, Speed
from nmt.training.start.origins import (
    StartingModel,
    VocabularyText,
    choose_origin,
    with_languages_of_base,
)
from nmt.training.start.speed import measured_machine, with_speed
from nmt.training.start.tokenising import tokenise, write_datasets

_CHECKING_SHARE = 0.004  # of the run's time, for counting wrong pairs

Mono = dict[int, list[str]]  # sentences with no translation, by the index of their direction


def start(
    inputs: TrainingInputs, folder: RunFolder, machine: Machine, device: torch.device
) -> tuple[RunState, Run[Any]]:
    """Write the tokenizer, the dev sets and the tokenised corpus. Return what to save first."""
    with explained(f"write to {folder.run}", "Free some disk space."), ExitStack() as spools:
        text, directions = _read(inputs, folder, spools)
        mono = back_translation.usable_sentences(text, directions, inputs.options)
        estimate = _estimate(inputs, directions, mono, machine)
        measured = None if inputs.base else _measure_from_scratch(inputs, estimate, device)
        estimate = with_speed(estimate, measured)
        mono = _mono_that_gains(inputs, directions, mono, estimate)
        estimate = _estimate(inputs, directions, mono, estimate.machine)
        wanted = [each.direction for each in directions]
        reverses = {i: directions[i].reversed() for i in mono if not has_reverse(wanted, wanted[i])}
        run_text = VocabularyText(directions, [*reverses.values()], [*chain(*mono.values())])
        origin = choose_origin(inputs, run_text, estimate, folder)
        state = write_datasets(inputs, folder, origin, text, directions, estimate)
        for index, reverse in reverses.items():
            tokenise(inputs, folder, origin, reverse, reverse.direction, REVERSE, index)
        _report(inputs, state, directions, mono, estimate)
    for index, sentences in mono.items():
        folder.write_mono(sentences, index)
    inputs.require_time()
    return _planned(inputs, folder, origin, state, mono, estimate, measured, device)


def _read(
    inputs: TrainingInputs, folder: RunFolder, spools: ExitStack
) -> tuple[LoadedText, list[DirectionCorpus]]:
    options = inputs.options
    corpora: defaultdict[int, Corpus] = defaultdict(
        lambda: Corpus(spools.enter_context(tempfile.TemporaryFile(dir=folder.run)))  # noqa: SIM115
    )
    text = inputs.read(lambda index, pairs: corpora[index].add(pairs))
    read = [with_languages_of_base(each, inputs.base) for each in text.corpora]
    for index, each in enumerate(read):
        name = f"{each.source} to {each.target}" if len(read) > 1 else str(options.corpus)
        corpora[index].clean(name)
    return text, directions_of([corpora[index] for index in range(len(read))], read, options)


def _estimate(
    inputs: TrainingInputs, directions: list[DirectionCorpus], mono: Mono, machine: Machine
) -> Workload:
    """Return the work, as well as it is known without a tokenizer."""
    sizes = [*map(len, directions), *map(len, mono.values())]
    means = [each.bytes_per_side / len(each) for each in directions]
    means += [sum(len(line.encode()) for line in lines) / len(lines) for lines in mono.values()]
    sampled = sampled_sizes(sizes)
    tokens = float(np.dot(sampled, means)) / BYTES_PER_TOKEN
    if not (budget := inputs.options.budget):
        if inputs.base and inputs.is_pretrained:
            budget = default_adapter_budget(tokens, inputs.base.config.architecture, machine)
        else:
            budget = default_budget(tokens)
        if mono and budget.unit == "epochs":
            needed = back_translation.tokens_needed(directions, inputs.is_pretrained)
            budget = Budget("epochs", max(budget.amount, math.ceil(needed / tokens)))
    return Workload(sum(sampled), tokens, budget, machine)


def _shape(inputs: TrainingInputs, work: Workload) -> Architecture:
    if inputs.base:
        return inputs.base.config.architecture
    return choose_architecture(work, inputs.options.size, inputs.options.overrides)


def _measure_from_scratch(
    inputs: TrainingInputs, work: Workload, device: torch.device
) -> Machine | None:
    """Time the model that the rule of thumb chooses; and if that speed chooses another, it too."""
    measured, timed = None, None
    for _ in range(2):
        shape = _shape(inputs, work)
        if shape == timed:
            break
        plan = choose_plan(work, shape, inputs.options.overrides, fine_tuning=False)
        build = partial(_untrained, shape, device)
        measured, timed = measured_machine(build, shape, plan, work) or measured, shape
        work = with_speed(work, measured)
    return measured


def _untrained(shape: Architecture, device: torch.device) -> Transformer:
    return Transformer(shape).initialise(0).to(device)


def _mono_that_gains(
    inputs: TrainingInputs, directions: list[DirectionCorpus], mono: Mono, work: Workload
) -> Mono:
    """Return as much of the text as the budget can use, which may be none."""
    overrides, is_pretrained = inputs.options.overrides, inputs.is_pretrained
    if not mono or overrides.get("reverse_share") == 0:
        return {}
    tokens = work.tokens_seen(_shape(inputs, work), overrides)
    needed = back_translation.tokens_needed(directions, is_pretrained)
    if tokens < needed and inputs.options.budget and "reverse_share" not in overrides:
        back_translation.warn_too_short(work.budget, needed / tokens)
        return {}
    return {
        index: back_translation.affordable(sentences, tokens / len(mono), is_pretrained)
        for index, sentences in mono.items()
    }


def _report(
    inputs: TrainingInputs,
    state: RunState,
    directions: list[DirectionCorpus],
    mono: Mono,
    work: Workload,
) -> None:
    options, too_long = inputs.options, f"longer than {state.plan.max_length} tokens"
    for own, kept in zip(directions, state.direction_pairs, strict=True):
        messages.corpus(own, kept, too_long, options.seed)
    corpora = [corpus for own in directions for corpus in own.forwards]
    seconds = _CHECKING_SHARE * work.seconds(state.config.architecture, options.overrides)
    counts = [_count_wrong_pairs(corpus, seconds / len(corpora)) for corpus in corpora]
    messages.wrong_pairs(counts, corpora, options)
    for index, sentences in mono.items():
        messages.monolingual(len(sentences), directions[index].target)


def _count_wrong_pairs(corpus: Corpus, seconds: float) -> tuple[int, int]:
    """Check as large a sample as about `seconds` allow. Return its wrong pairs, and its size."""
    pair_bytes = corpus.bytes_per_side / len(corpus)
    sample = corpus.sample(affordable_sample(pair_bytes, seconds) * pair_bytes, seed=0)
    return count_wrong_pairs(sample), len(sample)


def _planned(
    inputs: TrainingInputs,
    folder: RunFolder,
    origin: StartingModel,
    state: RunState,
    mono: Mono,
    estimate: Workload,
    measured: Machine | None,
    device: torch.device,
) -> tuple[RunState, Run[Any]]:
    shape, overrides = state.config.architecture, inputs.options.overrides
    share = float(overrides.get("reverse_share", back_translation.REVERSE_SHARE)) if mono else 0.0
    fixed = {key: getattr(state.plan, key) for key in ("rehearsal", "max_length")}
    overrides = overrides | fixed | {"reverse_share": share}
    mixture = folder.read_mixture(state.config)
    work = replace(estimate, pairs=len(mixture), tokens=mixture.tokens_per_side)
    if mono:
        # An epoch keeps its length even if the back-translations turn out to be of no use.
        passes = replace(work.budget, amount=work.budget.amount * estimate.pairs / work.pairs)
        alone = replace(work, budget=passes) if work.budget.unit == "epochs" else work
        plain = choose_plan(alone, shape, overrides, bool(origin.base))
        waiting = BackTranslation([*mono], estimate.pairs, plain)
        state = replace(state, back_translation=waiting, schedule=Schedule(work.budget, turn=share))
        mixture = folder.read_mixture(state.config, waiting)
        work = replace(work, pairs=len(mixture), tokens=mixture.tokens_per_side)
    state = replace(state, plan=choose_plan(work, shape, overrides, bool(origin.base)))
    run = origin.first_run(state, mixture)
    if origin.base:
        measured = measured_machine(lambda: run.model.to(device), shape, state.plan, work)
        overrides |= {"adapter_rank": state.plan.adapter_rank}
        plan = choose_plan(with_speed(work, measured), shape, overrides, fine_tuning=True)
        state = replace(state, plan=plan)
    work = replace(work, machine=measured or work.machine)
    if measured:
        speed = Speed(round(measured.tokens_per_second(shape)), measured.hardware)
        state = replace(state, speed=speed)
    messages.plan(state, work, inputs.options)
    return state, run
