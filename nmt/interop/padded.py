"""A model as other tools want it: with `<pad>` last, and its row as the decoder's first input."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.checkpoint import Checkpoint
from nmt.text.marian_tokenizer import PAD

NEVER = -1e4  # a bias that rules a piece out, and fits in fp16


@dataclass(frozen=True)
class Padded:
    weights: dict[str, Tensor]
    source_pieces: list[str]
    pieces: list[str]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Padded":
        tokenizer = checkpoint.tokenizer
        weights = {name: tensor.cpu() for name, tensor in checkpoint.model.state_dict().items()}
        zero = torch.zeros(checkpoint.config.architecture.width)
        start = weights.pop("embeddings.start", zero)
        for name, pieces, last in (
            ("embeddings.weight", tokenizer.pieces, start),
            ("output_bias", tokenizer.pieces, torch.tensor(NEVER)),
            ("source_embeddings.weight", tokenizer.source_pieces, zero),
        ):
            if name in weights:
                kept = [index for index, piece in enumerate(pieces) if piece != PAD]
                weights[name] = torch.cat([weights[name][kept], last[None]])
        return cls(weights, _with_pad(tokenizer.source_pieces), _with_pad(tokenizer.pieces))


def _with_pad(pieces: list[str]) -> list[str]:
    return [*(piece for piece in pieces if piece != PAD), PAD]
