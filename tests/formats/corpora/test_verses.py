"""Two translations in USFM pair by verse, and never shifted."""

import random

import pytest
from support import FIXTURES, write

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.formats.corpora.verses import is_usfm, read_verses


def book(path, verses, code="MRK"):
    return write(path, [rf"\id {code}", r"\c 1", r"\p", *(rf"\v {n} {text}" for n, text in verses)])


def pairs_of(tmp_path, left, right):
    sides = [book(tmp_path / "en.usfm", left)], [book(tmp_path / "de.usfm", right)]
    return list(read_verses(*sides, CorpusOptions()))


def test_a_verse_has_its_words_alone():
    story = [FIXTURES / "documents" / "story.usfm"]
    pairs = list(read_verses(story, story, CorpusOptions()))
    assert [source for source, _ in pairs][:5] == [
        "In the spring the river rose over the fields.",
        "The people called to the Lord, and he clearly heard them.",
        "The old man said, “Take the boat and go to the hills.”",
        "When the water covered our houses, we looked up to the mountains, and our children sang. "
        "Selah",
        "The rain fell on the roofs and the wind broke the trees, but the morning came.",
    ]
    assert pairs[0].line == 15


def test_merged_parted_and_missing_verses(tmp_path):
    left = [
        (1, "One."),
        (2, "Two."),
        (3, "Three."),
        (4, "Four."),
        ("5-6", "Five, six."),
        (7, "End."),
    ]
    right = [("1-2a", "Eins, zw"), ("2b", "ei."), (4, "Vier."), (5, "Fünf."), (6, ""), (7, "Ende.")]
    assert pairs_of(tmp_path, left, right) == [
        ("One. Two.", "Eins, zw ei."),
        ("Four.", "Vier."),
        ("End.", "Ende."),
    ]


def test_books_pair_by_their_id_whatever_their_names(tmp_path):
    sources = [book(tmp_path / f"{code}.SFM", [(1, code)], code) for code in ("MRK", "LUK", "JHN")]
    targets = [book(tmp_path / f"{code[0]}.txt", [(1, code)], code) for code in ("luk", "MRK")]
    assert all(map(is_usfm, sources + targets[1:]))
    assert not is_usfm(write(tmp_path / "words.sfm", [r"\lx ù", r"\ge house"]))
    assert [*read_verses(sources, targets, CorpusOptions())] == [("MRK", "MRK"), ("LUK", "luk")]
    with pytest.raises(NmtError, match="no book in common"):
        list(read_verses(sources[2:], targets, CorpusOptions()))
    with pytest.raises(NmtError, match="both have MRK 1"):
        list(read_verses(sources, [sources[0], targets[1]], CorpusOptions()))


@pytest.mark.parametrize(
    ("change", "fewest"),
    [
        (lambda verses: ["a title", *verses], 0),
        (lambda verses: verses[1:], 0),
        (lambda verses: [*verses[1:], "from the next chapter"], 0),
        (lambda verses: [*verses[:20], "an added verse", *verses[20:]], 15),
        (lambda verses: verses[:20], 15),
    ],
)
def test_other_numbering_gives_no_shifted_pair_and_a_warning(tmp_path, caplog, change, fewest):
    draw = random.Random(0)
    sizes = [draw.randint(30, 200) for _ in range(30)]
    left = [f"v{n} " + "a" * size for n, size in enumerate(sizes)]
    right = [f"v{n} " + "b" * int(size * draw.uniform(1, 1.4)) for n, size in enumerate(sizes)]
    assert len(pairs_of(tmp_path, enumerate(left, 1), enumerate(right, 1))) == 30
    assert not caplog.text
    pairs = pairs_of(tmp_path, enumerate(left, 1), enumerate(change(right), 1))
    assert all(source.split()[0] == target.split()[0] for source, target in pairs)
    assert len(pairs) >= fewest
    assert "may number differently, in MRK 1" in caplog.text


def test_a_damaged_verse_is_left_out_and_named(tmp_path, caplog):
    right = [(1, r"Eins \f + \ft offen"), (2, "Zwei."), (2, "Drei."), (4, "Vier.")]
    assert pairs_of(tmp_path, enumerate(["One", "Two", "Three", "Four"], 1), right) == [
        ("Four", "Vier.")
    ]
    assert "line 4: this verse is left out, since a note" in caplog.text
    assert "line 6: this verse is left out, since its chapter has its number twice" in caplog.text
