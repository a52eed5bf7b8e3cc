"""What is learned of a corpus's spelling, and how text is then read."""

import random
import unicodedata

import pytest
from orthographies import made_up_pairs, spelling_with, written

from nmt.spans.numbers import changed_numbers
from nmt.spans.respelling import read_text, respell
from nmt.text.look_alikes import APOSTROPHES
from nmt.text.normalisation import is_in_capitals
from nmt.text.scripts import PROXY
from nmt.text.sentences import sentence_starts
from nmt.text.spelling import SIGNS, Spelling, restore_signs
from nmt.text.spelling_learning import learn_spelling


def nfc(text):
    return unicodedata.normalize("NFC", text)


def test_each_sign_has_a_proxy_that_is_a_letter_and_comes_back():
    text = " ".join(f"a{sign}a" for sign in SIGNS)
    read = Spelling("LATIN", {}, {sign: ["middle"] for sign in SIGNS}).read(text)
    assert all(map(str.isalpha, read.split()))
    assert len({*PROXY.findall(read)}) == len(SIGNS)
    assert restore_signs(nfc(read)) == text


@pytest.mark.parametrize("usual", "'’ʼꞌ")
def test_every_apostrophe_becomes_the_commonest_whether_the_corpus_had_it_or_not(usual):
    spelling = spelling_with(usual, usual, "`", usual, "ʻ")
    for form in APOSTROPHES.replace("Ꞌ", ""):
        assert respell(f"Ye{form} tö ka{form}a ie{form}.", spelling) == (
            f"Ye{usual} tö ka{usual}a ie{usual}."
        )


@pytest.mark.parametrize(
    ("usual", "variant"),
    [
        ("ș", "ş"),
        ("ţ", "ț"),
        ("ŋ", "η"),
        ("ɨ", "i\u0335"),
        ("i\u0335", "ɨ"),
        ("+", "ɨ"),
        ("ǝ", "ә"),
        ("ə", "ǝ"),
        ("b\u0331", "b\u0320"),
        ("ë\u0320", "ë\u0331"),
        ("o", "\u043e"),
        ("o", "\u03bf"),
        ("꞉", ":"),
    ],
)
def test_a_variant_of_a_letter_becomes_the_commonest_form(usual, variant):
    for spelling in spelling_with(usual, usual, variant), spelling_with(usual):
        assert respell(nfc(f"tö ka{variant}a."), spelling) == nfc(f"tö ka{usual}a.")


def test_capitals_follow_and_other_scripts_are_left_alone():
    assert respell("Şi ŞI", spelling_with("ș")) == "Și ȘI"
    foreign = "tö η κόρη, Москва с м’ясо, iPhoneом"
    assert respell(foreign.replace("η ", ""), spelling_with("ŋ")) == foreign.replace("η ", "")
    assert respell("Timișoara", spelling_with("'")) == "Timișoara"


@pytest.mark.parametrize(
    ("letters", "usual", "variants", "kept"),
    [
        (("кптмнс", "аеиу"), "Ӏ", "ӏI1lІ", "Windows 10, 1 км, том II"),
        (("بتمنسر", "او"), "ی", "ي", "مسئله"),
        (("بتمنسر", "او"), "ك", "ک", "مسئله"),
    ],
)
def test_other_scripts_have_their_own_variants(letters, usual, variants, kept):
    pairs = made_up_pairs(300, 0, *letters)
    spelling = learn_spelling(written(pairs, usual, usual, variants[0]))
    for variant in variants:
        assert [respell(line, spelling) for line, _ in written(pairs[:9], variant)] == [
            line for line, _ in written(pairs[:9], usual)
        ]
    assert respell(kept, spelling) == kept


@pytest.mark.parametrize("usual", "'ʼ")
@pytest.mark.parametrize(
    "text",
    [
        "tö ‘kie ieQ tö’ kie.",
        "tö 'kie tö' yeQ kie.",
        "‘YeQ tö ieQ.’",
        "tö:‘kie tö’ yeQ",
        "tö ‚kie‘ tö ‘ieQ’",
        "‘Tö kie, on to the next line",
        "tö 5′ 30″ kie, 1’000",
        "yeQ `ls` https://a.org/ie’s/ieʼs {ye’} <a title='ie’'>ieQ</a> $ie’x",
    ],
)
def test_quotation_marks_and_spans_stay(usual, text):
    assert respell(text.replace("Q", "ꞌ"), spelling_with(usual)) == text.replace("Q", usual)


