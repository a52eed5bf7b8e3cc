"""What a model changes, adds or leaves untranslated is repaired or flagged."""

import pytest
from scripted import scripted

import nmt
from nmt.search.hypotheses import Hypothesis
from nmt.spans.names import lost_names
from nmt.text.faults import FaultKind
from nmt.text.sentences import sentence_starts
from nmt.translating.untranslated import is_copy, is_name, reworded


def one(line, model, **options):
    (result,) = scripted(model, **options).translate_in_detail([line])
    return result


def kinds(result):
    return [fault.kind for fault in result.faults]


@pytest.fixture(scope="module")
def starter():
    return nmt.Translator.load(threads=1)


@pytest.mark.parametrize(
    ("line", "output", "to", "expected"),
    [
        ("It is 7 miles away.", "Es ist 7 Kilometer weg.", "de", [FaultKind.UNIT_CHANGED]),
        ("It is 7 miles away.", "Es ist 7 km entfernt.", "de", [FaultKind.UNIT_CHANGED]),
        ("It is 7 miles away.", "Es ist 7 Meilen weg.", "de", []),
        ("It is 7 miles away.", "Это в 7 километрах.", "ru", [FaultKind.UNIT_CHANGED]),
        ("Pay in 30 days.", "Zahle in 30 Wochen.", "de", [FaultKind.UNIT_CHANGED]),
        ("Pay 500 dollars.", "Zahle 500 Euro.", "de", [FaultKind.UNIT_CHANGED]),
        ("Pay 500 dollars.", "Zahle uns 500 $.", "de", []),
        ("It has 5 GB.", "Il a bien 5 Go.", "fr", []),
        ("Walk 5 km.", "Geh 5 Kilometer.", "de", []),
        ("Walk 5 km.", "走5公里。", "zh", []),
        ("She is 20 years old.", "Sie ist jetzt schon 20.", "de", []),
        ("He came home late.", "Er kam um 11 nach Hause.", "de", [FaultKind.NUMBER_ADDED]),
        ("He came at eleven.", "Er kam erst um 11.", "de", []),
        ("He came at eleven.", "Er kam 1987 um 11.", "de", [FaultKind.NUMBER_ADDED]),
        ("He came in May.", "他5月来了。", "zh", []),
        ("He came in May.", "Er kam im Mai 201.", "de", [FaultKind.NUMBER_ADDED]),
        ("I wanted a cheap room.", "The room was very clean.", "de", [FaultKind.SOURCE_LANGUAGE]),
        ("I read The Lord of the Rings.", "Ich las The Lord of the Rings.", "de", []),
    ],
)
def test_what_is_flagged(line, output, to, expected):
    assert kinds(one(line, lambda _: output, to=to)) == expected


def test_a_unit_symbol_that_changes_is_copied():
    result = one("Take 5 mg a day.", lambda text: text.replace("mg", "g").upper().replace("G", "g"))
    assert (result.translation, result.warnings) == ("TAKE 5 mg A DAY.", [])


@pytest.mark.parametrize(
    ("line", "output", "to", "expected"),
    [
        ("Open the door…", "Tür öffnen.", "de", "Tür öffnen…"),
        ("Open the door…", "Tür öffnen...", "de", "Tür öffnen…"),
        ("Open the door...", "Tür öffnen", "de", "Tür öffnen..."),
        ("Ratio:", "Verhältnis", "de", "Verhältnis:"),
        ("Ratio:", "Rapport", "fr", "Rapport\xa0:"),
        ("Ratio:", "比例：", "zh", "比例："),
    ],
)
def test_a_final_ellipsis_or_colon_survives(line, output, to, expected):
    assert one(line, lambda _: output, to=to).translation == expected


def test_brackets_that_the_model_drops_are_put_round_their_words():
    def model(text):
        return "zeilenweise" if text == "in lines" else "Die Größe in Zeilen"

    assert one("The size (in lines)", model).translation == "Die Größe (in Zeilen)"


def test_a_copy_is_tried_again_as_a_sentence():
    result = one("open the door", lambda text: "Öffne die Tür." if text[-1] == "." else text)
    assert (result.translation, kinds(result)) == ("Öffne die Tür", [FaultKind.REWORDED])


