"""Whole runs: what they keep, what they refuse, and how they survive."""

import errno
import itertools
import math
import os
import re
import shutil
import signal
from contextlib import nullcontext
from dataclasses import replace

import pytest
import safetensors.torch
import torch
from support import contents, log_of, toy_pairs, train_tiny, write, write_pairs
from torch.testing import assert_close

import nmt
from nmt.errors import NmtError
from nmt.training.plan.budget import Clock
from nmt.training.plan.workload import Machine
from nmt.training.run.folder import RunFolder
from nmt.training.run.validation import Validator
from nmt.training.step.gradients import Gradients
from nmt.training.step.optimiser import Optimiser

VARIED = {"dropout": 0.2, "output_sampling": 0.3, "copying": 0.1, "joining": 0.1}


def weights(folder):
    return safetensors.torch.load_file(folder / "model.safetensors")


@pytest.fixture
def at_step(monkeypatch):
    """Call `action(gradients)` once, in each of the updates with these numbers."""
    compute, actions = Gradients.compute, {}

    def hooked(self, update, step, *more):
        loss, gradients = compute(self, update, step, *more)
        actions.pop(step + 1, lambda _: None)(gradients)
        return loss, gradients

    monkeypatch.setattr(Gradients, "compute", hooked)
    return lambda steps, action: actions.update(dict.fromkeys(steps, action))


@pytest.fixture
def dev_scores(monkeypatch):
    """Dictate the dev scores, and keep the weights that each was given for."""
    seen, scores, real = [], [], Validator.validate

    def validate(self, model, decoding):
        seen.append({name: tensor.clone() for name, tensor in model.state_dict().items()})
        return replace(real(self, model, decoding), bleu=0, chrf=scores[len(seen) - 1])

    monkeypatch.setattr(Validator, "validate", validate)
    monkeypatch.setattr("nmt.training.loop.MIN_STEPS_BETWEEN_VALIDATIONS", 1)
    return lambda values: scores.extend(values) or seen


@pytest.fixture
def slow_clock(monkeypatch):
    """An update takes a tenth of a second and a reading a thousandth, whatever the machine."""
    step, unread = Optimiser.step, []

    def read(self):
        self.seconds += 0.001 + sum(unread)
        unread.clear()
        return self.seconds

    monkeypatch.setattr(Clock, "read", read)
    monkeypatch.setattr(Clock, "waiting", lambda _: nullcontext())
    monkeypatch.setattr(Optimiser, "step", lambda *given: unread.append(0.1) or step(*given))


@pytest.fixture(scope="module")
def new_files(tmp_path_factory):
    """Pairs that `tiny` was not trained on, so that fine-tuning can hold out a dev set."""
    return write_pairs(tmp_path_factory.mktemp("new"), toy_pairs(600)[300:])


def ctrl_c(_):
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "options",
    [
        {"steps": 20, "threads": 2, "set": VARIED},
        {"epochs": 1.5, "set": VARIED | {"precision": "bf16"}},
    ],
)
def test_a_stopped_run_ends_on_the_same_bytes_as_an_unbroken_one(files, tmp_path, at_step, options):
    whole = train_tiny(files, tmp_path / "whole", **options)
    at_step([7, 15], ctrl_c)
    for saved in 7, 15:
        with pytest.raises(KeyboardInterrupt):
            train_tiny(files, tmp_path / "broken", **options)
        assert (nmt.info(tmp_path / "broken").steps, nmt.info(tmp_path / "broken").finished) == (
            saved,
            False,
        )
    broken = train_tiny(files, tmp_path / "broken", **options)
    assert broken.steps == whole.steps
    assert (broken.output / "model.safetensors").read_bytes() == (
        whole.output / "model.safetensors"
    ).read_bytes()


def test_another_seed_gives_other_weights_and_the_same_dev_set(files, tiny, tmp_path):
    other = train_tiny(files, tmp_path / "m", steps=30, seed=2)
    assert not torch.equal(weights(other.output)["output_bias"], weights(tiny)["output_bias"])
    assert RunFolder(other.output).read_dev(0) == RunFolder(tiny).read_dev(0)


