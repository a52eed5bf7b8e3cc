"""What every engine must do. Each is held to the plain search on the plain model."""

import gc
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import torch
from support import search

import nmt
from nmt.engines.engine import ENGINES, has_native_engine, open_engine
from nmt.search.beam import beam_search
from nmt.search.hypotheses import SearchRequest, SearchSettings, Vocabulary
from nmt.store.finding import open_model
from nmt.store.weights import save_weights
from nmt.tokenization.tokenizer import encode_for_search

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
    plain = beam_search(
        starter.model, engine.make_requests(sources, settings), vocabulary, settings
    )
    pairs = zip(best_tokens(search(engine, sources, settings)), best_tokens(plain), strict=True)
    allowed = DIFFERING_SHARE * len(sources) if name in EIGHT_BIT else 0
    assert sum(ours != theirs for ours, theirs in pairs) <= allowed


@torch.no_grad()
def test_each_score_is_the_models_probability_of_those_tokens(name, engine, starter, sources):
    tolerance = SCORE_TOLERANCE if name in EIGHT_BIT else 1e-4
    model, settings = starter.model, SearchSettings(n_best=3)
    for source, hypotheses in zip(sources, search(engine, sources, settings), strict=True):
        for hypothesis in hypotheses[:3]:
            ids = torch.tensor([source])
            target = torch.tensor([[*hypothesis.tokens, starter.tokenizer.end]])
            scores = model.linear_and_softmax(model(ids, torch.ones_like(ids).bool(), target))
            expected = scores.gather(2, target[..., None]).mean().item()
            assert hypothesis.score == pytest.approx(expected, abs=tolerance)


@torch.no_grad()
def test_it_scores_each_token_of_a_given_target(name, engine, starter, sources):
    tokenizer, model = starter.tokenizer, starter.model
    texts = ["Der Hund schläft.", "Der Hund will ein neues Auto kaufen."]
    targets = [[*ids, tokenizer.end] for ids in tokenizer.encode_targets(texts)]
    for source, target, scores in zip(
        sources[:2], targets, engine.score(sources[:2], targets), strict=True
    ):
        ids = torch.tensor([source])
        cache, written = model.encode(ids, torch.ones_like(ids).bool()), torch.tensor([target])
        expected = [model.step(written[:, :at], cache)[0, t].item() for at, t in enumerate(target)]
        assert scores == pytest.approx(expected, abs=SCORE_TOLERANCE if name in EIGHT_BIT else 1e-4)


def test_alternatives_are_distinct_and_best_first(engine, sources):
    settings = SearchSettings(beam=5, n_best=3, length_penalty=1.0)
    for source, hypotheses in zip(sources, search(engine, sources, settings), strict=True):
        ranks = [settings.rank(hypothesis, len(source)) for hypothesis in hypotheses]
        assert ranks == sorted(ranks, reverse=True)
        assert len({engine.tokenizer.decode(each.tokens) for each in hypotheses[:3]}) == 3


def test_results_come_in_the_order_of_the_sources_whatever_their_neighbours(engine, sources):
    settings, finished = SearchSettings(), []
    together = best_tokens(search(engine, sources, settings, finished.append))
    assert together == [best_tokens(search(engine, [ids], settings))[0] for ids in sources]
    assert sum(finished) == len(sources)
    assert search(engine, [], settings) == []


def test_each_translation_stops_at_its_own_limit_and_says_so(engine, sources):
    limits = [2, 50, 3, 1]
    requests = list(map(SearchRequest, sources, limits))
    for limit, (best, *_) in zip(limits, engine.search(requests, SearchSettings(1)), strict=True):
        assert best.cut_off == (len(best.tokens) == limit) == (limit < 50)


def test_repeats_are_ruled_out_only_for_the_request_that_asks(engine):
    (ids,) = engine.tokenizer.encode_sources(["No, no, no, no, no, no."])
    request = SearchRequest([*ids, engine.tokenizer.end], 40)
    found = engine.search([request, request._replace(no_repeat=2)], SearchSettings())
    free, blocked = (hypotheses[0] for hypotheses in found)
    assert len(set(pairwise(free.tokens))) < len(free.tokens) - 1
    assert len(set(pairwise(blocked.tokens))) == len(blocked.tokens) - 1
    assert (free.blocked, blocked.blocked) == (False, True)


def engine_that_favours(tokens_of, name, tiny, tmp_path):
    folder = open_model(shutil.copytree(tiny, tmp_path / "model"))
    checkpoint = folder.load()
    checkpoint.model.output_bias.data[tokens_of(checkpoint.tokenizer)] += 20
    save_weights(folder.path, checkpoint.model)
    return open_engine(name, folder, "cpu", threads=1)


def test_a_symbol_is_written_only_where_its_request_allows_it(name, tiny, tmp_path):
    engine = engine_that_favours(lambda t: [*t.placeholders.values()], name, tiny, tmp_path)
    tokenizer, settings = engine.tokenizer, SearchSettings(n_best=4)
    first, second, *_ = symbols = list(tokenizer.placeholders.values())
    sources = encode_for_search(tokenizer, ["red ⟦0⟧ dog", "red dog"])
    requests = engine.make_requests(sources, settings)
    requests.append(requests[0]._replace(allowed=frozenset([second])))
    written = [
        {token for each in hypotheses for token in each.tokens if token in symbols}
        for hypotheses in engine.search(requests, settings)
    ]
    assert written == [{first}, set(), {second}]


def test_a_banned_token_is_never_written_and_no_result_is_empty(name, tiny, tmp_path):
    engine = engine_that_favours(lambda t: [*t.banned, t.end], name, tiny, tmp_path)
    tokenizer = engine.tokenizer
    (ids,) = tokenizer.encode_sources(["red dog"])
    for hypothesis in search(engine, [[*ids, tokenizer.end]], SearchSettings(n_best=4))[0]:
        assert hypothesis.tokens
        assert not set(hypothesis.tokens) & set(tokenizer.banned)


@pytest.mark.usefixtures("nothing_frozen")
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
