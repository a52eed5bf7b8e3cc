import json
import sys

import pytest
from sacrebleu.metrics import BLEU, CHRF
from support import cli, toy_pairs, write, write_pairs

import nmt
from nmt.translating.pipeline import Pipeline

REFERENCES = ["Die Katze saß auf der „Matte“.", "Es regnet heute, sagt sie."]
HYPOTHESES = ["die Katze saß auf einer „matte“.", "Es regnet Heute, sagt er."]


@pytest.fixture
def given(tmp_path):
    hyp, ref = write(tmp_path / "hyp", HYPOTHESES), write(tmp_path / "ref.de", REFERENCES)
    return {"hyp": hyp, "ref": ref}


@pytest.mark.parametrize(("name", "lowercase"), [("intl", False), ("char", True), ("none", True)])
def test_scores_and_signatures_are_sacrebleus_wherever_they_are_shown(given, name, lowercase):
    report = given["ref"].with_name("report.html")
    command = ["evaluate", "--hyp", given["hyp"], "--ref", given["ref"], "--tokenize", name]
    command += ["--lowercase"] * lowercase
    (ours,) = json.loads(cli(*command, "--json").stdout)["systems"]
    table = cli(*command, "--report", report).stdout
    for key, metric in (
        ("bleu", BLEU(lowercase=lowercase, tokenize=name)),
        ("chrf", CHRF(lowercase=lowercase)),
        ("chrf_plus_plus", CHRF(lowercase=lowercase, word_order=2)),
    ):
        score = metric.corpus_score(HYPOTHESES, [REFERENCES]).score
        signature = str(metric.get_signature())
        assert (ours[key]["score"], ours[key]["signature"]) == (pytest.approx(score), signature)
        assert signature in table
        assert signature in report.read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [("moses", "Choose .*13a"), ("flores200", "Download .* save it as"), ("ja-mecab", r"\[ja\]")],
)
def test_a_tokenizer_that_cannot_be_used_is_refused(given, tmp_path, monkeypatch, name, message):
    monkeypatch.setattr("sacrebleu.utils.SACREBLEU_DIR", str(tmp_path))
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.download_file", sys.exit)
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(nmt.NmtError, match=message):
        nmt.evaluate(**given, tokenize=name)


@pytest.mark.parametrize("is_catalogue", [False, True])
def test_a_model_searches_with_the_beam_that_is_asked_for(
    tiny, tmp_path, monkeypatch, is_catalogue
):
    beams, settings = set(), Pipeline._settings
    monkeypatch.setattr(
        Pipeline, "_settings", lambda self, beam, n: beams.add(beam) or settings(self, beam, n)
    )
    source, reference = write_pairs(tmp_path, toy_pairs(2))
    catalogue = write(tmp_path / "de.po", ['msgid "red dog"', 'msgstr "roter Hund"'])
    test = ["--corpus", catalogue] if is_catalogue else ["--src", source, "--ref", reference]
    assert "with a beam of 2" in cli("evaluate", "-m", tiny, *test, "--beam", 2).stdout
    assert beams == {2}


def test_a_beam_needs_a_model(given):
    with pytest.raises(nmt.NmtError, match="--beam is for a model"):
        nmt.evaluate(**given, beam=1)
