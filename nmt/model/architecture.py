"""The numbers that fix a Transformer's shape."""

from dataclasses import dataclass

ACTIVATIONS = ("relu", "swish", "gelu")
SINUSOIDS = ("interleaved", "halves")


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    heads: int
    activation: str = "relu"
    sinusoids: str = "interleaved"
    # Only imported models use the next two fields.
    source_vocabulary: int = 0  # the size of a separate source vocabulary; 0 if it is shared
    start_vector: bool = False  # the decoder's first input is stored, and need not be zero
    # Set only for a model that runs in transformers, which the sizes above merely outline.
    stated_parameters: int = 0

    def __post_init__(self) -> None:
        layers = self.encoder_layers, self.decoder_layers
        sizes = self.vocabulary, *layers, self.width, self.feed_forward, self.heads
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("every size must be a whole number above 0")
        if not (isinstance(self.source_vocabulary, int) and self.source_vocabulary >= 0):
            raise ValueError("source_vocabulary must be a whole number")
        if not self.stated_parameters and (self.width % self.heads or self.width % 2):
            raise ValueError(
                f"width {self.width} must be even and a multiple of heads {self.heads}"
            )
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {', '.join(ACTIVATIONS)}")
        if self.sinusoids not in SINUSOIDS:
            raise ValueError(f"sinusoids must be one of {', '.join(SINUSOIDS)}")

    @property
    def parameters(self) -> int:
        if self.stated_parameters:
            return self.stated_parameters
        norm = 2 * self.width
        attention = 4 * self.width * (self.width + 1) + norm
        feed_forward = 2 * self.width * self.feed_forward + self.feed_forward + self.width + norm
        return (
            self.vocabulary * (self.width + 1)
            + self.source_vocabulary * self.width
            + self.encoder_layers * (attention + feed_forward)
            + self.decoder_layers * (2 * attention + feed_forward)
        )
