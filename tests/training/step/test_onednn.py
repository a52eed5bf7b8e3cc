import pytest
import torch
from torch.testing import assert_close

from nmt.training.step.onednn import is_used, padded, product


@pytest.mark.parametrize("rows", [1, 63, 64])
@pytest.mark.usefixtures("either_library")
def test_a_product_equals_torchs(rows):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(rows, 24), torch.randn(24, 40), torch.randn(40)
    assert_close(product(padded(x), weight, bias)[:rows], x @ weight + bias)
    assert_close(product(weight.T, x.T), (x @ weight).T)


def test_without_the_private_operator_the_public_one_does_the_work(monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"cpu_name": "AMD EPYC"})
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr("nmt.training.step.onednn.is_used", is_used.__wrapped__)  # not cached
    monkeypatch.setattr("nmt.training.step.onednn.has_operators", lambda *_: False)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    x, weight = torch.randn(7, 24), torch.randn(24, 40)
    assert_close(product(x, weight), x @ weight)
