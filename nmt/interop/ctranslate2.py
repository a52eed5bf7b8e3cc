"""Write a folder that CTranslate2 loads, and run it there."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor

from nmt.checkpoint import Checkpoint
from nmt.interop.marian_config import POSITIONS
from nmt.interop.padded import Padded
from nmt.model.embeddings import sinusoidal_positions
from nmt.text.marian_tokenizer import FILES, PAD
from nmt.text.tokenizer import END

LIBRARY = "ctranslate2"
USAGE = """import ctranslate2, sentencepiece

source = sentencepiece.SentencePieceProcessor(f"{{folder}}/source.spm")
target = sentencepiece.SentencePieceProcessor(f"{{folder}}/target.spm")
pieces = [{tag}*source.encode("A sentence.", out_type=str), "</s>"]
(result,) = ctranslate2.Translator(folder).translate_batch(
    [pieces], beam_size=4, max_input_length=0, max_decoding_length=512
)
print(target.decode(result.hypotheses[0]).replace("▁", " "))"""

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


def write(checkpoint: Checkpoint, folder: Path, quantization: str | None = None) -> None:
    from ctranslate2.specs import Activation, TransformerSpec

    shape, padded = checkpoint.config.architecture, Padded.of(checkpoint)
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


def greedy(folder: Path, texts: Sequence[str], tag: str, steps: int) -> list[list[str]]:
    """The pieces that CTranslate2 gives for each text, in fp32."""
    from ctranslate2 import Translator

    model = SentencePieceProcessor(model_proto=(folder / FILES["source"]).read_bytes())
    sources = [[*tag.split(), *model.encode(text, out_type=str), END] for text in texts]
    results = Translator(str(folder), compute_type="float32").translate_batch(
        sources, beam_size=1, max_input_length=0, max_decoding_length=steps
    )
    return [result.hypotheses[0] for result in results]
