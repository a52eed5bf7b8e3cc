"""Write a model as a folder that CTranslate2 loads."""

import math
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nmt.model.embeddings import sinusoidal_positions
from nmt.store.config import CONFIG
from nmt.store.families.marian_weights import MarianLayout
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import Checkpoint, ModelFolder
from nmt.store.tensor_names import modules
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END, UNKNOWN


def convert(model: ModelFolder, folder: Path, quantization: str | None = None) -> None:
    """Write the model into `folder`, which is empty."""
    if model.in_transformers:
        _convert_pretrained(model.in_transformers, folder, quantization)
    else:
        _convert_transformer(model.load(), folder, quantization)


def _convert_pretrained(model: PretrainedFolder, folder: Path, quantization: str | None) -> None:
    """Use CTranslate2's converter, but on weights and pieces that we have loaded and checked."""
    loaded, pieces = model.load_in_torch(), model.load_tokenizer().pieces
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
    from ctranslate2.specs.model_spec import index_spec

    shape, padded = checkpoint.config.architecture, MarianLayout.of(checkpoint)
    weights = {name: tensor.numpy() for name, tensor in padded.weights.items()}
    spec = TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=False,
        activation=Activation[shape.activation.upper()],
    )
    # Its own sinusoids are neither the paper's nor Marian's.
    positions = sinusoidal_positions(shape.table_positions, shape.width, shape.sinusoids)
    for stack in spec.encoder, spec.decoder:
        stack.scale_embeddings = math.sqrt(shape.width)
        stack.position_encodings.encodings = positions.numpy()
    for module in modules(shape):
        part = index_spec(spec, module.in_ctranslate2)
        weight, bias = weights[f"{module.name}.weight"], weights[f"{module.name}.bias"]
        if weight.ndim == 1:
            part.gamma, part.beta = weight, bias
        else:
            part.weight, part.bias = weight, bias
    matrix = weights["embeddings.weight"]
    spec.encoder.embeddings[0].weight = weights.get("source_embeddings.weight", matrix)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = matrix
    spec.decoder.projection.bias = weights["output_bias"]
    spec.register_source_vocabulary(padded.source_pieces)
    spec.register_target_vocabulary(padded.pieces)
    spec.config.eos_token = END
    spec.config.decoder_start_token = PAD
    spec.config.layer_norm_epsilon = shape.variant.norm_epsilon
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))
    for name, content in padded.segmenters.items():
        (folder / name).write_bytes(content)
