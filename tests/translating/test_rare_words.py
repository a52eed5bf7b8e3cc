"""Words that a small model has not learned: copied, or taken from its dictionary."""

import pytest
from scripted import backwards, rewritten, scripted

from nmt.store.aids import Aids, WordList

KNOWN = ["the", "a", "sees", "hunte", "water", "house", "in"]
ENTRIES = [("tapir", "naí"), ("tapir", "danta"), ("water lily", "dì wö"), ("ox", "vaka")]
UNKNOWN = "a word that the model has never seen is left as it is: "


def model(text):
    """Marks each word that it is shown."""
    return " ".join(word if "⟦" in word else f"x{word}" for word in text.split())


def translator(known=KNOWN, translate=model, **options):
    return scripted(translate, aids=Aids(words=WordList(known, ENTRIES)), **options)


@pytest.mark.parametrize(
    ("line", "shown", "expected"),
    [
        ("the hunter sees a quetzal", "the hunter sees a ⟦0⟧", "xthe xhunter xsees xa quetzal"),
        ("the hunters", "the hunters", "xthe xhunters"),  # a new form of a word that it knows
        ("a yak", "a yak", "xa xyak"),  # too short to be copied
        ("a tapir sees the ox", "a ⟦0⟧ sees the ⟦1⟧", "xa naí xsees xthe vaka"),
        ("the tapirs", "the ⟦0⟧", "xthe naí"),
        ("a water lily", "a ⟦0⟧", "xa dì wö"),
        ("water, lily", "water, ⟦0⟧", "xwater, lily"),
        ("Tapirs in water", "⟦0⟧ in water", "Naí xin xwater"),
        ("<b>Tapirs</b> in water", "⟦0⟧ in water", "<b>Naí</b> xin xwater"),
        ("a quetzal-toucan", "a ⟦0⟧", "xa quetzal-toucan"),
        ("the hunter sees Tapir", "the hunter sees ⟦0⟧", "xthe xhunter xsees Tapir"),  # a name
        ("the tapired", "the ⟦0⟧", "xthe tapired"),  # no plural of the headword
        ("a {name} sees a tapir", "a ⟦0⟧ sees a ⟦1⟧", "xa {name} xsees xa naí"),
    ],
)
def test_the_model_is_shown_a_placeholder_for_each_rare_word(line, shown, expected):
    own = translator()
    assert own.translate([line]) == [expected]
    assert own.shown == [shown]


def test_a_copied_word_gets_a_warning_unless_it_is_a_name_and_an_entry_gets_a_note():
    (result,) = translator().translate_in_detail(["Quetzals in the house Ramona sees a tapir"])
    assert result.warnings == [UNKNOWN + "Quetzals"]
    assert result.repairs == ["pasted in from the model's dictionary: tapir = naí"]
    assert result.sentences[0].source.render() == result.source
    assert not result.marked.spans


@pytest.mark.parametrize("line", ["tapir", "the tapir"])
def test_a_translation_may_be_nothing_but_an_entry(line):
    assert translator(translate=lambda _: "⟦0⟧").translate([line]) == ["naí"]


def test_a_word_that_the_model_drops_is_put_back():
    own = translator(translate=lambda _: "yo se ve")
    assert "naí" in own.translate(["a tapir sees"])[0]
    assert len(own.shown) == 1


def test_with_only_a_dictionary_no_word_is_copied():
    assert translator(known=[]).translate(["a quetzal sees a tapir"]) == [
        "xa xquetzal xsees xa naí"
    ]


def test_the_users_memory_and_glossary_come_first():
    own = translator()
    own.learn("one tapir and one quetzal", "ein Tapir und ein Quetzal")
    own.translate(["a tapir sees a quetzal"])
    assert own.shown == ["a tapir sees a quetzal"]
    (line,) = translator(glossary={"tapir": "anta"}).translate(["a tapir sees"])
    assert "anta" in line
    assert "naí" not in line


def test_an_entry_stays_text_inside_its_tags(tmp_path):
    aids = Aids(words=WordList(KNOWN, [("tapir", "a<b")]))
    page = rewritten(tmp_path / "a.html", "<p>a <b>tapir</b> sees</p>", backwards, aids=aids)
    assert "<b>a&lt;b</b>" in page


def test_a_tag_inside_a_word_does_not_split_it():
    own = translator()
    own.translate(["a quet<b>zalcoatl</b> sees"])
    assert own.shown == ["a quetzalcoatl sees"]
