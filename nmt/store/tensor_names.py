"""The table of a model's tensors: our names for them, their shapes, and other libraries' names."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.model.architecture import STACKS, Architecture
from nmt.store.config import CONFIG, RESTORE


class Module(NamedTuple):
    """A projection or a norm. It has a weight, and mostly a bias with as many rows."""

    name: str
    shape: tuple[int, ...]  # of the weight
    has_bias: bool
    # The modules that are concatenated to make it. M2M-100 and mBART have Marian's names.
    in_marian: tuple[str, ...]
    in_t5: tuple[str, ...]
    in_ctranslate2: str

    @property
    def tensors(self) -> tuple[str, ...]:
        return ("weight", "bias") if self.has_bias else ("weight",)


def _layer_table(
    architecture: Architecture, stack: str
) -> list[tuple[str, tuple[int, ...], str, str, str]]:
    """Return each module's name and shape, and its names in Marian, T5 and CTranslate2."""
    width, sizes, gated = architecture.width, architecture.stack(stack), architecture.variant.gated
    heads, hidden = sizes.heads * sizes.head_size, sizes.feed_forward
    last = 2 if stack == "decoder" else 1  # T5 numbers a layer's sublayers
    network = f"{last}.DenseReluDense"
    # fmt: off
    in_every_layer = [
        ("self_attention.query_key_value", (3 * heads, width),
            "self_attn.q_proj self_attn.k_proj self_attn.v_proj",
            "0.SelfAttention.q 0.SelfAttention.k 0.SelfAttention.v", "self_attention/linear_0"),
        ("self_attention.output", (width, heads),
            "self_attn.out_proj", "0.SelfAttention.o", "self_attention/linear_1"),
        ("after_self_attention.norm", (width,),
            "self_attn_layer_norm", "0.layer_norm", "self_attention/layer_norm"),
        ("feed_forward.inner", ((1 + gated) * hidden, width),
            "fc1", f"{network}.wi_0 {network}.wi_1" if gated else f"{network}.wi", "ffn/linear_0"),
        ("feed_forward.output", (width, hidden),
            "fc2", f"{network}.wo", "ffn/linear_1"),
        ("after_feed_forward.norm", (width,),
            "final_layer_norm", f"{last}.layer_norm", "ffn/layer_norm"),
    ]
    in_decoder = [
        ("cross_attention.query", (heads, width),
            "encoder_attn.q_proj", "1.EncDecAttention.q", "attention/linear_0"),
        ("cross_attention.key_value", (2 * heads, width),
            "encoder_attn.k_proj encoder_attn.v_proj",
            "1.EncDecAttention.k 1.EncDecAttention.v", "attention/linear_1"),
        ("cross_attention.output", (width, heads),
            "encoder_attn.out_proj", "1.EncDecAttention.o", "attention/linear_2"),
        ("after_cross_attention.norm", (width,),
            "encoder_attn_layer_norm", "1.layer_norm", "attention/layer_norm"),
    ]
    # fmt: on
    return [*in_every_layer, *in_decoder] if stack == "decoder" else [*in_every_layer]


def modules(architecture: Architecture) -> Iterator[Module]:
    """Yield every module of both stacks, under its full names."""
    variant = architecture.variant
    norm_bias = variant.norm == "layer"
    for stack in STACKS:
        table, sizes = _layer_table(architecture, stack), architecture.stack(stack)
        for layer in range(sizes.layers):
            for name, shape, in_marian, in_t5, in_ctranslate2 in table:
                yield Module(
                    f"{stack}.{layer}.{name}",
                    shape,
                    norm_bias if len(shape) == 1 else variant.biases,
                    tuple(f"model.{stack}.layers.{layer}.{part}" for part in in_marian.split()),
                    tuple(f"{stack}.block.{layer}.layer.{part}" for part in in_t5.split()),
                    f"{stack}/layer_{layer}/{in_ctranslate2}",
                )
        norm = (architecture.width,)
        positions = variant.first_position + variant.max_positions, architecture.width
        buckets = variant.distance_buckets, sizes.heads
        bias_in_t5 = "block.0.layer.0.SelfAttention.relative_attention_bias"
        for is_present, name, shape, in_marian, in_t5 in (
            (variant.pre_norm, "final_norm", norm, "layer_norm", "final_layer_norm"),
            (variant.embedding_norm, "embedding_norm", norm, "layernorm_embedding", ""),
            (variant.positions == "learned", "positions", positions, "embed_positions", ""),
            (variant.positions == "relative", "distance_bias", buckets, "", bias_in_t5),
        ):
            if is_present:
                theirs = (f"model.{stack}.{in_marian}",), (f"{stack}.{in_t5}",)
                yield Module(f"{stack}.{name}", shape, shape == norm and norm_bias, *theirs, "")


def tensor_shapes(architecture: Architecture) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield the name and the shape of every tensor of a model."""
    yield "embeddings.weight", (architecture.vocabulary, architecture.width)
    if architecture.variant.output_bias != "none":
        yield "output_bias", (architecture.vocabulary,)
    if not architecture.variant.tied_output:
        yield "output.weight", (architecture.vocabulary, architecture.width)
    if architecture.has_start_vector:
        yield "embeddings.start", (architecture.width,)
    if architecture.source_vocabulary:
        yield "source_embeddings.weight", (architecture.source_vocabulary, architecture.width)
    for module in modules(architecture):
        yield f"{module.name}.weight", module.shape
        if module.has_bias:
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
        for kind in module.tensors:
            yield f"{module.name}.{kind}", [f"{part}.{kind}" for part in module.in_marian]


def t5_names(architecture: Architecture) -> Iterator[tuple[str, list[str]]]:
    """The same for T5, which has no biases."""
    for module in modules(architecture):
        yield f"{module.name}.weight", [f"{part}.weight" for part in module.in_t5]
