"""Write our Transformer as a folder that CTranslate2 loads."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nmt.model.embeddings import sinusoidal_positions
from nmt.store.families.marian import POSITIONS
from nmt.store.families.marian_weights import MarianLayout
from nmt.store.folder import Checkpoint
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END

# The attributes of one of their layers, for each of our modules.
_ENCODER: dict[str, Callable[[Any], Any]] = {
    "self_attention.query_key_value": lambda layer: layer.self_attention.linear[0],
    "self_attention.output": lambda layer: layer.self_attention.linear[1],
    "after_self_attention.norm": lambda layer: layer.self_attention.layer_norm,
    "feed_forward.inner": lambda layer: layer.ffn.linear_0,
    "feed_forward.output": lambda layer: layer.ffn.linear_1,
    "after_feed_forward.norm": lambda layer: layer.ffn.layer_norm,
}
_DECODER = _ENCODER | {
    "cross_attention.query": lambda layer: layer.attention.linear[0],
    "cross_attention.key_value": lambda layer: layer.attention.linear[1],
    "cross_attention.output": lambda layer: layer.attention.linear[2],
    "after_cross_attention.norm": lambda layer: layer.attention.layer_norm,
}


def write_ctranslate2_model(
    checkpoint: Checkpoint, folder: Path, quantization: str | None = None
) -> None:
    from ctranslate2.specs import Activation, TransformerSpec

    shape, padded = checkpoint.config.architecture, MarianLayout.of(checkpoint)
    weights = {name: tensor.numpy() for name, tensor in padded.weights.items()}
    spec = TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=False,
        activation=Activation[shape.activation.upper()],
    )
    for name, stack, modules in (
        ("encoder", spec.encoder, _ENCODER),
        ("decoder", spec.decoder, _DECODER),
    ):
        stack.scale_embeddings = math.sqrt(shape.width)
        # Its own sinusoids are neither the paper's nor Marian's.
        table = sinusoidal_positions(POSITIONS, shape.width, shape.sinusoids)
        stack.position_encodings.encodings = table.numpy()
        for index, layer in enumerate(stack.layer):
            for module, find in modules.items():
                _fill(
                    find(layer),
                    *(weights[f"{name}.{index}.{module}.{k}"] for k in ("weight", "bias")),
                )
    matrix = weights["embeddings.weight"]
    spec.encoder.embeddings[0].weight = weights.get("source_embeddings.weight", matrix)
    spec.decoder.embeddings.weight = matrix
    _fill(spec.decoder.projection, matrix, weights["output_bias"])
    spec.register_source_vocabulary(padded.source_pieces)
    spec.register_target_vocabulary(padded.pieces)
    spec.config.eos_token = END
    spec.config.decoder_start_token = PAD
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))
    for name, content in padded.segmenters.items():
        (folder / name).write_bytes(content)


def _fill(part: Any, weight: object, bias: object) -> None:
    if hasattr(part, "gamma"):
        part.gamma, part.beta = weight, bias
    else:
        part.weight, part.bias = weight, bias
