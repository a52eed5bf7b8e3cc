import copy
from dataclasses import replace

import pytest
from support import random_model
from torch.testing import assert_close

from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import Machine, Workload, choose_architecture
from nmt.training.plan.settings import Plan
from nmt.training.start.speed import measured_machine, with_speed

WORK = Workload(30_000, 450_000, Budget("seconds", 600), Machine("cpu", 1, 1, False))


@pytest.mark.parametrize("step_seconds", [0.01, 0.3])
def test_the_speed_comes_from_timing_steps_that_change_nothing(monkeypatch, step_seconds):
    model, ticks = random_model(), iter(range(100))
    before = copy.deepcopy(model.state_dict())
    monkeypatch.setattr("nmt.training.start.speed.perf_counter", lambda: next(ticks) * step_seconds)
    machine = measured_machine(lambda: model, model.architecture, Plan(batch_tokens=300), WORK)
    speed = machine.tokens_per_second(model.architecture)
    assert 0.75 * 300 / step_seconds < speed < 300 / step_seconds
    assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_a_short_run_is_not_spent_on_measuring():
    work = replace(WORK, budget=Budget("seconds", 3))
    assert measured_machine(pytest.fail, random_model().architecture, Plan(), work) is None


def test_only_a_budget_of_time_is_planned_by_the_measurement():
    def width(work, factor):
        machine = replace(work.machine, speed_factor=factor)
        return choose_architecture(with_speed(work, machine), "auto", {}).width

    assert width(WORK, 0.3) < width(WORK, 8)
    by_epochs = replace(WORK, budget=Budget("epochs", 100))
    assert width(by_epochs, 0.01) == width(by_epochs, 8)
