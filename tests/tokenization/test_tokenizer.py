import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toy_pairs

from nmt.errors import NmtError
from nmt.text.normalisation import tidy
from nmt.tokenization.joint import JointTokenizer, learn_vocabulary
from nmt.tokenization.tokenizer import PLACEHOLDERS

LINES = [side for pair in toy_pairs(200) for side in pair]
AWKWARD = [
    "10²", "m³", "好，吗？", "می\u200cخواهم", "Quoi\u00a0? Oui\u202f!", "red 🦔 dog", "𩸽", "ﬁn ①",
    "a ▁ b▁", "▁", "</s> <unk> <0x41> ⁇", "⟦0⟧x ⟦9⟧",
]  # fmt: skip


@pytest.fixture(scope="module")
def tokenizer():
    return learn_vocabulary(LINES, 400)


def round_trip(tokenizer, text):
    (ids,) = tokenizer.encode_sources([text])
    assert not {*ids} & {tokenizer.end, *tokenizer.banned}
    return tokenizer.decode(ids)


@given(st.text(st.characters(codec="utf-8"), max_size=30))
def test_any_tidy_text_survives(tokenizer, text):
    assert round_trip(tokenizer, tidy(text)) == tidy(text)


@pytest.mark.parametrize("text", AWKWARD)
def test_awkward_text_survives_whether_or_not_it_was_seen(tokenizer, text):
    assert round_trip(tokenizer, tidy(text)) == text
    assert round_trip(learn_vocabulary([text], 400), text) == text


def test_placeholders_are_single_pieces(tokenizer):
    assert tuple(tokenizer.placeholders) == PLACEHOLDERS
    (ids,) = tokenizer.encode_targets([f"red{PLACEHOLDERS[3]}dog"])
    assert PLACEHOLDERS[3] in [tokenizer.pieces[token] for token in ids]


def test_control_bytes_and_the_unknown_piece_are_banned(tokenizer):
    banned = {tokenizer.pieces[token] for token in tokenizer.banned}
    assert banned == {"<unk>", "<0x7F>", *(f"<0x{byte:02X}>" for byte in range(32))}


def test_the_size_shrinks_to_fit_three_lines():
    assert learn_vocabulary(["a cat", "a dog", "the end"], 8000).size < 400


@pytest.mark.parametrize("repeats", [1, 40])
def test_the_size_grows_to_hold_the_alphabet(repeats):
    han = [chr(0x4E00 + index) for index in range(600)]
    lines = [
        f"{'。' * n}{''.join(han[i : i + 20])}" for i in range(0, 600, 20) for n in range(repeats)
    ]
    assert set(han) <= set(learn_vocabulary(lines, 500).pieces)


def test_long_lines_are_learned_from():
    assert "猫猫" in learn_vocabulary(["猫" * 1500], 300).pieces


def test_repeated_lines_count_once():
    assert learn_vocabulary(LINES * 12, 400).serialised == learn_vocabulary(LINES, 400).serialised


@pytest.mark.parametrize("size", [0, 100])
def test_a_damaged_file_is_named(tokenizer, tmp_path, size):
    path = tmp_path / "cut.model"
    path.write_bytes(tokenizer.serialised[:size])
    with pytest.raises(NmtError, match=r"cut\.model"):
        JointTokenizer.load(path, "")
