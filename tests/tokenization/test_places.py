import pytest
from hypothesis import given, strategies

import nmt
from nmt.tokenization.places import token_places


def covered(text, pieces):
    return [text[start:end] for start, end in token_places(text, pieces)]


@pytest.mark.parametrize(
    ("text", "pieces", "expected"),
    [
        ("a  gate.", "▁a ▁ga te .", "a ga te ."),
        ("in 42", "▁in ▁ 4 2", "in 4 4 2"),
        ("né 猫x", "▁n <0xC3> <0xA9> ▁ <0xE7> <0x8C> <0xAB> x", "n é é 猫 猫 猫 猫 x"),
        ("a ŋŋŋ cat", "▁a ▁ <unk> ▁cat", "a ŋ ŋŋŋ cat"),
        ("a ﬁne day… now", "▁a ▁fine ▁day ... ▁now", "a ﬁne day … now"),
    ],
)
def test_a_piece_covers_the_characters_that_it_was_made_of(text, pieces, expected):
    assert covered(text, pieces.split()) == expected.split()


@pytest.fixture(scope="module")
def tokenizer():
    return nmt.Translator.load().engine.tokenizer


@given(text=strategies.text("ab Zé猫ก1.’", min_size=1).filter(str.strip))
def test_the_places_run_through_the_whole_text(tokenizer, text):
    pieces = [tokenizer.pieces[token] for token in tokenizer.encode_targets([text])[0]]
    places = token_places(text, pieces)
    reached = {at for start, end in places for at in range(start, end)}
    assert reached == {at for at, character in enumerate(text) if character != " "}
