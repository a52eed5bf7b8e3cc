"""OPUS-MT models: Hugging Face Marian folders, whose weights load into our own Transformer."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from nmt.model.architecture import Architecture
from nmt.store.config import (
    CONFIG,
    NOTES,
    WEIGHTS,
    Decoding,
    Direction,
    ModelConfig,
    TokenizerFiles,
    Training,
    read_json,
)
from nmt.store.families.huggingface import explained_config, read_licence, usual_decoding
from nmt.store.folder import ModelFolder
from nmt.store.tensors import StoredTensor
from nmt.text.languages import is_code
from nmt.text.spelling import Spelling
from nmt.tokenization.marian import FILES, MarianTokenizer
from nmt.tokenization.subwords import TOKENIZER_CONFIG
from nmt.tokenization.tags import tag_languages

if TYPE_CHECKING:
    from nmt.model.transformer import Transformer


class MarianFolder(ModelFolder):
    WEIGHT_FILES = WEIGHTS, "pytorch_model.bin"
    OTHER_FILES = *FILES.values(), TOKENIZER_CONFIG, NOTES

    @staticmethod
    def recognises(stored: dict[str, Any]) -> bool:
        return stored.get("model_type") == "marian"

    @staticmethod
    def describe(path: Path) -> ModelConfig:
        stored = read_json(path / CONFIG)
        settings = read_json(path / TOKENIZER_CONFIG, optional=True)
        notes = read_json(path / NOTES, optional=True)
        separate = not stored.get("share_encoder_decoder_embeddings", True)
        files = dict(FILES)
        if not separate:
            del files["target_vocabulary"]
        elif not (settings.get("separate_vocabs") or (path / FILES["target_vocabulary"]).exists()):
            files["target_vocabulary"] = files["vocabulary"]  # two matrices, with the same pieces
        tags = tag_languages(read_json(path / FILES["vocabulary"]))
        sources = notes.get("source_languages") or _languages(settings.get("source_lang"))
        # A fine-tuned model keeps every tag, but is meant for the language that it names.
        targets = notes.get("target_languages", tags or _languages(settings.get("target_lang")))
        with explained_config(path):
            positions = stored.get("max_position_embeddings", 1024) - 1
            return ModelConfig(
                _architecture(stored, separate),
                list(map(str, sources)),
                list(map(str, targets)),
                TokenizerFiles(MarianTokenizer.kind, files),
                Decoding(**notes["decoding"]) if "decoding" in notes else usual_decoding(positions),
                Training(finished=True),
                family="OPUS-MT",
                licence=read_licence(path),
                directions=msgspec.convert(notes.get("directions", []), list[Direction]),
                spellings=msgspec.convert(notes.get("spellings", {}), dict[str, Spelling]),
            )

    def load_tensors(self) -> dict[str, StoredTensor]:
        from nmt.store.families.marian_reading import read_marian_weights  # and NumPy with it

        arrays = read_marian_weights(self.weights_file(), self.config.architecture)
        return {name: StoredTensor.of(array) for name, array in arrays.items()}

    def load_model(self) -> "Transformer":
        from nmt.store.families.marian_reading import read_marian_weights
        from nmt.store.weights import build_model

        arrays = read_marian_weights(self.weights_file(), self.config.architecture)
        return build_model(arrays, self.config.architecture, self.weights_file())


def _architecture(stored: dict[str, Any], separate: bool) -> Architecture:
    for part in ("ffn_dim", "attention_heads"):
        if stored[f"encoder_{part}"] != stored[f"decoder_{part}"]:
            raise ValueError(f"encoder_{part} and decoder_{part} differ")
    activation, size = stored.get("activation_function", "gelu"), stored["vocab_size"]
    return Architecture(
        (stored.get("decoder_vocab_size") or size) if separate else size,
        stored["encoder_layers"],
        stored["decoder_layers"],
        stored["d_model"],
        stored["encoder_ffn_dim"],
        stored["encoder_attention_heads"],
        "swish" if activation == "silu" else activation,
        sinusoids="halves",
        source_vocabulary=size if separate else 0,
        start_vector=True,
    )


def _languages(named: object) -> list[str]:
    """From `en` or `fr+es`. A family, such as `ROMANCE` or `gem`, leaves the languages unknown."""
    codes = re.split(r"[+,]", named) if isinstance(named, str) else []
    return (
        codes
        if all(is_code(code) and code[:2].islower() and code not in _FAMILIES for code in codes)
        else []
    )


# ISO 639-5's codes, as far as OPUS-MT uses them.
_FAMILIES = {
    *("aav", "afa", "alv", "art", "bat", "ber", "bnt", "cau", "ccs", "cel", "cpf", "cpp", "cus"),
    *("dra", "euq", "fiu", "gem", "gmq", "gmw", "grk", "iir", "inc", "ine", "ira", "itc", "map"),
    *("mkh", "mul", "nic", "phi", "poz", "pqe", "pqw", "roa", "sal", "sem", "sit", "sla", "tai"),
    *("taw", "trk", "tut", "urj", "zle", "zls", "zlw", "smi", "zhx", "sgn"),
}
