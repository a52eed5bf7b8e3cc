"""The native engine against the plain model in torch. `make test` also runs these sanitized."""

import math
import mmap
import os
import random
import signal
import threading
from dataclasses import replace
from functools import cache
from itertools import combinations
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from support import random_model, search

from nmt.engines.pytorch.engine import TorchEngine
from nmt.errors import NmtError
from nmt.search.hypotheses import SearchRequest, SearchSettings
from nmt.search.steering import Steer
from nmt.store.finding import open_model
from nmt.store.tensors import StoredTensor, read_stored_tensors
from nmt.tokenization.tokenizer import encode_for_search

_core = pytest.importorskip("nmt.engines.native._core", reason="nmt was built without a compiler")

from nmt.engines.native.engine import NativeEngine  # noqa: E402
from nmt.engines.native.weights import _convert, _shape, model_in_memory  # noqa: E402

TOKENIZER = SimpleNamespace(
    end=0, banned=[1, 9], forced=[], placeholders={"a": 2, "b": 3}, decode=str
)
LINES = [
    f"{subject} {predicate}"
    for subject in ("The dog", "My old teacher", "No, no, no, nobody", "Her little brother")
    for predicate in ("is sleeping.", "wants to buy a new car.", "knows where the station is.")
]
EXACT = SearchSettings(shortcuts=False)


def tensors_of(model):
    return {name: StoredTensor.of(t.numpy()) for name, t in model.state_dict().items()}


def native(model, threads=1, tokenizer=TOKENIZER, tensors=None):
    converted = model_in_memory(model.architecture, tensors or tensors_of(model), "weights.file")
    return NativeEngine(model.architecture, converted, tokenizer, threads)


def lively(**shape):
    """A random model whose layers all matter, and whose sentences end."""
    model = random_model(**shape)
    for parameter in model.parameters():
        if parameter.ndim == 2:
            parameter.data *= 3 / math.sqrt(parameter.shape[1])
    model.output_bias.data[0] += 2
    if model.embeddings.start is not None:
        model.embeddings.start += 0.2
    return model


def sources(count, longest=20):
    rng = random.Random(count)
    return [[*rng.choices(range(2, 23), k=rng.randint(1, longest)), 0] for _ in range(count)]


@torch.no_grad()
def error_of_scores(engine, model, inputs):
    """The mean difference between the engine's log-probability of a token, and the model's."""
    errors = []
    for source, (best, *_) in zip(inputs, search(engine, inputs, EXACT), strict=True):
        ids, target = torch.tensor([source]), torch.tensor([[*best.tokens, 0]])
        scores = model.linear_and_softmax(model(ids, torch.ones_like(ids).bool(), target))
        errors.append(abs(best.score - scores.gather(2, target[..., None]).mean().item()))
    return sum(errors) / len(errors)


@pytest.mark.parametrize("kernels", _core.kernels())
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {
            "width": 42,
            "heads": 3,
            "feed_forward": 70,
            "activation": "gelu",
            "source_vocabulary": 30,
        },
        {"width": 128, "heads": 2, "vocabulary": 700, "activation": "swish"},
        {"width": 96, "heads": 1, "sinusoids": "halves", "start_vector": True},
    ],
    ids=["tiny", "odd sizes", "two blocks of tokens", "Marian's"],
)
def test_every_set_of_kernels_computes_the_model(monkeypatch, kernels, shape):
    monkeypatch.setenv("NMT_KERNELS", kernels)
    model = lively(**shape)
    assert error_of_scores(native(model), model, [*sources(6), [5] * 300]) < 0.02


@pytest.mark.parametrize(
    "changes",
    [{}, {"beam": 1}, {"n_best": 3}, {"no_repeat": 2}, {"length_penalty": 1.0}, {"beam": 20}],
    ids=str,
)
def test_without_pruning_it_finds_what_the_plain_search_finds(changes):
    rules, changes = (changes, {}) if "no_repeat" in changes else ({}, changes)
    starter, settings = open_model(None).load(), replace(EXACT, **changes)
    tokenizer, count = starter.tokenizer, settings.n_best
    inputs = [[*ids, tokenizer.end] for ids in tokenizer.encode_sources(LINES)]
    plain = search(TorchEngine(starter.model, tokenizer), inputs, settings, **rules)
    found = search(NativeEngine.load(open_model(None), 1), inputs, settings, **rules)
    same = [
        replace(one, log_probability=0) == replace(other, log_probability=0)
        for ours, theirs in zip(found, plain, strict=True)
        for one, other in zip(ours[:count], theirs[:count], strict=True)
    ]
    assert sum(same) >= 0.85 * len(same)  # rounding decides near ties


