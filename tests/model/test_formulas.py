"""Each part of the model against the paper's formula, computed directly."""

import math

import pytest
import torch
from support import random_model
from torch.testing import assert_close

from nmt.model.attention import scaled_dot_product_attention
from nmt.model.embeddings import sinusoidal_positions
from nmt.training.step.dropout import MaskPool


def randn(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def attention(query, key, value, allowed):
    scores = (query @ key.mT / math.sqrt(key.shape[-1])).exp() * allowed
    return scores / scores.sum(-1, keepdim=True) @ value


def test_positions():
    table = sinusoidal_positions(700, 10)
    for position in (0, 1, 17, 699):
        for i in range(5):
            angle = position / 10000 ** (2 * i / 10)
            assert table[position, 2 * i] == pytest.approx(math.sin(angle), abs=1e-6)
            assert table[position, 2 * i + 1] == pytest.approx(math.cos(angle), abs=1e-6)
    assert_close(
        sinusoidal_positions(700, 10, "halves"), torch.cat([table[:, ::2], table[:, 1::2]], 1)
    )


def test_embeddings_are_scaled_and_the_decoder_starts_from_zero():
    embeddings, tokens = random_model().embeddings, torch.tensor([[3, 9, 4]])
    scaled, positions = embeddings.weight[tokens] * math.sqrt(16), sinusoidal_positions(603, 16)
    assert_close(embeddings(tokens), scaled + positions[:3])
    assert_close(embeddings(tokens, offset=600), scaled + positions[600:])
    assert_close(
        embeddings(tokens, start=True)[0],
        torch.cat([torch.zeros(1, 16), scaled[0]]) + positions[:4],
    )


def test_scaled_dot_product_attention():
    query, key, value = randn(3, 2, 4, 5, 8)
    mask = torch.tensor([True, True, False, True, False]).view(1, 1, 1, 5)
    assert_close(
        scaled_dot_product_attention(query, key, value, mask), attention(query, key, value, mask)
    )
    earlier = torch.ones(5, 5).tril()
    assert_close(
        scaled_dot_product_attention(query, key, value, causal=True),
        attention(query, key, value, earlier),
    )


def test_multi_head_attention_concatenates_separate_heads():
    layer, x = random_model().encoder[0].self_attention, randn(5, 16)
    query, key, value = (x @ layer.query_key_value.weight.T + layer.query_key_value.bias).chunk(
        3, 1
    )
    heads = [
        attention(*parts, 1)
        for parts in zip(query.chunk(4, 1), key.chunk(4, 1), value.chunk(4, 1), strict=True)
    ]
    assert_close(
        layer(x[None], None)[0], torch.cat(heads, 1) @ layer.output.weight.T + layer.output.bias
    )


def test_add_and_norm():
    layer, (x, update) = random_model().encoder[0].after_feed_forward, randn(2, 3, 16)
    centred = x + update - (x + update).mean(-1, keepdim=True)
    normal = centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()
    assert_close(layer(x, update), normal * layer.norm.weight + layer.norm.bias)


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        ("relu", lambda x: x.clamp(min=0)),
        ("swish", lambda x: x / (1 + (-x).exp())),
        ("gelu", lambda x: x * (1 + (x / math.sqrt(2)).erf()) / 2),
    ],
)
def test_feed_forward(name, activation):
    layer, x = random_model(activation=name).encoder[0].feed_forward, randn(2, 3, 16)
    inner = activation(x @ layer.inner.weight.T + layer.inner.bias)
    assert_close(layer(x), inner @ layer.output.weight.T + layer.output.bias)


def test_the_output_layer_is_tied_to_the_embeddings():
    model, states = random_model(), randn(3, 16)
    odds = (states @ model.embeddings.weight.T + model.output_bias).exp()
    assert_close(model.linear_and_softmax(states).exp(), odds / odds.sum(1, keepdim=True))


def test_dropout_keeps_the_mean_and_follows_its_seed():
    pool, like = MaskPool(0.3, 50_000, 1, torch.device("cpu")), torch.empty(100, 500)
    dropout = pool.dropout("a")
    first, second = dropout.mask(like), dropout.mask(like)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.3**2, abs=0.01)
    assert torch.equal(pool.dropout("a").mask(like), first)
