"""Blend a fine-tuned model with its base, so that it forgets less."""

import random
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F

from nmt.formats.corpora.pairs import Pair
from nmt.text.normalisation import tidy
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.batches import Batch, fixed_batches
from nmt.training.plan.settings import Plan
from nmt.training.step.trainable import Trainable

SHARES = (2 / 3, 5 / 6, 1.0)  # the tuned layers' share in each blend with the base model's
_TOLERANCE = 1.01  # a blend that forgets less may have up to this multiple of the lowest loss
_DEV_PAIRS, _BATCH_TOKENS = 100, 512


class Blender:
    """Interpolates the fine-tuned layers with the base model's, so that less is forgotten."""

    def __init__(self, dev_sets: Sequence[tuple[Sequence[Pair], Tokenizer]], plan: Plan) -> None:
        count = max(1, min(plan.dev_sentences, _DEV_PAIRS) // len(dev_sets))
        self._batches: list[Batch] = []
        for dev, tokenizer in dev_sets:
            sources, targets = zip(*random.Random(0).sample(dev, min(len(dev), count)), strict=True)
            sides = (
                tokenizer.encode_sources(sources),
                tokenizer.encode_targets([*map(tidy, targets)]),
            )
            self._batches += fixed_batches(
                *([ids[: plan.max_length] for ids in side] for side in sides),
                end=tokenizer.end,
                tokens_per_batch=_BATCH_TOKENS,
                forced=(*tokenizer.forced,),
            )

    @torch.no_grad()
    def best_share(self, blended: Callable[[float], Trainable]) -> float:
        """Return the smallest share whose blend's dev loss is within `_TOLERANCE` of the lowest.

        The loss tells close models apart where BLEU on so few lines cannot.
        """
        losses = [sum(_loss(model, b) for b in self._batches) for model in map(blended, SHARES)]
        good = (
            s for s, loss in zip(SHARES, losses, strict=True) if loss <= _TOLERANCE * min(losses)
        )
        return next(good, 1.0)


def _loss(model: Trainable, batch: Batch) -> float:
    source, source_mask, target, real = (
        tensor.to(model.device)
        for tensor in (batch.source, batch.source_mask, batch.target, batch.target_mask)
    )
    states = model.with_forced(batch.forced)(source, source_mask, target)
    predicted = model.linear_and_softmax(states[real])
    return F.nll_loss(predicted, target[real], reduction="sum").item()
