from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from nmt.errors import NmtError
from nmt.system.devices import uses_bfloat16
from nmt.system.threads import Workers
from nmt.training.data.batches import Batches, Position
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import TransformerRun
from nmt.training.run.state import read_state
from nmt.training.step.gradients import Gradients
from nmt.training.step.loss import OutputSampler
from nmt.training.step.native.choice import KERNELS_VARIABLE
from nmt.training.step.ranks import Ranks

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


@pytest.fixture(autouse=True)
def _in_torch(monkeypatch):
    """`test_kernels.py` has the compiled step."""
    monkeypatch.setenv(KERNELS_VARIABLE, "torch")


def prepared(folder, device="cpu", **changes):
    state = read_state(RunFolder(folder).state)
    run = TransformerRun.load(RunFolder(folder), state, torch.device(device))
    plan = replace(
        state.plan,
        **{"micro_batches": 3, "dropout": 0, "precision": "fp32", "repeat_margin": 0} | changes,
    )
    update = Batches(run.folder.read_mixture(state.config), plan, 1, Position()).take()
    return run, Gradients(run.model, plan, 1, Ranks(run.model.device)), update


def plain_gradients(model, update):
    """One sentence at a time, with no padding, chunks or threads."""
    logits, targets = [], []
    for batch in update:
        for row in range(len(batch)):
            source = batch.source[row][batch.source_mask[row]][None].to(model.device)
            target = batch.target[row][batch.target_mask[row]][None].to(model.device)
            logits.append(model.linear_and_softmax(model(source, source >= 0, target))[0])
            targets.append(target[0])
    loss = F.cross_entropy(torch.cat(logits), torch.cat(targets), label_smoothing=0.1)
    return loss.detach(), list(torch.autograd.grad(loss, list(model.parameters())))


@pytest.mark.parametrize("workers", [1, 2])
def test_micro_batches_sum_to_the_plain_gradient(tiny, workers):
    run, gradients, update = prepared(tiny)
    with Workers(workers) as pool:
        assert_close(gradients.compute(update, 0, pool), plain_gradients(run.model, update))


def test_sampled_gradients_average_to_about_the_plain_one(tiny):
    run, gradients, update = prepared(tiny)
    size = run.model.architecture.vocabulary
    sampler = OutputSampler(
        run.folder.read_mixture(read_state(run.folder.state).config).target_counts(size), share=0.3
    )
    expected = plain_gradients(run.model, update)[1][-1]
    found = [gradients.compute(update, step, Workers(1), sampler)[1][-1] for step in range(20)]
    assert not torch.equal(found[0], found[1])
    assert torch.cosine_similarity(sum(found), expected, dim=0) > 0.95


@pytest.mark.parametrize("device", DEVICES)
def test_bf16_runs_the_products_in_bf16_and_stays_close(tiny, device):
    run, gradients, update = prepared(tiny, device, precision="bf16")
    expected = torch.cat([part.flatten() for part in plain_gradients(run.model, update)[1]])
    types = set()
    run.model.encoder[0].feed_forward.register_forward_hook(lambda *call: types.add(call[2].dtype))
    found = torch.cat([part.flatten() for part in gradients.compute(update, 0, Workers(1))[1]])
    assert (types, found.dtype) == ({torch.bfloat16}, torch.float32)
    assert (found - expected).norm() < 0.1 * expected.norm()


def test_a_processor_computes_in_bf16_only_when_asked(monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True)
    assert not uses_bfloat16("auto", torch.device("cpu"))
    assert uses_bfloat16("bf16", torch.device("cpu"))


@pytest.mark.parametrize("device", DEVICES)
def test_out_of_memory_splits_the_batch_and_keeps_the_gradient(tiny, device, caplog):
    run, gradients, update = prepared(tiny, device)
    expected, room = plain_gradients(run.model, update), 2

    def allocate(_, inputs):
        if len(inputs[0]) > room:
            torch.empty(2**60, dtype=torch.uint8, device=device)

    run.model.register_forward_pre_hook(allocate)
    assert_close(gradients.compute(update, 0, Workers(1)), expected, atol=1e-4, rtol=1e-3)
    assert "Out of memory" in caplog.text
    room = 0
    with pytest.raises(NmtError, match="single pair"):
        gradients.compute(update, 0, Workers(1))


@pytest.mark.cuda
def test_a_step_never_waits_for_the_gpu(tiny):
    run, gradients, update = prepared(tiny, "cuda", precision="bf16", dropout=0.1)
    before = run.model.output_bias.detach().clone()
    try:
        for mode in "default", "error":  # the first step fills the table of positions
            torch.cuda.set_sync_debug_mode(mode)
            loss, found = gradients.compute(update, 0, Workers(1))
            run.optimiser.step(found, 0.01, loss < 100, Workers(1))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(run.model.output_bias, before)


def test_gradients_are_summed_alike_without_torchs_private_foreach(tiny, monkeypatch):
    _, gradients, update = prepared(tiny)
    with Workers(1) as workers:
        expected = gradients.compute(update, 0, workers)
        monkeypatch.delattr(torch, "_foreach_add_")
        assert_close(gradients.compute(update, 0, workers), expected, atol=0, rtol=0)


def test_one_of_several_ranks_survives_running_out_of_memory_in_its_last_backward_pass(
    tiny, monkeypatch
):
    monkeypatch.setattr("nmt.training.step.gradients.dist", collectives := Mock())
    run, _, update = prepared(tiny)
    plan = replace(read_state(RunFolder(tiny).state).plan, dropout=0, precision="fp32")
    gradients, passes = Gradients(run.model, plan, 1, Ranks(run.model.device, 0, 2)), []
    expected, sent = gradients.compute(update, 0, Workers(1)), collectives.all_reduce.call_count

    def allocate(_):
        passes.append(1)
        if len(passes) == len(update):
            torch.empty(2**60, dtype=torch.uint8)

    run.model.output_bias.register_hook(allocate)
    assert_close(gradients.compute(update, 0, Workers(1)), expected, atol=1e-4, rtol=1e-3)
    assert len(passes) == len(update) + 2
    assert collectives.all_reduce.call_count == 2 * sent  # so the other ranks are not left waiting
