import pytest
from scripted import scripted
from support import toy_pairs, train_tiny, write_pairs

from nmt.text.normalisation import composed, normalise_source, normalise_target
from nmt.text.sentences import sentence_starts
from nmt.training.data.augmentation import PairAugmenter


@pytest.mark.parametrize(
    "line",
    [
        "The fish is in\xa0the\u202foffice.",
        "The fi\xadsh is in the of\u200bfice.",
        "The ﬁsh is in the ofﬁce.",
        "The \u200efish\u2060 is in\u200d the \u2068office\u2069.",
    ],
)
def test_invisible_characters_change_no_translation(line):
    assert scripted(str.upper).translate([line]) == ["THE FISH IS IN THE OFFICE."]


def test_invisible_characters_change_no_training(tmp_path):
    clean = toy_pairs(60)
    marked = [(a.replace(" ", "\xa0", 1), b.replace("t", "t\xad")) for a, b in clean]
    one, other = (
        train_tiny(write_pairs(tmp_path / name, pairs), tmp_path / name / "model", steps=1).output
        for name, pairs in (("clean", clean), ("marked", marked))
    )
    assert (one / "run/corpus.tokens").read_bytes() == (other / "run/corpus.tokens").read_bytes()


def test_what_a_language_spells_with_stays():
    for word in "می\u200cخواهم", "ශ්\u200dරී", "👩\u200d🚀":
        assert normalise_source(word) == word
    assert normalise_target("Quoi\u202f?") == "Quoi\u202f?"


def test_a_long_run_of_marks_is_composed_in_pieces_and_none_is_lost():
    text = "e\u0301" * 600 + "x" + "\u0316\u0317" * 5000
    assert composed(text) == "é" * 600 + "x" + "\u0316\u0317" * 5000


@pytest.mark.parametrize("sentence", ["वह घर में है।", "அவர் வீட்டில் இருக்கிறார்.", "เขาอยู่ที่บ้าน"])
def test_augmentation_never_cuts_a_word(sentence):
    pair = "He is at home.", sentence
    for seed in range(20):
        _, target = PairAugmenter([pair], ["⟦0⟧"], seed).add_made_up_names(pair)
        assert {*sentence.rstrip("।.").split()} <= {*target.rstrip("।.").split()}


@pytest.mark.parametrize(
    ("term", "whole", "inside"),
    [
        ("학교", "나는 학교에서 왔다", "고등학교 학교장"),
        ("كتاب", "قرأت والكتاب هنا", "كتابة الاكتتاب"),
        ("घर", "वह घर में", "घरों में"),
        ("บ้าน", "เขาอยู่ที่บ้านนี้", "เขาอยู่ที่บ้านั้น"),
    ],
)
def test_a_term_matches_whole_words_in_any_script(term, whole, inside):
    found, missed = scripted(glossary={term: "TERM"}).translate([whole, inside])
    assert ("TERM" in found, "TERM" in missed) == (True, False)


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [
        ("fr", "Voici M. Dupont. Il parle à MM. Roux et Blanc.", 2),
        ("hi", "वह घर में है।वह सो रहा है।", 2),
        ("ar", "أين هو؟ هو في البيت.", 2),
        ("ko", "문이 열렸다. 개가 잔다.", 2),
    ],
)
def test_sentences_are_counted(language, text, count):
    assert 1 + len(sentence_starts(text, language)) == count
