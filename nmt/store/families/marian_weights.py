"""Convert between the tensors of transformers' MarianMTModel and those of our Transformer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE, read_json
from nmt.store.folder import Checkpoint
from nmt.store.weights import Weights, read_tensors
from nmt.tokenization.marian import FILES, PAD

_SOURCE, _TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
_SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"

NEVER = -1e4  # a bias that rules a piece out, and fits in fp16
_UNUSED = "<unused"

# For each of our modules, the MarianMTModel modules whose tensors are concatenated to make it.
_ENCODER = {
    "self_attention.query_key_value": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attention.output": ("self_attn.out_proj",),
    "after_self_attention.norm": ("self_attn_layer_norm",),
    "feed_forward.inner": ("fc1",),
    "feed_forward.output": ("fc2",),
    "after_feed_forward.norm": ("final_layer_norm",),
}
_DECODER = _ENCODER | {
    "cross_attention.query": ("encoder_attn.q_proj",),
    "cross_attention.key_value": ("encoder_attn.k_proj", "encoder_attn.v_proj"),
    "cross_attention.output": ("encoder_attn.out_proj",),
    "after_cross_attention.norm": ("encoder_attn_layer_norm",),
}


def _layer_names(shape: Architecture) -> Iterator[tuple[str, list[str]]]:
    """Yield the name of each of our layer tensors, with the names of its parts in MarianMTModel."""
    for stack, depth, modules in (
        ("encoder", shape.encoder_layers, _ENCODER),
        ("decoder", shape.decoder_layers, _DECODER),
    ):
        for layer in range(depth):
            for ours, theirs in modules.items():
                for kind in ("weight", "bias"):
                    names = [f"model.{stack}.layers.{layer}.{name}.{kind}" for name in theirs]
                    yield f"{stack}.{layer}.{ours}.{kind}", names


def read_marian_weights(path: Path, shape: Architecture) -> Weights:
    """Read MarianMTModel's tensors, and return them under the names of our Transformer."""
    stored, theirs = read_json(path.with_name(CONFIG)), read_tensors(path)
    try:
        ours = {
            name: torch.cat([theirs.pop(part) for part in parts]).float()
            for name, parts in _layer_names(shape)
        }
        separate = bool(shape.source_vocabulary)
        copies = [_TARGET] if separate else [_SHARED, _SOURCE, _TARGET]
        if stored.get("tie_word_embeddings", True) and theirs.keys() & {*copies}:
            theirs.pop(_OUTPUT, None)  # some published files hold a stale one, which nothing uses
        target = _pop_tied_matrix(theirs, [*copies, _OUTPUT], path)
        start = target[stored.get("decoder_start_token_id", -1)]
        embeddings = {"embeddings.weight": target, "embeddings.start": start}
        if separate:
            embeddings["source_embeddings.weight"] = theirs.pop(_SOURCE).float()
        ours["output_bias"] = theirs.pop("final_logits_bias", torch.zeros(len(target))).flatten()
    except (KeyError, IndexError, RuntimeError) as error:
        raise NmtError(f"{path} lacks what {CONFIG} describes: {error}. {RESTORE}") from error
    if extra := [name for name in theirs if "embed_positions" not in name and name != _SHARED]:
        raise NmtError(
            f"{path} holds {extra[0]}, which is no part of the model in {CONFIG}. {RESTORE}"
        )
    if not stored.get("scale_embedding", False):
        # Our model always scales its embeddings, so divide them by that scale here. They are also
        # the output layer, so multiply the last layer norm by it to keep the logits the same.
        scale, last = math.sqrt(shape.width), f"decoder.{shape.decoder_layers - 1}"
        embeddings = {name: tensor / scale for name, tensor in embeddings.items()}
        for kind in ("weight", "bias"):
            ours[f"{last}.after_feed_forward.norm.{kind}"] *= scale
    return ours | embeddings | {"embeddings.start": embeddings["embeddings.start"].clone()}


def _pop_tied_matrix(theirs: Weights, names: list[str], path: Path) -> Tensor:
    """Remove and return the one matrix that may be stored under any of these names."""
    copies = {name: theirs.pop(name) for name in names if name in theirs}
    if not copies:
        raise KeyError(names[0])
    (first, matrix), *others = copies.items()
    for name, other in others:
        if not torch.equal(matrix, other):
            raise NmtError(
                f"{path}: {first} and {name} differ. nmt runs only models that tie them."
            )
    return matrix.float()


def marian_weights(ours: Weights, shape: Architecture) -> Weights:
    """Return our weights under MarianMTModel's names. They must already have a row for `<pad>`."""
    if shape.sinusoids == "interleaved":
        order = torch.arange(shape.width).view(-1, 2).T.flatten()
        ours = {name: _reordered(name, tensor, order) for name, tensor in ours.items()}
    theirs = {"final_logits_bias": ours["output_bias"][None]}
    if shape.source_vocabulary:
        theirs |= {_SOURCE: ours["source_embeddings.weight"], _TARGET: ours["embeddings.weight"]}
    else:
        theirs[_SHARED] = ours["embeddings.weight"]
    for name, parts in _layer_names(shape):
        theirs.update(zip(parts, ours[name].chunk(len(parts)), strict=True))
    return {name: tensor.contiguous().clone() for name, tensor in theirs.items()}


def _reordered(name: str, tensor: Tensor, order: Tensor) -> Tensor:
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
