"""Tracing and steering, and a tiny model of each family: transformers, then torch, then native.

Every weight is random and large, norms and biases too, so that any wrong flag shows.
"""

import json
import math
import shutil
from functools import cache

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from marian import write_marian
from pretrained_folders import FAMILIES
from support import random_model, search, toy_pairs

from nmt.engines.engine import has_native_engine, open_engine
from nmt.search.hypotheses import SearchSettings
from nmt.search.steering import Steer
from nmt.store.finding import open_model
from nmt.store.weights import save_weights
from nmt.tokenization.tokenizer import encode_for_search

# What no published family has, but a config.json can say of the same weights.
CHANGED = {
    "T5 with near buckets": ("T5", {"relative_attention_max_distance": 20}),
    "mBART with other heads": (
        "mBART-50",
        {"decoder_attention_heads": 2, "scale_embedding": False},
    ),
}
PUBLISHED = "Marian", *FAMILIES, *CHANGED
PAIRS = [*toy_pairs(6, seed=1), ("", "rot"), ("red", ""), ("old dog " * 12, "alt hund " * 11)]
EVERYTHING = {"states": True, "attention": True}
GREEDY, EXACT, PRUNED = SearchSettings(beam=1), SearchSettings(shortcuts=False), SearchSettings()
# The mean difference from fp32 in a token's log-probability, in a state as a share of its size,
# and in the share of a head's attention.
TOLERANCE = {"torch": 1e-4, "native": 0.05}

needs_native = pytest.mark.skipif(not has_native_engine(), reason="built without a compiler")
every_family = pytest.mark.parametrize("family", ["own", *PUBLISHED])
# With and without a forced token, and in both of torch's kinds of model.
some_families = pytest.mark.parametrize("family", ["own", "MADLAD-400", "NLLB-200"])
both_engines = pytest.mark.parametrize(
    "name", ["torch", pytest.param("native", marks=needs_native)]
)


def soften_t5_attention(path):
    """T5 scales attention in its query weights. Unscaled ones would amplify any rounding."""
    weights = safetensors.torch.load(path.read_bytes())
    for name, weight in weights.items():
        if name.endswith("Attention.q.weight"):
            weight /= math.sqrt(8)
    safetensors.torch.save_file(weights, path)


@pytest.fixture(scope="module")
def folder_of(pretrained, tiny, tmp_path_factory):
    @cache
    def folder_of(family):
        path = tmp_path_factory.mktemp("family") / "model"
        if family == "own":
            shape = open_model(shutil.copytree(tiny, path)).config.architecture
            sizes = "vocabulary", "encoder_layers", "decoder_layers", "feed_forward", "heads"
            save_weights(path, random_model(**{size: getattr(shape, size) for size in sizes}))
        elif family == "Marian":
            write_marian(path, separate=True, start=1.0)
        else:
            base, changes = CHANGED.get(family, (family, {}))
            config = shutil.copytree(pretrained(base), path) / "config.json"
            config.write_text(json.dumps(json.loads(config.read_text()) | changes))
            soften_t5_attention(path / "model.safetensors")
        return path

    return folder_of


@pytest.fixture(scope="module")
def engine_of(folder_of):
    @cache
    def engine_of(family, name, threads=1):
        folder = open_model(folder_of(family)).for_languages("en", "de")
        return open_engine(name, folder, "cpu", threads)

    return engine_of


@pytest.fixture
def engine(engine_of, family, name):
    return engine_of(family, name)


def encoded(engine):
    tokenizer, (sources, targets) = engine.tokenizer, zip(*PAIRS, strict=True)
    targets = [[*ids, tokenizer.end] for ids in tokenizer.encode_targets(targets)]
    return encode_for_search(tokenizer, sources), targets


