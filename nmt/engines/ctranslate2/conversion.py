"""Write a model as a folder that CTranslate2 loads."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nmt.model.embeddings import sinusoidal_positions
from nmt.store.config import CONFIG
from nmt.store.families.marian_weights import MarianLayout
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import POSITIONS, Checkpoint, ModelFolder
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END, UNKNOWN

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


def convert(model: ModelFolder, folder: Path, quantization: str | None = None) -> None:
    """Write the model into `folder`, which is empty."""
    if isinstance(model, PretrainedFolder):
        _convert_pretrained(model, folder, quantization)
    else:
        _convert_transformer(model.load(), folder, quantization)


def _convert_pretrained(model: PretrainedFolder, folder: Path, quantization: str | None) -> None:
    """Use CTranslate2's converter, but on weights and pieces that we have loaded and checked."""
    loaded, pieces = model.load_pretrained(), model.load_tokenizer().pieces
    from ctranslate2.converters import TransformersConverter

    network, config = loaded.network, loaded.network.config
    # The converter reads these, though not every config.json states them.
    config.normalize_before, config.decoder_start_token_id = True, loaded.opening[0]
    config.tokenizer_class = model.family.tokenizer_class
    tokenizer = SimpleNamespace(
        get_vocab=lambda: {piece: index for index, piece in enumerate(pieces)},
        convert_ids_to_tokens=pieces.__getitem__,
        special_tokens_map={},
        bos_token="<s>",
        pad_token=PAD,
        eos_token=END,
        unk_token=UNKNOWN,
    )

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: object, **__: object) -> Any:
            return network

        def load_tokenizer(self, *_: object, **__: object) -> Any:
            return tokenizer

    with tempfile.TemporaryDirectory() as only_config:
        config.to_json_file(Path(only_config, CONFIG))
        Converter(only_config).convert(str(folder), quantization=quantization, force=True)


def _convert_transformer(checkpoint: Checkpoint, folder: Path, quantization: str | None) -> None:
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
