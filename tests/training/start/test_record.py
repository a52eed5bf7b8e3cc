"""What a run records of itself, for those who report its result."""

import shutil

import numpy as np
import pytest
import torch
from support import FIXTURES, TINY, cli, log_of, toy_pairs, train_tiny, write

import nmt
from nmt.store.config import read_config
from nmt.training.plan.budget import Budget, parse_budget
from nmt.training.run.folder import RunFolder
from nmt.training.step.optimiser import rate_factor


def test_the_recorded_command_repeats_the_run_and_names_no_outside_folder(
    files, tiny, tmp_path, monkeypatch
):
    record = read_config(tiny).training.record
    assert (record.seed, record.version) == (1, nmt.__version__)
    assert files[0].parent.name not in (tiny / "config.json").read_text()
    for file in files:
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli("train", *record.command).exit_code == 0
    assert read_config(tmp_path / "model").training.record == record
    weights = [(each / "model.safetensors").read_bytes() for each in (tiny, tmp_path / "model")]
    assert weights[0] == weights[1]


def test_the_hash_is_of_the_pairs_whatever_their_format(tiny, tmp_path):
    table = write(tmp_path / "a.tsv", ["en\tde", *map("\t".join, toy_pairs(300))])
    nmt.train(corpus=table, output=tmp_path / "m", steps=1, seed=0, set=TINY)
    one, other = (read_config(each).training.record for each in (tiny, tmp_path / "m"))
    assert (other.corpus_hash, other.seed) == (one.corpus_hash, 0)
    assert other.command[other.command.index("--seed") + 1] == "0"


def test_a_run_that_goes_on_records_its_new_budget_and_every_version(tmp_path):
    copy = shutil.copytree(FIXTURES / "format-3", tmp_path / "old")
    for steps in 151, 152:
        train_tiny((copy / "train.en", copy / "train.de"), copy / "finished", steps=steps)
    record = read_config(copy / "finished").training.record
    assert record.version == f"an earlier release, then {nmt.__version__}"
    assert "--steps 152" in " ".join(record.command)


@pytest.mark.parametrize("seconds", [0.5, 90, 600, 3725, 86400])
def test_a_budget_of_time_is_recorded_exactly(seconds):
    budget = Budget("seconds", seconds)
    assert parse_budget(budget.option[1], None, None) == budget


def test_the_log_has_the_rate_and_each_directions_loss(tiny):
    entries, plan = log_of(tiny), nmt.info(tiny).plan
    rate = plan["learning_rate"] * rate_factor(9 / 30, 9, plan["warmup_steps"])
    assert entries[0]["learning_rate"] == pytest.approx(rate, rel=1e-3)

    translator = nmt.Translator.load(tiny, engine="torch")
    model, tokenizer, losses = translator.engine.model, translator.engine.tokenizer, []
    for pair in RunFolder(tiny).read_dev(0):
        source, target = (
            torch.tensor([[*ids, tokenizer.end]]) for ids in tokenizer.encode_targets(pair)
        )
        scores = model.linear_and_softmax(model(source, source >= 0, target))
        losses += (-scores.gather(2, target[..., None])).flatten().tolist()
    last = entries[-1]
    assert last["dev_loss"] == pytest.approx(np.mean(losses), rel=0.02)
    figures = {name: last[f"dev_{name}"] for name in ("bleu", "chrf", "loss")}
    assert last["directions"] == [{"source": "en", "target": "de"} | figures]
