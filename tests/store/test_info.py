import json
import shutil

import pytest
from matplotlib.figure import Figure
from support import FIXTURES, cli

import nmt
from nmt.pictures.curves import draw_runs

OLD = FIXTURES / "format-4" / "finished"  # in two directions
RECORD = {"command": ["--corpus", "my pairs.tsv"], "seed": 7, "version": "9.1", "corpus_hash": "ab"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Copy a stored run, and change its record."""
    monkeypatch.chdir(tmp_path)

    def run(name, **changes):
        folder = shutil.copytree(OLD, tmp_path / name)
        config = json.loads((folder / "config.json").read_text())
        config["training"]["record"] = RECORD | changes
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    return run


def test_a_runs_record_is_shown_and_an_older_run_has_none(run):
    folder = run("a")
    assert json.loads(cli("info", folder, "--json").stdout)["record"] == RECORD
    text = cli("info", folder).stdout
    for part in "nmt train --corpus 'my pairs.tsv'", "seed 7, nmt 9.1", "SHA-256 ab":
        assert part in text
    assert json.loads(cli("info", OLD, "--json").stdout)["record"] is None


def test_only_what_differs_gets_a_row(run):
    run("a"), run("b", seed=8)
    scores, differing, shared, commands = cli("info", "a", "b").stdout.split("\n\n")
    assert scores.split()[:4] == ["a", "b", "dev", "BLEU"]
    assert differing.split() == ["seed", "7", "8"]
    assert "version=9.1" in shared
    assert commands.count("nmt train") == 2
    found = json.loads(cli("info", "a", "b", "--json").stdout)
    assert ([each["record"]["seed"] for each in found["models"]], found["cautions"]) == ([7, 8], [])


def test_runs_that_did_not_share_a_corpus_or_a_dev_set_are_told_apart(run):
    run("a"), run("b"), run("c", corpus_hash="cd")
    dev = run("d") / "run" / "dev.target.txt"
    dev.write_text("More. " + dev.read_text())
    corpus, dev_set = nmt.info(["a", "b", "c", "d"]).cautions
    assert "share a corpus: a, b, d | c" in corpus
    assert "share a dev set" in dev_set
    assert "a, b, c | d" in dev_set
    assert "cannot be compared" in " ".join(cli("info", "a", "d").stdout.split())


def test_what_is_unknown_is_not_taken_for_the_same(run):
    run("a")
    shutil.rmtree(run("b") / "run")
    corpus, dev_set = nmt.info(["a", "b", OLD]).cautions
    assert f"no record of the corpus of {OLD}" in corpus
    assert "dev set of b is not in its folder" in dev_set


def test_each_logged_figure_is_drawn_for_each_run_and_direction(run):
    ways = [
        {"source": "en", "target": "de", "bleu": 1, "chrf": 10, "loss": 3},
        {"source": "de", "target": "en", "bleu": 3, "chrf": 30, "loss": None},
    ]
    old = [{"loss": 5}, {"dev_bleu": 2, "dev_chrf": 20}]
    new = [{"loss": 4, "learning_rate": 0.1}, old[1] | {"dev_loss": None, "directions": ways}]
    models = {}
    for name, entries in ("old", old), ("new", new):
        lines = (json.dumps({"step": 9, "seconds": 120} | entry) + "\n" for entry in entries)
        (run(name) / "run" / "log.jsonl").write_text("".join(lines))
        models[name] = nmt.info(name)

    def drawn(models):
        draw_runs(figure := Figure(), models)
        return {
            axes.get_title(): [
                line.get_xydata().tolist() for line in axes.lines if line.get_lw() < 2
            ]
            for axes in figure.axes
        }

    assert drawn(models) == {
        "Training loss": [[[2, 5]], [[2, 4]]],
        "Dev loss": [[[2, 3]]],
        "Learning rate": [[[2, 0.1]]],
        "Dev chrF, greedy": [[[2, 20]], [[2, 10]], [[2, 30]]],
        "Dev BLEU, greedy": [[[2, 2]], [[2, 1]], [[2, 3]]],
    }
    assert drawn({"old": models["old"]}) == {
        "Training loss": [[[9, 5]]],
        "Dev chrF, greedy": [[[9, 20]]],
        "Dev BLEU, greedy": [[[9, 2]]],
    }


def test_runs_that_scored_other_samples_of_one_dev_set_are_told_apart(run):
    run("a")
    path = run("b") / "config.json"
    config = json.loads(path.read_text())
    config["training"]["scores"][0]["sentences"] -= 1
    path.write_text(json.dumps(config))
    (caution,) = nmt.info(["a", "b"]).cautions
    assert "other samples of their dev set" in caution
