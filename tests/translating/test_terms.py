import pytest
from scripted import scripted
from support import cli, write

from nmt.translating.glossary import Glossary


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
