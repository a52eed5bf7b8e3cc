"""An adapted model's step in the compiled kernels, against the same step in torch."""

import numpy as np
import pytest
import torch

from nmt.store.finding import open_model
from nmt.system.threads import Workers
from nmt.training.data.batches import fixed_batches
from nmt.training.plan.settings import Plan
from nmt.training.step.adapters import AdaptedModel
from nmt.training.step.gradients import Gradients
from nmt.training.step.native.choice import BF16, INT16, KERNELS_VARIABLE, usable_kernels
from nmt.training.step.ranks import Ranks

PLAN = Plan(adapter_rank=4, output_sampling=0.5)


def adapted(folder):
    base = open_model(folder).for_languages("en", "de").load_in_torch()
    model, generator = AdaptedModel(base, 4, torch.arange(5, 9)), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data[:-1].normal_(std=0.1, generator=generator)
    return model


@pytest.mark.parametrize("family", ["T5", "NLLB-200"])
@pytest.mark.parametrize("kernels", usable_kernels())
def test_the_kernels_give_torchs_gradients(pretrained, family, kernels, monkeypatch):
    rng = np.random.default_rng(0)
    sides = ([rng.integers(4, 12, n).tolist() for n in (0, 3, 9)] for _ in range(2))
    update, results = fixed_batches(*sides, end=1, tokens_per_batch=100), []
    for name in kernels, "torch":
        monkeypatch.setenv(KERNELS_VARIABLE, name)
        model = adapted(pretrained(family))
        monkeypatch.setattr("nmt.training.step.adapters.has_bfloat16", lambda _: False)
        monkeypatch.setattr("nmt.training.step.adapters.memory_of", lambda _: 2**40)
        model.set_precision("auto", model.device)
        loss, found = Gradients(model, PLAN, 1, Ranks(model.device)).compute(update, 0, Workers(1))
        results.append(torch.cat([each.flatten() for each in (loss, *found)]))
    error = (results[0] - results[1]).norm() / results[1][1:].norm()
    assert 0 < error < {BF16: 0.2, INT16: 0.02}.get(kernels, 1e-4)


def test_the_loss_uses_the_targets_and_the_pieces_nearest_to_winning(pretrained, monkeypatch):
    monkeypatch.setattr("nmt.training.step.adapters._PIECES_AT_ONCE", 7)
    model, targets = adapted(pretrained("mBART-50")), torch.tensor([20, 4, 20])
    model.set_precision("fp32", model.device)
    generator = torch.Generator().manual_seed(0)
    bias = model.output_bias.normal_(generator=generator)
    states = torch.randn(3, model.architecture.width, generator=generator)
    logits = states @ model.network.lm_head.weight.T + bias
    nearness = (logits - logits.amax(1, keepdim=True)).amax(0)
    nearness[targets] = torch.inf
    expected = nearness.topk(round(len(bias) / 2)).indices.sort().values
    layer = model.output_layer(states, targets, None, PLAN)
    assert torch.equal(layer.bias, bias[expected])
    assert torch.equal(expected[layer.targets], targets)
