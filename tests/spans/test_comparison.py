import pytest
from scripted import scripted

from nmt.spans.comparison import Comparison


def one(line, model, **options):
    (result,) = scripted(model, **options).translate_in_detail([line])
    return result


@pytest.mark.parametrize(
    ("source", "translation", "missing"),
    [
        ("It is -5 outside", "Es ist 5", ["-5"]),
        ("It is 5 outside", "Es ist -5", ["5"]),
        ("It is -5 outside", "Es ist −5", []),
        ("Pages 10-15", "Seiten 10 bis 15", []),
        ("Pi is 3.142", "Pi ist 3142", ["3.142"]),
        ("Pi is 3.142", "Pi ist 3,142", []),
        ("Take 0.125 g", "Nimm 125 g", ["0.125"]),
        ("Take .5 g", "Nimm 5 g", [".5"]),
        ("Buy 1,250", "Kauf 1.250", []),
        ("Buy 1,250.50", "Kauf 1 250,50", []),
        ("Take 1/2 cup", "Nimm 1 oder 2", ["1/2"]),
        ("Take ½ cup", "Nimm 1/2", []),
        ("We won 2-1", "Wir gewannen 2:1", []),
        ("On 2021-03-04", "Am 04.03.2021", []),
        ("At 04:00", "Um 04:09", ["04:00"]),
        ("I owe $20", "Ich schulde 20", ["$"]),
        ("I owe $20", "Ich schulde 20 Dollar", []),
        ("I owe £20", "Ich schulde 20 Euro", ["£"]),
        ("Up 5%", "Plus 5 Prozent", []),
        ("Take <5 mg", "Nimm >5 mg", ["<"]),
        ("It is 1e-5", "Es ist 1e5", ["1e-5"]),
        ("It is 5 °F", "Es ist 5 °C", ["°F"]),
        ("Take 5 µg", "Nimm 5 mg", ["µg"]),
        ("At 3 am", "Um 15 Uhr", ["3"]),
        ("Order XK-4471", "Bestelle 4471", ["XK-4471"]),
        ("Order XK-4471", "Bestelle XK 4471", []),
        ("COVID-19 is here", "Covid-19 ist da", []),
        ("A 20-year-old came 3rd", "Ein 20 Jahre alter wurde 3.", []),
        ("At 19h30", "Um 19 Uhr 30", []),
        ("Henry VIII ate", "Heinrich aß", ["VIII"]),
        ("In the XIX century", "Im 19. Jahrhundert", []),
        ("After World War II", "Nach dem Zweiten Weltkrieg", []),
        ("The size (in lines)", "Die Größe in Zeilen", ["()"]),
        ("The size (in lines)", "大小（行）", []),
        ("The file(s)", "Die Dateien", []),
        ("He lives in Москва now", "Er lebt jetzt dort", ["Москва"]),
    ],
)
def test_what_is_missing_from_a_translation(source, translation, missing):
    assert Comparison(("en", "de"), 1.1).missing(source, translation) == missing


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("zh", "我在NASA工作。"),
        ("ko", "나는 NASA에서 일한다."),
        ("ar", "أعمل في NASA."),
        ("ru", "Я в NASA"),
    ],
)
def test_a_latin_name_in_another_script_must_stay_and_is_no_line_of_capitals(language, source):
    assert Comparison((language, "en"), 1).missing(source, "I work there.") == ["NASA"]
    assert one(source, lambda _: "I work at NASA.").translation == "I work at NASA."


@pytest.mark.parametrize(
    "piece", ["555-0123", "1/2", "2021-03-04", "2-1", "-$20", "-5 °C", "3.142"]
)
def test_a_number_is_repaired_as_one_piece(piece):
    result = one(
        f"take {piece} now", lambda text: text.upper() if "⟦" in text else "NIMM DAS JETZT"
    )
    assert (result.translation, result.warnings) == (f"TAKE {piece} NOW", [])
    assert result.repairs


def test_what_a_model_drops_after_a_pause_is_translated_by_itself():
    result = one(
        "Please send me a letter... there were no trains.", lambda t: t.split("... ")[0].upper()
    )
    assert result.translation == "PLEASE SEND ME A LETTER... THERE WERE NO TRAINS."
    assert (len(result.repairs), result.warnings) == (1, [])


@pytest.mark.parametrize(
    ("to", "whole", "half"),
    [
        ("de", "Der alte Mann öffnete die Tür und ging in den Garten.", "Der alte Mann öffnete."),
        ("zh", "老人打开了门，然后走进了花园。", "老人打开了门。"),
        ("ko", "노인은 문을 열고 정원으로 들어갔습니다.", "노인은 문을 열었다."),
    ],
)
def test_a_dropped_clause_is_flagged_in_any_script(to, whole, half):
    line = "The old man opened the door and went into the garden."
    assert not one(line, lambda _: whole, to=to).warnings
    assert "shorter" in one(line, lambda _: half, to=to).warnings[0]


@pytest.mark.parametrize(
    "output", ["Eine 5 %ige Lösung.", "Fiyatlar %50 arttı.", "Es ist a < b, so."]
)
def test_prose_that_looks_like_syntax_is_kept(output):
    result = one(f"Prices went up {''.join(filter(str.isdigit, output))}.", lambda _: output)
    assert (result.translation, result.warnings) == (output, [])


@pytest.mark.parametrize("extra", ["{other}", "⟦0⟧", "<b>", "https://example.org", "}"])
def test_nothing_is_removed_without_a_warning(extra):
    result = one("Hello {user}", lambda _: f"Hallo ⟦0⟧ {extra}")
    assert result.translation == "Hallo {user}"
    assert "removed" in result.warnings[-1]