@pytest.mark.parametrize("options", [{"steps": 30}, {"steps": 10}, {}])
def test_a_finished_run_is_left_as_it_is(files, tiny, tmp_path, options):
    folder = shutil.copytree(tiny, tmp_path / "m")
    before = contents(folder)
    assert train_tiny(files, folder, **options).steps == 30
    assert contents(folder) == before


def test_a_larger_budget_trains_on_with_the_same_model(files, tiny, tmp_path, caplog):
    folder = shutil.copytree(tiny, tmp_path / "m")
    assert train_tiny(files, folder, steps=90).steps == 90
    assert "new schedule" in caplog.text
    assert nmt.info(folder).architecture == nmt.info(tiny).architecture
    assert (folder / "tokenizer.model").read_bytes() == (tiny / "tokenizer.model").read_bytes()
    losses = {entry["step"]: entry["loss"] for entry in log_of(folder) if "loss" in entry}
    assert losses[90] < losses[40] < losses[20]


def test_changed_data_or_settings_are_refused(files, tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "m")
    before = contents(folder)
    other = write_pairs(tmp_path, toy_pairs(299))
    for data, options, message in (
        (other, {}, "different corpus"),
        (files, {"seed": 2}, r"different --seed \(1\)"),
        (files, {"set": {"dropout": 0.3}}, "different --set"),
        (files, {"dev_src": other[0], "dev_tgt": other[1]}, "different dev set"),
    ):
        with pytest.raises(NmtError, match=message):
            train_tiny(data, folder, steps=40, **options)
    assert contents(folder) == before


def test_a_folder_with_another_model_or_other_files_is_refused(files, tiny, tmp_path):
    shutil.copytree(tiny, tmp_path / "model", ignore=shutil.ignore_patterns("run"))
    write(tmp_path / "notes" / "thesis.txt", ["precious"])
    write(tmp_path / "nested" / "run" / "thesis.txt", ["precious"])
    before = contents(tmp_path)
    for name, message in (
        ("model", "holds a model"),
        ("notes", "thesis"),
        ("nested", "thesis"),
        ("notes/thesis.txt", "is a file"),
    ):
        with pytest.raises(NmtError, match=message):
            train_tiny(files, tmp_path / name, steps=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [
        ("a\nb\nc\n", "A\nB", r"train\.en has 3 lines, but .*train\.de has 2 lines"),
        ("", "", r"train\.en is empty"),
        ("a\n\n", "\nB\n", "every pair is empty"),
        ("a b " * 200, "c d " * 200, "every pair is longer than the limit of 256"),
        ("a\0b", "A", "binary"),
    ],
)
def test_an_unusable_corpus_is_explained_and_leaves_nothing(tmp_path, sources, targets, message):
    pair = tmp_path / "train.en", tmp_path / "train.de"
    for path, text in zip(pair, (sources, targets), strict=True):
        path.write_text(text)
    with pytest.raises(NmtError, match=message):
        train_tiny(pair, tmp_path / "m", steps=1)
    assert not (tmp_path / "m").exists()


def test_three_lines_train_with_an_adapted_vocabulary(tmp_path, caplog, capsys):
    result = train_tiny(
        write_pairs(tmp_path, toy_pairs(3)), tmp_path / "m", steps=2, set={"vocabulary": 8000}
    )
    assert "adapted from 8,000 to" in caplog.text
    assert result.dev_chrf is not None
    assert capsys.readouterr() == ("", "")


def test_a_given_tokenizer_is_kept(tiny, tmp_path):
    train_tiny(
        write_pairs(tmp_path, [("sun", "Sonne")]),
        tmp_path / "m",
        steps=1,
        tokenizer=tiny / "tokenizer.model",
    )
    assert (tmp_path / "m/tokenizer.model").read_bytes() == (tiny / "tokenizer.model").read_bytes()


