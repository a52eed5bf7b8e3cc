from dataclasses import replace

import pytest
import torch
from support import random_model
from torch import nn
from torch.testing import assert_close

from nmt.model.transformer import Transformer
from nmt.training.plan.budget import Budget
from nmt.training.plan.planner import SMALLEST, choose_shape
from nmt.training.plan.workload import Machine, Workload

SOURCE = torch.tensor([[4, 7, 9, 2, 5], [8, 3, 6, 0, 0]])
MASK = torch.tensor([[True] * 5, [True] * 3 + [False] * 2])
TARGET = torch.tensor([[5, 6, 7, 8], [9, 1, 2, 3]])


def as_torch_layer(layer, kind):
    theirs = kind(16, 4, 24, dropout=0.0, batch_first=True)
    parts = {
        "self_attn.out_proj.": layer.self_attention.output,
        "self_attn.in_proj_": layer.self_attention.query_key_value,
        "linear1.": layer.feed_forward.inner,
        "linear2.": layer.feed_forward.output,
    }
    norms = [module for module in layer.modules() if isinstance(module, nn.LayerNorm)]
    parts |= {f"norm{number}.": norm for number, norm in enumerate(norms, 1)}
    weights = {}
    for name in "weight", "bias":
        weights |= {prefix + name: getattr(part, name) for prefix, part in parts.items()}
        if cross := getattr(layer, "cross_attention", None):
            projections = [getattr(part, name) for part in (cross.query, cross.key_value)]
            weights[f"multihead_attn.in_proj_{name}"] = torch.cat(projections)
            weights[f"multihead_attn.out_proj.{name}"] = getattr(cross.output, name)
    theirs.load_state_dict(weights)
    return theirs


def test_the_stacks_equal_torchs_own_layers():
    model = random_model()
    encoded = model.embeddings(SOURCE)
    for layer in model.encoder:
        expected = as_torch_layer(layer, nn.TransformerEncoderLayer)(
            encoded, src_key_padding_mask=~MASK
        )
        assert_close(layer(encoded, MASK[:, None, None]), expected)
        encoded = expected
    decoded = model.embeddings(TARGET[:, :-1], start=True)
    future = torch.ones(4, 4, dtype=torch.bool).triu(1)
    for layer in model.decoder:
        theirs = as_torch_layer(layer, nn.TransformerDecoderLayer)
        decoded = theirs(decoded, encoded, tgt_mask=future, memory_key_padding_mask=~MASK)
    assert_close(model(SOURCE, MASK, TARGET), decoded)


@pytest.mark.parametrize("position", range(3))
def test_no_position_sees_itself_or_the_future(position):
    model, changed = random_model(), TARGET.clone()
    changed[:, position:] += 10
    before, after = model(SOURCE, MASK, TARGET), model(SOURCE, MASK, changed)
    assert_close(before[:, : position + 1], after[:, : position + 1])
    assert not torch.allclose(before[:, position + 1], after[:, position + 1])


def test_no_position_sees_padding():
    model = random_model()
    alone = model(SOURCE[1:, :3], MASK[1:, :3], TARGET[1:])
    assert_close(model(SOURCE.masked_fill(~MASK, 17), MASK, TARGET)[1:], alone)


@pytest.mark.parametrize("sinusoids", ["interleaved", "halves"])
def test_cached_steps_equal_the_full_pass(sinusoids):
    model = random_model(sinusoids=sinusoids)
    cache = model.encode(SOURCE, MASK)
    steps = [model.step(TARGET[:, :length], cache) for length in range(4)]
    assert_close(torch.stack(steps, 1), model.linear_and_softmax(model(SOURCE, MASK, TARGET)))


@pytest.mark.parametrize(
    ("size", "shape", "millions"),
    [("base", (6, 6, 512, 2048, 8), 63), ("big", (6, 6, 1024, 4096, 16), 214)],
)
def test_base_and_big_have_the_papers_shape(size, shape, millions):
    work = Workload(SMALLEST, 1000, 2e4, Budget("steps", 1), Machine("cpu", 2, 2, False))
    found = choose_shape(replace(work, overrides={"vocabulary": 37000}), size).shape
    assert (
        found.encoder_layers,
        found.decoder_layers,
        found.width,
        found.feed_forward,
        found.heads,
    ) == shape
    assert found.activation == "relu"
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in Transformer(found).parameters())
    assert count == found.parameters
    assert round(count / 1e6) == millions
