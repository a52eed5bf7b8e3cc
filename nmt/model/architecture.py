"""`Architecture`: the sizes and the design of any model that nmt runs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

ACTIVATIONS = ("relu", "swish", "gelu")
SINUSOIDS = ("interleaved", "halves")

STACKS = ("encoder", "decoder")

_USUAL_POSITIONS = 1024


class StackSizes(NamedTuple):
    layers: int
    heads: int
    head_size: int
    feed_forward: int


@dataclass(frozen=True)
class Variant:
    """How a model departs from the paper's Transformer. The defaults are the paper's."""

    norm: Literal["layer", "rms"] = "layer"  # an RMS norm neither centres nor has a bias
    norm_epsilon: float = 1e-5
    pre_norm: bool = False  # a norm before each sublayer and after each stack, not after each sum
    embedding_norm: bool = False  # one more norm, on each stack's input

    # fairseq spreads its sinusoids' wavelengths over one step fewer than the paper does.
    # Relative positions are a bias on self-attention's scores, which a stack's layers share.
    positions: Literal["sinusoids", "fairseq_sinusoids", "learned", "relative"] = "sinusoids"
    first_position: int = 0  # the first token's row in the table of positions
    max_positions: int = 0  # 0 if there is no limit
    distance_buckets: int = 0  # of relative positions
    max_distance: int = 0  # all longer distances share a bucket

    head_width: int = 0  # 0 if the heads divide the model's width among them
    gated: bool = False  # the feed-forward layer's activation multiplies a second projection
    tanh_gelu: bool = False  # GELU is approximated with tanh
    biases: bool = True  # in the layers' projections
    decoder_feed_forward: int = 0  # 0 if it is the encoder's
    decoder_heads: int = 0  # likewise

    scaled_embeddings: bool = True  # multiplied by the root of the width
    scaled_attention: bool = True  # scores are divided by the root of a head's width
    scaled_output: bool = False  # the last states are divided by the root of the width
    tied_output: bool = True  # the output layer's matrix is the embeddings
    output_bias: Literal["learned", "fixed", "none"] = "learned"


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    heads: int
    activation: str = "relu"
    sinusoids: str = "interleaved"  # their layout, in a model that has them
    source_vocabulary: int = 0  # the size of a separate source vocabulary; 0 if it is shared
    start_vector: bool = False  # the decoder's first input is stored, and need not be zero
    variant: Variant = Variant()
    # A key of format 4 and of `nmt info --json`: `parameters`, or 0 if it follows the paper.
    # An adapter run that release 0.1 saved has this in place of a variant.
    stated_parameters: int = field(default=0, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        layers = self.encoder_layers, self.decoder_layers
        sizes = self.vocabulary, *layers, self.width, self.feed_forward, self.heads
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("every size must be a whole number above 0")
        if not (isinstance(self.source_vocabulary, int) and self.source_vocabulary >= 0):
            raise ValueError("source_vocabulary must be a whole number")
        if self.follows_paper and (self.width % self.heads or self.width % 2):
            raise ValueError(
                f"width {self.width} must be even and a multiple of heads {self.heads}"
            )
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {', '.join(ACTIVATIONS)}")
        if self.sinusoids not in SINUSOIDS:
            raise ValueError(f"sinusoids must be one of {', '.join(SINUSOIDS)}")
        if not self.follows_paper:
            object.__setattr__(self, "stated_parameters", self.parameters)

    @property
    def follows_paper(self) -> bool:
        """Whether our own `Transformer` can hold it. transformers runs and trains the others."""
        return self.variant == Variant() and not self.stated_parameters

    @property
    def has_start_vector(self) -> bool:
        """The other families' decoders start with the embedding of a token."""
        return self.start_vector or not self.follows_paper

    def stack(self, name: str) -> StackSizes:
        variant, layers, heads = self.variant, self.encoder_layers, self.heads
        hidden = self.feed_forward
        if name == "decoder":
            layers, heads = self.decoder_layers, variant.decoder_heads or heads
            hidden = variant.decoder_feed_forward or hidden
        return StackSizes(layers, heads, variant.head_width or self.width // heads, hidden)

    @property
    def table_positions(self) -> int:
        """The most tokens of a sentence, in a library that needs a limit even if it has none."""
        return self.variant.max_positions or _USUAL_POSITIONS

    @cached_property
    def parameters(self) -> int:
        """The number of weights that are learned."""
        if self.stated_parameters:
            return self.stated_parameters
        variant, width = self.variant, self.width
        norm = width if variant.norm == "rms" else 2 * width

        def linear(inputs: int, outputs: int) -> int:
            return (inputs + variant.biases) * outputs

        def feed_forward(hidden: int) -> int:
            return (1 + variant.gated) * linear(width, hidden) + linear(hidden, width) + norm

        all_heads = self.heads * variant.head_width or width
        attention = 3 * linear(width, all_heads) + linear(all_heads, width) + norm
        encoder_layer = attention + feed_forward(self.feed_forward)
        decoder_layer = 2 * attention
        decoder_layer += feed_forward(variant.decoder_feed_forward or self.feed_forward)

        each_stack = (variant.pre_norm + variant.embedding_norm) * norm
        if variant.positions == "learned":
            each_stack += (variant.first_position + variant.max_positions) * width
        if variant.positions == "relative":
            each_stack += variant.distance_buckets * self.heads

        embeddings = (self.vocabulary + self.source_vocabulary) * width
        output = 0 if variant.tied_output else self.vocabulary * width
        if variant.output_bias == "learned":
            output += self.vocabulary
        layers = self.encoder_layers * encoder_layer + self.decoder_layers * decoder_layer
        return embeddings + layers + 2 * each_stack + output
