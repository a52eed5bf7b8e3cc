import math
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from support import random_model

from nmt.engines.pytorch.batching import search_all
from nmt.engines.pytorch.decoder import FastDecoder
from nmt.search.beam import beam_search
from nmt.search.hypotheses import SearchSettings, Vocabulary

VOCABULARY = Vocabulary(end=0, banned=[1, 9], copied=[2, 3])
EXACT = SearchSettings(shortcuts=False)


def sources(count, size=23):
    rng = random.Random(count)
    return [[*rng.choices(range(2, size), k=rng.randint(1, 20)), 0] for _ in range(count)]


def assert_same(found, expected, count=1):
    for ours, theirs in zip(found, expected, strict=True):
        for one, other in zip(ours[:count], theirs[:count], strict=True):
            assert replace(one, log_probability=0) == replace(other, log_probability=0)
            assert one.log_probability == pytest.approx(other.log_probability, abs=1e-3)


@pytest.mark.parametrize(
    "changes",
    [{}, {"beam": 1}, {"n_best": 3}, {"no_repeat": 2}, {"length_penalty": 1.0}, {"beam": 40}],
    ids=str,
)
@pytest.mark.parametrize("count", [1, 50])
def test_without_shortcuts_it_equals_the_plain_search(changes, count):
    model, settings = random_model(), replace(EXACT, **changes)
    model.output_bias.data[0] += 1
    found = search_all(FastDecoder(model), sources(count), VOCABULARY, settings)
    assert_same(found, beam_search(model, sources(count), VOCABULARY, settings), settings.n_best)


@pytest.mark.parametrize(
    "shape",
    [
        {"activation": "relu"},
        {"activation": "gelu", "source_vocabulary": 23},
        {"activation": "swish", "sinusoids": "halves", "start_vector": True},
    ],
    ids=str,
)
def test_so_it_does_with_packed_weights_and_two_workers(shape):
    model = random_model(vocabulary=700, width=64, feed_forward=256, **shape)
    if model.embeddings.start is not None:
        model.embeddings.start += 0.2
    torch.set_num_threads(2)
    found = search_all(FastDecoder(model), sources(70), VOCABULARY, EXACT)
    assert_same(found, beam_search(model, sources(70), VOCABULARY, EXACT))


def test_screening_in_8_bits_leaves_the_scores_nearly_exact(monkeypatch):
    monkeypatch.setattr("nmt.engines.pytorch.search.MARGIN", 100)
    model = random_model(vocabulary=3000, width=64)
    found = search_all(FastDecoder(model), sources(20), VOCABULARY, SearchSettings())
    pairs = list(zip(found, beam_search(model, sources(20), VOCABULARY, EXACT), strict=True))
    same = [(ours[0], theirs[0]) for ours, theirs in pairs if ours[0].tokens == theirs[0].tokens]
    assert len(same) >= 15
    assert max(abs(ours.score - theirs.score) for ours, theirs in same) < 0.01


def test_pruning_does_not_depend_on_the_neighbours_and_does_less_work(monkeypatch):
    decoder, rows = FastDecoder(random_model(vocabulary=300, width=64)), []
    step = decoder.step
    monkeypatch.setattr(
        decoder, "step", lambda t, h, *rest: rows.append(len(h[0])) or step(t, h, *rest)
    )
    monkeypatch.setattr("nmt.engines.pytorch.search.MARGIN", 0.5)
    narrow = SearchSettings()
    together = search_all(decoder, sources(30), VOCABULARY, narrow)
    pruned = sum(rows)
    rows.clear()
    search_all(decoder, sources(30), VOCABULARY, EXACT)
    assert pruned < 0.8 * sum(rows)
    assert_same(
        together, [search_all(decoder, [ids], VOCABULARY, narrow)[0] for ids in sources(30)]
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_half_precision_mostly_finds_the_same(device, monkeypatch):
    monkeypatch.setattr("nmt.engines.pytorch.attention._FEW", math.inf)  # the path that a GPU takes
    model = random_model()
    expected = beam_search(model, sources(20), VOCABULARY, EXACT)
    found = search_all(FastDecoder(model.to(device), torch.float16), sources(20), VOCABULARY, EXACT)
    pairs = zip(found, expected, strict=True)
    assert sum(abs(ours[0].score - theirs[0].score) < 0.01 for ours, theirs in pairs) >= 17


def test_without_onednns_private_operators_it_finds_the_same(monkeypatch):
    model = random_model(vocabulary=3000, width=64, feed_forward=256)
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    monkeypatch.setattr(torch.ops, "onednn", SimpleNamespace())
    monkeypatch.setattr("nmt.engines.pytorch.search.MARGIN", 100)
    found = search_all(FastDecoder(model), sources(70), VOCABULARY, SearchSettings())
    assert_same(found, beam_search(model, sources(70), VOCABULARY, EXACT))
