"""The sizes of a transformers model, from its config.json alone."""

from nmt.model.architecture import Architecture
from nmt.store.families.pretrained.families import Stored

_NO_LIMIT = 1024  # positions; T5's are relative, so it has no limit of its own


def outline(stored: Stored) -> Architecture:
    return _t5(stored) if stored["model_type"] == "t5" else _bart(stored)


def positions(stored: Stored) -> int:
    """Return the most tokens that a source or a target may have."""
    return int(stored.get("max_position_embeddings", _NO_LIMIT))


def has_own_output_layer(stored: Stored) -> bool:
    """Whether the output layer is a matrix of its own, and not the embeddings."""
    tied = stored.get("tie_word_embeddings", True) and stored.get("scale_decoder_outputs", True)
    return not tied


def _embedding_parameters(stored: Stored) -> int:
    matrices = 2 if has_own_output_layer(stored) else 1
    return int(matrices * stored["vocab_size"] * stored["d_model"])


def _t5(stored: Stored) -> Architecture:
    width, inner, heads = stored["d_model"], stored["d_ff"], stored["num_heads"]
    encoder = stored["num_layers"]
    decoder = stored.get("num_decoder_layers") or encoder
    activation = stored.get("feed_forward_proj", "relu")
    attention = 4 * width * heads * stored["d_kv"] + width
    feed_forward = (3 if activation.startswith("gated") else 2) * width * inner + width
    each_stack = heads * stored.get("relative_attention_num_buckets", 32) + width
    parameters = (
        _embedding_parameters(stored)
        + encoder * (attention + feed_forward)
        + decoder * (2 * attention + feed_forward)
        + 2 * each_stack
    )
    sizes = stored["vocab_size"], encoder, decoder, width, inner, heads
    return Architecture(*sizes, _activation(activation), stated_parameters=parameters)


def _bart(stored: Stored) -> Architecture:
    """M2M-100 and mBART have the layers of our own model, with one more norm after each stack."""
    sizes = (
        stored["vocab_size"],
        stored["encoder_layers"],
        stored["decoder_layers"],
        stored["d_model"],
        stored["encoder_ffn_dim"],
        stored["encoder_attention_heads"],
    )
    vocabulary, width = stored["vocab_size"], stored["d_model"]
    layers = Architecture(*sizes).parameters - vocabulary * (width + 1)
    each_stack = 2 * width
    if stored["model_type"] == "mbart":  # it learns its positions, and normalises its embeddings
        each_stack += (positions(stored) + 2) * width + 2 * width
    parameters = _embedding_parameters(stored) + layers + 2 * each_stack
    activation = _activation(stored.get("activation_function", "relu"))
    return Architecture(*sizes, activation, stated_parameters=parameters)


def _activation(name: str) -> str:
    return "gelu" if "gelu" in name else "relu" if "relu" in name else "swish"
