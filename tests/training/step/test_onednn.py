import pytest
import torch
import torch.nn.functional as F
from support import random_model
from torch.testing import assert_close

from nmt.training.step.onednn import Linear, product, use_onednn


@pytest.mark.parametrize("leading", [(1,), (64,), (7, 9), (8, 8)])
@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
@pytest.mark.usefixtures("either_library")
def test_a_linear_layer_and_its_gradients_equal_torchs(leading, shape):
    torch.manual_seed(0)
    layer, x = Linear(*shape), torch.randn(*leading, shape[0], requires_grad=True)
    inputs, outer = [x, layer.weight, layer.bias], torch.randn(*leading, 2 * shape[1])
    # Through `cat`, gradients arrive as slices; and an activation may overwrite the output.
    ours = torch.cat([layer(x), layer(x).relu_()], -1)
    plain = torch.cat([F.linear(*inputs), F.linear(*inputs).relu()], -1)
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad(y, inputs, outer) for y in (ours, plain)))


def test_without_the_private_operator_the_public_one_does_the_work(monkeypatch):
    monkeypatch.setattr("nmt.training.step.onednn._is_faster", lambda: True)
    monkeypatch.setattr("nmt.training.step.onednn._is_available", lambda: False)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    layer, x = Linear(24, 40), torch.randn(7, 24)
    assert_close(layer(x), F.linear(x, layer.weight, layer.bias))
    assert_close(product(x, layer.weight.T), x @ layer.weight.T)


def test_a_model_keeps_its_parameters_and_their_order():
    model = random_model()
    before = list(model.named_parameters())
    use_onednn(model)
    assert [(name, id(p)) for name, p in model.named_parameters()] == [
        (name, id(p)) for name, p in before
    ]
    assert torch.nn.Linear not in map(type, model.modules())
