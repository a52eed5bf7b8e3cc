"""Lay out our Transformer's tensors as transformers' MarianMTModel and Marian's tools do."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.model.architecture import Architecture
from nmt.store.families.marian_reading import SHARED, SOURCE, TARGET
from nmt.store.folder import Checkpoint
from nmt.store.tensor_names import marian_names
from nmt.store.weights import Weights
from nmt.tokenization.marian import FILES, PAD

NEVER = -1e4  # a bias that rules a piece out, and fits in fp16
_UNUSED = "<unused"


def marian_weights(ours: Weights, shape: Architecture) -> Weights:
    """Return our weights under MarianMTModel's names. They must already have a row for `<pad>`."""
    if shape.sinusoids == "interleaved":
        order = torch.arange(shape.width).view(-1, 2).T.flatten()
        ours = {name: _permute_features(name, tensor, order) for name, tensor in ours.items()}
    theirs = {"final_logits_bias": ours["output_bias"][None]}
    if shape.source_vocabulary:
        theirs |= {SOURCE: ours["source_embeddings.weight"], TARGET: ours["embeddings.weight"]}
    else:
        theirs[SHARED] = ours["embeddings.weight"]
    for name, parts in marian_names(shape):
        theirs.update(zip(parts, ours[name].chunk(len(parts)), strict=True))
    return {name: tensor.contiguous().clone() for name, tensor in theirs.items()}


def _permute_features(name: str, tensor: Tensor, order: Tensor) -> Tensor:
    """Return `tensor` with the features of the residual stream permuted by `order`.

    This turns a model with interleaved sinusoids into one with Marian's layout of them.
    """
    if ".output." in name or ".norm." in name:
        return tensor[order]  # it writes to the residual stream
    # Any other matrix reads from the residual stream, and any other bias does not touch it.
    return tensor[:, order] if tensor.ndim == 2 else tensor


@dataclass(frozen=True)
class MarianLayout:
    """A model as Marian's tools expect it: `<pad>` is last, and is the decoder's first input."""

    weights: dict[str, Tensor]
    source_pieces: list[str]
    pieces: list[str]
    segmenters: dict[str, bytes]  # the SentencePiece models, by the names of their files

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "MarianLayout":
        tokenizer = checkpoint.tokenizer
        weights = {name: tensor.cpu() for name, tensor in checkpoint.model.state_dict().items()}
        zero, never = torch.zeros(checkpoint.config.architecture.width), torch.tensor(NEVER)
        start = weights.pop("embeddings.start", zero)
        sources, targets = _real_pieces(tokenizer.source_pieces), _real_pieces(tokenizer.pieces)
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


def _real_pieces(pieces: list[str]) -> dict[int, str]:
    """Return the pieces by their ids, without `<pad>` and the unused fillers."""
    return {i: piece for i, piece in enumerate(pieces) if not piece.startswith((PAD, _UNUSED))}
