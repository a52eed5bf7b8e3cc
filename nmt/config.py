"""The names in a model folder, and its config.json. No torch."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from nmt.errors import NmtError, UsageError, explained
from nmt.files import write_whole
from nmt.model.architecture import Architecture
from nmt.text.languages import code_of, require_language

FORMAT_VERSION = 2
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
RUN, LOG = "run", "log.jsonl"
DEV = "dev.source.txt", "dev.target.txt"

RESTORE = "Name a model's folder, or copy it again, whole."


@dataclass(frozen=True)
class TokenizerFiles:
    kind: str = "sentencepiece"
    files: dict[str, str] = field(default_factory=lambda: {"model": TOKENIZER})

    def __post_init__(self) -> None:
        roles = {"sentencepiece": {"model"}, "marian": {"source", "target", "vocabulary"}}
        if self.kind not in roles or not roles[self.kind] <= {*self.files}:
            raise ValueError("the tokenizer must be of a known kind, with all its files")
        if any(Path(name).name != name for name in dict(self.files).values()):
            raise ValueError("the tokenizer must be inside the folder")


@dataclass(frozen=True)
class Decoding:
    """What training learned about how to search with the model; see `SearchSettings`."""

    max_source_length: int = 256  # in tokens; longer lines are split
    length_ratio: float = 1.0
    length_penalty: float = 0.0

    def __post_init__(self) -> None:
        if not (self.max_source_length >= 8 and 0 < self.length_ratio <= 100):
            raise ValueError("max_source_length or length_ratio is out of range")
        if not self.length_penalty >= 0:
            raise ValueError("length_penalty is out of range")


@dataclass(frozen=True)
class Training:
    """How far the run that wrote the folder had come at its last save."""

    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    pairs: int = 0
    finished: bool = False
    best_step: int | None = None  # of the weights kept; None until they have been validated
    dev_bleu: float | None = None
    dev_chrf: float | None = None


@dataclass(frozen=True)
class ModelConfig:
    architecture: Architecture
    source_languages: list[str]  # empty when unknown
    target_languages: list[str]
    tokenizer: TokenizerFiles = field(default_factory=TokenizerFiles)
    decoding: Decoding = field(default_factory=Decoding)
    training: Training = field(default_factory=Training)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ModelConfig":
        for side in ("source_languages", "target_languages"):
            if not isinstance(stored[side], list) or not all(map(_is_text, stored[side])):
                raise ValueError(f"{side} must be a list of codes")
        return cls(
            Architecture(**stored["architecture"]),
            stored["source_languages"],
            stored["target_languages"],
            TokenizerFiles(**stored["tokenizer"]),
            Decoding(**stored["decoding"]),
            Training(**stored["training"]),
        )

    @property
    def source_language(self) -> str | None:
        return next(iter(self.source_languages), None)

    @property
    def target_language(self) -> str | None:
        return next(iter(self.target_languages), None)

    def require_languages(self, source: str | None, target: str | None) -> None:
        """Refuse a `--from` or `--to` that the model does not have."""
        require_language("--from", source, self.source_languages)
        require_language("--to", target, self.target_languages)

    def for_languages(self, source: str | None, target: str | None) -> "ModelConfig":
        """With only the languages asked for, and one target at most."""
        self.require_languages(source, target)
        sources, targets = code_of(source), code_of(target)
        if not targets and len(self.target_languages) > 1:
            raise UsageError(
                f"This model translates to {', '.join(self.target_languages)}. Choose with --to."
            )
        return replace(
            self,
            source_languages=[sources] if sources else self.source_languages,
            target_languages=[targets] if targets else self.target_languages,
        )


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG
    with explained(f"read {path}", RESTORE):
        content = path.read_bytes()
    try:
        stored = json.loads(content)
        require_known_version(stored["format_version"], path)
        config = ModelConfig.from_dict(stored)
    except (KeyError, TypeError, ValueError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"{path} is damaged, or not an nmt model's: {fault}. {RESTORE}") from error
    return config


def require_known_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise NmtError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade nmt."
        )


def write_config(folder: Path, config: ModelConfig) -> None:
    stored = {"format_version": FORMAT_VERSION, **asdict(config)}
    write_whole(folder / CONFIG, (json.dumps(stored, indent=2) + "\n").encode())