def test_of_two_hypotheses_that_come_to_end_alike_a_pruned_search_keeps_one(monkeypatch):
    def rejoin(one, other):
        """They differ, and later have the same three tokens at the same place."""
        ends = range(4, min(len(one), len(other)) + 1)
        return any(one[:n] != other[:n] and one[n - 3 : n] == other[n - 3 : n] for n in ends)

    def rejoining(settings):
        found = search(engine, encode_for_search(engine.tokenizer, LINES), settings)
        pairs = [pair for hypotheses in found for pair in combinations(hypotheses[:4], 2)]
        assert pairs
        return sum(rejoin(one.tokens, other.tokens) for one, other in pairs)

    monkeypatch.setattr("nmt.engines.native.engine.MARGIN", 1000)  # so that it prunes nothing
    engine = NativeEngine.load(open_model(None), 1)
    assert rejoining(EXACT) > 0
    assert rejoining(SearchSettings()) == 0


@pytest.mark.parametrize("settings", [SearchSettings(), SearchSettings(beam=1), EXACT], ids=str)
def test_neither_neighbours_nor_threads_change_a_bit(monkeypatch, settings):
    monkeypatch.setattr("nmt.engines.native.engine._WORTH_A_THREAD", 1)
    model, inputs = lively(width=32), sources(130, 8)
    engine = native(model)
    alone = [search(engine, [source], settings)[0] for source in inputs]
    assert (
        search(engine, inputs, settings)
        == search(native(model, threads=3), inputs, settings)
        == alone
    )


def test_channels_that_are_a_hundred_times_larger_change_nothing_that_the_next_layer_undoes():
    model = lively(width=128, feed_forward=256)
    for layer in *model.encoder, *model.decoder:
        layer.feed_forward.inner.weight.data[:4] *= 100
        layer.feed_forward.inner.bias.data[:4] *= 100
        layer.feed_forward.output.weight.data[:, :4] /= 100
    assert error_of_scores(native(model), model, sources(10)) < 0.02


def test_large_outliers_in_the_activations_do_not_drown_the_rest():
    """Two hidden channels are huge, and what the next layer makes of them cancels."""
    model = lively(width=128, feed_forward=256)
    for layer in *model.encoder, *model.decoder:
        network = layer.feed_forward
        network.inner.weight.data[1] = network.inner.weight.data[0]
        network.inner.bias.data[:2] = 300
        network.output.weight.data[:, 1] = -network.output.weight.data[:, 0]
    assert error_of_scores(native(model), model, sources(10)) < 0.03


