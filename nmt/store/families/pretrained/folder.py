"""A Hugging Face folder of NLLB-200, M2M-100, mBART-50, MADLAD-400 or T5."""

import json
import logging
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

import msgspec

from nmt.errors import NmtError, UsageError
from nmt.store import hub
from nmt.store.config import (
    CONFIG,
    FORMAT_VERSION,
    IN_NOTES,
    NOTES,
    RESTORE,
    WEIGHTS,
    ModelConfig,
    TokenizerFiles,
    Training,
    listed,
    read_json,
    require_known_version,
)
from nmt.store.families.huggingface import explained_config, read_licence, usual_decoding
from nmt.store.families.pretrained.architectures import read_architecture
from nmt.store.families.pretrained.families import CLASSES, Family, Stored, family_and_tags
from nmt.store.families.pretrained.tensors import renamed
from nmt.store.families.pretrained.vocabulary import (
    TOKENIZER_FILES,
    read_subwords,
    require_libraries,
)
from nmt.store.folder import ModelFolder
from nmt.store.published import MissingLanguage
from nmt.store.tensors import StoredTensor, read_stored_tensors
from nmt.system.files import file_signature
from nmt.system.memory import memory_limit
from nmt.tokenization.pretrained import PretrainedTokenizer, Prompt
from nmt.tokenization.subwords import TOKENIZER_CONFIG, Subwords

if TYPE_CHECKING:
    from nmt.store.families.pretrained.model import PretrainedModel

log = logging.getLogger(__name__)

GENERATION_CONFIG = "generation_config.json"
_PICKLED, _INDEX = "pytorch_model.bin", ".index.json"
_IN_NOTES = *IN_NOTES, "training"

# The memory that each parameter needs: in the native engine, and at the peak of loading in torch.
_NATIVE_BYTES, _TORCH_BYTES = 1.5, 8
_TAGS = 8  # positions to leave for an instruction or tags, and the end token


class PretrainedFolder(ModelFolder):
    NEEDS_LANGUAGES = True
    WEIGHT_FILES = WEIGHTS, WEIGHTS + _INDEX, _PICKLED, _PICKLED + _INDEX
    OTHER_FILES = *TOKENIZER_FILES, GENERATION_CONFIG, NOTES

    @staticmethod
    def recognises(stored: dict[str, Any]) -> bool:
        return str(stored.get("model_type")) in CLASSES

    @staticmethod
    def describe(path: Path) -> ModelConfig:
        stored, notes = read_json(path / CONFIG), read_json(path / NOTES, optional=True)
        family, subwords, tags = _vocabulary(path)
        with explained_config(path):
            architecture = read_architecture(stored)
            published = ModelConfig(
                architecture,
                *family.languages(stored, tags),
                TokenizerFiles(PretrainedTokenizer.kind, {}),
                usual_decoding(architecture.table_positions - _TAGS),
                Training(finished=True),
                family.name,
                read_licence(path) or family.licence,
            )
        if len(subwords.pieces) > stored["vocab_size"]:
            raise NmtError(
                f"The tokenizer in {path} has {len(subwords.pieces):,} pieces, but {CONFIG} says "
                f"{stored['vocab_size']:,}. {RESTORE}"
            )
        try:
            require_known_version(notes.get("format_version", 0), path / NOTES)
            ours = {key: notes[key] for key in _IN_NOTES if key in notes}
            return msgspec.convert(asdict(published) | ours, ModelConfig)
        except (TypeError, msgspec.ValidationError) as error:
            raise NmtError(f"{path / NOTES} is damaged: {error}. {RESTORE}") from error

    @property
    def stored(self) -> Stored:
        return read_json(self.path / CONFIG)

    @property
    def in_transformers(self) -> Self:
        return self

    def limit_length(self, tokens: int) -> int:
        return min(tokens, self.config.architecture.table_positions - _TAGS)

    @property
    def family(self) -> Family:
        return _vocabulary(self.path).family

    @property
    def subwords(self) -> Subwords:
        return _vocabulary(self.path).subwords

    @property
    def prompt(self) -> Prompt:
        languages = self.config.source_language, self.config.target_language
        return self.family.prompt(self.stored, _vocabulary(self.path).tags, *languages)

    def for_languages(self, source: str | None, target: str | None) -> Self:
        chosen = super().for_languages(source, target)
        config = chosen.config
        if len(config.source_languages) > 1:
            raise UsageError(
                f"This model translates from {listed(config.source_languages)}. Choose with --from."
            )
        if self.config.target_languages and chosen.prompt == Prompt():
            languages = config.source_language, config.target_language
            raise MissingLanguage("This model has no {} to {}.".format(*languages), *languages)
        if not self.config.target_languages:
            log.warning(
                f"{self.hub_name or self.path} names no translation task in its {CONFIG}, so it is "
                "given the text alone, whatever --to says."
            )
        return chosen

    def load_tokenizer(self) -> PretrainedTokenizer:
        _, subwords, tags = _vocabulary(self.path)
        rows = self.config.architecture.vocabulary
        try:
            return PretrainedTokenizer(subwords, rows, self.prompt, tags)
        except KeyError as error:
            raise NmtError(f"The tokenizer in {self.path} has no {error}. {RESTORE}") from error

    def load_model(self) -> NoReturn:
        raise NmtError(
            f"{self.hub_name or self.path} is a {self.config.family} model. This needs one that "
            "nmt trained, or an OPUS-MT model."
        )

    def load_tensors(self) -> dict[str, StoredTensor]:
        files = self.weight_files()
        tensors: dict[str, StoredTensor] = {}
        for path in files:
            tensors |= read_stored_tensors(path)
        return renamed(tensors, self.stored, self.config.architecture, files[0])

    def load_in_torch(self) -> "PretrainedModel":
        """Load the weights into transformers' class for them, on the CPU."""
        require_libraries("transformers")
        if self.hub_name:
            self._require_memory(_TORCH_BYTES)
        from nmt.store.families.pretrained.model import PretrainedModel, read_network

        architecture = read_architecture(self.stored)
        network = read_network(self.stored, architecture, self.weight_files(), self.path / CONFIG)
        return PretrainedModel(network, architecture, self.load_tokenizer().forced)

    def _require_memory(self, parameter_bytes: float) -> None:
        needed, present = parameter_bytes * self.config.architecture.parameters, memory_limit()
        if needed > present:
            raise NmtError(
                f"Loading {self.hub_name or self.path} needs about {needed / 1e9:,.1f} GB of "
                f"memory, and there are {present / 1e9:,.1f} GB here. Choose a smaller model."
            )

    def weight_files(self) -> list[Path]:
        if self.hub_name and not any((self.path / name).exists() for name in self.WEIGHT_FILES):
            self._require_memory(_NATIVE_BYTES)  # before so large a download
        path = self.weights_file()
        if not path.name.endswith(_INDEX):
            return [path]
        names = read_json(path).get("weight_map")
        if not isinstance(names, dict) or any(Path(str(n)).name != n for n in names.values()):
            raise NmtError(f"{path} is damaged: it must name files in its folder. {RESTORE}")
        shards = [self.path / name for name in sorted(set(names.values()))]
        if self.hub_name and not all(map(Path.exists, shards)):
            hub.download(self.hub_name, self.path, (shard.name for shard in shards))
        for shard in shards:
            if not shard.exists():
                raise NmtError(f"Cannot find {shard}, which holds some weights. {RESTORE}")
        return shards

    def files(self) -> list[Path]:
        others = (self.path / name for name in (CONFIG, *self.OTHER_FILES))
        return [*self.weight_files(), *filter(Path.exists, others)]


