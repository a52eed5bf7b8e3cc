from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from marian import write_marian
from pretrained_folders import FAMILIES

import nmt
from nmt.engines.interface import Engine, Trace
from nmt.search.hypotheses import Hypothesis
from nmt.translating.links import Linker


def origins(linker, source, target):
    sources, targets, weights = linker.link_words(source, target)
    best = (sources[index] for index in weights.argmax(axis=1))
    return {target[slice(*t)]: source[slice(*s)] for t, s in zip(targets, best, strict=True)}


@pytest.mark.parametrize("engine", ["native", "torch"])
def test_the_starter_links_words_that_moved_and_do_not_look_alike(engine):
    linker = Linker(nmt.Translator.load(engine=engine).engine)
    found = origins(linker, "I bought a horse yesterday.", "Gestern habe ich ein Pferd gekauft.")
    expected = {"Gestern": "yesterday", "Pferd": "horse", "gekauft": "bought"}
    assert expected.items() <= found.items()


class Copying(Engine):
    """One head attends to the token that it reads, one to the end, and the rest by position."""

    def __init__(self, tokenizer, layer, head):
        self.tokenizer, self.layer, self.head, self.searches = tokenizer, layer, head, 0

    def search(self, requests, settings, progress=None):
        self.searches += 1
        return [[Hypothesis(each.tokens[:-1], 0.0)] for each in requests]

    def trace(self, sources, targets, **wanted):
        return [Trace(attention=self._attention(*p)) for p in zip(sources, targets, strict=True)]

    def _attention(self, source, target):
        weights = np.tile(np.eye(len(target), len(source))[:, None, None], (1, 3, 4, 1))
        weights[:, 1, 1] = np.eye(len(source))[-1]
        weights[1:, self.layer, self.head] = np.equal.outer(target[:-1], source)
        return (weights / weights.sum(axis=-1, keepdims=True).clip(1)).astype(np.float32)


@pytest.mark.parametrize(("layer", "head"), [(0, 3), (2, 0)])
def test_the_head_that_links_is_found_once_and_only_when_needed(layer, head):
    engine = Copying(nmt.Translator.load().engine.tokenizer, layer, head)
    linker = Linker(engine)
    assert not engine.searches
    with ThreadPoolExecutor(4) as pool:
        votes = list(pool.map(lambda _: linker.head_votes(), range(4)))
    assert all(each[layer, head] > 0.95 for each in votes)
    assert engine.searches == 1


def test_links_do_not_depend_on_the_batch_or_on_what_came_first():
    engine = nmt.Translator.load().engine
    texts = ["Open the gate.", "Öffne das Tor.", "Tom has a very old dog.", "Tom hat einen Hund."]
    a, b, c, d = ([*ids, engine.tokenizer.end] for ids in engine.tokenizer.encode_targets(texts))
    (alone,) = Linker(engine).links([a], [b])
    assert alone.shape == (len(b) - 1, len(a))
    assert np.allclose(alone.sum(axis=1), 1)
    assert np.array_equal(Linker(engine).links([c, a], [d, b])[1], alone)


@pytest.mark.parametrize("family", [*FAMILIES, "Marian", "ours"])
def test_every_family_gives_a_share_for_each_pair_of_words(family, pretrained, tiny, tmp_path):
    if family in FAMILIES:
        languages = {"source_language": "en", "target_language": "de"}
        translator = nmt.Translator.load(pretrained(family), **languages)
    elif family == "Marian":
        write_marian(tmp_path / "model", separate=True)
        translator = nmt.Translator.load(tmp_path / "model")
    else:
        translator = nmt.Translator.load(tiny)
    weights = Linker(translator.engine).link_words("A “red” dog…", "Ein 猫 Hund, ŋ!").weights
    assert weights.shape == (4, 3)
    assert np.allclose(weights.sum(axis=1), 1)


def test_ctranslate2_links_with_another_engines_attention():
    pytest.importorskip("ctranslate2")
    translator = nmt.Translator.load(engine="ctranslate2")
    assert translator.translate(["I have <b>sold</b> it."]) == ["Ich habe es <b>verkauft</b>."]
