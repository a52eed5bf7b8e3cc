import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from nmt.model.products import Linear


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
