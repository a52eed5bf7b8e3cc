"""Record the attention weights of a forward pass, which the fused kernel never keeps."""

import math
from functools import partial

import torch
from torch import Tensor

from nmt.model.attention import KeysValues, MultiHeadAttention
from nmt.model.transformer import Transformer


def attention_weights(query: Tensor, key: Tensor, causal: bool) -> Tensor:
    """Return softmax(QK^T / sqrt(d_k))."""
    scores = query @ key.mT / math.sqrt(query.shape[-1])
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores).triu(1).bool(), -math.inf)
    return scores.softmax(-1)


@torch.no_grad()
def record_attention(model: Transformer, source: list[int], target: list[int]) -> dict[str, Tensor]:
    """Return each attention module's (heads, queries, keys) weights, by the module's name."""
    recorded = {}

    def attend(
        name: str, query: Tensor, keys: KeysValues, mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        recorded[name] = attention_weights(query, keys[0], causal)[0]
        return MultiHeadAttention.attend(modules[name], query, keys, mask, causal)

    modules = {n: each for n, each in model.named_modules() if isinstance(each, MultiHeadAttention)}
    try:
        for name, module in modules.items():
            vars(module)["attend"] = partial(attend, name)
        sources, targets = (torch.tensor([ids], device=model.device) for ids in (source, target))
        model(sources, torch.ones_like(sources, dtype=torch.bool), targets)
    finally:
        for module in modules.values():
            vars(module).pop("attend", None)
    return recorded
