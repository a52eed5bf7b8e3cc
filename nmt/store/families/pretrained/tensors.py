"""Give the tensors of a transformers model our names, without reading them."""

from collections.abc import Mapping

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE
from nmt.store.families.pretrained.families import Stored
from nmt.store.tensor_names import marian_names, t5_names
from nmt.store.tensors import StoredTensor, concatenated

_OUTPUT, _OUTPUT_BIAS = "lm_head.weight", "final_logits_bias"
_EMBEDDINGS = "shared.weight", "embed_tokens.weight"
# Older files also hold tables of sinusoids, and a bias that T5's cross-attention never uses.
_UNUSED = "embed_positions", "EncDecAttention.relative_attention_bias"


def renamed(
    tensors: Mapping[str, StoredTensor], stored: Stored, architecture: Architecture, file: object
) -> dict[str, StoredTensor]:
    """`stored` is what config.json holds, and `file` names the tensors in errors."""
    theirs, is_t5 = dict(tensors), stored["model_type"] == "t5"
    try:
        ours = {
            name: concatenated([theirs.pop(part) for part in parts])
            for name, parts in (t5_names if is_t5 else marian_names)(architecture)
        }
        # Published files hold the embeddings under any of their names, or under all of them.
        copies = [theirs.pop(name) for name in tensors if name.endswith(_EMBEDDINGS)]
        copies += [theirs.pop(_OUTPUT)] if _OUTPUT in theirs else []
        ours["embeddings.weight"] = copies[0]
        ours["embeddings.start"] = copies[0].row(_start_token(stored))
        if not architecture.variant.tied_output:
            ours["output.weight"] = copies[-1]
        if architecture.variant.output_bias != "none":
            zeros = StoredTensor("F16", (1, copies[0].shape[0]), _zeros)
            ours["output_bias"] = theirs.pop(_OUTPUT_BIAS, zeros).row(0)
        for name in theirs:
            if not any(part in name for part in _UNUSED):
                raise KeyError(name)
    except (LookupError, TypeError, ValueError) as error:
        raise NmtError(
            f"{file} does not hold the tensors that {CONFIG} describes. {RESTORE}"
        ) from error
    return ours


def _start_token(stored: Stored) -> int:
    token: int | None = stored.get("decoder_start_token_id")
    if token is not None:
        return token
    is_t5 = stored["model_type"] == "t5"
    return int(stored.get("pad_token_id", 0) if is_t5 else stored.get("eos_token_id", 2))


def _zeros(start: int, end: int) -> bytes:
    return bytes(2 * (end - start))
