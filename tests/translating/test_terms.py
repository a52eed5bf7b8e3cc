import re
from functools import cache

import pytest
from scripted import scripted
from support import cli, write

import nmt
from nmt.text.articles import agreeing_words
from nmt.text.faults import Fault, FaultKind
from nmt.text.inflection import is_form_of, plurals_of
from nmt.translating.glossary import Glossary
from nmt.translating.terms.writer import TermWriter


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("open the gate now", "OPEN THE Tor NOW"),
        ("open the garden gate now", "OPEN THE Gartentür NOW"),
        ("the gateway", "THE GATEWAY"),
        ("Gate first, then Gate", "Tor FIRST, THEN Tor"),
        ("two gates, one gated", "TWO Tor, ONE GATED"),
        ("the Garden Gates", "THE Gartentür"),
        ("the garden <b>gate</b> here", "THE <b>Gartentür</b> HERE"),
        ("<i>a garden</i> gate here", "<i>A Gartentür</i> HERE"),
        ("Go on. Gate two", "GO ON. Tor TWO"),
        ("gate", "Tor"),
        ("It can't go", "IT CAN'T GO"),
        ("我的钥匙在这", "我的Schlüssel在这"),
    ],
)
def test_a_term_matches_whole_words_longest_first(line, expected):
    terms = {
        "gate": "Tor",
        "garden gate": "Gartentür",
        "钥匙": "Schlüssel",
        "IT": "EDV",
        "can": "Dose",
    }
    assert scripted(str.upper, glossary=terms).translate([line]) == [expected]


def test_a_term_appears_whatever_the_model_does():
    (output,) = scripted(lambda _: "nie und nimmer", glossary={"gate": "Tor"}).translate(
        ["a gate by a gate"]
    )
    assert sorted(output.split()) == ["Tor", "Tor", "nie", "nimmer", "und"]


def test_a_term_that_the_model_gets_right_is_never_hidden_from_it():
    translator = scripted(lambda _: "das Tor", glossary={"gate": "Tor"})
    assert translator.translate(["the gate"]) == ["das Tor"]
    assert translator.shown == ["the gate"]


@pytest.mark.parametrize(
    ("to", "term", "output", "stands"),
    [
        ("de", "Haus", "in den Häusern", True),
        ("de", "rotes Tor", "die roten Tore", True),
        ("de", "Tor", "die Torte", False),
        ("de", "Datei", "die Daten", False),
        ("de", "iPhone", "das iphone", False),
        ("ru", "файл", "нет файлов", True),
        ("fr", "portail", "Portails ouverts", True),
        ("hch", "kiekari", "kiekarite", True),
    ],
)
def test_an_inflected_form_of_the_target_term_stands(to, term, output, stands):
    (result,) = scripted(lambda _: output, to, {"gate": term}).translate_in_detail(["the gates"])
    assert (result.translation == output) == stands
    assert any("glossary's form" in warning for warning in result.warnings) != stands


def test_a_term_with_one_side_is_refused(tiny, tmp_path):
    glossary = write(tmp_path / "terms.tsv", ["dog\tHund", "cat\t", "fish\tFisch"])
    result = cli("translate", "-m", tiny, "--glossary", glossary, stdin="cat")
    assert (result.exit_code, "terms.tsv" in result.stderr, "'cat'" in result.stderr) == (
        1,
        True,
        True,
    )


def test_the_output_may_not_replace_a_glossary(tiny, tmp_path):
    glossary = write(tmp_path / "terms.tsv", ["dog\tHund"])
    assert (
        cli("translate", "-m", tiny, "--glossary", glossary, "-o", glossary, stdin="x").exit_code
        == 1
    )
    assert glossary.read_text() == "dog\tHund\n"


def test_the_digest_changes_only_with_the_entries_that_count():
    gate, door, other_gate = ("gate", "Tor"), ("door", "Tür"), ("gate", "Pforte")
    digest = Glossary([gate, door]).digest
    assert Glossary([door, gate]).digest == Glossary([other_gate, door, gate]).digest == digest
    for entries in [gate], [gate, door, other_gate], [("Gate", "Tor"), door]:
        assert Glossary(entries).digest != digest


