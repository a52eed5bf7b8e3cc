import json
import subprocess
import sys
import unicodedata

import pytest
from support import cli, toy_pairs, write, write_pairs

import nmt

REFERENCES = [
    "Die Katze saß auf der Matte.",
    "Es regnet heute, sagt sie.  ",
    "",
    "Über 3,5 % – „na ja“!",
]
HYPOTHESES = [
    "Die Katze saß auf einer Matte.",
    " Es regnet heute, sagt er.",
    "Was?",
    "Über 3,5 %, na ja!",
]


@pytest.fixture
def score(tmp_path):
    def score(hypotheses, *references, name="ref.txt", **options):
        paths = [write(tmp_path / str(n) / name, lines) for n, lines in enumerate(references)]
        return nmt.evaluate(hyp=write(tmp_path / "hyp", hypotheses), ref=paths, **options).systems[
            0
        ]

    return score


def test_scores_and_signatures_equal_sacrebleus_own_command(tmp_path):
    hyp, ref = write(tmp_path / "hyp", HYPOTHESES), write(tmp_path / "ref.de", REFERENCES)
    command = [sys.executable, "-m", "sacrebleu", ref, "-i", hyp, "-m", "bleu", "chrf", "-w", "14"]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    (ours,) = json.loads(cli("evaluate", "--hyp", hyp, "--ref", ref, "--json").stdout)["systems"]
    assert ours["name"] == str(hyp)
    table = cli("evaluate", "--hyp", hyp, "--ref", ref).stdout
    for metric, expected in zip(("bleu", "chrf"), theirs, strict=True):
        assert round(ours[metric]["score"], 14) == expected["score"] > 0
        assert ours[metric]["signature"] == expected["signature"]
        assert f"{expected['score']:.2f}" in table
        assert expected["signature"] in table


def test_unequal_files_are_an_error(score):
    with pytest.raises(nmt.NmtError, match=r"ref\.txt has 2 lines, but .*hyp has 1 line"):
        score(["the red door is"], ["the red door is", "shut"])
    with pytest.raises(nmt.NmtError, match="empty"):
        score([], [])


@pytest.mark.parametrize(
    "options",
    [{}, {"name": "ref.zh"}, *({"target_language": code} for code in ("zh", "zh-TW", "zho_Hans"))],
)
def test_chinese_is_scored_by_character(score, options):
    bleu = score(["我今天早上喝了茶。"], ["我今天早上喝了水。"], **options).bleu
    assert bleu.score == pytest.approx(100 * (8 / 9 * 6 / 8 * 5 / 7 * 4 / 6) ** 0.25)
    assert "tok:zh" in bleu.signature


@pytest.mark.parametrize(
    ("line", "code"), [("今朝はお茶を飲みました。", "ja"), ("오늘 아침에 차를 마셨다.", "ko")]
)
def test_japanese_and_korean_say_what_to_install(score, caplog, line, code):
    assert "tok:char" in score([line], [line]).bleu.signature
    assert f'pip install "sacrebleu[{code}]"' in caplog.text


def test_accents_are_scored_as_written_with_a_warning(score, caplog):
    line = "Über die grüne Brücke geht er"
    assert score([line], [line]).chrf.score == 100
    assert not caplog.text
    assert score([line], [unicodedata.normalize("NFD", line)]).chrf.score < 70
    assert "accents" in caplog.text


def test_a_blank_beside_a_reference_is_a_missing_one(score):
    found = score(["the red door is"], ["the red door is shut for the night now"], [""])
    assert found.bleu.score == pytest.approx(28.65, abs=0.01)  # e^(1 - 9/4)


def test_bleu_of_short_lines_is_explained(score, caplog):
    found = score(["Open file", "Save"], ["Open file", "Save"])
    assert (found.bleu.score, found.chrf.score) == (0, 100)
    assert "Go by chrF" in caplog.text


def test_a_model_scores_as_its_translations_do(tiny, tmp_path):
    pairs = [*toy_pairs(6, seed=5), ("", "leer")]
    src, ref = write_pairs(tmp_path, pairs, "test")
    hyp = write(tmp_path / "hyp", nmt.Translator.load(tiny).translate([en for en, _ in pairs]))
    table = write(tmp_path / "test.tsv", ["de\ten", *(f"{de}\t{en}" for en, de in pairs)])
    by_file, by_model = nmt.evaluate(src=src, ref=ref, hyp=hyp, model=tiny).systems
    (by_corpus,) = nmt.evaluate(corpus=table, model=tiny).systems
    assert by_file.chrf.score == by_model.chrf.score == by_corpus.chrf.score
    with pytest.raises(nmt.NmtError, match="--to fr"):
        nmt.evaluate(src=src, ref=ref, model=tiny, target_language="fr")


@pytest.mark.parametrize(
    "options", [[], ["--hyp", "a"], ["--ref", "a"], ["--ref", "a", "--corpus", "b"]]
)
def test_missing_options_are_wrong_usage(options):
    assert cli("evaluate", *options).exit_code == 2


def test_a_structured_file_is_not_scored_as_lines(tmp_path):
    cue = ["1", "00:00:01,000 --> 00:00:02,000", "Der Hund."]
    with pytest.raises(nmt.NmtError, match="not plain text"):
        nmt.evaluate(hyp=write(tmp_path / "a.srt", cue), ref=write(tmp_path / "b.txt", cue))
