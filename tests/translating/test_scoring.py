import math
import subprocess
import sys

import pytest
from pretrained_folders import DIRECTION, Theirs

import nmt
from nmt.engines.engine import ENGINES, has_native_engine

SOURCE, RIGHT, WRONG = "The dog is sleeping.", "Der Hund schläft.", "Die Katze schläft."


@pytest.fixture(scope="module", params=ENGINES)
def translator(request):
    if request.param == "native" and not has_native_engine():
        pytest.skip("nmt was built without a compiler")
    return nmt.Translator.load(engine=request.param)


def test_a_translation_has_the_score_that_it_was_found_with(translator):
    (found,) = translator.translate_in_detail([SOURCE])
    (scored,) = translator.score([SOURCE], [found.translation])
    assert isinstance(scored, nmt.TokenScores)
    assert scored.score == pytest.approx(found.score, abs=0.02)
    assert "".join(scored.pieces).replace("▁", " ") == f" {found.translation}</s>"
    assert scored.total == pytest.approx(sum(scored.log_probabilities))


def test_a_wrong_word_is_where_the_probability_falls(translator):
    right, wrong = translator.score(iter([SOURCE] * 2), iter([RIGHT, WRONG]))
    assert right.total > wrong.total + 5
    _, worst = min(zip(wrong.log_probabilities, wrong.pieces, strict=True))
    assert worst.strip("▁") in "Die Katze"


def test_what_a_reader_cannot_see_changes_no_score(translator):
    source, target = "\ufeff The\xa0dog is  sleep\xading.\n", "Der Hund\tschla\u0308\xadft. "
    assert translator.score([source], [target]) == translator.score([SOURCE], [RIGHT])


def test_empty_texts_are_scored_too(translator):
    no_source, no_target, neither = translator.score(["", SOURCE, ""], [RIGHT, "", ""])
    assert no_target.pieces == neither.pieces == ["</s>"]
    assert no_source.total < translator.score([SOURCE], [RIGHT])[0].total - 5
    assert -math.inf < no_target.total < -3
    assert -math.inf < neither.total < 0
    assert translator.score([], []) == []


@pytest.mark.parametrize("family", ["T5", "NLLB-200"])
def test_a_multilingual_model_scores_in_its_direction_and_shows_no_tag(pretrained, family):
    translator = nmt.Translator.load(pretrained(family), engine="torch", **DIRECTION)
    theirs = Theirs(pretrained(family), family)
    (scored,) = translator.score(["red dog"], ["hund rot"])
    assert scored.pieces == [*theirs.tokenizer.tokenize("hund rot"), "</s>"]
    tokens = theirs.tokenizer.convert_tokens_to_ids(scored.pieces[:-1])
    assert scored.score == pytest.approx(theirs.mean_log_probability("red dog", tokens), abs=1e-4)


def test_unequal_counts_invalid_text_and_a_lone_string_are_refused():
    translator = nmt.Translator.load()
    with pytest.raises(nmt.NmtError, match="2 sources with 1 target"):
        translator.score([SOURCE] * 2, [RIGHT])
    with pytest.raises(nmt.NmtError, match="Target 2 is not valid Unicode"):
        translator.score([SOURCE] * 2, [RIGHT, "schl\udce4ft"])
    with pytest.raises(TypeError, match="not one string"):
        translator.score([SOURCE], "a")


@pytest.mark.parametrize("engine", ENGINES)
def test_text_may_fill_the_models_positions_and_no_more(pretrained, engine):
    if engine == "native" and not has_native_engine():
        pytest.skip("nmt was built without a compiler")
    translator = nmt.Translator.load(pretrained("mBART-50"), engine=engine, **DIRECTION)
    full = "dog " * 62  # of 64 positions, with a language's tag and the end
    assert len(translator.score([full], [full])[0].log_probabilities) == 63
    with pytest.raises(nmt.NmtError, match="Source 2 has 65 tokens"):
        translator.score([full, f"{full} dog"], [full, full])
    with pytest.raises(nmt.NmtError, match="Target 1 has 64 tokens"):
        translator.score([full], [f"{full} dog"])


@pytest.mark.skipif(not has_native_engine(), reason="nmt was built without a compiler")
def test_scoring_imports_neither_torch_nor_numpy():
    program = (
        "import sys, nmt; nmt.Translator.load(engine='native').score(['Hi.'], ['Hallo.']); "
        "print({'torch', 'numpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
