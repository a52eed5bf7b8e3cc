"""Whatever is not a word comes through, whether or not its syntax is known."""

import pytest
from scripted import backwards, rewritten, scripted

from nmt.spans.codes import protect_codes
from nmt.spans.protection import protect

SIGNED = [
    *("[X6X]", ":count", "%,d", "%2$,d", "%,.2f", "%1$(name)@", "%2$(count)lld", "%^a", "%:z"),
    *("Ctrl+Shift+S", "C++", "$1", "@@item@@", "~user~", "#name#", "§place§", "¤thing¤", "!name!"),
    *(
        "((name))",
        "&name&",
        "?1",
        "::name",
        "{{PLURAL:$1|book|books}}",
        "[os.path][]",
        "x^2",
        "LANG='C'",
    ),
]


def only_words(text):
    """A model that loses all but plain words and stand-ins."""
    words = (word.strip("(),.") for word in text.split())
    return " ".join(w.upper() for w in words if (w.islower() and w.isalpha()) or w.startswith("⟦"))


@pytest.mark.parametrize("code", [*SIGNED, "XK-4471", "3kB", "H2O", "VIII", "5 mg", "45 Nm"])
def test_a_code_comes_through_a_model_that_knows_only_words(code):
    (result,) = scripted(only_words).translate_in_detail([f"send the {code} to them today"])
    assert (result.translation, result.warnings) == (f"SEND THE {code} TO THEM TODAY", [])


@pytest.mark.parametrize("code", SIGNED)
def test_a_code_with_a_sign_is_never_shown_and_leaves_the_sentence_its_punctuation(code):
    translator = scripted(str.upper)
    assert translator.translate([f"Send {code}, (or {code})."]) == [f"SEND {code}, (OR {code})."]
    assert translator.shown in (["Send ⟦0⟧, (or ⟦1⟧)."], ["Send 25, (or 36)."])


@pytest.mark.parametrize(
    "text",
    [
        "R&D costs US$5, or £1.5bn: 20% of #1, and/or ~30 (e.g. 18+).",
        "The file(s) of [the] well-known o'clock, f**k, EU:s, ka:n!",
        "Next> File>Open a + b = c, 2+2=4, a 50%-off sale at 20°C for $1 million",
        "Width(%) is 0=no, 1=yes",
        "Take %d% of {a}/{b}, #{c}'s and ({d}).",
    ],
)
def test_prose_has_no_codes(text):
    assert protect_codes(protect(text), lambda _: False) == protect(text)


def test_a_sign_that_the_language_spells_with_is_a_letter():
    assert not protect_codes(protect("m+k+ p+ta"), "+".__eq__).spans


def test_words_between_unknown_marks_are_translated():
    lines = ["(1)[one book];(2-7)[a few books];(7-inf)[a lot];", "Say [X4X]red dog[X14X] now"]
    assert scripted(str.upper).translate(lines) == [
        "(1)[ONE BOOK];(2-7)[A FEW BOOKS];(7-inf)[A LOT];",
        "SAY [X4X]RED DOG[X14X] NOW",
    ]


def test_an_unknown_positional_placeholder_keeps_its_turn():
    assert scripted(backwards).translate(["%s has %,d"]) == ["%s has %,d"]


def test_a_codes_apostrophes_stay_escaped():
    line = "{n, plural, other {set LANG=''C'' now}}"
    assert scripted(str.upper).translate([line]) == ["{n, plural, other {SET LANG=''C'' NOW}}"]


def test_a_key_combination_in_a_document_stays_together(tmp_path):
    keys = "<kbd>Ctrl</kbd> + <kbd>Alt</kbd> + <kbd>Q</kbd>"
    assert rewritten(tmp_path / "a.md", f"press {keys} now", backwards) == f"now {keys} press"


@pytest.mark.parametrize("line", ["II. The dog", "(iv) The dog", "XK-4471", "IV"])
def test_a_numbering_or_a_lone_code_is_not_shown(line):
    translator = scripted(lambda _: "Der Hund")
    assert translator.translate([line]) == [line.replace("The dog", "Der Hund")]
    assert set(translator.shown) <= {"The dog"}


@pytest.mark.parametrize(
    "count", ["%d", "%1$d", "%lld", "%,d", "%(n)d", "{{count}}", "{n}", "%{count}", ":count"]
)
def test_a_count_is_shown_as_a_number(count):
    translator = scripted(str.upper)
    assert translator.translate([f"{{who}} has {count} dogs"]) == [f"{{who}} HAS {count} DOGS"]
    assert translator.shown == ["⟦0⟧ has 25 dogs"]


def test_each_count_has_its_own_number_and_a_singular_has_one():
    translator = scripted(backwards)
    lines = ["{n} of 25 and {total}", "{n, plural, one {# dog} other {# dogs}}"]
    assert translator.translate(lines)[0] == "{total} and 25 of {n}"
    assert translator.shown[:3] == ["36 of 25 and 47", "1 dog", "25 dogs"]


def test_a_count_that_the_model_spells_out_is_hidden_after_all():
    model = {"25 dogs": "Viele Hunde", "⟦0⟧ dogs": "⟦0⟧ Hunde"}
    assert scripted(model.get).translate(["%d dogs"]) == ["%d Hunde"]