def differences(traces, expected):
    """The mean difference of the scores, of the states and of the attention."""
    rows = [], [], []
    for ours, theirs in zip(traces, expected, strict=True):
        assert ours.states.dtype == ours.attention.dtype == np.float32
        assert list(map(np.shape, ours)) == list(map(np.shape, theirs))
        sizes = np.linalg.norm(theirs.states, axis=1)
        rows[0].extend(abs(np.subtract(ours.scores, theirs.scores)))
        rows[1].extend(np.linalg.norm(ours.states - theirs.states, axis=1) / sizes)
        rows[2].extend(abs(ours.attention - theirs.attention).sum(3).mean((1, 2)) / 2)
    return list(map(np.mean, rows))


def writable(engine):
    """The tokens that a translation may go on with."""
    tokenizer = engine.tokenizer
    never = {tokenizer.end, *tokenizer.banned, *tokenizer.placeholders.values()}
    return [token for token in range(tokenizer.size) if token not in never]


def first_scores(engine, source):
    tokens = writable(engine)
    scores = engine.score([source] * len(tokens), [[token] for token in tokens])
    return {token: score for token, (score,) in zip(tokens, scores, strict=True)}


def steered(engine, steering, settings=PRUNED, **rules):
    """The hypotheses for the first source."""
    rules = {"limit": 6, "steering": steering} | rules
    return search(engine, encoded(engine)[0][:1], settings, **rules)[0]


@pytest.mark.parametrize("family", PUBLISHED)
@torch.no_grad()
def test_torch_traces_what_transformers_computes(engine_of, folder_of, family):
    engine, states = engine_of(family, "torch"), []
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder_of(family), attn_implementation="eager"
    )
    model.lm_head.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0][0]))
    sources, targets = encoded(engine)
    forced, traces = engine.tokenizer.forced, engine.trace(sources, targets, **EVERYTHING)
    for source, target, trace in zip(sources, targets, traces, strict=True):
        inputs = [model.config.decoder_start_token_id, *forced, *target[:-1]]
        output = model(
            input_ids=torch.tensor([source]),
            decoder_input_ids=torch.tensor([inputs]),
            output_attentions=True,
        )
        logits = output.logits[0, len(forced) :]
        scores = logits.log_softmax(1)[range(len(target)), target]
        attention = torch.cat(output.cross_attentions).permute(2, 0, 1, 3)
        expected = scores, states[-1][len(forced) :], attention[len(forced) :]
        for ours, theirs in zip(trace, expected, strict=True):
            np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-3)


@needs_native
@every_family
def test_native_traces_what_torch_does(engine_of, family):
    engines = engine_of(family, "native"), engine_of(family, "torch")
    ours, theirs = (engine.trace(*encoded(engine), **EVERYTHING) for engine in engines)
    assert max(differences(ours, theirs)) < TOLERANCE["native"]


@needs_native
@every_family
def test_greedy_search_in_native_leaves_torchs_path_only_at_a_near_tie(engine_of, family):
    native, plain = engine_of(family, "native"), engine_of(family, "torch")
    sources = encode_for_search(plain.tokenizer, [source for source, _ in toy_pairs(20)])
    ours, theirs = (
        [[*best.tokens, plain.tokenizer.end] for best, *_ in search(each, sources, GREEDY, limit=6)]
        for each in (native, plain)
    )
    scores = plain.score(sources, ours), plain.score(sources, theirs)
    for one, other, our_scores, their_scores in zip(ours, theirs, *scores, strict=True):
        if one != other:
            fork = next(at for at, token in enumerate(one) if token != other[at])
            assert their_scores[fork] - our_scores[fork] < 4 * TOLERANCE["native"]


@needs_native
@every_family
@pytest.mark.parametrize(
    ("settings", "is_steered"),
    [(EXACT, False), (EXACT, True), (GREEDY, True)],
    ids=["beam", "steered beam", "steered greedy"],
)
def test_native_finds_what_torch_does(engine_of, family, settings, is_steered):
    def steering(written, _):
        token = tokens[(len(written) + sum(written)) % len(tokens)]
        return [Steer(token, 20, 0.5), Steer(plain.tokenizer.end, 5), Steer(tokens[0], 0, -1)]

    native, plain = engine_of(family, "native"), engine_of(family, "torch")
    tokens, rules = writable(plain), {"limit": 4, "steering": steering if is_steered else None}
    sources = encode_for_search(plain.tokenizer, [source for source, _ in toy_pairs(20)])
    ours, theirs = (search(engine, sources, settings, **rules) for engine in (native, plain))
    pairs = [(one[0], other[0]) for one, other in zip(ours, theirs, strict=True)]
    same = [abs(one.score - other.score) for one, other in pairs if one.tokens == other.tokens]
    assert len(same) >= 0.7 * len(pairs)  # rounding decides a random model's many near ties
    assert np.mean(same) < TOLERANCE["native"]


