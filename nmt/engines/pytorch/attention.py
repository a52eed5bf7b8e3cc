"""Attention that reads keys and values where they lie, so that no cache is ever copied."""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor

_FEW = 64  # queries, for which gathering costs less than setting up a sparse product
_VECTOR = 16  # floats; torch's softmax is ten times slower over rows shorter than one vector


# torch warns, once, that its sparse tensors are in beta. Trigger it here, silenced, because
# warning filters belong to the whole process, and cannot be changed safely while threads search.
with warnings.catch_warnings(action="ignore"):
    torch.eye(1).to_sparse_csr()


class Lookup:
    """Which rows of a table each query attends to; the same for every layer.

    A table is (positions * 2 * heads, head width): for each position, each head's key, and then
    each head's value.
    """

    def __init__(self, keys: Tensor, mask: Tensor | None, heads: int, table_rows: int) -> None:
        """`keys` is (queries * heads, length) row numbers; `mask` is added to their scores."""
        self._keys, self._mask, self._heads = keys, mask, heads
        self._pattern: Tensor | None = None
        count, length = keys.shape
        if keys.is_cpu and count > _FEW:
            self._starts = torch.arange(0, count * length + 1, length)
            self._pattern = torch.sparse_csr_tensor(
                self._starts,
                keys.view(-1),
                torch.zeros(count * length) if mask is None else mask.view(-1),
                (count, table_rows),
                check_invariants=False,
            )

    def attend(self, query: Tensor, table: Tensor) -> Tensor:
        """Return softmax(QK^T / sqrt(d_k))V for a (queries, width) `query`."""
        rows, size, keys = query.shape[0], table.shape[1], self._keys
        if self._pattern is None:
            mask = None if self._mask is None else self._mask[None, :, None]
            found = F.scaled_dot_product_attention(
                query.reshape(1, -1, 1, size),
                torch.embedding(table, keys[None]),
                torch.embedding(table[self._heads :], keys[None]),
                mask,
            )
            return found.reshape(rows, -1)
        scores = torch.sparse.sampled_addmm(
            self._pattern, query.reshape(-1, size), table.T, alpha=size**-0.5
        )
        scores = scores.values().view(keys.shape)
        weights = scores.T.softmax(0).T if keys.shape[1] < _VECTOR else scores.softmax(1)
        found = F.embedding_bag(
            keys.view(-1),
            table[self._heads :],
            self._starts,
            mode="sum",
            per_sample_weights=weights.reshape(-1),
            include_last_offset=True,
        )
        return found.view(rows, -1)