def test_the_best_weights_are_kept(files, tmp_path, dev_scores):
    seen = dev_scores([10, 30, 20, 15])
    assert train_tiny(files, tmp_path / "m", steps=20, set={"validations": 4}).best_step == 10
    assert_close(weights(tmp_path / "m"), seen[1], atol=0, rtol=0)
    assert len(list(tmp_path.rglob("*.safetensors"))) == 2


def test_a_run_stops_early_when_dev_stops_improving(files, tmp_path, dev_scores):
    dev_scores([10, 30, 20, 15, 99])
    assert (
        train_tiny(files, tmp_path / "m", steps=50, set={"validations": 10, "patience": 2}).steps
        == 20
    )


@pytest.mark.parametrize(("scores", "kept"), [([30, 20, 30], 0), ([30, 40, 10, 0], 1)])
def test_fine_tuning_keeps_the_base_unless_it_is_beaten(
    new_files, tiny, tmp_path, dev_scores, scores, kept
):
    seen = dev_scores(scores)
    result = train_tiny(new_files, tmp_path / "m", model=tiny, steps=10, set={"validations": 2})
    assert result.best_step == 5 * kept
    assert_close(seen[0], weights(tiny), atol=0, rtol=0)
    assert_close(weights(tmp_path / "m"), seen[kept], atol=0, rtol=0)


def test_resumed_fine_tuning_keeps_a_blend_of_the_base_and_the_last_weights(
    files, tiny, tmp_path, at_step, dev_scores, monkeypatch
):
    monkeypatch.setattr("nmt.training.run.blending.SHARES", (0.5,))
    dev_scores(range(9))
    options = {"model": tiny, "steps": 10, "set": {"validations": 1}}
    at_step([4], ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(files, tmp_path / "m", **options)
    train_tiny(files, tmp_path / "m", **options)
    last = safetensors.torch.load_file(tmp_path / "m/run/state.safetensors")
    for name, kept in weights(tmp_path / "m").items():
        tuned, in_a_layer = last[f"model.{name}"], "coder." in name
        assert_close(kept, (weights(tiny)[name] + tuned) / 2 if in_a_layer else tuned)


def test_time_adds_up_across_restarts_and_ends_validated(files, tmp_path, at_step, slow_clock):
    at_step([30], ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(files, tmp_path / "m", time="8s")
    assert nmt.info(tmp_path / "m").seconds > 3
    result = train_tiny(files, tmp_path / "m", time="8s")
    assert 7 < result.seconds < 8
    assert 70 < result.steps < 80
    assert result.dev_chrf is not None


def test_a_budget_too_short_to_read_the_corpus_is_refused(files, tmp_path, slow_clock):
    with pytest.raises(NmtError, match="too short"):
        train_tiny(files, tmp_path / "m", time=0.002)
    assert not (tmp_path / "m").exists()


def test_a_budget_of_no_use_is_told_what_would_be_before_the_first_step(
    files, tmp_path, at_step, slow_clock, caplog, monkeypatch
):
    monkeypatch.setattr(Machine, "usual_speed", lambda *_: 20)  # tokens a second
    at_step([1], ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(files, tmp_path / "m", time="2s")
    (warning,) = (each.message for each in caplog.records if each.levelname == "WARNING")
    minutes = int(re.search(r"2s is too little.*Give --time (\d+)m", warning)[1])
    tokens = RunFolder(tmp_path / "m").read_dataset(nmt.info(tmp_path / "m").architecture)
    assert minutes == math.ceil(10 * tokens.tokens_per_side / 20 / 60)
    assert "roughly 0.0 epochs" not in caplog.text


def test_saves_come_on_a_timer(files, tmp_path, at_step, slow_clock):
    saved = []
    at_step([25], lambda _: saved.append(nmt.info(tmp_path / "m").steps))
    train_tiny(files, tmp_path / "m", steps=25, set={"save_seconds": 1})
    assert 14 <= saved[0] < 25


def test_an_infinite_gradient_is_skipped(files, tmp_path, at_step, caplog):
    at_step([3, 4], lambda gradients: gradients[0].fill_(float("inf")))
    assert train_tiny(files, tmp_path / "m", steps=12).steps == 12
    assert "skipped 2 update" in caplog.text
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "m").values())


def test_divergence_stops_the_run_and_the_folder_can_be_used_again(files, tmp_path):
    with pytest.raises(NmtError, match=r"diverged.*learning_rate"):
        train_tiny(files, tmp_path / "m", steps=40, set={"learning_rate": 1000})
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "m").values())
    assert train_tiny(files, tmp_path / "m", steps=2).steps == 2


