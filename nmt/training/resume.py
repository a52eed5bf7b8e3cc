"""Check that a command is the one that began a saved run, and give the run its new budget."""

from collections import deque
from dataclasses import replace

from nmt.errors import NmtError
from nmt.text.languages import same_language
from nmt.training import describe
from nmt.training.budget import Budget
from nmt.training.folder import RunFolder
from nmt.training.intake import Intake
from nmt.training.planner import Machine, Workload, choose_plan
from nmt.training.state import RunState, Schedule, read_state


def resume(intake: Intake, folder: RunFolder, machine: Machine) -> RunState | None:
    """The saved state; or None if other options replace a run that had not made a step."""
    state, options = read_state(folder.state), intake.options
    if not state.steps and _changed(intake, state):
        folder.forget()
        return None
    _require_same(intake, state)
    budget = options.budget or state.schedule.budget
    dataset = folder.read_dataset(state.config.architecture)
    work = Workload.of(dataset, budget, machine)
    if _extends(budget, state):
        plan = choose_plan(work, state.config.architecture, options.overrides, bool(options.base))
        state.plan = replace(plan, max_length=state.plan.max_length)
        state.schedule = Schedule(budget, first_step=state.steps)
    elif not state.schedule.finished and budget != state.schedule.budget:
        # It is spent already, so the run only has to be validated and closed.
        state.schedule = replace(state.schedule, budget=budget, origin=0.0)
    describe.resumption(state)
    if not state.schedule.finished:
        describe.plan(state, work)
    return state


def _changed(intake: Intake, state: RunState) -> list[str]:
    return [key for key, value in intake.identity.items() if value != state.identity[key]]


def _require_same(intake: Intake, state: RunState) -> None:
    if intake.stamp is None or intake.stamp != state.stamp:
        deque(intake.corpus(), maxlen=0)
        intake.dev()
    changed = _changed(intake, state)
    for option, asked, saved in (
        ("--from", intake.reading.source_language, state.config.source_language),
        ("--to", intake.reading.target_language, state.config.target_language),
    ):
        if asked and saved and not same_language(asked, saved):
            changed.append(f"{option} ({saved})")
    if changed:
        output = intake.options.output
        raise NmtError(
            f"{output} holds a run with {describe.differences(changed, state.identity)}. "
            f"Repeat its command to resume it, or choose another -o; add -m {output} to start from "
            "its model."
        )
    state.stamp = intake.stamp


def _extends(budget: Budget, state: RunState) -> bool:
    """Whether `budget` is a new one that leaves something to spend."""
    old = state.schedule
    if old.finished and budget.unit == old.budget.unit and budget.amount <= old.budget.amount:
        return False
    return budget != old.budget and state.spent(budget.unit) < budget.amount
