from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt.errors import UsageError
from nmt.training.plan.budget import Budget, Clock, duration, parse_duration
from nmt.training.plan.methods import FROM_SCRATCH
from nmt.training.plan.planner import SMALLEST, choose_plan, choose_shape, default_budget
from nmt.training.plan.settings import Plan, parse_overrides
from nmt.training.plan.workload import Machine, Workload

CPU, GPU = Machine("cpu", 2, 2, False), Machine("cuda", 8, 1, True, ranks=4)
BUDGETS = st.builds(Budget, st.sampled_from(["seconds", "epochs", "steps"]), st.floats(0.5, 1e6))


def planned(pairs, budget, machine=CPU):
    work = choose_shape(Workload(SMALLEST, pairs, 15 * pairs, budget, machine), "auto")
    return work.shape, choose_plan(work)


@given(st.integers(1, 10**9), BUDGETS, st.sampled_from([CPU, GPU]))
def test_every_plan_is_one_that_a_user_could_set(pairs, budget, machine):
    _, plan = planned(pairs, budget, machine)
    assert parse_overrides(plan.public_settings) == plan.public_settings


def test_the_keys_of_set_are_the_released_ones():
    """A key is a promise. Add one here only together with its line in docs/training.md."""
    released = (
        "vocabulary, encoder_layers, decoder_layers, width, feed_forward, heads, activation, "
        "max_length, batch_tokens, micro_batches, learning_rate, warmup_steps, weight_decay, "
        "dropout, label_smoothing, output_sampling, copying, placeholders, joining, precision, "
        "storage, validations, dev_sentences, patience, save_seconds, momentum, blending, "
        "rehearsal, adapter_rank, reverse_share, embedding_decay, repeat_margin, splitting"
    )
    with pytest.raises(UsageError, match=rf"The keys are {released}\.$"):
        parse_overrides(["unheard_of=1"])


def test_a_plain_field_of_the_plan_is_not_public():
    @dataclass(frozen=True)
    class Extended(Plan):
        inner_knob: float = 0.5

    assert Extended().public_settings == Plan().public_settings != {}


@given(st.integers(1, 10**8), st.floats(5, 1e6))
def test_more_time_never_means_a_smaller_model(pairs, seconds):
    short, long = (planned(pairs, Budget("seconds", factor * seconds))[0] for factor in (1, 3))
    assert short.parameters <= long.parameters


def test_a_smaller_corpus_gets_fewer_pieces_more_epochs_and_more_dropout():
    (small, often), (large, once) = (
        planned(pairs, Budget("seconds", 600)) for pairs in (3000, 10**6)
    )
    assert small.vocabulary < large.vocabulary
    assert often.dropout > once.dropout
    many, few = (default_budget(tokens, FROM_SCRATCH, 1e4) for tokens in (1e4, 1e8))
    assert many.amount > few.amount


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("10m", 600),
        ("1h30m", 5400),
        ("1.5 hours", 5400),
        ("2d", 172800),
        ("10min", 600),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds == parse_duration(duration(seconds))


def test_the_clock_counts_work_and_ignores_sleep(monkeypatch):
    now = {"wall": 0.0, "busy": 0.0}
    monkeypatch.setattr("time.monotonic", lambda: now["wall"])
    monkeypatch.setattr("time.process_time", lambda: now["busy"])
    clock = Clock()
    now.update(wall=100, busy=190)
    assert clock.read() == 100
    now.update(wall=30_000, busy=190)
    assert clock.read() == 100 + Clock.ALLOWANCE
