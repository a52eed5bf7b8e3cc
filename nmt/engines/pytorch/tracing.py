"""Run a model in torch over a batch of given pairs."""

import torch
from torch import Tensor

from nmt.engines.interface import Trace
from nmt.engines.pairs import Pair
from nmt.search.beam import padded
from nmt.store.folder import TorchModel

_SCORED_AT_ONCE = 128  # tokens; each has a probability for the whole vocabulary


@torch.inference_mode()
def trace_batch(
    model: TorchModel, batch: list[Pair], *, scores: bool, states: bool, attention: bool
) -> list[Trace]:
    source, source_mask = padded([source for source, _ in batch], model.device)
    target, target_mask = padded([target for _, target in batch], model.device)
    if attention:
        last, weights = model.forward_with_attention(source, source_mask, target)
    else:
        last, weights = model(source, source_mask, target), None
    scored = _scores(model, last, target, target_mask).cpu() if scores else None
    traces = []
    for row, pair in enumerate(batch):
        source_length, length = map(len, pair)
        own_weights = None if weights is None else weights[row, :length, ..., :source_length]
        # The arrays are copies, so that keeping one does not keep its whole batch.
        traces.append(
            Trace(
                None if scored is None else scored[row, :length].tolist(),
                last[row, :length].numpy(force=True).copy() if states else None,
                None if own_weights is None else own_weights.numpy(force=True).copy(),
            )
        )
    return traces


def _scores(model: TorchModel, states: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """Return the (batch, target) log-probabilities of the target's tokens, and 0 for padding."""
    rows, tokens = states[mask].split(_SCORED_AT_ONCE), target[mask].split(_SCORED_AT_ONCE)
    scores = [
        model.linear_and_softmax(some_rows).gather(1, their_tokens[:, None])
        for some_rows, their_tokens in zip(rows, tokens, strict=True)
    ]
    return states.new_zeros(mask.shape).masked_scatter(mask, torch.cat(scores))
