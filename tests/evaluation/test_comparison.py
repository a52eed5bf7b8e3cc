import json
import random

import lxml.html
import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF
from support import cli, toy_pairs, write

import nmt
from nmt.evaluation.comparison import interval, p_value, resampled_sums
from nmt.evaluation.faults import RULES, find_faults

REFERENCES = [target for _, target in toy_pairs(100)]


def spoiled(share, seed=0):
    rng = random.Random(seed)
    return [" ".join("nie" if rng.random() < share else w for w in r.split()) for r in REFERENCES]


def compared(tmp_path, *systems, references=(REFERENCES,), **options):
    hyp = [write(tmp_path / f"{index}.de", lines) for index, lines in enumerate(systems)]
    ref = [write(tmp_path / f"ref{index}.de", lines) for index, lines in enumerate(references)]
    return nmt.evaluate(hyp=hyp, ref=ref, **options).systems


@pytest.mark.parametrize(
    "references", [[REFERENCES], [REFERENCES, spoiled(0.4, 1)]], ids=["1", "2"]
)
def test_every_metric_equals_sacrebleus(tmp_path, references):
    (system,) = compared(tmp_path, spoiled(0.3), references=references)
    for ours, metric in zip(
        system.metrics.values(), (BLEU(), CHRF(), CHRF(word_order=2)), strict=True
    ):
        assert ours.score == pytest.approx(metric.corpus_score(spoiled(0.3), references).score)
        assert ours.signature == str(metric.get_signature())
        assert ours.interval[0] < ours.score < ours.interval[1]


def test_only_a_real_difference_is_significant(tmp_path):
    base = spoiled(0.3)
    first, same, nearly, better = compared(tmp_path, base, base, ["nie", *base[1:]], spoiled(0.1))
    for name in first.metrics:
        assert (first.metrics[name].p_value, same.metrics[name].p_value) == (None, 1)
        assert nearly.metrics[name].p_value > 0.5
        assert better.metrics[name].p_value < 0.01


def test_one_line_proves_nothing(tmp_path):
    _, other = compared(tmp_path, ["a b c d e"], ["a b c d x"], references=[["a b c d e"]])
    assert other.bleu.p_value == 1


def test_for_a_mean_the_bootstrap_agrees_with_the_normal_formulas():
    values = np.random.default_rng(0).normal(size=(400, 1))
    values = (values - values.mean()) / values.std() + 1.96 / 20  # so that z is 1.96
    means = resampled_sums([values])[0][:, 0] / 400
    assert interval(means) == pytest.approx((0, 2 * 1.96 / 20), abs=0.012)
    assert p_value(means, np.zeros_like(means), 400) == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Schick %s die 1.200 Kisten bis morgen früh.", []),
        (" ", ["empty"]),
        ("Send %s the 1,200 boxes by tomorrow.", ["copied"]),
        ("Schick %s die 1200 " + "und die Kisten " * 5, ["looping"]),
        ("Schick %s 1200.", ["truncated"]),
        ("Schick %s die 120 Kisten bis morgen.", ["numbers"]),
        ("Schick ihm die 1200 Kisten bis morgen.", ["placeholders"]),
    ],
)
def test_each_fault_is_told_from_the_others(output, expected):
    source, reference = (
        "Send %s the 1,200 boxes by tomorrow.",
        "Sende %s die 1200 Kisten bis morgen.",
    )
    assert [RULES[f.kind][0] for f in find_faults(output, [reference], source)] == expected


def test_the_report_stands_alone_and_keeps_text_as_text(tmp_path):
    lines = ["</script><img src=x onerror=alert(1)> $data <!--", "", "مرحبا بالعالم", "你好"]
    hyp, ref = write(tmp_path / "<b>&.de", lines), write(tmp_path / "<i>.de", ["a b c"] * 4)
    result = cli(
        "evaluate", "--hyp", hyp, "--hyp", ref, "--ref", ref, "--report", tmp_path / "r.html"
    )
    assert "p-value" in result.stdout
    page = lxml.html.parse(tmp_path / "r.html").getroot()
    assert not page.xpath("//img | //i | //*[@src or @href]")
    assert json.loads(page.get_element_by_id("data").text)["systems"][0]["lines"] == lines
    assert str(hyp) in page.xpath("//bdi/text()")
    assert page.xpath("//button[@data-fault='empty']/text()") == ["1"]


def test_the_report_may_not_replace_an_input(tmp_path):
    with pytest.raises(nmt.NmtError, match="destroy"):
        compared(tmp_path, REFERENCES, report=tmp_path / "0.de")
