"""Check that a command is the one that began a saved run, and give the run its new budget."""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from nmt.errors import NmtError
from nmt.text.languages import same_language
from nmt.training.data.inputs import LoadedText, TrainingInputs
from nmt.training.plan.budget import Budget
from nmt.training.plan.settings import FIXED_KEYS
from nmt.training.plan.workload import Machine, Workload
from nmt.training.run import messages
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import RunState, Schedule, read_state
from nmt.training.start.rehearsal import plan_for

log = logging.getLogger(__name__)


def resume_run(inputs: TrainingInputs, folder: RunFolder, machine: Machine) -> RunState | None:
    """Return the state to go on from; or None if new options replace a run that made no step."""
    state, options = read_state(folder.state), inputs.options
    if not state.spent.steps and _changed_keys(inputs.option_identity, state):
        folder.forget()
        return None
    _require_same_inputs(inputs, state)
    state = replace(state, inputs=replace(state.inputs, signature=inputs.signature))
    budget = options.budget or state.schedule.budget
    mixture = folder.read_mixture(state.config, state.back_translation, state.inheritance)
    shape, method, speed = state.config.architecture, inputs.method, state.speed
    if speed and speed.hardware == machine.hardware:
        factor = speed.tokens_per_second / machine.usual_speed(shape, method)
        machine = replace(machine, speed_factor=factor)
    overrides = options.overrides | {key: getattr(state.plan, key) for key in FIXED_KEYS}
    work = Workload(
        shape, len(mixture), mixture.tokens_per_side, budget, machine, method, overrides
    )
    if _extends(budget, state):
        if options.mono and not (state.awaits_back_translation or state.summary.synthetic_pairs):
            log.warning("This run does not use --mono. To try it with this budget, give a new -o.")
        turn = state.plan.reverse_share if state.awaits_back_translation else 0.0
        state = replace(
            state,
            plan=plan_for(work, state.inheritance),
            schedule=Schedule(budget, first_step=state.spent.steps, turn=turn),
            history=state.history.for_new_schedule(),
        )
    elif not state.schedule.finished and budget != state.schedule.budget:
        # The new budget is spent already, so the run only has to be validated and closed.
        state = replace(state, schedule=replace(state.schedule, budget=budget, origin=0.0))
    messages.resumption(state)
    if not state.schedule.finished:
        messages.plan(state, work, options)
    return state


def _changed_keys(identity: dict[str, Any], state: RunState) -> list[str]:
    """A run of an earlier release has no key for an option that it could not be given."""
    return [key for key, value in identity.items() if value != state.inputs.identity.get(key)]


def _require_same_inputs(inputs: TrainingInputs, state: RunState) -> None:
    if inputs.signature and inputs.signature == state.inputs.signature:
        changed = _changed_keys(inputs.option_identity, state)
    else:
        text = _read_again(inputs, state)
        changed = _changed_keys(text.record.identity, state)
        for read, before in zip(text.corpora, state.config.each_direction, strict=False):
            for option, asked, saved in (
                ("--from", read.source, before.source),
                ("--to", read.target, before.target),
            ):
                if asked and saved and not same_language(asked, saved):
                    changed.append(f"{option} ({saved})")
    if changed:
        output = inputs.options.output
        raise NmtError(
            f"{output} holds a run with {messages.differences(changed, state.inputs.identity)}. "
            f"Repeat its command to resume it, or choose another -o; add -m {output} to start from "
            "its model."
        )


def _read_again(inputs: TrainingInputs, state: RunState) -> LoadedText:
    """An earlier release passed over a folder's documents, and read Markdown line by line."""
    read = partial(inputs.read, lambda _, pairs: deque(pairs, maxlen=0))
    text = read()
    if _changed_keys(text.record.identity, state):
        with suppress(NmtError):
            if not _changed_keys((earlier := read(aligns=False)).record.identity, state):
                return earlier
    return text


def _extends(budget: Budget, state: RunState) -> bool:
    """Whether `budget` is a new one that leaves something to spend."""
    old = state.schedule
    if old.finished and budget.unit == old.budget.unit and budget.amount <= old.budget.amount:
        return False
    return budget != old.budget and state.spent.measured_in(budget.unit) < budget.amount
