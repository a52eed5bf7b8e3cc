import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import scripted

import nmt
from nmt.engines.pytorch.engine import TorchEngine
from nmt.store.finding import open_model


@pytest.fixture(scope="module")
def translator(tiny):
    return nmt.Translator.load(tiny, device="cpu")


@pytest.fixture
def echo():
    return scripted(limit=64)


def preferring(folder, *pieces):
    checkpoint = open_model(folder).load()
    for piece in pieces:
        checkpoint.model.output_bias.data[checkpoint.tokenizer.pieces.index(piece)] += 50
    return nmt.Translator(checkpoint.config, TorchEngine(checkpoint.model, checkpoint.tokenizer))


def test_lines_with_nothing_to_translate_are_copied(echo):
    lines = ["", " ", "\u200b", "---", "7", "\t3,5 %  ", "²"]
    results = echo.translate_in_detail(lines)
    assert [(result.translation, result.score) for result in results] == [
        (line, None) for line in lines
    ]
    assert not echo.shown
    assert echo.translate([]) == []


@settings(max_examples=15)
@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=6), max_size=4))
def test_one_line_out_for_each_line_in(translator, lines):
    lines = [line.replace("\n", " ") for line in lines]
    translations = translator.translate(lines, beam=2)
    assert len(translations) == len(lines)
    for line, translation in zip(lines, translations, strict=True):
        assert "\n" not in translation
        assert translation.strip() or not line.strip()


@pytest.mark.parametrize(
    "line",
    [
        "red, " * 1200 + "zebra",
        "  " + "The cat sees 3; " * 40 + "End",
        "猫" * 300,
        "red 1, 2, " * 50 + "3",
    ],
)
def test_a_long_line_is_split_and_never_cut(echo, line):
    long, short = echo.translate_in_detail([line, "blue dog"])
    assert (long.translation, short.translation) == (line, "blue dog")
    assert max(map(len, echo.shown)) <= 64
    assert "parts" in long.repairs[0]
    assert not short.warnings


def test_accents_in_either_form_translate_alike(echo):
    assert echo.translate(["gru\u0308n"]) == ["grün"]


@pytest.mark.parametrize(
    "pieces", [["<0x0A>"], ["</s>"], ["▁"], ["<0xF0>"], ["<unk>"], ["⟦0⟧"], ["<0xC2>", "<0x85>"]]
)
def test_whatever_the_model_prefers_a_line_stays_one_readable_line(tiny, pieces):
    (translation,) = preferring(tiny, *pieces).translate(["red dog"])
    assert translation.strip()
    assert translation.splitlines() == [translation]
    assert not any(sign in translation for sign in ("\ufffd", "⁇", "<0x", "⟦"))


def test_running_to_the_limit_is_flagged(tiny):
    (result,) = preferring(tiny, "▁rot").translate_in_detail(["red dog"], beam=1)
    assert "length limit" in result.warnings[0]


@pytest.mark.parametrize("line", ["red dog runs", "red dog runs, " * 12])
def test_n_best_widens_the_beam_and_is_distinct(translator, line):
    (result,) = translator.translate_in_detail([line], beam=4, n_best=8)
    texts = [alternative.translation for alternative in result.alternatives]
    assert len(set(texts)) == len(texts) == 8
    assert (texts[0], result.alternatives[0].score) == (result.translation, result.score)
    assert -math.inf < result.score < 0


def test_misuse_is_refused(translator):
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("red dog")
    with pytest.raises(nmt.NmtError, match="--beam"):
        translator.translate(["red dog"], beam=0)


def test_a_script_that_the_model_lacks_is_carried_and_a_whole_sentence_of_it_flagged(translator):
    mixed, whole = translator.translate_in_detail(["red собака runs", "Собака бежит."])
    assert mixed.translation.count("собака") == 1
    assert whole.translation == whole.source
    assert "letters that the model lacks" in whole.warnings[0]
