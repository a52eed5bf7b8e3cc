import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from nmt.training.step.loss import output_loss


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
def test_loss_and_gradients_equal_torchs_cross_entropy(monkeypatch, smoothing, dtype, tolerance):
    monkeypatch.setattr("nmt.training.step.loss._CPU_CHUNK", 1)  # three chunks, the last one short
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, requires_grad=True) for shape in ((401, 8), (50, 8), (50,))]
    targets = torch.randint(50, (401,))
    ours = output_loss(*inputs, targets, smoothing, dtype) / 401
    plain = F.cross_entropy(F.linear(*inputs), targets, label_smoothing=smoothing)
    assert_close(ours, plain, rtol=tolerance, atol=0)
    for found, expected in zip(
        torch.autograd.grad(ours, inputs), torch.autograd.grad(plain, inputs), strict=True
    ):
        assert (found - expected).norm() < tolerance * expected.norm()


def test_a_hopeless_prediction_has_its_true_loss():
    loss = output_loss(
        torch.ones(1, 1), torch.tensor([[0.0], [500.0]]), torch.zeros(2), torch.tensor([0]), 0.0
    )
    assert loss == 500
