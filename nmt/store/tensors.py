"""A model's tensors as plain bytes, which can be read and checked without torch."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, deserialize

from nmt.errors import NmtError, explained
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE


class StoredTensor(NamedTuple):
    type: str  # as safetensors names it, such as F32
    shape: tuple[int, ...]
    data: Any  # anything with contiguous bytes

    @classmethod
    def of(cls, array: Any) -> "StoredTensor":
        """`array` is NumPy's."""
        return cls("F32", array.shape, array.astype("<f4", order="C", copy=False))


def read_stored_tensors(path: Path) -> dict[str, StoredTensor]:
    try:
        with explained(f"read {path}", RESTORE):
            tensors = deserialize(path.read_bytes())
    except SafetensorError as error:
        raise NmtError(f"{path} is damaged or cut short. {RESTORE}") from error
    return {name: StoredTensor(t["dtype"], tuple(t["shape"]), t["data"]) for name, t in tensors}


def require_shapes(tensors: Mapping[str, StoredTensor], shape: Architecture, name: object) -> None:
    """Refuse tensors that are not exactly those of our Transformer with this architecture."""
    expected = dict(islice(_tensor_shapes(shape), len(tensors) + 1))
    if expected != {key: tensor.shape for key, tensor in tensors.items()}:
        raise NmtError(f"{name} does not hold the tensors that {CONFIG} describes. {RESTORE}")


def _tensor_shapes(shape: Architecture) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, hidden = shape.width, shape.feed_forward
    yield "embeddings.weight", (shape.vocabulary, width)
    yield "output_bias", (shape.vocabulary,)
    if shape.start_vector:
        yield "embeddings.start", (width,)
    if shape.source_vocabulary:
        yield "source_embeddings.weight", (shape.source_vocabulary, width)
    encoder: dict[str, tuple[int, ...]] = {
        "self_attention.query_key_value": (3 * width, width),
        "self_attention.output": (width, width),
        "after_self_attention.norm": (width,),
        "feed_forward.inner": (hidden, width),
        "feed_forward.output": (width, hidden),
        "after_feed_forward.norm": (width,),
    }
    decoder = encoder | {
        "cross_attention.query": (width, width),
        "cross_attention.key_value": (2 * width, width),
        "cross_attention.output": (width, width),
        "after_cross_attention.norm": (width,),
    }
    for stack, depth, modules in (
        ("encoder", shape.encoder_layers, encoder),
        ("decoder", shape.decoder_layers, decoder),
    ):
        for layer in range(depth):
            for module, weight in modules.items():
                yield f"{stack}.{layer}.{module}.weight", weight
                yield f"{stack}.{layer}.{module}.bias", weight[:1]
