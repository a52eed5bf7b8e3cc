import pytest
import torch
from torch.testing import assert_close

from nmt.training.step.onednn import padded, product


@pytest.mark.parametrize("rows", [1, 63, 64])
@pytest.mark.usefixtures("either_library")
def test_a_product_equals_torchs(rows):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(rows, 24), torch.randn(24, 40), torch.randn(40)
    assert_close(product(padded(x), weight, bias)[:rows], x @ weight + bias)
    assert_close(product(weight.T, x.T), (x @ weight).T)


def test_without_the_private_operator_the_public_one_does_the_work(monkeypatch):
    monkeypatch.setattr("nmt.training.step.onednn._is_amd_avx512", lambda: True)
    monkeypatch.setattr("nmt.training.step.onednn._is_available", lambda: False)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    x, weight = torch.randn(7, 24), torch.randn(24, 40)
    assert_close(product(x, weight), x @ weight)