@both_engines
@every_family
def test_a_search_and_its_steering_see_what_a_trace_of_its_result_does(engine, name):
    states = {}

    def record(written, state):
        states[tuple(written)] = state
        return []

    (source, *_), tolerance = encoded(engine)[0], TOLERANCE[name]
    found = steered(engine, record, EXACT)
    assert found == steered(engine, None, EXACT)
    for hypothesis in found:
        target = [*hypothesis.tokens, engine.tokenizer.end]
        (trace,) = engine.trace([source], [target], states=True)
        assert hypothesis.score == pytest.approx(np.mean(trace.scores), abs=tolerance)
        given = np.stack([states[tuple(target[:length])] for length in range(len(target))])
        assert given.dtype == np.float32
        np.testing.assert_allclose(given, trace.states, atol=1e-4)


@both_engines
@every_family
def test_neither_neighbours_nor_threads_change_a_trace(engine_of, family, name):
    one, three = engine_of(family, name), engine_of(family, name, threads=3)
    sources, targets = encoded(one)
    pairs = zip(sources, targets, strict=True)
    alone = [one.trace([source], [target], **EVERYTHING)[0] for source, target in pairs]
    together = three.trace(sources * 9, targets * 9, **EVERYTHING)  # several batches
    assert max(differences(together, alone * 9)) <= (1e-5 if name == "torch" else 0)


@both_engines
@some_families
def test_neither_neighbours_nor_threads_change_a_steered_search(
    engine_of, family, name, monkeypatch
):
    def towards(token):
        return lambda written, state: [Steer(token, 3000 if state[0] > 0 else 100)]

    if name == "native":
        monkeypatch.setattr("nmt.engines.native.engine._WORTH_A_THREAD", 1)
    one, three = engine_of(family, name), engine_of(family, name, threads=3)
    requests = [
        request._replace(limit=5, steering=towards(token) if token % 3 else None)
        for request, token in zip(
            one.make_requests(encoded(one)[0] * 2, PRUNED), writable(one), strict=False
        )
    ]
    for request, (found, *_) in zip(requests, three.search(requests, PRUNED), strict=True):
        ((alone, *_),) = one.search([request], PRUNED)
        assert found.tokens == alone.tokens
        assert abs(found.score - alone.score) <= (1e-4 if name == "torch" else 0)


@both_engines
@some_families
def test_a_trace_has_only_what_was_asked_for(engine):
    sources, targets = (side[:1] for side in encoded(engine))
    (whole,) = engine.trace(sources, targets, **EVERYTHING)
    for part in whole._fields:
        (trace,) = engine.trace(sources, targets, **{"scores": False, part: True})
        assert [field for field, value in trace._asdict().items() if value is not None] == [part]
        np.testing.assert_allclose(getattr(trace, part), getattr(whole, part), atol=1e-4)
    assert engine.trace([], []) == []


