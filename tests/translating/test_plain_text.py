import pytest
from scripted import scripted


def one(line, model=str, **options):
    (result,) = scripted(model, **options).translate_in_detail([line])
    return result


@pytest.mark.parametrize(
    "sentences",
    [
        ["The gate is shut.", "Dr. Lee has key no. 4.", "Call her."],
        ["门关了。", "她有钥匙。"],
        ['"Go!" he said.', "She went."],
        ["It costs 3.50 at the shop.", "Is that much?"],
    ],
)
def test_each_sentence_is_translated_on_its_own_line_with_its_indentation(sentences):
    translator = scripted(str.swapcase)
    line = "\t  " + ("" if sentences[0].endswith("。") else " ").join(sentences)
    assert translator.translate([line]) == [line.swapcase()]
    assert translator.shown == sentences


def test_no_split_shows_the_line_whole():
    translator = scripted(split=False)
    translator.translate(["It is shut. Call her."])
    assert translator.shown == ["It is shut. Call her."]


def test_sentences_are_joined_as_the_target_script_joins_them():
    words = {"It is shut.": "门关了。", "Call her.": "叫她。"}
    assert one("It is shut. Call her.", words.get).translation == "门关了。叫她。"
    back = {target: source for source, target in words.items()}
    assert one("门关了。叫她。", back.get).translation == "It is shut. Call her."


def test_capitals_are_translated_in_ordinary_case():
    words = {"Do not open the door": "Öffne die Tür nicht", "NATO and the EU": "NATO und die EU"}
    assert one("DO NOT OPEN THE DOOR", words.get).translation == "ÖFFNE DIE TÜR NICHT"
    assert one("NATO and the EU", words.get).translation == "NATO und die EU"


def test_a_changed_number_is_repaired():
    result = one("Send 1,100,117.05 now", lambda text: text.replace("117", "17").upper())
    assert result.translation == "SEND 1,100,117.05 NOW"
    assert ("copied" in result.repairs[0], result.warnings) == (True, [])


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("Send 1,100,117.05", "Sende 1.100.117,05"),
        ("Send 1,100,117.05", "Envoie 1\u202f100\u202f117,05"),
        ("Come at 7 pm", "Komm um 19 Uhr"),
        ("Buy 12 eggs", "اشتر ١٢ بيضة"),
    ],
)
def test_a_localised_number_is_left_alone(line, output):
    result = one(line, lambda _: output)
    assert (result.translation, result.warnings) == (output, [])


def test_an_echo_is_flagged_unless_it_is_a_name():
    assert "same as the source" in one("The boat leaves at dawn.").warnings[0]
    assert not one("Berlin").warnings


def test_a_blank_translation_gives_way_to_the_source():
    result = one("The boat leaves.", lambda _: " ")
    assert result.translation == "The boat leaves."
    assert "copied" in result.warnings[0]


def test_a_translation_far_too_short_is_flagged():
    assert (
        "shorter"
        in one("The boat leaves at dawn with all of us on it.", lambda _: "Ja.").warnings[0]
    )
