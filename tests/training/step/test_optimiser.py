import copy

import pytest
import torch
from support import random_model
from torch.testing import assert_close

from nmt.system.threads import Workers
from nmt.training.plan.settings import Plan
from nmt.training.step import optimiser
from nmt.training.step.optimiser import Optimiser, orthogonalise, rate_factor

YES = torch.tensor(True)


def plain_newton_schulz(matrix):
    x = matrix.double() / (matrix @ matrix.T).norm().sqrt()
    for a, b, c in optimiser.NEWTON_SCHULZ:
        x = a * x + b * (x @ x.T) @ x + c * (x @ x.T) @ (x @ x.T) @ x
    return x.float()


@pytest.mark.parametrize("shape", [(32, 32), (96, 32), (32, 128)])
def test_orthogonalising_keeps_directions_and_evens_out_their_sizes(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    matrices = 1e-3 * left * torch.logspace(0, -2, 32) @ right
    found = orthogonalise(matrices)
    assert_close(left.mT @ found @ right.mT, torch.eye(32).expand(3, -1, -1), atol=0.1, rtol=0)
    assert_close(found, torch.stack([plain_newton_schulz(m) for m in matrices]), atol=2e-3, rtol=0)


def test_zero_and_rank_one_gradients_stay_bounded():
    torch.manual_seed(0)
    assert not orthogonalise(torch.zeros(1, 8, 4)).any()
    found = orthogonalise(torch.randn(20, 512, 1) @ torch.randn(20, 1, 128))
    assert torch.linalg.matrix_norm(found, 2).max() < 1.15


def test_steps_equal_plain_muon_and_torchs_adamw():
    model = random_model()
    plain = copy.deepcopy(model)
    matrices = {
        p: torch.zeros_like(p)
        for p in plain.parameters()
        if p.ndim == 2 and p is not plain.embeddings.weight
    }
    others = [p for p in plain.parameters() if p not in matrices]
    adamw = torch.optim.AdamW(others, 0.01 * optimiser.ADAM_SHARE, optimiser.ADAM_BETAS, 1e-9, 0)
    ours, beta = Optimiser(model, Plan(weight_decay=0.5)), Plan.momentum
    torch.manual_seed(0)
    for scale in 1, 0.001, 0.1:
        for parameter in plain.parameters():
            parameter.grad = scale * torch.randn_like(parameter)
        assert ours.step([p.grad.clone() for p in plain.parameters()], 0.01, YES, Workers(1))
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        adamw.step()
        for parameter, momentum in matrices.items():
            momentum.mul_(beta).add_(parameter.grad)
            update = plain_newton_schulz(parameter.grad + beta * momentum)
            size = max(1, parameter.shape[0] / parameter.shape[1]) ** 0.5
            parameter.data = (1 - 0.01 * 0.5) * parameter.data - 0.01 * size * update
    assert_close(model.state_dict(), plain.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("value", "sound"), [(float("inf"), True), (float("nan"), True), (1.0, False)]
)
def test_a_bad_update_changes_nothing(value, sound):
    model = random_model()
    ours = Optimiser(model, Plan(weight_decay=0.1))
    ours.step([torch.randn_like(p) for p in model.parameters()], 0.01, YES, Workers(1))
    before = copy.deepcopy((model.state_dict(), ours.state))
    gradients = [torch.randn_like(p) for p in model.parameters()]
    gradients[2].view(-1)[0] = value
    assert not ours.step(gradients, 0.01, torch.tensor(sound), Workers(1))
    assert_close((model.state_dict(), ours.state), before, atol=0, rtol=0)


@pytest.mark.parametrize("steps", [20, 5000])
def test_the_schedule_fits_any_budget(steps):
    rates = [rate_factor(step / steps, step, 100) for step in range(steps + 1)]
    assert rates[0] == 0.01
    assert rates.index(1.0) == min(99, steps // 10)
    assert rates[steps * 3 // 10] == pytest.approx(1)
    assert rates[steps * 13 // 20] == pytest.approx(0.5)
    assert rates[-1] == 0


def test_embeddings_decay_at_their_own_rate_and_not_in_a_skipped_update():
    model = random_model()
    before, optimiser = model.embeddings.weight.clone(), Optimiser(model, Plan(embedding_decay=2))
    bias, zeros = model.output_bias.clone(), [torch.zeros_like(p) for p in model.parameters()]
    for is_sane in True, False:
        optimiser.step(zeros, 0.1, torch.tensor(is_sane), Workers(1))
    assert_close((model.embeddings.weight, model.output_bias), (0.8 * before, bias))


@pytest.mark.parametrize(("size", "epsilon"), [(0.6, 1e-4), (0.3, 1e-4), (0.06, 5e-4)])
def test_fine_tuning_gives_small_embeddings_a_larger_epsilon(size, epsilon):
    model = random_model()
    weight = model.embeddings.weight
    weight.data *= size / weight.data.square().mean().sqrt()
    expected = weight.detach().clone()
    expected.grad = 1e-4 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
    gradients = [
        expected.grad.clone() if p is weight else torch.zeros_like(p) for p in model.parameters()
    ]
    Optimiser(model, Plan(), fine_tuning=True).step(gradients, 0.1, torch.tensor(True), Workers(1))
    torch.optim.Adam([expected], 0.1 * optimiser.ADAM_SHARE, eps=epsilon).step()
    assert_close(weight, expected)
