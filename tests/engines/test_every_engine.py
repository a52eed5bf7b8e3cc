"""What every engine must do. Each is held to the plain search on the plain model."""

import gc
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest
import torch

import nmt
from nmt.engines.engine import ENGINES, has_native_engine, open_engine
from nmt.search.beam import beam_search
from nmt.search.hypotheses import SearchSettings, Vocabulary
from nmt.store.finding import open_model
from nmt.store.weights import save_weights

# An engine that multiplies in 8 bits may be this far from fp32: in the mean log-probability of a
# token, and in the share of its translations that differ. Processors without VNNI are the worst.
EIGHT_BIT = {"native", "ctranslate2"}
SCORE_TOLERANCE, DIFFERING_SHARE = 0.15, 1 / 3
SUBJECTS = "The dog", "My old teacher", "Nobody here", "Her little brother"
PREDICATES = "is sleeping.", "wants to buy a new car.", "doesn't know where the station is."
LINES = [f"{subject} {predicate}" for subject in SUBJECTS for predicate in PREDICATES]


@pytest.fixture(scope="module")
def starter():
    return open_model(None).load()


@pytest.fixture(scope="module", params=ENGINES)
def name(request):
    if request.param == "native" and not has_native_engine():
        pytest.skip("nmt was built without a compiler")
    return request.param


@pytest.fixture(scope="module")
def engine(name):
    return open_engine(name, open_model(None), "cpu", threads=2)


@pytest.fixture(scope="module")
def sources(starter):
    return [[*ids, starter.tokenizer.end] for ids in starter.tokenizer.encode_sources(LINES)]


def best_tokens(results):
    return [hypotheses[0].tokens for hypotheses in results]


@pytest.mark.parametrize("beam", [1, 4])
def test_it_finds_what_the_plain_search_finds(name, engine, starter, sources, beam):
    tokenizer, settings = starter.tokenizer, SearchSettings(beam)
    vocabulary = Vocabulary(tokenizer.end, tokenizer.banned)
    plain = beam_search(starter.model, sources, vocabulary, settings)
    pairs = zip(best_tokens(engine.search(sources, settings)), best_tokens(plain), strict=True)
    allowed = DIFFERING_SHARE * len(sources) if name in EIGHT_BIT else 0
    assert sum(ours != theirs for ours, theirs in pairs) <= allowed


@torch.no_grad()
def test_each_score_is_the_models_probability_of_those_tokens(name, engine, starter, sources):
    tolerance = SCORE_TOLERANCE if name in EIGHT_BIT else 1e-4
    model, settings = starter.model, SearchSettings(n_best=3)
    for source, hypotheses in zip(sources, engine.search(sources, settings), strict=True):
        for hypothesis in hypotheses[:3]:
            ids = torch.tensor([source])
            target = torch.tensor([[*hypothesis.tokens, starter.tokenizer.end]])
            scores = model.linear_and_softmax(model(ids, torch.ones_like(ids).bool(), target))
            expected = scores.gather(2, target[..., None]).mean().item()
            assert hypothesis.score == pytest.approx(expected, abs=tolerance)


def test_alternatives_are_distinct_and_best_first(engine, sources):
    settings = SearchSettings(beam=5, n_best=3, length_penalty=1.0)
    for source, hypotheses in zip(sources, engine.search(sources, settings), strict=True):
        ranks = [settings.rank(hypothesis, len(source)) for hypothesis in hypotheses]
        assert ranks == sorted(ranks, reverse=True)
        assert len({engine.tokenizer.decode(each.tokens) for each in hypotheses[:3]}) == 3


def test_results_come_in_the_order_of_the_sources_whatever_their_neighbours(engine, sources):
    settings, finished = SearchSettings(), []
    together = best_tokens(engine.search(sources, settings, finished.append))
    assert together == [best_tokens(engine.search([ids], settings))[0] for ids in sources]
    assert sum(finished) == len(sources)
    assert engine.search([], settings) == []


def test_a_translation_stops_at_its_limit_and_says_so(engine, sources):
    class Short(SearchSettings):
        def limit(self, source_length):
            return 2

    for hypotheses in engine.search(sources, Short(beam=1)):
        assert (len(hypotheses[0].tokens), hypotheses[0].cut_off) == (2, True)


def test_repeats_can_be_ruled_out(engine):
    (ids,) = engine.tokenizer.encode_sources(["No, no, no, no, no, no."])
    sources, settings = [[*ids, engine.tokenizer.end]], SearchSettings()
    (free,) = best_tokens(engine.search(sources, settings))
    ((blocked, *_),) = engine.search(sources, replace(settings, no_repeat=2))
    assert len(set(pairwise(free))) < len(free) - 1
    assert len(set(pairwise(blocked.tokens))) == len(blocked.tokens) - 1
    assert blocked.blocked


def test_a_banned_token_is_never_written_and_no_result_is_empty(name, tiny, tmp_path):
    folder = open_model(shutil.copytree(tiny, tmp_path / "model"))
    checkpoint = folder.load()
    tokenizer = checkpoint.tokenizer
    checkpoint.model.output_bias.data[[*tokenizer.banned, tokenizer.end]] += 20
    save_weights(folder.path, checkpoint.model)
    (ids,) = tokenizer.encode_sources(["red dog"])
    engine = open_engine(name, folder, "cpu", threads=1)
    for hypothesis in engine.search([[*ids, tokenizer.end]], SearchSettings(n_best=4))[0]:
        assert hypothesis.tokens
        assert not set(hypothesis.tokens) & set(tokenizer.banned)


def test_threads_share_a_translator_and_the_process_is_left_as_it_was(name):
    def process_state():
        with ThreadPoolExecutor(1) as new_thread:
            default = new_thread.submit(torch.get_num_threads).result()
        return torch.get_num_threads(), default, gc.isenabled(), gc.get_freeze_count()

    torch.set_num_threads(3)
    before = process_state()
    translator = nmt.Translator.load(engine=name, threads=2)
    expected = translator.translate(LINES * 2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, [LINES * 2] * 4)) == [expected] * 4
    assert process_state() == before
