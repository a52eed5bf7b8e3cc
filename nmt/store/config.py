"""What nmt knows about a model, and the config.json in which our own folders store it."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from nmt.errors import NmtError, UsageError, explained
from nmt.model.architecture import Architecture
from nmt.system.files import write_whole
from nmt.text.languages import code_of, require_language

# Of config.json and of the run's state. `training/run/migrations.py` says what each one changed.
FORMAT_VERSION = 3

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
# A folder that was trained here also holds its run, with a log and the dev set.
RUN, LOG = "run", "log.jsonl"
DEV = "dev.source.txt", "dev.target.txt"

RESTORE = "Name a model's folder, or copy it again, whole."


@dataclass(frozen=True)
class TokenizerFiles:
    """Which kind of tokenizer a model has, and the name of its file for each role."""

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
    """The search settings that suit this model. `SearchSettings` explains them."""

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
    plan: dict[str, Any] = field(default_factory=dict)  # the settings, for `nmt info` to show


@dataclass(frozen=True)
class ModelConfig:
    """Describes a model of any family. A new field needs a default, for older folders."""

    architecture: Architecture
    source_languages: list[str]  # empty when unknown
    target_languages: list[str]
    tokenizer: TokenizerFiles = field(default_factory=TokenizerFiles)
    decoding: Decoding = field(default_factory=Decoding)
    training: Training = field(default_factory=Training)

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
        """Return this config with only the languages asked for, and one target at most."""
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


def read_json(path: Path, optional: bool = False) -> dict[str, Any]:
    """Read a JSON object of a model's folder. An `optional` file that is missing is empty."""
    if optional and not path.exists():
        return {}
    with explained(f"read {path}", RESTORE):
        content = path.read_bytes()
    try:
        return {**json.loads(content)}
    except (TypeError, ValueError) as error:
        raise NmtError(f"{path} is damaged: it is not a JSON object. {RESTORE}") from error


def read_config(folder: Path) -> ModelConfig:
    """Read the config.json of one of our own folders, of any released format version."""
    path = folder / CONFIG
    stored = read_json(path)
    try:
        require_known_version(stored["format_version"], path)
        return msgspec.convert(stored, ModelConfig)
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"{path} is damaged, or not an nmt model's: {fault}. {RESTORE}") from error


def require_known_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise NmtError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade nmt."
        )


def write_config(folder: Path, config: ModelConfig) -> None:
    stored = {"format_version": FORMAT_VERSION, **asdict(config)}
    write_whole(folder / CONFIG, (json.dumps(stored, indent=2) + "\n").encode())
