"""The table of our Transformer's tensors: their names and shapes, and other libraries' names."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.store.config import CONFIG, RESTORE


class Module(NamedTuple):
    """A projection or a norm. It has two tensors: a weight, and a bias with as many rows."""

    name: str
    shape: tuple[int, ...]  # of the weight
    in_marian: tuple[str, ...]  # the modules of MarianMTModel that are concatenated to make it
    in_ctranslate2: str


def modules(architecture: Architecture) -> Iterator[Module]:
    """Yield every module of every layer, under its full names."""
    width, hidden = architecture.width, architecture.feed_forward
    # fmt: off
    in_every_layer = (
        ("self_attention.query_key_value", (3 * width, width),
            "self_attn.q_proj self_attn.k_proj self_attn.v_proj", "self_attention/linear_0"),
        ("self_attention.output", (width, width),
            "self_attn.out_proj", "self_attention/linear_1"),
        ("after_self_attention.norm", (width,),
            "self_attn_layer_norm", "self_attention/layer_norm"),
        ("feed_forward.inner", (hidden, width),
            "fc1", "ffn/linear_0"),
        ("feed_forward.output", (width, hidden),
            "fc2", "ffn/linear_1"),
        ("after_feed_forward.norm", (width,),
            "final_layer_norm", "ffn/layer_norm"),
    )
    in_decoder = (
        ("cross_attention.query", (width, width),
            "encoder_attn.q_proj", "attention/linear_0"),
        ("cross_attention.key_value", (2 * width, width),
            "encoder_attn.k_proj encoder_attn.v_proj", "attention/linear_1"),
        ("cross_attention.output", (width, width),
            "encoder_attn.out_proj", "attention/linear_2"),
        ("after_cross_attention.norm", (width,),
            "encoder_attn_layer_norm", "attention/layer_norm"),
    )
    # fmt: on
    for stack, depth, table in (
        ("encoder", architecture.encoder_layers, in_every_layer),
        ("decoder", architecture.decoder_layers, in_every_layer + in_decoder),
    ):
        for layer in range(depth):
            for name, shape, in_marian, in_ctranslate2 in table:
                yield Module(
                    f"{stack}.{layer}.{name}",
                    shape,
                    tuple(f"model.{stack}.layers.{layer}.{part}" for part in in_marian.split()),
                    f"{stack}/layer_{layer}/{in_ctranslate2}",
                )


def tensor_shapes(architecture: Architecture) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield the name and the shape of every tensor that a file of weights holds."""
    yield "embeddings.weight", (architecture.vocabulary, architecture.width)
    yield "output_bias", (architecture.vocabulary,)
    if architecture.start_vector:
        yield "embeddings.start", (architecture.width,)
    if architecture.source_vocabulary:
        yield "source_embeddings.weight", (architecture.source_vocabulary, architecture.width)
    for module in modules(architecture):
        yield f"{module.name}.weight", module.shape
        yield f"{module.name}.bias", module.shape[:1]


def require_shapes(
    shapes: Mapping[str, Sequence[int]], architecture: Architecture, file: object
) -> None:
    """Refuse a file's tensors, unless they are exactly those of this architecture."""
    # No more than could match: a damaged config may ask for any number of layers.
    expected = dict(islice(tensor_shapes(architecture), len(shapes) + 1))
    if expected != {name: tuple(shape) for name, shape in shapes.items()}:
        raise NmtError(f"{file} does not hold the tensors that {CONFIG} describes. {RESTORE}")


def marian_names(architecture: Architecture) -> Iterator[tuple[str, list[str]]]:
    """Yield the name of each tensor of the layers, with the names of its parts in MarianMTModel."""
    for module in modules(architecture):
        for kind in ("weight", "bias"):
            yield f"{module.name}.{kind}", [f"{part}.{kind}" for part in module.in_marian]
