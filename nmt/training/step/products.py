"""The matrix products of adapters and of the loss, in torch."""

import torch
import torch.nn.functional as F
from torch import Tensor

_BF16_ROWS = 32  # rows are padded to a multiple of this, since a CPU keeps a kernel for each shape


class Products:
    """Results are in fp32, and need no gradient. If `right` is in bf16, so is the arithmetic."""

    def multiply(self, left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
        """Return left @ right + bias."""
        rows, left = len(left), left.to(right.dtype)
        if right.dtype == torch.bfloat16 and right.is_cpu:
            left = F.pad(left, (0, 0, 0, -rows % _BF16_ROWS))
        bias = None if bias is None else bias.to(right.dtype)
        return F.linear(left, right.T, bias)[:rows].float()

    def add(self, total: Tensor, left: Tensor, right: Tensor) -> None:
        """Add left @ right to `total`."""
        if right.dtype == total.dtype:
            total.addmm_(left, right)
        else:
            total += left @ right


IN_TORCH = Products()
