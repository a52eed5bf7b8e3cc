"""What a weak model keeps beside its weights, and that it keeps only what helps."""

import random
import shutil
from collections import Counter

import pytest
from sacrebleu import corpus_chrf
from support import TINY, write

import nmt
from nmt.errors import NmtError
from nmt.server.loading import LoadOptions, load_models
from nmt.store.aids import read_aids
from nmt.training.run.aids import _occurrences

_RNG = random.Random(0)
# Too many words for a tiny model to learn in a few steps. Each starts differently.
MEANINGS = {
    "".join(_RNG.choices("ptkmnsaeiu", k=7)): "".join(_RNG.choices("bdglrzao", k=7))
    for _ in range(260)
}
COMMON, RARE = [*MEANINGS][:200], [*MEANINGS][200:]


def rows(sentences):
    pairs = ((" ".join(each), " ".join(map(MEANINGS.get, each))) for each in sentences)
    return ["en\tde", *map("\t".join, pairs)]


TRAIN = [_RNG.sample(COMMON, 4) for _ in range(150)]
# Each is a training sentence with one word more, which the corpus lacks.
NEAR = [[*sentence, word] for sentence, word in zip(TRAIN, RARE, strict=False)]
DEV, TEST = NEAR[:40], NEAR[40:]


def train(folder, entries=(), **options):
    given = {"corpus": write(folder / "all.tsv", rows(TRAIN)), "output": folder / "model"}
    if entries:
        given["dictionary"] = write(folder / "words.tsv", ["en\tde", *map("\t".join, entries)])
    settings = TINY | {"width": 32, "batch_tokens": 256, "validations": 1}
    dev = write(folder / "dev.tsv", rows(DEV))
    return nmt.train(**given, dev=dev, steps=60, set=settings, device="cpu", **options).output


def aids_of(model, language="de"):
    return read_aids(model, nmt.Translator.load(model, target_language=language).config)


def chrf(translator):
    sources, references = zip(*(row.split("\t") for row in rows(TEST)[1:]), strict=True)
    return corpus_chrf(translator.translate(sources), [references]).score


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    return train(tmp_path_factory.mktemp("aids"), [(word, MEANINGS[word]) for word in RARE])


def test_a_weak_model_is_better_with_its_aids_and_works_without_them(weak, tmp_path, caplog):
    assert aids_of(weak).memory
    assert len(aids_of(weak).words.entries) == len(RARE)
    translator = nmt.Translator.load(weak)
    shared = shutil.copytree(weak, tmp_path / "shared", ignore=shutil.ignore_patterns("run"))
    assert chrf(translator) > chrf(nmt.Translator.load(shared)) + 20
    assert "shared translates less well" in caplog.text
    models = load_models([weak], LoadOptions([], [], "utf-8", "auto", "cpu", None))
    ((_, served),) = models.loaded
    assert chrf(served) == chrf(translator)


def test_the_corpus_leads_but_is_never_shown(weak):
    translator = nmt.Translator.load(weak)
    translator.learn(f"{TEST[0][0]} {TEST[0][1]}", "eins zwei")
    (result,) = translator.translate_in_detail([" ".join(TEST[0])])
    assert [each.translation for each in result.examples] == ["eins zwei"]
    assert not translator.remembers(" ".join(TRAIN[0]))


def test_a_dictionary_that_does_harm_is_not_used(tmp_path, caplog):
    model = train(tmp_path, [(word, "xyx xyx xyx xyx") for word in MEANINGS])
    assert "the dictionary is not used" in caplog.text
    assert not aids_of(model).words.entries


def test_one_wrong_entry_in_the_dev_set_does_not_condemn_the_others(tmp_path):
    entries = [(RARE[0], "x" * 40), *((word, MEANINGS[word]) for word in RARE[40:])]
    assert aids_of(train(tmp_path, entries)).words.entries == entries


def test_a_headword_is_not_rare_if_its_plural_is_common(weak):
    entries = [("dog", "Hund"), ("dog", "Köter"), ("old dog", "alter Hund")]
    found = _occurrences(entries, Counter(dogs=7, old=2), nmt.Translator.load(weak).config)
    assert found == {("dog", "Hund"): 7, ("old dog", "alter Hund"): 2}


def test_each_direction_has_its_own(tmp_path):
    model = train(tmp_path, [(word, MEANINGS[word]) for word in RARE], both_ways=True)
    assert (RARE[0], MEANINGS[RARE[0]]) in aids_of(model, "de").words.entries
    assert (MEANINGS[RARE[0]], RARE[0]) in aids_of(model, "en").words.entries


def test_training_again_keeps_them(weak, tmp_path):
    corrections = write(tmp_path / "new.tsv", rows([COMMON[:3], COMMON[3:6]]))
    tuned = nmt.train(corpus=corrections, model=weak, output=tmp_path / "tuned", steps=2).output
    assert aids_of(tuned).words.entries == aids_of(weak).words.entries
    assert len(aids_of(tuned).memory.read_text().splitlines()) == len(TRAIN) + 2


@pytest.mark.parametrize("name", ["words.json", "memory.jsonl"])
def test_a_damaged_aid_is_named(weak, tmp_path, name):
    model = shutil.copytree(weak, tmp_path / "model")
    (model / "run" / name).write_text('{"source": [')
    with pytest.raises(NmtError, match=f"{name} is damaged"):
        nmt.Translator.load(model)


def test_a_run_with_no_dev_set_to_judge_by_has_none(tiny):
    assert not aids_of(tiny).files
