"""Read the tensors of transformers' MarianMTModel as those of our Transformer, without torch."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE, read_json
from nmt.store.tensor_names import marian_names
from nmt.store.tensors import StoredTensor, read_stored_tensors

Array = NDArray[np.float32]
Arrays = dict[str, Array]

SOURCE, TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"
SHARED, _OUTPUT = "model.shared.weight", "lm_head.weight"
_NUMBER_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def read_marian_weights(path: Path, shape: Architecture) -> Arrays:
    """Read MarianMTModel's tensors, and return them under the names of our Transformer."""
    stored = read_json(path.with_name(CONFIG))
    theirs = {name: _as_array(tensor) for name, tensor in read_stored_tensors(path).items()}
    try:
        ours = {
            name: np.concatenate([theirs.pop(part) for part in parts])
            for name, parts in marian_names(shape)
        }
        separate = bool(shape.source_vocabulary)
        copies = [TARGET] if separate else [SHARED, SOURCE, TARGET]
        if stored.get("tie_word_embeddings", True) and theirs.keys() & {*copies}:
            theirs.pop(_OUTPUT, None)  # some published files hold a stale one, which nothing uses
        target = _pop_tied_matrix(theirs, [*copies, _OUTPUT], path)
        start = target[stored.get("decoder_start_token_id", -1)]
        embeddings = {"embeddings.weight": target, "embeddings.start": start}
        if separate:
            embeddings["source_embeddings.weight"] = theirs.pop(SOURCE)
        ours["output_bias"] = theirs.pop(
            "final_logits_bias", np.zeros(len(target), np.float32)
        ).flatten()
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise NmtError(f"{path} lacks what {CONFIG} describes: {error}. {RESTORE}") from error
    if extra := [name for name in theirs if "embed_positions" not in name and name != SHARED]:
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
    return ours | embeddings | {"embeddings.start": embeddings["embeddings.start"].copy()}


def _pop_tied_matrix(theirs: Arrays, names: list[str], path: Path) -> Array:
    """Remove and return the one matrix that may be stored under any of these names."""
    copies = {name: theirs.pop(name) for name in names if name in theirs}
    if not copies:
        raise KeyError(names[0])
    (first, matrix), *others = copies.items()
    for name, other in others:
        if not np.array_equal(matrix, other, equal_nan=True):
            raise NmtError(
                f"{path}: {first} and {name} differ. nmt runs only models that tie them."
            )
    return matrix


def _as_array(tensor: StoredTensor) -> Array:
    content = bytearray(tensor.read(0, tensor.size))  # so that the array can be written to
    values = np.frombuffer(content, _NUMBER_TYPES[tensor.type]).reshape(tensor.shape)
    if tensor.type == "BF16":  # the upper half of an fp32, which NumPy has no type for
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32, copy=False)