def test_a_translation_made_with_repeats_blocked_is_flagged():
    translator = scripted()

    def search(requests, settings, progress=None):
        texts = ("Das Hotel war gut." if each.no_repeat else "ha " * 9 for each in requests)
        return [
            [Hypothesis(list(map(ord, text)), -1.0, blocked="ha" not in text)] for text in texts
        ]

    translator.engine.search = search
    (result,) = translator.translate_in_detail(["The price was fair."])
    assert (result.translation, kinds(result)) == ("Das Hotel war gut.", [FaultKind.LOOP_BLOCKED])


def test_part_of_the_source_is_a_copy():
    assert is_copy("New Application", "Application")
    assert not is_copy("New Application", "Neue Application")


def test_a_sentence_in_the_target_language_is_copied():
    result = one("It is late. Das ist nicht gut.", str.upper)
    assert result.translation == "IT IS LATE. Das ist nicht gut."
    assert FaultKind.IN_TARGET_LANGUAGE in kinds(result)
    quoting = "She said that das ist nicht gut."
    assert one(quoting, str.upper).translation == quoting.upper()


def test_the_model_cannot_go_on_after_a_final_colon():
    def model(text):
        return "Wähle eine Farbe: Uhr" if text.endswith(":") else "Wähle eine Farbe"

    assert one("Choose a colour:", model).translation == "Wähle eine Farbe:"


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("Good morning", ". – Guten Morgen", "Guten Morgen"),
        ("See the wiki.", "Siehe das Wiki .", "Siehe das Wiki."),
    ],
)
def test_stray_marks_are_removed(line, output, expected):
    assert one(line, lambda _: output).translation == expected


@pytest.mark.parametrize(
    "name",
    [
        "FoxyProxy",
        "iPhone",
        "OAuth",
        "db:seed",
        "notes.readme",
        "main.h",
        "4.x",
        "CSRF",
        "Shop.cart.max_size",
    ],
)
def test_a_name_that_is_spelled_as_no_word_is_survives(name):
    def model(text):
        return text.replace(name, name[:2]).replace("Check", "Prüfe").replace("first", "zuerst")

    result = one(f"Check {name} first.", model)
    assert (result.translation, result.warnings) == (f"Prüfe {name} zuerst.", [])


@pytest.mark.parametrize(
    ("source", "translation", "language"),
    [
        ("The IMF pays.", "Der IWF zahlt.", "en"),
        ("Do NOT pay.", "Zahle nicht.", "en"),
        ("Call McDonald.", "Позвони Макдональду.", "en"),
        ("Die LehrerInnen und Schüler:innen.", "The teachers and pupils.", "de"),
        ("Ngihlala eThekwini.", "I live in Durban.", "zu"),
    ],
)
def test_some_names_may_be_translated(source, translation, language):
    assert lost_names(source, translation, language, lambda word: word == "not") == []


@pytest.mark.parametrize("number", ["A.2.", "4.13.6."])
def test_a_sections_number_never_reaches_the_model(number):
    assert (
        one(f"{number} Why now?", lambda _: "Warum jetzt?").translation == f"{number} Warum jetzt?"
    )


def test_a_capitalised_label_is_not_a_name(starter):
    for result in starter.translate_in_detail(["Save", "Delete", "Add Comment", "Loading..."]):
        assert result.source.rstrip(".") not in result.translation or FaultKind.COPY in kinds(
            result
        )
    tokenizer = starter.engine.tokenizer
    assert is_name("Paris", tokenizer)
    assert reworded("Add Comment:", tokenizer, "en") == "Add comment."
    assert reworded("Microsoft Word", tokenizer, "en") == "Microsoft Word"


def test_a_pasted_term_is_reported_unless_it_is_kept_as_it_is():
    result = one("the gate of Acme", str.upper, glossary={"gate": "Tor", "Acme": "Acme"})
    assert [(fault.kind, fault.detail) for fault in result.faults] == [
        (FaultKind.TERM_PASTED, "Tor")
    ]


def test_a_time_zone_does_not_begin_a_sentence():
    assert sentence_starts("The rally is scheduled for 7 p.m. ET tonight.", "en") == []
    assert sentence_starts("It ends at 7 p.m. Then we eat.", "en") == [18]


def test_alternatives_change_no_translation(starter):
    subjects = "The old clerk", "Nobody in our village", "Her stubborn nephew", "The committee"
    endings = "mended the fence.", "denied the rumour twice.", "rows upstream.", "owes me 20 yen."
    lines = [f"{subject} {ending}" for subject in subjects for ending in endings]
    results = starter.translate_in_detail(lines, n_best=8)
    assert [result.translation for result in results] == starter.translate(lines)
    assert all("20" in each.translation for result in results[3::4] for each in result.alternatives)
