"""USFM keeps its markers, and no text leaves its verse."""

import random
import re

import pytest
from scripted import backwards, rewritten, scripted
from support import FIXTURES, write

from nmt.errors import NmtError

STORY = (FIXTURES / "documents" / "story.usfm").read_text("utf-8")
HEAD = "\\id XXA A story\n\\c 1\n"


@pytest.fixture
def translate(tmp_path):
    def translate(text, model=str.upper):
        return rewritten(tmp_path / "a.usfm", HEAD + text, model).removeprefix(HEAD)

    return translate


def shown_to_the_model(tmp_path, text):
    translator = scripted(str.upper)
    translator.translate_file(write(tmp_path / "a.usfm", [text]), tmp_path / "b.usfm")
    return {*translator.shown}


def test_the_model_sees_whole_sentences_and_no_markers_or_references(tmp_path):
    shown = shown_to_the_model(tmp_path, STORY)
    assert shown >= {
        "In the spring the river rose over the fields.",
        "Some copies have the sea in this place.",
        "The people called to the Lord, and he clearly heard them.",
        "When the water covered our houses, we looked up to the mountains, and our children sang.",
        "The rain fell on the roofs and the wind broke the trees,",
        "but the morning came.",
        *("A boat on the river", "The sons of the miller", "The water rises", "The flood", "Selah"),
    }
    assert not re.search(r"[\\|\d]|Genesis|Psalm|printing|Anna|tests", " ".join(shown))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            r"\p \v 1 He left\f + \fr 1:1 \fk left: \ft Or \fq ran\f* the town.",
            r"\p \v 1 HE LEFT\f + \fr 1:1 \fk LEFT: \ft OR \fq RAN\f* THE TOWN.",
        ),
        (
            r"\p \v 1 He left.\f a \fr 1:1\fr* \ft See \xt Mark 2\xt* or \+nd Lord\+nd*.\ft*\f*",
            r"\p \v 1 HE LEFT.\f a \fr 1:1\fr* \ft SEE \xt Mark 2\xt* OR \+nd LORD\+nd*.\ft*\f*",
        ),
        (
            r"\p \v 1 \va 2\va* \vp 1b\vp* He said \tl talitha\tl* to her. \rq Mark 5\rq*",
            r"\p \v 1 \va 2\va* \vp 1b\vp* HE SAID \tl talitha\tl* TO HER. \rq Mark 5\rq*",
        ),
        (
            r"\p \v 1 Look. \fig Nets|nets.tif|col|||Men at work|Mark 1\fig*",
            r"\p \v 1 LOOK. \fig Nets|nets.tif|col|||MEN AT WORK|Mark 1\fig*",
        ),
        (
            r'\p \v 1 \zaln-s |x-lemma="a"\*\w the|x-n="1"\w*\zaln-e\* \zword old\zword* man',
            r'\p \v 1 \zaln-s |x-lemma="a"\*\w THE|x-n="1"\w*\zaln-e\* \zword OLD\zword* MAN',
        ),
        ("\\p\xa0\\v\xa01\xa0Go on", "\\p\xa0\\v\xa01\xa0GO ON"),
        (r'\periph Title page|id="title"', r'\periph TITLE PAGE|id="title"'),
        ("\\p\n\\v1 Ten days, //and\nten nights", "\\p\n\\v1 TEN DAYS, //AND TEN NIGHTS"),
        (
            "\\p \\v 1 \\wj Go home.\n\\v 2 Stay\\wj* there",
            "\\p \\v 1 \\wj GO HOME.\n\\v 2 STAY\\wj* THERE",
        ),
        (
            "\\ide CP-1252\n\\zmine a remark\n\\p \\v 1 Go",
            "\\ide UTF-8\n\\zmine a remark\n\\p \\v 1 GO",
        ),
        ("\\p \\v 1 Go\\f + \\ft now\n\\v 2 Stay", "\\p \\v 1 GO\\f + \\ft now\n\\v 2 STAY"),
    ],
)
def test_only_text_changes(translate, text, expected):
    assert translate(text) == expected


def test_no_word_leaves_its_verse_or_note_whatever_the_order(tmp_path):
    def words(text):
        notes = re.findall(r"\\f .*?\\f\*", text)
        parts = re.split(r"\\v |\\s1|\\c ", re.sub(r"\\f .*?\\f\*", " ", text))
        return [sorted(re.findall(r"\\?\+?\w+\*?", part.lower())) for part in parts + notes]

    def shuffled(text):
        return " ".join(random.Random(len(text)).sample(text.split(), len(text.split())))

    for model in backwards, shuffled:
        output = rewritten(tmp_path / "a.usfm", STORY, model)
        assert output != STORY
        assert words(output) == words(STORY)


def test_a_line_of_poetry_ends_at_a_comma_if_its_source_did(translate):
    text = "\\q1 \\v 1 When the water came,\n\\q2 we ran away."
    output = translate(text, lambda _: "When the water came today, we ran away.")
    assert output == "\\q1 \\v 1 When the water came today,\n\\q2 we ran away."


def test_a_model_cannot_write_a_marker_or_an_attribute(translate):
    output = translate("\\p \\v 1 \\w Stay here\\w*", lambda _: r"Bleib \v 2 hier|da")
    assert re.fullmatch(r"\\p \\v 1 \\w Bleib [^\\|]+da\\w\*", output)


@pytest.mark.parametrize("name", ["words.usfm", "words.sfm"])
def test_a_toolbox_file_is_refused(tmp_path, name):
    lines = [
        r"\id Frog story",
        r"\ref 001",
        r"\tx ù chìchi",
        r"\ge house dog",
        r"\ft The dog's house",
    ]
    with pytest.raises(NmtError, match="cannot translate without damage"):
        scripted().translate_file(write(tmp_path / name, lines), tmp_path / "out.txt")


def test_an_update_keeps_a_corrected_verse_and_renews_a_changed_footnote(tmp_path):
    source, output = write(tmp_path / "a.SFM", [STORY]), tmp_path / "b.SFM"
    scripted(str.upper).translate_file(source, output, update=True)
    output.write_text(output.read_text().replace("THE MORNING CAME", "der Morgen kam"))
    before = output.read_text()
    write(source, [STORY.replace("Some copies", "Few copies")])
    scripted(str.upper).translate_file(source, output, update=True)
    assert output.read_text() == before.replace("SOME COPIES", "FEW COPIES")
