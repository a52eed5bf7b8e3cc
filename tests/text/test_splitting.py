import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt.text.sentences import split_to_fit


def split(text, limit):
    return split_to_fit(text, limit, lambda texts: [len(text) for text in texts])


@given(st.text('ab A.,;?"。猫e\u0301', max_size=80), st.integers(1, 20))
def test_parts_fit_and_spell_the_text(text, limit):
    parts = split(text, limit)
    assert "".join(parts) == text
    assert all(0 < len(part) <= limit for part in parts)


@pytest.mark.parametrize(
    ("limit", "parts"),
    [
        (22, ["one two, three four, ", "five six seven"]),
        (9, ["one two ", "three ", "four"]),
        (8, ["门关了，", "她有钥匙。"]),
        (3, ["ae\u0301", "e\u0301b"]),
    ],
)
def test_the_strongest_boundary_is_used(limit, parts):
    assert split("".join(parts), limit) == parts