def test_an_engine_that_cannot_steer_is_shown_the_term_before_it_is_pasted():
    model = {"open the gate": "mach die Pforte auf", "open the Tor": "mach das Tor auf"}
    translator = scripted(model.get, glossary={"gate": "Tor"})
    (result,) = translator.translate_in_detail(["open the gate"])
    assert (result.translation, result.warnings) == ("mach das Tor auf", [])


def test_only_the_term_that_is_still_missing_is_pasted():
    def model(text):
        return "das Tor im " + ("⟦0⟧" if "⟦0⟧" in text else "Gehege")

    translator = scripted(model, glossary={"gate": "Tor", "fence": "Zaun"})
    (result,) = translator.translate_in_detail(["the gate in the fence"])
    assert result.translation == "das Tor im Zaun"
    assert result.faults == (Fault(FaultKind.TERM_PASTED, "Zaun"),)


def test_a_number_that_is_part_of_a_term_is_not_missed():
    translator = scripted(lambda _: "ein Viertaktmotor", glossary={"4-stroke": "Viertaktmotor"})
    (result,) = translator.translate_in_detail(["a 4-stroke"])
    assert (result.translation, result.warnings, len(translator.shown)) == (
        "ein Viertaktmotor",
        [],
        1,
    )


@pytest.mark.parametrize(
    ("source", "output", "stands"),
    [
        ("the outlet valve", "das Auslassventil", True),
        ("the valve cover", "der Ventildeckel", True),
        ("the cover of the valve", "der Ventildeckel", True),
        ("open the valve", "öffne das Auslassventil", False),
        ("open the valve", "öffne den Ventildeckel", False),
        ("the valve cover", "der Ventilator", False),
        ("the outlet valve", "das AuslassVentil", False),
    ],
)
def test_a_term_stands_in_a_compound_only_where_the_source_has_one(source, output, stands):
    translator = scripted(lambda _: output, glossary={"valve": "Ventil"})
    assert (translator.translate([source]) == [output]) == stands


@pytest.mark.parametrize(
    ("word", "base", "language", "is_noun", "expected"),
    [
        ("Schläuchen", "Schlauch", "de", False, True),
        ("Zentren", "Zentrum", "de", False, True),
        ("Kühlung", "Kühler", "de", False, False),
        ("Schalten", "Schalter", "de", False, False),
        ("Schrauber", "Schraube", "de", False, False),
        ("sauvegardez", "sauvegarder", "fr", False, True),
        ("carte", "carter", "fr", True, False),
        ("chevaux", "cheval", "fr", True, True),
    ],
)
def test_another_word_with_the_same_stem_is_no_form(word, base, language, is_noun, expected):
    assert is_form_of(word, base, language, is_noun) == expected


@pytest.mark.parametrize(
    ("language", "noun", "plural"),
    [
        ("de", "Schlauch", "Schläuche"),
        ("de", "Buch", "Bücher"),
        ("de", "Boden", "Böden"),
        ("de", "Pumpe", "Pumpen"),
        ("de", "Zentrum", "Zentren"),
        ("de", "O-Ring", "O-Ringe"),
        ("fr", "cheval", "chevaux"),
        ("es", "botón", "botones"),
    ],
)
def test_a_nouns_plural_is_among_those_that_are_tried(language, noun, plural):
    assert plural in plurals_of(noun, language)


@cache
def starter(engine):
    return nmt.Translator.load(engine=engine, device="cpu", threads=1)


def with_glossary(terms, engine="auto"):
    plain = starter(engine)
    return nmt.Translator(plain.config, plain.engine, Glossary(terms.items(), "en"))


# The starter's own words have another gender, or another plural. It knows these nouns well.
TERMS = {"car": "Bus", "house": "Wohnung", "dog": "Köter", "book": "Heft", "work": "Beruf"}
AGREEING = {
    "The car is red.": "Der Bus ist rot.",
    "The house is small.": "Die Wohnung ist klein.",
    "I have two books.": "Ich habe zwei Hefte.",
}


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_the_model_writes_a_term_with_its_article_and_ending(engine):
    assert not {*starter(engine).translate(AGREEING)} & {*AGREEING.values()}
    results = with_glossary(TERMS, engine).translate_in_detail(AGREEING)
    assert [(each.translation, each.warnings) for each in results] == [
        (expected, []) for expected in AGREEING.values()
    ]


