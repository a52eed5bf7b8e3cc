"""Read the `Architecture` of a transformers model from its config.json.

Where a key may be absent, its default here is that of transformers' own config class.
"""

from dataclasses import replace

from nmt.model.architecture import Architecture, Variant
from nmt.store.families.pretrained.families import Stored


def read_architecture(stored: Stored) -> Architecture:
    return {"t5": _t5, "m2m_100": _m2m100, "mbart": _mbart}[stored["model_type"]](stored)


def _t5(stored: Stored) -> Architecture:
    feed_forward = stored.get("feed_forward_proj", "relu")
    # transformers 5 writes the second key in place of the first.
    tied = stored.get("tie_word_embeddings", True) and stored.get("scale_decoder_outputs", True)
    return Architecture(
        vocabulary=stored["vocab_size"],
        encoder_layers=stored["num_layers"],
        decoder_layers=stored.get("num_decoder_layers") or stored["num_layers"],
        width=stored["d_model"],
        feed_forward=stored["d_ff"],
        heads=stored["num_heads"],
        activation=_activation(feed_forward),
        variant=Variant(
            norm="rms",
            norm_epsilon=stored.get("layer_norm_epsilon", 1e-6),
            pre_norm=True,
            positions="relative",
            distance_buckets=stored.get("relative_attention_num_buckets", 32),
            max_distance=stored.get("relative_attention_max_distance", 128),
            head_width=stored["d_kv"],
            gated=feed_forward.startswith("gated"),
            tanh_gelu=feed_forward == "gated-gelu" or _is_tanh_gelu(feed_forward),
            biases=False,
            scaled_embeddings=False,
            scaled_attention=False,
            scaled_output=bool(tied),
            tied_output=bool(tied),
            output_bias="none",
        ),
    )


def _m2m100(stored: Stored) -> Architecture:
    """NLLB-200 has this architecture too."""
    activation = stored.get("activation_function", "relu")
    hidden, heads = stored["encoder_ffn_dim"], stored["encoder_attention_heads"]
    decoder_hidden = stored.get("decoder_ffn_dim", 4096)
    decoder_heads = stored.get("decoder_attention_heads", 16)
    return Architecture(
        vocabulary=stored["vocab_size"],
        encoder_layers=stored["encoder_layers"],
        decoder_layers=stored["decoder_layers"],
        width=stored["d_model"],
        feed_forward=hidden,
        heads=heads,
        activation=_activation(activation),
        sinusoids="halves",
        variant=Variant(
            pre_norm=True,
            positions="fairseq_sinusoids",
            first_position=stored.get("pad_token_id", 1) + 1,
            max_positions=stored.get("max_position_embeddings", 1024),
            tanh_gelu=_is_tanh_gelu(activation),
            decoder_feed_forward=0 if decoder_hidden == hidden else decoder_hidden,
            decoder_heads=0 if decoder_heads == heads else decoder_heads,
            scaled_embeddings=bool(stored.get("scale_embedding", True)),
            tied_output=bool(stored.get("tie_word_embeddings", True)),
            output_bias="none",
        ),
    )


def _mbart(stored: Stored) -> Architecture:
    """mBART has M2M-100's layers, with other positions, inputs and defaults."""
    base = _m2m100({"activation_function": "gelu", "scale_embedding": False} | stored)
    variant = replace(
        base.variant,
        embedding_norm=True,
        positions="learned",
        first_position=2,
        output_bias="fixed",
    )
    return replace(base, variant=variant)


def _activation(name: str) -> str:
    return "gelu" if "gelu" in name else "relu" if "relu" in name else "swish"


def _is_tanh_gelu(name: str) -> bool:
    return name.endswith(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"))