def test_a_full_disk_at_any_write_leaves_a_run_that_loads_and_resumes(files, tmp_path, monkeypatch):
    options = {"steps": 2, "set": {"save_seconds": 0, "dev_sentences": 1}}
    expected = weights(train_tiny(files, tmp_path / "whole", **options).output)
    for failing in itertools.count():
        calls, folder = itertools.count(), tmp_path / str(failing)

        def full(descriptor, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", full)
        try:
            train_tiny(files, folder, **options)
            break
        except NmtError as error:
            assert "No space left" in str(error)  # noqa: PT017
        if (folder / "config.json").exists():
            nmt.Translator.load(folder)
        assert not list(folder.rglob("*.partial"))
        assert_close(weights(train_tiny(files, folder, **options).output), expected, atol=0, rtol=0)
        assert nmt.info(folder).finished
    assert failing > 15


@pytest.mark.cuda
def test_a_gpu_run_resumes_learns_and_decodes_as_the_cpu_does(tmp_path, at_step):
    pairs = toy_pairs(2100)
    src, tgt = write_pairs(tmp_path, pairs[100:])
    options = {"src": src, "tgt": tgt, "output": tmp_path / "m", "steps": 400, "device": "cuda"}
    at_step([70], ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        nmt.train(**options)
    assert nmt.train(**options).dev_bleu > 90
    lines = [line for line, _ in pairs[:100]]
    on_cpu, on_gpu = (
        nmt.Translator.load(tmp_path / "m", device=d).translate(lines) for d in ("cpu", "cuda")
    )
    assert sum(map(str.__eq__, on_cpu, on_gpu)) >= 99


def test_language_names_are_stored_as_codes_and_the_run_resumes(files, tmp_path):
    for steps in 1, 2:
        train_tiny(
            files, tmp_path / "m", steps=steps, source_language="English", target_language="German"
        )
    assert (nmt.info(tmp_path / "m").steps, nmt.info(tmp_path / "m").target_languages) == (
        2,
        ["de"],
    )


def test_a_corpus_rewritten_in_place_is_noticed_and_a_mere_copy_is_not(tmp_path):
    pairs = toy_pairs(30)
    train_tiny(write_pairs(tmp_path, pairs), tmp_path / "m", steps=1)
    assert train_tiny(write_pairs(tmp_path, pairs), tmp_path / "m", steps=2).steps == 2
    with pytest.raises(NmtError, match="different corpus"):
        train_tiny(write_pairs(tmp_path, pairs[::-1]), tmp_path / "m", steps=3)


def test_a_swapped_dev_set_is_pointed_out(files, tmp_path, caplog):
    train_tiny(files, tmp_path / "m", steps=1, dev_src=files[1], dev_tgt=files[0])
    assert "look swapped" in caplog.text


def test_an_unbeaten_base_keeps_its_config_and_does_not_stop_the_run_early(
    files, tiny, tmp_path, dev_scores
):
    dev_scores([90, 10, 20, 30, 40])
    plan = {"validations": 4, "patience": 2, "rehearsal": 0}
    result = train_tiny(files, tmp_path / "m", model=tiny, steps=8, target_language="fr", set=plan)
    kept, base = nmt.info(result.output), nmt.info(tiny)
    assert (kept.steps, kept.target_languages, kept.decoding) == (8, ["de"], base.decoding)
