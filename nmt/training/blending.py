"""Take a fine-tuned model's layers part of the way back to its base's.

On a small corpus that undoes overfitting and most of the forgetting, and keeps most of what was
learned (Wortsman et al. 2022). The embeddings stay as tuned: they hold the new domain's words.
"""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nmt.checkpoint import build_model, serialise
from nmt.errors import NmtError
from nmt.files import write_whole
from nmt.formats.pairs import Pair
from nmt.model.transformer import Transformer
from nmt.text.lines import tidy
from nmt.text.tokenizer import Tokenizer
from nmt.training.batches import Batch, fixed_batches
from nmt.training.plan import Plan

SHARES = (2 / 3, 5 / 6, 1.0)  # of the way from the base to the tuned layers
_TOLERANCE = 1.01  # a blend that forgets less may have this many times the lowest loss
_PAIRS, _BATCH_TOKENS = 100, 512


def write_base_layers(path: Path, base: Transformer) -> None:
    weights = base.state_dict()
    layers = {name: weights[name] for name in weights if name.startswith(("encoder.", "decoder."))}
    write_whole(path, serialise(layers, {}))


class Blender:
    def __init__(self, path: Path, dev: Sequence[Pair], tokenizer: Tokenizer, plan: Plan) -> None:
        self._path = path
        sample = random.Random(0).sample(dev, min(len(dev), plan.dev_sentences, _PAIRS))
        sources, targets = zip(*sample, strict=True)
        sides = tokenizer.encode_sources(sources), tokenizer.encode_targets([*map(tidy, targets)])
        cut = ([ids[: plan.max_length] for ids in side] for side in sides)
        self._batches = fixed_batches(*cut, end=tokenizer.end, room=_BATCH_TOKENS)

    @torch.no_grad()
    def best(self, tuned: Transformer) -> Transformer:
        """By the loss on dev, which tells close models apart where BLEU on so few lines cannot."""
        base, weights = self._base_layers(), tuned.state_dict()

        def blend(share: float) -> Transformer:
            layers = {name: base[name].to(tuned.device).lerp(weights[name], share) for name in base}
            return build_model(weights | layers, tuned.architecture, self._path)

        losses = [sum(_loss(model, b) for b in self._batches) for model in map(blend, SHARES)]
        good = (
            s for s, loss in zip(SHARES, losses, strict=True) if loss <= _TOLERANCE * min(losses)
        )
        return blend(next(good, 1.0))

    def _base_layers(self) -> dict[str, Tensor]:
        try:
            return load_file(self._path)
        except (SafetensorError, OSError) as error:
            raise NmtError(
                f"{self._path} is damaged. Delete it, and the run goes on without blending."
            ) from error


def _loss(model: Transformer, batch: Batch) -> float:
    source, source_mask, target, real = (
        tensor.to(model.device)
        for tensor in (batch.source, batch.source_mask, batch.target, batch.target_mask)
    )
    predicted = model.linear_and_softmax(model(source, source_mask, target)[real])
    return F.nll_loss(predicted, target[real], reduction="sum").item()
