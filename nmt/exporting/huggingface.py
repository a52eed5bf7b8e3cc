"""Write a folder that transformers' MarianMTModel and MarianTokenizer load, and run it there."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.store.config import CONFIG, WEIGHTS
from nmt.store.families.marian_weights import MarianLayout, marian_weights
from nmt.store.folder import ModelFolder
from nmt.store.weights import serialise
from nmt.tokenization.marian import FILES, PAD, vocabulary_file
from nmt.tokenization.subwords import TOKENIZER_CONFIG
from nmt.tokenization.tokenizer import END

LIBRARY = "transformers"
USAGE = """from transformers import MarianMTModel, MarianTokenizer

tokenizer = MarianTokenizer.from_pretrained(folder)
model = MarianMTModel.from_pretrained(folder)
batch = tokenizer([{tag}"A sentence."], return_tensors="pt", padding=True)
print(tokenizer.batch_decode(model.generate(**batch), skip_special_tokens=True))"""


def write(model: ModelFolder, folder: Path) -> None:
    checkpoint = model.load()
    config, tokenizer, layout = checkpoint.config, checkpoint.tokenizer, MarianLayout.of(checkpoint)
    shape, separate = config.architecture, bool(tokenizer.source_size)
    ids = {piece: index for index, piece in enumerate(layout.pieces)}
    banned = {PAD, *(tokenizer.pieces[token] for token in tokenizer.banned)}
    special = {
        "pad_token_id": ids[PAD],
        "decoder_start_token_id": ids[PAD],
        "eos_token_id": ids[END],
        "forced_eos_token_id": ids[END],
    }
    settings: dict[str, dict[str, Any]] = {
        CONFIG: {
            "architectures": ["MarianMTModel"],
            "model_type": "marian",
            "is_encoder_decoder": True,
            "vocab_size": len(layout.source_pieces),
            "decoder_vocab_size": len(layout.pieces),
            "share_encoder_decoder_embeddings": not separate,
            "tie_word_embeddings": True,
            "d_model": shape.width,
            "encoder_layers": shape.encoder_layers,
            "decoder_layers": shape.decoder_layers,
            **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), shape.feed_forward),
            **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), shape.heads),
            "activation_function": shape.activation,
            "scale_embedding": True,
            "max_position_embeddings": shape.table_positions,
            "dropout": 0.1,
            **dict.fromkeys(("attention_dropout", "activation_dropout"), 0.0),
            **dict.fromkeys(("encoder_layerdrop", "decoder_layerdrop"), 0.0),
            "init_std": 0.02,
            "use_cache": True,
            "dtype": "float32",
            **special,
        },
        "generation_config.json": {
            "num_beams": DEFAULT_BEAM,
            "max_length": shape.table_positions // 2,
            "suppress_tokens": sorted(ids[piece] for piece in banned & ids.keys()),
            "begin_suppress_tokens": [ids[END]],
            "renormalize_logits": False,
            **special,
        },
        TOKENIZER_CONFIG: {
            "tokenizer_class": "MarianTokenizer",
            "source_lang": "+".join(config.source_languages) or None,
            "target_lang": "+".join(config.target_languages) or None,
            "separate_vocabs": separate,
            "model_max_length": shape.table_positions,
            "clean_up_tokenization_spaces": False,
        },
    }
    files = {name: json.dumps(values, indent=2).encode() for name, values in settings.items()}
    files |= layout.segmenters
    files[FILES["vocabulary"]] = vocabulary_file(layout.source_pieces)
    if separate:
        files[FILES["target_vocabulary"]] = vocabulary_file(layout.pieces)
    files[WEIGHTS] = serialise(marian_weights(layout.weights, shape), {"format": "pt"})
    for name, content in files.items():
        (folder / name).write_bytes(content)


def greedy(folder: Path, tag: str, texts: Sequence[str], steps: int) -> list[list[str]]:
    """Return the pieces of transformers' greedy translation of each text."""
    from transformers import MarianMTModel, MarianTokenizer

    from nmt.store.families.pretrained.model import quiet_transformers

    # Its tokenizer warns that it would like sacremoses.
    with warnings.catch_warnings(action="ignore"), quiet_transformers():
        tokenizer: Any = MarianTokenizer.from_pretrained(folder)
        model: Any = MarianMTModel.from_pretrained(folder)
        batch = tokenizer([tag + text for text in texts], return_tensors="pt", padding=True)
        rows = model.generate(**batch, num_beams=1, max_new_tokens=steps, forced_eos_token_id=None)
    outputs = ([*row[1:], tokenizer.eos_token_id] for row in rows.tolist())
    return [
        [tokenizer.decoder[i] for i in ids[: ids.index(tokenizer.eos_token_id)]] for ids in outputs
    ]