def small_files(
    original: Path, stored: Stored, family: Family, subwords: Subwords
) -> dict[str, bytes]:
    """Return what a folder with this config and vocabulary needs beside its fp32 weights."""
    settings = json.loads(subwords.files[TOKENIZER_CONFIG])
    # They name code to run, a language that the model may no longer be meant for, and a type.
    stale = "auto_map", "forced_bos_token_id", "torch_dtype", "dtype"
    config, generation = (
        {key: value for key, value in each.items() if key not in stale}
        for each in (stored, read_json(original / GENERATION_CONFIG, optional=True))
    )
    as_json = {
        TOKENIZER_CONFIG: settings | {"tokenizer_class": family.tokenizer_class},
        GENERATION_CONFIG: generation,
        CONFIG: config | {"dtype": "float32"},
    }
    return subwords.files | {
        name: json.dumps(content, indent=2).encode() for name, content in as_json.items() if content
    }


def notes_file(config: ModelConfig) -> bytes:
    """Return the content of nmt.json, which holds what config.json has no place for."""
    described = asdict(config)
    notes = {"format_version": FORMAT_VERSION} | {key: described[key] for key in _IN_NOTES}
    return (json.dumps(notes, indent=2) + "\n").encode()


class _Vocabulary(NamedTuple):
    family: Family
    subwords: Subwords
    tags: list[str]  # the pieces that name languages


def _vocabulary(path: Path) -> _Vocabulary:
    files = (path / name for name in (CONFIG, *TOKENIZER_FILES))
    return _read_once(path, tuple(map(file_signature, filter(Path.exists, files))))


@lru_cache(maxsize=2)
def _read_once(path: Path, signatures: object) -> _Vocabulary:
    """A vocabulary of 256,000 pieces takes seconds to read, and several steps need it."""
    stored = read_json(path / CONFIG)
    subwords = read_subwords(path, stored)
    if found := family_and_tags(stored, subwords.pieces):
        family, tags = found
        return _Vocabulary(family, subwords, tags)
    raise NmtError(f"The tokenizer in {path} names no languages, so nmt cannot translate with it.")