@both_engines
@some_families
@pytest.mark.parametrize("settings", [GREEDY, PRUNED], ids=["greedy", "beam"])
@pytest.mark.parametrize(("vote", "bonus"), [(1e15, 0.0), (0.0, 30.0), (1e9, 9.0)])
def test_steering_lifts_the_least_likely_token(engine, name, settings, vote, bonus):
    source, end = encoded(engine)[0][0], engine.tokenizer.end
    scores = first_scores(engine, source)
    token = min(scores, key=scores.get)
    assert scores[token] < max(scores.values()) - 2.5  # so pruning would have dropped it

    def steering(written, _):
        return [] if written else [Steer(token, vote / 2, bonus), Steer(token, vote / 2)]

    best, *_ = steered(engine, steering, settings)
    assert best.tokens[0] == token
    ((first, *rest),) = engine.score([source], [[*best.tokens, end]])
    weight = math.exp(first) * (1 + vote)
    expected = math.log(weight / (weight + 1 - math.exp(first))) + bonus + sum(rest)
    assert best.log_probability == pytest.approx(expected, abs=TOLERANCE[name])


@both_engines
@some_families
def test_a_bonus_of_minus_infinity_rules_a_token_out(engine):
    favourites = steered(engine, None)[0].tokens
    found = steered(engine, lambda *_: [Steer(token, 0.1, -math.inf) for token in favourites])
    assert all(each.tokens and not {*each.tokens} & {*favourites} for each in found)


@both_engines
@some_families
def test_steering_lifts_no_ban_no_limit_and_no_blocked_repeat(engine):
    tokenizer, token = engine.tokenizer, writable(engine)[0]
    banned = [*tokenizer.banned[:9], *tokenizer.placeholders.values()]
    assert banned
    steers = [Steer(each, 0.01, 50.0) for each in banned] + [Steer(token, 1.0, 20.0)]
    best, *_ = steered(engine, lambda *_: steers, GREEDY)
    assert (best.tokens, best.cut_off) == ([token] * 6, True)
    best, *_ = steered(engine, lambda *_: steers, GREEDY, no_repeat=2)
    assert best.tokens[:2] == [token] * 2
    assert best.tokens[2:3] != [token]
    best, *_ = steered(engine, lambda *_: [Steer(tokenizer.end, 1.0, 20.0)], GREEDY)
    assert len(best.tokens) == 1


@both_engines
@some_families
def test_steering_that_rules_out_every_ending_gives_a_blank(engine):
    (blank,) = steered(engine, lambda *_: [Steer(engine.tokenizer.end, bonus=-math.inf)])
    assert blank.tokens == []
    assert -math.inf < blank.score < -1e6


@both_engines
@some_families
def test_two_steered_hypotheses_that_end_alike_are_both_kept(engine):
    """The one that is behind for four tokens gets a bonus only at its end."""
    ahead, behind, *ending = writable(engine)[:5]
    ending.append(engine.tokenizer.end)
    scores = first_scores(engine, encoded(engine)[0][0])
    odds = {token: math.exp(score) for token, score in scores.items()}

    def steering(written, _):
        if not written:
            return [Steer(ahead, 6e20 / odds[ahead]), Steer(behind, 4e20 / odds[behind])]
        is_rewarded = written == [behind, *ending[:-1]]
        return [Steer(ending[min(len(written), 4) - 1], 1e20, 1.0 if is_rewarded else 0.0)]

    first, second, *_ = steered(engine, steering)
    assert [first.tokens, second.tokens] == [[behind, *ending[:-1]], [ahead, *ending[:-1]]]


@both_engines
@some_families
@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_in_steering_reaches_the_caller(engine_of, family, name, threads, monkeypatch):
    if name == "native":
        monkeypatch.setattr("nmt.engines.native.engine._WORTH_A_THREAD", 1)
    engine = engine_of(family, name, threads)
    requests = engine.make_requests(encoded(engine)[0] * 2, PRUNED)
    requests = [request.limit_to(4) for request in requests]
    for steering, error in (
        (lambda written, _: [Steer(5, 0.1 / (2 - len(written)))], ZeroDivisionError),
        (lambda *_: [Steer(5, math.nan)], ValueError),
        (lambda *_: [Steer(-1, 0.5)], ValueError),
        (lambda *_: [Steer(engine.tokenizer.size, 0.5)], ValueError),
    ):
        with pytest.raises(error):
            engine.search([*requests, requests[0]._replace(steering=steering)], EXACT)
    assert engine.search(requests[:1], PRUNED)[0][0].tokens