def test_hypotheses_that_spell_one_text_count_as_one():
    model = lively()
    tokenizer = SimpleNamespace(
        **vars(TOKENIZER) | {"decode": lambda ids: str([i // 3 for i in ids])}
    )
    engine = native(model, tokenizer=tokenizer)
    for hypotheses in search(engine, sources(10), SearchSettings(beam=8, n_best=4)):
        assert len({tokenizer.decode(each.tokens) for each in hypotheses}) == len(hypotheses) >= 4


@pytest.mark.parametrize("factor", [0.0, 1e-30, 1e18, 1e37])
def test_weights_of_any_size_give_a_result(factor):
    model = lively(feed_forward=8, width=8, heads=2)
    model.decoder[0].feed_forward.inner.weight.data *= factor
    model.encoder[0].after_feed_forward.norm.weight.data *= factor
    found = search(native(model), sources(5), SearchSettings(n_best=2))
    assert all(math.isfinite(hypotheses[0].score) for hypotheses in found)


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: t._replace(shape=t.shape[::-1]),
        lambda t: t._replace(read=lambda start, end: t.read(start, end)[:-4]),
        lambda t: t._replace(type="I32"),
        lambda t: StoredTensor.of_torch(torch.full(t.shape, math.nan)),
        lambda t: StoredTensor.of_torch(torch.zeros(t.shape)),
    ],
    ids=["transposed", "short", "integers", "not numbers", "zeros"],
)
def test_a_damaged_tensor_is_refused(damage):
    model, name = lively(), "decoder.1.feed_forward.inner.weight"
    tensors = tensors_of(model)
    with pytest.raises(NmtError, match="weights"):
        native(model, tensors=tensors | {name: damage(tensors[name])})


SIZES = st.sampled_from([-(2**31), -1, 0, 1, 2, 4, 16, 23, 24, 2**22 + 1, 2**31 - 1])


SHAPE = _shape(random_model().architecture)


@given(st.sampled_from(sorted(SHAPE)), SIZES)
def test_the_compiled_module_trusts_no_shape(field, size):
    """It either refuses the block as one of this shape, or searches within it."""
    try:
        model = _core.open_model(SHAPE | {field: size}, "portable", noise())
    except ValueError:
        assert size != SHAPE[field]
    else:
        assert len(search_once(model)) == 1


@cache
def noise():
    """A block of the right size, as a damaged cache might be."""
    model, parts = random_model(), []
    _convert(model.architecture, tensors_of(model), parts.append, "")
    block = mmap.mmap(-1, sum(map(len, parts)))
    block.write(random.Random(0).randbytes(len(block)))
    return block


def search_once(model):
    rules, settings = (0, bytes(23), 0, 1.0), (4, 1, 1.0, 0.0, 1)
    try:
        found = _core.new_search(model, [[1, 0]], [9], (None,), [], rules, settings)
    except ValueError:  # its vocabulary is another
        return [[]]
    _core.work(found, None)
    return _core.results(found)


@pytest.mark.parametrize(
    "changes",
    [
        *({"sources": [source]} for source in ([], [23], [-1], [2**40], ["a"], (5,), [5] * 20_000)),
        *({"limits": limits} for limits in ([], [0], [2**20])),
        {"steerings": ()},
        *({"forced": forced} for forced in ([23], [-1], [1] * 9)),
        *({"rules": (end, bytes(size), 0, 1.0)} for end, size in ((23, 23), (-1, 23), (0, 22))),
        *({"settings": (beam, 1, 1.0, 0.0, batch)} for beam, batch in ((0, 1), (257, 1), (4, 0))),
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_the_compiled_module_trusts_no_request(changes):
    sound = {
        "sources": [[5]],
        "limits": [9],
        "steerings": (None,),
        "forced": [],
        "rules": (0, bytes(23), 0, 1.0),
        "settings": (4, 1, 1.0, 0.0, 1),
    }
    model = native(lively())._model
    _core.new_search(model, *sound.values())
    with pytest.raises((ValueError, IndexError, OverflowError)):
        _core.new_search(model, *(sound | changes).values())


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_search_that_would_take_hours_and_frees_its_threads(request):
    # A shell's background job inherits a SIGINT that is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    model = lively()
    model.output_bias.data[0] = -1e4
    engine, endless = native(model, threads=2), SearchSettings(length_ratio=100)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()  # so the GIL is free, too
    with pytest.raises(KeyboardInterrupt):
        search(engine, [[5] * 300] * 1000, endless)
    assert engine._helpers.submit(int).result(timeout=60) == 0


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_weights_of_other_types_are_read_as_torch_reads_them(tmp_path, dtype):
    model = lively().to(dtype)
    model.embeddings.weight.data[5] *= 1e-4  # too small for an exponent, in fp16
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    engine = native(model, tensors=read_stored_tensors(tmp_path / "model.safetensors"))
    assert search(engine, sources(9), EXACT) == search(native(model.float()), sources(9), EXACT)


def test_steering_sees_the_states_that_a_trace_gives():
    engine, (source,), seen = native(lively()), sources(1), {}

    def steering(tokens, state):
        seen[len(tokens)] = state.tolist()
        return [Steer(7, vote=1e20)] if len(tokens) < 3 else [Steer(0, bonus=100)]

    ((best,),) = engine.search([SearchRequest(source, 9, steering=steering)], SearchSettings(1))
    assert best.tokens == [7, 7, 7]
    (traced,) = engine.trace([source], [[7, 7, 7, 0]], states=True, attention=True)
    assert traced.states.tolist() == [seen[length] for length in range(4)]
    assert traced.attention.sum(-1) == pytest.approx(1, abs=1e-4)


def test_a_column_of_weights_that_has_all_but_died_harms_no_other():
    model = lively(width=128, feed_forward=256)
    for layer in *model.encoder, *model.decoder:
        layer.feed_forward.output.weight.data[:, 3] *= 1e-24
    assert error_of_scores(native(model), model, sources(10)) < 0.02
