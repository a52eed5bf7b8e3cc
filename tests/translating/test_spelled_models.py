"""Translating with a model that has learned its languages' spelling."""

import json
import shutil
from dataclasses import replace

import pytest
from orthographies import spelling_with
from scripted import Scripted, scripted
from support import FIXTURES, write

import nmt
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.protection import protect
from nmt.store.config import read_config, write_config
from nmt.store.families.pretrained.folder import notes_file
from nmt.store.finding import open_model
from nmt.text.scripts import PROXY
from nmt.translating.glossary import Glossary
from nmt.translating.memory import TranslationMemory

FAULTS = FIXTURES / "faults"
APOSTROPHES = (FAULTS / "n-apostrophes.bzd").read_text().splitlines()
SEVENS = (FAULTS / "n-seven.qaa").read_text().splitlines()


def spelled(model, source=None, target=None, glossary=None, **options):
    """From a language with the letter `source`, into one with the letter `target`."""
    letters = {"bzd": source, "es": target}
    spellings = {code: spelling_with(letter) for code, letter in letters.items() if letter}
    config = replace(
        scripted().config, source_languages=["bzd"], target_languages=["es"], spellings=spellings
    )
    terms = glossary and Glossary(glossary.items())
    return nmt.Translator(config, Scripted(model, True), terms, **options)


def test_seven_spellings_of_a_sentence_are_one_to_the_model():
    translator = spelled(lambda _: "Yo lo vi ayer.", "'")
    assert translator.translate(APOSTROPHES) == ["Yo lo vi ayer."] * len(APOSTROPHES)
    assert {*translator.engine.shown} == {APOSTROPHES[0]}


@pytest.mark.parametrize("usual", "'ʼ")
def test_they_all_find_the_memory(usual):
    memory = TranslationMemory([FAULTS / "n-mem.tsv"], CorpusOptions("bzd", "es"))
    translator = spelled(str, usual, memory=memory)
    results = translator.translate_in_detail(APOSTROPHES)
    assert {(each.translation, each.origin) for each in results} == {("Yo lo vi.", "memory")}
    assert all(map(translator.remembers, APOSTROPHES))
    (close,) = translator.translate_in_detail(["Yeꞌ tö ieꞌ sṹ kie."])[0].matches
    assert close.source == APOSTROPHES[0].replace("'", usual)


def test_what_is_learned_in_one_spelling_is_recalled_and_forgotten_in_another():
    translator = spelled(lambda _: "Del modelo.", "'", "ʼ")
    translator.learn(APOSTROPHES[5], "Lo vio O’Hara.")
    assert translator.translate(APOSTROPHES[:2]) == ["Lo vio O’Hara."] * 2
    translator.forget(APOSTROPHES[1])
    assert translator.translate(APOSTROPHES[:1]) == ["Del modelo."]


def test_a_term_is_found_in_any_spelling_and_only_as_a_whole_word():
    translator = spelled(
        lambda text: text.replace("tö", "de"), "'", glossary={"ieʼ": "él", "ka": "x"}
    )
    assert translator.translate(["Ka’a tö ie´ kie."]) == ["Ka'a de él kie."]


def test_a_model_without_a_spelling_is_shown_each_as_it_is():
    translator = spelled(lambda _: "Yo lo vi ayer.")
    translator.translate(APOSTROPHES[:5])
    assert translator.engine.shown == APOSTROPHES[:5]


def test_a_digit_that_is_a_letter_is_not_repaired_but_a_number_is():
    translator = spelled(lambda text: "Yo vi al perro" + " ⟦0⟧" * ("⟦0⟧" in text) + ".", "7")
    for result in translator.translate_in_detail(SEVENS):
        assert (result.translation, result.warnings, result.repairs) == ("Yo vi al perro.", [], [])
    assert sorted(translator.engine.shown) == sorted(SEVENS)
    assert translator.translate(["Ye7 tö 7 sṹ."]) == ["Yo vi al perro 7."]


def test_nor_is_it_a_new_number_in_the_target_or_in_a_name_that_is_copied():
    (result,) = spelled(lambda _: SEVENS[0], target="7").translate_in_detail(["Yo vi al perro."])
    assert (result.translation, result.warnings) == (SEVENS[0], [])
    (result,) = spelled(lambda _: "Yo vi a Di7.", "7").translate_in_detail(["Ye7 tö Di7 sṹ."])
    assert (result.translation, result.warnings) == ("Yo vi a Di7.", [])


@pytest.mark.parametrize("sign", "+@=?:|")
def test_a_word_with_a_sign_reaches_the_model_whole_and_once(sign):
    line = "YeQ kaQa tö {name} ieQ Toto buaQ".replace("Q", sign)
    translator = spelled(lambda _: "Yo vi a ⟦0⟧ con Toto, muy bien.", sign)
    (result,) = translator.translate_marked([protect(line)])
    assert translator.engine.shown == [line.replace("{name}", "⟦0⟧")]
    assert (result.translation, result.warnings) == ("Yo vi a {name} con Toto, muy bien", [])


def test_a_source_is_given_back_as_it_was_written():
    sentences = ["Ye’ tö yeʼ ye` tö ie` https://a.org/ye'.", "Ye´ tö <b>ie‘</b> ka’a kie."]
    translator = spelled(lambda _: "", "'", glossary={"ka'a": "casa"})
    (result,) = translator.translate_in_detail([" ".join(sentences)])
    assert [part.render() for part in result.segments.parts] == sentences
    assert [pair.source.render() for pair in result.sentences] == sentences
    assert not PROXY.search(str(vars(result)))


def test_kept_text_is_matched_and_copied_as_it_was_written():
    translator = spelled(lambda text: text.replace("tö", "de"), "'", keep="Di’ Kuri")
    assert translator.translate(["Ye’ tö Di’ Kuri."]) == ["Ye' de Di’ Kuri."]


def test_a_folder_keeps_its_spelling_and_scores_by_it(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    spellings = {"en": spelling_with("7"), "de": spelling_with("ʼ")}
    write_config(folder, replace(read_config(tiny), spellings=spellings))
    memory = write(tmp_path / "memory.tsv", ["red ka7a cat\tka’a katze rot"])
    translator = nmt.Translator.load(folder, memory=memory)
    assert translator.config.chosen_spellings == (spellings["en"], spellings["de"])
    assert len({each.total for each in translator.score(["cat"] * 2, ["ka'a", "kaʼa"])}) == 1
    (led,) = translator.translate_in_detail(["red ka7a cats"])
    assert [each.source for each in led.matches] == ["red ka7a cat"]
    assert not PROXY.search(str(vars(led)))

    stored = json.loads((folder / "config.json").read_text())
    stored["spellings"]["en"]["signs"] = {"]": ["end"]}
    (folder / "config.json").write_text(json.dumps(stored))
    with pytest.raises(NmtError, match="damaged"):
        nmt.Translator.load(folder)


def test_a_published_model_keeps_it_in_its_notes(pretrained, tmp_path):
    folder = shutil.copytree(pretrained("M2M-100"), tmp_path / "model")
    config = replace(open_model(folder).config, spellings={"de": spelling_with("7")})
    (folder / "nmt.json").write_bytes(notes_file(config))
    chosen = open_model(folder).for_languages("deu", "en").config.chosen_spellings
    assert (chosen.source, bool(chosen.target)) == (spelling_with("7"), False)
