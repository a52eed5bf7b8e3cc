"""What a run says of its own result: the verdict, and each line's confidence."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sacrebleu.metrics import CHRF
from support import cli, tiny_command, toy_pairs, train_tiny, write_pairs

import nmt
from nmt.store.config import DevScores, Training, read_config, write_config
from nmt.store.verdict import verdict_on
from nmt.training.run.calibration import calibrate, rank_correlation


@pytest.fixture
def judged(tiny):
    def judge(bleu, chrf, unrelated, languages=("en", "de"), **changes):
        scores = DevScores(*languages, 9000, 500, bleu, chrf, unrelated)
        training = Training(1000, 60, 600, 9000, True, 1000, scores=[scores])
        return verdict_on(replace(read_config(tiny), training=replace(training, **changes)))

    return judge


@pytest.mark.parametrize(
    ("scores", "level"),
    [
        ((0, 20, 19), "none"),
        ((6, 24, 16), "words"),
        ((15, 40, 30), "words"),
        ((15, 40, 18), "gist"),
        ((25, 26, 2), "draft"),  # Chinese
        ((38, 63, 18), "good"),
    ],
)
def test_the_level_rests_on_the_margin_over_unrelated_lines(judged, scores, level):
    (judgement,) = judged(*scores).judgements
    assert judgement.level == level
    assert f"unrelated lines would get {scores[2]:.1f}" in judgement.text


@pytest.mark.parametrize(
    ("scores", "changes", "first"),
    [
        ((15, 40, 18), {"epochs": 2}, "time"),
        ((15, 40, 18), {}, "base"),
        ((15, 40, 18), {"fine_tuned": True}, "data"),
        ((15, 40, 18, (None, None)), {}, "data"),
        ((38, 63, 18), {"epochs": 15}, "time"),
        ((38, 63, 18), {"epochs": 15, "best_step": 500}, "data"),
        ((0, 20, 19), {"fine_tuned": True}, "check"),
    ],
)
def test_the_advice_follows_from_what_the_run_lacked(judged, scores, changes, first):
    assert judged(*scores, **changes).advice[0].kind == first


@pytest.mark.parametrize(
    ("languages", "base"),
    [
        (("en", "de"), "google-t5/t5-small"),
        (("es", "quy"), "facebook/nllb-200-distilled-600M"),
        (("es", "hch"), None),
        (("bzd", "es"), None),
    ],
)
def test_a_base_is_recommended_only_if_it_knows_both_languages(judged, languages, base):
    advice = judged(6, 24, 16, languages).advice
    assert [each.options[1] for each in advice if each.kind == "base"] == ([base] if base else [])
    assert ("can do worse than none" in advice[0].text) == (not base)


def test_a_run_ends_with_a_verdict_whose_command_trains_it_on(files, tmp_path, monkeypatch):
    ended = cli(*tiny_command(files, tmp_path / "my model", "--steps", 2, "--both-ways"))
    assert "From de to en: It does not translate" in ended.stderr
    assert "It does not translate" in cli("info", tmp_path / "my model").stdout
    described = json.loads(cli("info", tmp_path / "my model", "--json").stdout)
    assert described["verdict"]["judgements"][0]["level"] == "none"
    command = next(line for line in ended.stderr.splitlines() if line.endswith("--time 5m"))
    assert "Resuming from step 2" in cli(*shlex.split(command)[1:-2], "--steps", 3).stderr


def test_a_model_from_elsewhere_has_no_verdict(pretrained):
    assert nmt.info(pretrained("T5")).verdict is None


def test_rank_correlation_is_spearmans():
    one, other = np.random.default_rng(0).permuted(np.tile(np.arange(50.0), (2, 1)), axis=1)
    formula = 1 - 6 * ((one - other) ** 2).sum() / (50 * (50**2 - 1))
    assert rank_correlation(np.exp(one), other) == pytest.approx(formula)
    assert rank_correlation(np.ones(50), other) == 0


def test_calibration_finds_a_signal_of_either_sign_and_admits_when_there_is_none():
    rng = np.random.default_rng(0)
    signals = np.c_[np.ones(400), rng.normal(size=(400, 3)), np.zeros(400)]
    noise = rng.normal(size=400)
    weights = calibrate(signals, 50 - 10 * signals[:, 2] + noise)
    assert weights == pytest.approx([0.5, 0, -0.1, 0, 0], abs=0.005)
    assert calibrate(signals, 50 + noise) is None
    assert calibrate(signals[:20], 50 - 10 * signals[:20, 2]) is None


def test_confidence_ranks_new_lines_as_their_chrf_does(tmp_path):
    pairs = toy_pairs(700)
    src, tgt = write_pairs(tmp_path, pairs[300:500], "dev")
    options = {"steps": 110, "dev_src": src, "dev_tgt": tgt, "set": {"dev_sentences": 200}}
    model = train_tiny(write_pairs(tmp_path, pairs[:300]), tmp_path / "m", **options).output
    found = nmt.Translator.load(model).translate_in_detail([source for source, _ in pairs[500:]])
    chrfs = [
        CHRF().sentence_score(each.translation, [target]).score / 100
        for each, (_, target) in zip(found, pairs[500:], strict=True)
    ]
    confidences = np.array([each.confidence for each in found])
    assert rank_correlation(confidences, np.array(chrfs)) > 0.3
    assert confidences.mean() == pytest.approx(np.mean(chrfs), abs=0.05)


def test_json_has_a_confidence_for_what_the_model_translated_or_else_null(tiny, tmp_path):
    def confidences(folder):
        lines = cli("translate", "-m", folder, "--json", stdin="red dog\nRed. Dog.\n---").stdout
        return [json.loads(line)["confidence"] for line in lines.splitlines()]

    assert confidences(tiny) == [None] * 3  # its dev set is too small to tell
    config, folder = read_config(tiny), shutil.copytree(tiny, tmp_path / "m")
    write_config(folder, replace(config, decoding=replace(config.decoding, confidence=[0.25])))
    assert confidences(folder) == [0.25, 0.25, None]


def test_a_model_that_was_trained_on_its_dev_set_is_not_judged(tmp_path):
    result = train_tiny(write_pairs(tmp_path, toy_pairs(5)), tmp_path / "m", steps=1)
    assert result.verdict.judgements[0].level == "unknown"


def test_a_kept_base_is_not_credited_with_a_direction_that_it_lacks(judged):
    (judgement,) = judged(38, 63, 18, ("en", "fr"), best_step=0).judgements
    assert (judgement.level, "did not improve on the base" in judgement.text) == ("none", True)
