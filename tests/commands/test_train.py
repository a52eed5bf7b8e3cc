import json
import signal

import pytest
from support import cli, log_of, spawn, tiny_command, toy_pairs, wait_for, write, write_pairs

import nmt


def test_three_commands_learn_a_language_with_no_settings(tmp_path):
    pairs = toy_pairs(2100)
    src, tgt = write_pairs(tmp_path, pairs[100:])
    test, ref = write_pairs(tmp_path, pairs[:100], "test")
    model, output = tmp_path / "模型, é" / "run 1", tmp_path / "output.de"
    trained = cli("train", "--src", src, "--tgt", tgt, "-o", model, "--steps", 250)
    assert trained.exit_code == 0
    assert "dropout=" not in trained.stderr
    assert trained.stderr.count("The dev set is") == 1
    assert "250 steps" in trained.stdout
    cli("translate", test, "-m", model, "-o", output)
    scores = json.loads(cli("evaluate", "--hyp", output, "--ref", ref, "--json").stdout)
    assert scores["systems"][0]["bleu"]["score"] > 90


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set dropuot=0.1", "unknown key. The keys are vocabulary"),
        ("--set dropout=2", "a number from 0 to 0.9"),
        ("--set dropout=nan", "a number from 0 to 0.9"),
        ("--set heads=5", "multiple of heads"),
        ("--time 10", "with its unit"),
        ("--time 1m --steps 5", "only one"),
        ("--steps 0", "above 0"),
        ("--size huge", "Choose from auto"),
        ("--dev-src a", "go together"),
        ("--device abacus", "Unknown device"),
        ("--encoding klingon", "Unknown --encoding"),
        ("-m base", "-m fixes the model"),
    ],
)
def test_wrong_usage_is_status_2_and_writes_nothing(files, tmp_path, options, message):
    result = cli(*tiny_command(files, tmp_path / "new" / "m", *options.split()))
    assert result.exit_code == 2
    assert message in result.stderr
    assert not any(tmp_path.iterdir())


def test_corpus_files_train_and_the_curves_are_drawn(tmp_path):
    pairs = toy_pairs(90)
    first = write(tmp_path / "a.tsv", ["en\tde", *map("\t".join, pairs[:40])])
    second = write(
        tmp_path / "b.jsonl", [json.dumps({"de": de, "en": en}) for en, de in pairs[40:80]]
    )
    dev = write(tmp_path / "dev.csv", ["de,en", *(f"{de},{en}" for en, de in pairs[80:])])
    model, picture = tmp_path / "m", tmp_path / "curves.png"
    result = cli(
        "train", "--corpus", first, "--corpus", second, "--dev", dev, "-o", model, "--steps", 2
    )
    assert "80 of 80 pairs, from en to de; 10 for dev" in result.stderr
    assert (model / "run/dev.source.txt").read_text().splitlines() == [en for en, _ in pairs[80:]]
    assert cli("info", "-m", model, "--plot", picture).exit_code == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_quiet_prints_only_the_result(files, tmp_path):
    result = cli(*tiny_command(files, tmp_path / "m", "--steps", 1, "--quiet"))
    assert (result.stderr, len(result.stdout.splitlines())) == ("", 1)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_sigusr1_saves_and_other_signals_leave_a_run_that_resumes(files, tmp_path, stop):
    model = tmp_path / "m"
    with spawn(*tiny_command(files, model, "--steps", 10**6)) as process:
        try:
            wait_for(lambda: log_of(model))
            process.send_signal(signal.SIGUSR1)
            wait_for(lambda: nmt.info(model).steps > 0)
            saved = nmt.info(model).steps
            wait_for(lambda: log_of(model)[-1]["step"] > saved)
            second = cli(*tiny_command(files, model, "--steps", 10**6))
            assert "Another run is training" in second.stderr
            process.send_signal(stop)
            assert b"Traceback" not in process.communicate(timeout=90)[1]
        finally:
            process.kill()
    steps = nmt.info(model).steps
    killed = stop == signal.SIGKILL
    assert (process.returncode, steps == saved) == (
        (-stop, True) if killed else (128 + stop, False)
    )
    assert nmt.Translator.load(model).translate(["red dog"])[0]
    assert (
        f"Resuming from step {steps:,}"
        in cli(*tiny_command(files, model, "--steps", steps + 3)).stderr
    )
    logged = [entry["step"] for entry in log_of(model) if "loss" in entry]
    assert logged == sorted(set(logged))
    assert logged[-1] == steps + 3