def test_a_closing_mark_is_told_from_the_same_character_as_a_letter():
    spelling = spelling_with("ʼ")
    assert respell("‘Ye’ tö ie’ kie’ tö ye’", spelling) == "‘Yeʼ tö ieʼ kie’ tö yeʼ"
    assert respell("‘Pa’ tö pi’.’", spelling) == "‘Paʼ tö piʼ.’"


def test_quotation_marks_do_not_become_the_letter_however_many_they_are():
    pairs = [(f"‘{a[:-1]} tö’, ‘kie’ ‘tö’ ‘kie’ ‘tö’", b) for a, b in written(made_up_pairs(), "ʼ")]
    spelling = learn_spelling(pairs)
    assert [respell(line, spelling) for line, _ in pairs] == [line for line, _ in pairs]
    assert respell("Ye’ tö", spelling) == "Yeʼ tö"


@pytest.mark.parametrize(("one", "other"), [("ʻ", "'"), ("ə", "ǝ"), ("ʼ", "ʻ")])
def test_forms_that_spell_different_words_stay_apart(one, other):
    own = written(made_up_pairs(), one)
    pairs = [*own, *written(made_up_pairs(100, 0, "fhlwv", "aoy", ("", "r")), other)]
    spelling = learn_spelling(pairs)
    assert [respell(line, spelling) for line, _ in pairs] == [line for line, _ in pairs]


def test_minimal_pairs_stay_apart_though_they_share_every_word():
    pairs, other_meanings = made_up_pairs(), str.maketrans("bdglrz", "fhjvwx")
    second = [(a, b.translate(other_meanings)) for a, b in written(pairs[:150], "ʻ")]
    assert "ʻ" not in learn_spelling(written(pairs, "ʼ") + second).usual_forms
    assert learn_spelling(written(pairs, "ʼ", "ʼ", "ʻ")).usual_forms["ʻ"] == "ʼ"


def test_a_form_that_the_model_knows_is_preferred():
    spelling = learn_spelling(written(made_up_pairs(), "ꞌ", "ꞌ", "'"), str.isascii)
    assert respell("yeꞌ", spelling) == "ye'"


@pytest.mark.parametrize("sign", "7+':@?=!|³")
def test_a_sign_that_serves_as_a_letter_is_one(sign):
    spelling = spelling_with(sign)
    assert spelling.letters == [sign]
    text = "YeQ tö kaQa ieQ Toto buaQ".replace("Q", sign)
    read = read_text(text, spelling)
    assert all(map(str.isalpha, read.split()))
    assert sentence_starts(read, None) == []
    assert is_in_capitals(read_text(text.upper(), spelling))
    assert restore_signs(read) == text


def test_real_numbers_and_stops_stay_what_they_are():
    numbers = ["7", "17", "7.5", "1977", "7", "27", "777"]
    read = spelling_with("7").read("Ye7 7 tö 17 7.5 ka1977 7km 27a 777 ie7")
    assert changed_numbers(read, "") == numbers
    read = spelling_with("?").read("Ye? tö? Ie? kie??")
    assert sentence_starts(read, None) == [len("Ye? tö? ")]
    assert read.count("?") == 2


def test_ordinary_text_has_no_such_letters():
    rng = random.Random(0)
    extras = [
        "mp3",
        "x86",
        "C++",
        "UTF8",
        "_File",
        "2nd",
        "3D",
        "sha1",
        "a@b.org",
        "key=value",
        "5km",
        "l'eau",
        "qu'il",
        "it's",
        "so:",
    ]
    pairs = [(a.replace("Q", ""), b) for a, b in made_up_pairs()]
    elided = (f"{rng.choice('ldcj')}'{a} {rng.choice(extras)} 1, 2, 3?" for a, _ in pairs)
    spelling = learn_spelling([(line, "") for line in elided])
    assert spelling.letters == []
    assert spelling.read("l’eau mp3") == "l'eau mp3"
    assert not learn_spelling([(f"我有{n}个mp3，a{n}b。", "") for n in range(99)])
    assert not learn_spelling([])