def test_a_verb_that_is_spelled_like_a_term_is_left_alone_and_reported():
    line = "We work in the house."
    (result,) = with_glossary(TERMS).translate_in_detail([line])
    assert ("arbeiten" in result.translation, "Wohnung" in result.translation) == (True, True)
    assert result.faults == (Fault(FaultKind.TERM_OTHER_SENSE, "work"),)


LINES = [
    *AGREEING,
    "My <b>dog</b> sleeps in {name}'s house.",
    "THE CAR IS HERE",
    "The dog saw another dog.",
    "Books",
    "Tom likes his work.",
]


def test_each_term_is_used_whatever_the_batch():
    translator = with_glossary(TERMS)
    together = translator.translate(LINES)
    assert together == [translator.translate([line])[0] for line in LINES]
    for line, output in zip(LINES, together, strict=True):
        for source, target in TERMS.items():
            assert output.lower().count(target.lower()) == line.lower().count(source), output
    assert ("<b>Köter</b>" in together[3], together[4].isupper()) == (True, True)


def test_alternatives_have_the_term_and_scores_that_are_probabilities():
    (result,) = with_glossary(TERMS).translate_in_detail(["The house is small."], n_best=4)
    assert len(result.alternatives) > 1
    assert all("Wohnung" in each.translation and each.score < 0 for each in result.alternatives)


def test_a_term_outweighs_what_the_memory_has_for_it():
    translator = with_glossary(TERMS)
    translator.learn("The house is very cold.", "Das Haus ist sehr kalt.")
    (result,) = translator.translate_in_detail(["The house is very small."])
    assert (result.translation, result.warnings) == ("Die Wohnung ist sehr klein.", [])


def test_letters_that_the_model_lacks_are_taken_from_the_term(pretrained):
    engine = nmt.Translator.load(
        pretrained("NLLB-200"), source_language="en", target_language="de"
    ).engine
    writer = TermWriter(engine, "de")
    assert engine.tokenizer.unknown in writer.encode("Ǿter")
    assert writer.restore_letters("der ⁇ter ⁇ hier", "Ǿter") == "der Ǿter ⁇ hier"
    assert (writer.can_write("Ǿter"), writer.can_write("钥匙")) == (True, False)


def test_a_term_that_the_model_cannot_write_is_pasted_and_reported(pretrained):
    plain = nmt.Translator.load(pretrained("NLLB-200"), source_language="en", target_language="de")
    translator = nmt.Translator(plain.config, plain.engine, Glossary([("dog", "狗狗")]))
    (result,) = translator.translate_in_detail(["big dog eats"])
    assert "狗狗" in result.translation
    assert Fault(FaultKind.TERM_PASTED, "狗狗") in result.faults


@pytest.mark.parametrize(
    ("language", "before", "own", "other"),
    [
        ("de", "Ich sehe das ", "das ", "den "),
        ("de", "Ein neues ", "Ein neues ", "Eine neue "),
        ("de", "mit einem großen roten ", "einem großen roten ", "einer großen roten "),
        ("de", "Wir haben einen ", "einen ", "eine "),
        ("de", "Es liegt in der ", "in der ", "im "),
        ("fr", "Ouvrez l'", "l'", "la "),
        ("es", "la tapa del ", "del ", "de la "),
    ],
)
def test_an_article_is_tried_in_each_gender_with_its_adjectives(language, before, own, other):
    first, *others = agreeing_words(before, language)
    assert (first, other in others) == (own, True)


def test_other_words_before_a_term_are_not_taken_for_articles():
    assert agreeing_words("Wir brauchen ", "de") == agreeing_words("Ich sehe das ", "hch") == []


def test_two_terms_side_by_side_become_one_compound():
    (output,) = with_glossary({"garden": "Park", "door": "Pforte"}).translate(
        ["The garden door is open."]
    )
    assert re.search("Die Parks?(p|-P)forte ", output), output
