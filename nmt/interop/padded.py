"""A model as other tools want it: with `<pad>` last, and its row as the decoder's first input."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.checkpoint import Checkpoint
from nmt.text.marian_tokenizer import FILES, PAD

NEVER = -1e4  # a bias that rules a piece out, and fits in fp16
_UNUSED = "<unused"


@dataclass(frozen=True)
class Padded:
    weights: dict[str, Tensor]
    source_pieces: list[str]
    pieces: list[str]
    segmenters: dict[str, bytes]  # the SentencePiece models, by the names of their files

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Padded":
        tokenizer = checkpoint.tokenizer
        weights = {name: tensor.cpu() for name, tensor in checkpoint.model.state_dict().items()}
        zero, never = torch.zeros(checkpoint.config.architecture.width), torch.tensor(NEVER)
        start = weights.pop("embeddings.start", zero)
        sources, targets = _kept(tokenizer.source_pieces), _kept(tokenizer.pieces)
        size = max(len(sources), len(targets))  # transformers has one id for <pad> on both sides
        for name, kept, filler, last in (
            ("embeddings.weight", targets, zero, start),
            ("output_bias", targets, never, never),
            ("source_embeddings.weight", sources, zero, zero),
        ):
            if name in weights:
                more = torch.stack([*[filler] * (size - len(kept)), last])
                weights[name] = torch.cat([weights[name][list(kept)], more])
        source_pieces, pieces = (
            [*kept.values(), *(f"{_UNUSED}{i}>" for i in range(len(kept), size)), PAD]
            for kept in (sources, targets)
        )
        files = tokenizer.files
        segmenters = {FILES[s]: files.get(s) or files["model"] for s in ("source", "target")}
        return cls(weights, source_pieces, pieces, segmenters)


def _kept(pieces: list[str]) -> dict[int, str]:
    return {i: piece for i, piece in enumerate(pieces) if not piece.startswith((PAD, _UNUSED))}
