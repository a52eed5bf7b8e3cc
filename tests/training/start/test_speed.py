import copy
from dataclasses import replace

import pytest
from torch.testing import assert_close

from nmt.model.architecture import Architecture
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import choose_shape
from nmt.training.plan.workload import Machine, Workload
from nmt.training.start.speed import measure_speed
from nmt.training.step.trainable import WholeModel

SHAPE = Architecture(23, 2, 2, 16, 24, 4)
WORK = Workload(SHAPE, 30_000, 450_000, Budget("seconds", 600), Machine("cpu", 1, 1, False))


@pytest.mark.parametrize("step_seconds", [0.01, 0.3])
def test_the_speed_comes_from_timing_steps_that_change_nothing(monkeypatch, step_seconds):
    model, ticks = WholeModel.new(SHAPE, seed=0), iter(range(100))
    before = copy.deepcopy(model.state_dict())
    monkeypatch.setattr("nmt.training.start.speed.perf_counter", lambda: next(ticks) * step_seconds)
    work = measure_speed(replace(WORK, overrides={"batch_tokens": 300}), lambda: model)
    assert 0.75 * 300 / step_seconds < work.expected_speed < 300 / step_seconds
    assert_close(model.state_dict(), before, atol=0, rtol=0)


def test_a_short_run_is_not_spent_on_measuring():
    work = replace(WORK, budget=Budget("seconds", 3))
    assert measure_speed(work, pytest.fail) == work


def test_only_a_budget_of_time_is_planned_by_the_measurement():
    def width(work, factor):
        machine = replace(work.machine, speed_factor=factor)
        return choose_shape(replace(work, machine=machine), "auto").shape.width

    assert width(WORK, 0.3) < width(WORK, 8)
    by_epochs = replace(WORK, budget=Budget("epochs", 100))
    assert width(by_epochs, 0.01) == width(by_epochs, 8)
