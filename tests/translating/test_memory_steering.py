"""A memory leads the starter model, which is real and small."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scripted import scripted
from support import write

import nmt
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.protection import protect
from nmt.translating.links import Linker
from nmt.translating.memory import TranslationMemory, examples, reading
from nmt.translating.memory.entries import word_stems
from nmt.translating.memory.examples import WORD_START, Example, show_pair
from nmt.translating.memory.leading import Lead
from nmt.translating.memory.omissions import Difference, doubtful_words
from nmt.translating.memory.votes import Voter, Votes
from nmt.translating.results import SentencePair

CARS = {
    "My car is red.": "Mein Wagen ist rot.",
    "The car is very old.": "Der Wagen ist sehr alt.",
    "I washed the car.": "Ich habe den Wagen gewaschen.",
    "Tom bought a new car.": "Tom hat einen neuen Wagen gekauft.",
}
NEW = ["My car is blue.", "Tom sold the car.", "The car is expensive."]
OTHERS = ["The cat is sleeping.", "We need more water.", "Where do you live?"]


def memory_file(tmp_path, pairs=CARS, name="memory.tsv"):
    return write(tmp_path / name, ["en\tde", *map("\t".join, pairs.items())])


def memory_of(*paths):
    return TranslationMemory([*paths], CorpusOptions(source_language="en", target_language="de"))


@pytest.mark.parametrize("engine", ["native", "torch"])
def test_the_memorys_word_is_used_in_new_sentences_and_nothing_else_changes(tmp_path, engine):
    plain = nmt.Translator.load(engine=engine)
    led = nmt.Translator.load(engine=engine, memory=memory_file(tmp_path))
    assert all("Auto" in line for line in plain.translate(NEW))
    results = led.translate_in_detail(NEW)
    assert all("Wagen" in each.translation and each.origin == "model" for each in results)
    assert all(each.examples and {m.source for m in each.examples} <= {*CARS} for each in results)
    assert led.translate(OTHERS) == plain.translate(OTHERS)


def test_the_result_depends_on_no_batch_thread_or_kept_state(tmp_path, monkeypatch):
    lines, path = [*NEW, *OTHERS, "Tom has a very old red car."], memory_file(tmp_path)
    together = nmt.Translator.load(memory=path).translate_in_detail(lines)
    monkeypatch.setattr(examples, "_MOST_BYTES", 4000)
    translator = nmt.Translator.load(memory=path)
    with ThreadPoolExecutor(3) as threads:
        alone = threads.map(lambda line: translator.translate_in_detail([line])[0], lines[::-1])
    assert [*alone][::-1] == together
    kept = translator._pipeline._leader()._reader._kept.values()
    assert 0 < sum(example.states.nbytes for example in kept) <= 4000


def test_what_is_learned_leads_the_next_sentence_until_it_is_forgotten():
    translator = nmt.Translator.load()
    before = translator.translate_in_detail([*NEW, *CARS])
    for pair in CARS.items():
        translator.learn(*pair)
    assert translator.translate(CARS) == [*CARS.values()]
    assert all("Wagen" in line for line in translator.translate(NEW))
    for source in CARS:
        translator.forget(source)
    assert translator.translate_in_detail([*NEW, *CARS]) == before


def test_corrections_overrule_the_files_and_earlier_corrections(tmp_path):
    old = {source: target.replace("Wagen", "Bus") for source, target in CARS.items()}
    translator = nmt.Translator.load(memory=memory_file(tmp_path, old))
    assert "Bus" in translator.translate(["My car is blue."])[0]
    translator.learn("My car is red.", "Mein Zug ist rot.")
    translator.learn("My car is red.", "Mein Wagen ist rot.")
    expected = ["Mein Wagen ist rot.", "Mein Wagen ist blau."]
    assert translator.translate(["My car is red.", "My car is blue."]) == expected


@pytest.mark.parametrize("pair", [("", "Leer"), ("Empty", " \n"), ("Bad \ud800", "Schlecht")])
def test_a_pair_that_cannot_be_learned_is_refused(pair):
    with pytest.raises(nmt.NmtError, match=r"The (source|target) is"):
        scripted().learn(*pair)


def test_sentences_that_pair_up_serve_alone_and_others_do_not():
    translator = scripted(lambda text: f"{text} MODEL")
    translator.learn("Close the door. Then wait a while.", "Tür schließen. Danach kurz warten.")
    long = "Wenn das Wetter es irgendwie erlaubt, gehen wir alle zusammen hinaus."
    translator.learn("Go. If the weather allows it at all, we all go out.", f"{long} Los.")
    assert translator.translate(["Then wait a while.", "Go."]) == [
        "Danach kurz warten.",
        "Go. MODEL",
    ]


def test_an_approved_translation_gains_and_loses_tags():
    translator = nmt.Translator.load()
    translator.learn("Close the door.", "Die Tür schließen.")
    translator.learn("Open the <i>window</i>.", "Das <i>Fenster</i> aufmachen.")
    lines = ["Close the <b>door</b>.", "Open the window.", "<b>Open</b> the window."]
    expected = [
        "Die <b>Tür</b> schließen.",
        "Das Fenster aufmachen.",
        "Das Fenster <b>aufmachen</b>.",
    ]
    assert translator.translate(lines) == expected


def test_a_glossary_wins_over_the_memory(tmp_path):
    glossary = write(tmp_path / "terms.csv", ["en,de", "car,Fahrzeug"])
    translator = nmt.Translator.load(memory=memory_file(tmp_path), glossary=glossary)
    assert all("Fahrzeug" in line and "Wagen" not in line for line in translator.translate(NEW))


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (
            "Copy <b>{a}</b> to {b}",
            "Nach {b} <b>{a}</b> kopieren",
            ("Copy XY to YZ", "Nach YZ XY kopieren"),
        ),
        ("%s and %s", "%s und %s", ("XY and YZ", "XY und YZ")),
        ("Hello {name}", "Hallo", None),
    ],
)
def test_a_pair_is_shown_with_stand_ins_and_without_tags(source, target, expected):
    assert show_pair(protect(source), protect(target), "XY") == expected


def test_an_example_is_read_without_its_access_key(tmp_path):
    memory = memory_of(memory_file(tmp_path, {"_Open the file": "Datei ö_ffnen"}))
    ((_, entry),) = memory.examples(protect("Open the folder"))
    assert (entry.source.text, entry.target.text) == ("Open the file", "Datei öffnen")


def test_examples_cover_different_words_and_need_more_than_a_small_one(tmp_path):
    pairs = {f"Rotate the photo {'very ' * count}fast": "x" for count in range(20)}
    memory = memory_of(memory_file(tmp_path, pairs | {"A thumbnail": "y", "In a box": "z"}))
    chosen = [
        entry.source.text for _, entry in memory.examples(protect("Rotate a photo thumbnail"))
    ]
    assert {"Rotate the photo fast", "A thumbnail"} == {*chosen[:2]}
    assert "In a box" not in chosen


def test_a_unit_in_another_case_is_another_word():
    assert word_stems("10 MBps", "en") != word_stems("10 Mbps", "en")
    assert word_stems("The Speed", "en") == word_stems("the speed", "en")


def votes_for(scores, is_lacking, state):
    """Of one example, whose tokens 1 and 2 come from its two words, in two unrelated states."""
    states, links = np.eye(3, 64, dtype=np.float16) * 8, np.eye(2, dtype=np.float32)
    example = Example(("", ""), [1, 2, 0], [WORD_START] * 3, scores, states, links)
    background = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    steers = Votes([Voter(example, 0, 1.0, is_lacking)], background)([], states[state].astype("f"))
    return {steer.token: steer.vote for steer in steers}


@pytest.mark.parametrize("surprise", [3.0, 12.0, 25.0])
def test_in_the_same_state_a_vote_makes_the_users_token_the_likeliest(surprise):
    votes = votes_for([-surprise, 0, 0], [False, False], state=0)
    assert votes.keys() == {1}
    assert math.exp(-surprise) * votes[1] > 10


def test_a_token_of_a_word_that_the_sentence_lacks_is_not_brought_in():
    assert math.exp(-12) * votes_for([-12.0, 0, 0], [True, False], state=0)[1] < 0.01


def test_examples_give_the_letters_and_the_capital_that_the_model_left_out():
    lead = Lead(None, [], ["Übersicht öffnen", "Ärger", "Örger"], True, "de")
    assert lead.mend("die ⁇bersicht, ⁇rger und ⁇") == "Die Übersicht, ⁇rger und ⁇"
    assert lead.mend("iPad") == "iPad"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(reading, "_WORTH_CACHING", 0)
    return tmp_path / "cache"


def recalled(path, text):
    found = memory_of(path).recall(protect(text), None)
    return found and found.target.text


def test_a_cached_index_is_used_until_its_file_changes(tmp_path, cache, monkeypatch):
    path = memory_file(tmp_path)
    assert recalled(path, "My car is red.") == "Mein Wagen ist rot."
    with monkeypatch.context() as patched:
        patched.setattr(reading, "read_corpus", None)
        assert recalled(path, "My car is red.") == "Mein Wagen ist rot."
    dates = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_text(path.read_text().replace("Wagen", "Karre"))
    os.utime(path, ns=dates)
    assert recalled(path, "My car is red.") == "Mein Karre ist rot."
    (index,) = (cache / "nmt/memories").iterdir()
    assert index.stat().st_mode & 0o077 == 0


def test_a_cached_index_follows_the_other_languages_file(tmp_path, cache):
    target = write(tmp_path / "de.json", ['{"a": "Speichern"}'])
    for source in "Save", "Store it":
        write(tmp_path / "en.json", [f'{{"a": "{source}"}}'])
        assert recalled(target, source) == "Speichern"


def test_the_cache_keeps_only_a_few_indexes(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_CACHED", 2)
    for name in "abcd":
        assert recalled(memory_file(tmp_path, name=f"{name}.tsv"), "My car is red.")
    assert len([*(cache / "nmt/memories").iterdir()]) == 2


def test_a_memory_needs_no_cache(tmp_path, cache):
    cache.write_text("a file, where the folder should be")
    assert recalled(memory_file(tmp_path), "My car is red.") == "Mein Wagen ist rot."


def test_an_outputs_drafts_do_not_lead_themselves(tmp_path):
    source, output = write(tmp_path / "en.json", ['{"a": "Save it"}']), tmp_path / "de.json"
    scripted(lambda _: "Erster Versuch").translate_file(source, output)
    second = scripted(lambda _: "Zweiter Versuch", glossary={"x": "y"}, memory=memory_of(output))
    second.translate_file(source, output, update=True)
    assert "Zweiter Versuch" in output.read_text()


@pytest.mark.parametrize(
    ("source", "target", "line"),
    [
        ("Take two tablets.", "Zwei Tabletten einnehmen.", "Do not take two tablets."),
        ("Open the window.", "Das Fenster aufmachen.", "Never open the window."),
        ("The car is not very old.", "Der Wagen ist nicht sehr alt.", "The car is very old."),
    ],
)
def test_an_example_neither_takes_nor_brings_a_negation(source, target, line):
    translator = nmt.Translator.load()
    translator.learn(source, target)
    (translation,) = translator.translate([line])
    assert ("ni" in translation.lower()) != ("ni" in target)


def test_attention_shows_a_word_that_is_left_out():
    source, linker = protect("The old dog is sleeping."), Linker(nmt.Translator.load().engine)
    targets = "Der Hund schläft.", "Der alte Hund schläft."
    pairs = [SentencePair(source, protect(target)) for target in targets]
    differences = [Difference({"old"}, set(), is_slight=True)] * 2
    assert doubtful_words(linker, pairs, differences, ("en", "de")) == [{1}, set()]


@pytest.mark.parametrize(
    ("source", "target", "line", "options"),
    [
        ("Go 5 miles", "5 Meilen (8 km) gehen", "Go 50 miles", {}),
        ("The pump has 3 legs", "Die Pumpe hat 3 Beine", "The pump has 5 legs", {"keep": "pump"}),
        (
            "A pump has 3 legs",
            "Pumpen haben 3 Beine",
            "A pump has 5 legs",
            {"glossary": {"pump": "Lader"}},
        ),
    ],
)
def test_a_near_match_that_may_be_wrong_is_left_to_the_model(source, target, line, options):
    translator = scripted(**options)
    translator.learn(source, target)
    assert translator.translate_in_detail([line])[0].origin == "model"
