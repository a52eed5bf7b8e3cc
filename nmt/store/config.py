"""What nmt knows about a model, and the config.json in which our own folders store it."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from nmt.errors import NmtError, UsageError, explained
from nmt.model.architecture import Architecture
from nmt.spans.respelling import Spellings
from nmt.store.published import MissingLanguage
from nmt.system.files import write_whole
from nmt.text.languages import closest_language, code_of, is_in_another_script, same_language
from nmt.text.spelling import Spelling

log = logging.getLogger(__name__)

# Of config.json and of the run's state. `training/run/migrations.py` says what each one changed.
FORMAT_VERSION = 4

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
NOTES = "nmt.json"  # in a Hugging Face folder that we wrote: what its format has no place for
IN_NOTES = "source_languages", "target_languages", "directions", "decoding", "spellings", "licence"
CARD = "README.md"
# A folder that was trained here also holds its run, with a log and the dev set.
RUN, LOG = "run", "log.jsonl"
DEV = "dev.source.txt", "dev.target.txt"

_MOST_LISTED = 12
SIDES = "source", "target"

RESTORE = "Name a model's folder, or copy it again, whole."


@dataclass(frozen=True)
class TokenizerFiles:
    """Which kind of tokenizer a model has, and the name of its file for each role."""

    kind: str = "sentencepiece"
    files: dict[str, str] = field(default_factory=lambda: {"model": TOKENIZER})

    def __post_init__(self) -> None:
        roles = {
            "sentencepiece": {"model"},
            "marian": {"source", "target", "vocabulary"},
            "transformers": set(),  # its files have fixed names
        }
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
    letter_ratio: float | None = None  # the corpus's targets over its sources, in letters
    confidence: list[float] | None = None  # see translating/confidence.py

    def __post_init__(self) -> None:
        if not (self.max_source_length >= 8 and 0 < self.length_ratio <= 100):
            raise ValueError("max_source_length or length_ratio is out of range")
        if not self.length_penalty >= 0:
            raise ValueError("length_penalty is out of range")
        if self.letter_ratio is not None and not 0 < self.letter_ratio <= 100:
            raise ValueError("letter_ratio is out of range")


@dataclass(frozen=True)
class Direction:
    """One of the directions that a model was trained in."""

    source: str | None
    target: str | None
    decoding: Decoding = field(default_factory=Decoding)

    def __str__(self) -> str:
        return f"{self.source or 'unknown'} to {self.target or 'unknown'}"


@dataclass(frozen=True)
class DevScores:
    """How well the kept weights translate one direction's dev set."""

    source: str | None
    target: str | None
    pairs: int  # that it was trained on
    sentences: int  # that were scored
    bleu: float
    chrf: float
    unrelated_chrf: float | None = None  # against other lines' references; known once a run ends
    trained_on: bool = False  # the dev sentences were in the corpus, so the scores say nothing
    has_aids: bool = False  # see `aids.py`; the scores are without them

    @property
    def margin(self) -> float:
        """How far chrF is above what fluent but unrelated text would get."""
        return self.chrf - (self.unrelated_chrf or 0)


@dataclass(frozen=True)
class RunRecord:
    """What someone who reports or repeats a run needs to know of it."""

    command: list[str]  # the arguments of `nmt train`, also for a run begun from Python
    seed: int
    version: str  # of nmt
    corpus_hash: str  # SHA-256 of the pairs, whatever the format of their files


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
    scores: list[DevScores] = field(default_factory=list)  # `dev_bleu` and `dev_chrf` are means
    fine_tuned: bool = False
    synthetic_pairs: int = 0  # made by back-translation
    given_mono: bool = False
    tokens_per_second: float | None = None  # as measured for the plan
    record: RunRecord | None = None  # release 0.1 kept none


@dataclass(frozen=True)
class ModelConfig:
    """Describes a model of any family. A new field needs a default, for older folders."""

    architecture: Architecture
    source_languages: list[str]  # empty when unknown
    target_languages: list[str]
    tokenizer: TokenizerFiles = field(default_factory=TokenizerFiles)
    decoding: Decoding = field(default_factory=Decoding)
    training: Training = field(default_factory=Training)
    family: str = "nmt"  # or OPUS-MT, NLLB-200 and so on, also after fine-tuning
    licence: str | None = None  # of the published model that this is, or was fine-tuned from
    # Only for a model that was trained in several. Each has its own decoding.
    directions: list[Direction] = field(default_factory=list)
    # By the names that `spelling_names` gives. Release 0.1 learned none.
    spellings: dict[str, Spelling] = field(default_factory=dict)

    @property
    def source_language(self) -> str | None:
        return next(iter(self.source_languages), None)

    @property
    def target_language(self) -> str | None:
        return next(iter(self.target_languages), None)

    @property
    def each_direction(self) -> list[Direction]:
        only = Direction(self.source_language, self.target_language, self.decoding)
        return self.directions or [only]

    @property
    def chosen_spellings(self) -> Spellings:
        """Those of the direction that `for_languages` chose. A source must be known to have one."""
        source = self.source_language if len(self.source_languages) == 1 else None
        return Spellings(
            find_spelling(self.spellings, source, "source"),
            find_spelling(self.spellings, self.target_language, "target"),
        )

    def with_directions(self, directions: Sequence[Direction]) -> "ModelConfig":
        """Return this config for just these directions. A side that names no language stays."""
        sources = dict.fromkeys(each.source for each in directions if each.source)
        targets = dict.fromkeys(each.target for each in directions if each.target)
        return replace(
            self,
            source_languages=[*sources] or self.source_languages,
            target_languages=[*targets] or self.target_languages,
            decoding=directions[0].decoding,
            directions=[*directions] if len(directions) > 1 else [],
        )

    def matching_directions(self, source: str | None, target: str | None) -> list[Direction]:
        """Return those of `each_direction` that have these languages, where they are given."""
        start = source and (closest_language(source, self.source_languages) or source)
        end = target and (closest_language(target, self.target_languages) or target)
        return [
            each
            for each in self.each_direction
            if start in (None, each.source) and end in (None, each.target)
        ]

    def require_languages(self, source: str | None, target: str | None) -> None:
        """Refuse a `--from` or `--to` that the model does not have, if its languages are known."""
        direction = code_of(source) or self.source_language, code_of(target) or self.target_language
        for side, asked, known in (
            ("from", source, self.source_languages),
            ("to", target, self.target_languages),
        ):
            if asked and known and not closest_language(str(code_of(asked)), known):
                problem = f"--{side} {asked}: this model translates {side} {listed(known)}."
                raise MissingLanguage(problem, *direction)

    def for_languages(
        self, source: str | None, target: str | None, reports: bool = True
    ) -> "ModelConfig":
        """Return this config with only the languages asked for, and one target at most.

        With `reports`, say which of the model's languages stand for them.
        """
        self.require_languages(source, target)
        source, target = code_of(source), code_of(target)
        if self.directions:
            return self._for_trained_direction(source, target).for_languages(
                source, target, reports
            )
        if not target and len(self.target_languages) > 1:
            raise UsageError(
                f"This model translates to {listed(self.target_languages)}. Choose with --to."
            )
        if reports:
            _report_match("--from", source, self.source_languages)
            _report_match("--to", target, self.target_languages)
        return replace(
            self,
            source_languages=[source] if source else self.source_languages,
            target_languages=[target] if target else self.target_languages,
        )

    def _for_trained_direction(self, source: str | None, target: str | None) -> "ModelConfig":
        matching = self.matching_directions(source, target)
        every = ", ".join(map(str, self.directions))
        if not matching:
            problem = f"This model has no {source} to {target}. It translates {every}."
            raise MissingLanguage(problem, source, target)
        if len({each.target for each in matching}) > 1:
            raise UsageError(f"This model translates {every}. Choose with --to.")
        chosen = replace(self.with_directions(matching), directions=[])
        if len(matching) > 1:  # any of several sources, and its confidence is for only one
            return replace(chosen, decoding=replace(chosen.decoding, confidence=None))
        return chosen


def spelling_names(source: str | None, target: str | None) -> tuple[str, str]:
    """A spelling is stored under its language, or under its side if that does not tell it apart."""
    return SIDES if source == target else (source or SIDES[0], target or SIDES[1])


def find_spelling(spellings: Mapping[str, Spelling], name: str | None, side: str) -> Spelling:
    """Return the spelling of the language with this name, or else that of the side, if any."""
    languages = [each for each in spellings if each not in SIDES]
    found = closest_language(name, languages) if name and name not in SIDES else None
    return spellings.get(found or side, Spelling())


def numbered(name: str, direction: int) -> str:
    """Return `dev.source.txt` for a run's first direction, and `dev-2.source.txt` for the next."""
    stem, dot, rest = name.partition(".")
    return f"{stem}-{direction + 1}{dot}{rest}" if direction else name


def listed(languages: list[str]) -> str:
    """Return the languages for a message, or only their number if they are many."""
    if len(languages) > _MOST_LISTED:
        return f"{len(languages)} languages, which `nmt info` lists"
    return ", ".join(languages)


def _report_match(option: str, asked: str | None, known: list[str]) -> None:
    """Say which of the model's languages stands for the one that was asked for."""
    match = asked and closest_language(asked, known)
    if not (asked and match) or match == asked:
        return
    if is_in_another_script(asked, match):
        log.warning(f"{option} {asked}: the model has only {match}, which is in another script.")
    elif not same_language(asked, match):
        log.warning(f"{option} {asked}: of that group of languages, the model has only {match}.")
    elif len(known) > 1:
        log.info(f"{option} {asked}: using the model's {match}.")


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
        config = msgspec.convert(stored, ModelConfig)
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"{path} is damaged, or not an nmt model's: {fault}. {RESTORE}") from error
    if not config.architecture.follows_paper:
        raise NmtError(f"{path} describes layers that nmt's own models lack. {RESTORE}")
    return config


def require_known_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise NmtError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade nmt."
        )


def write_config(folder: Path, config: ModelConfig) -> None:
    stored = {"format_version": FORMAT_VERSION, **asdict(config)}
    del stored["architecture"]["variant"]  # our own folders all follow the paper
    write_whole(folder / CONFIG, (json.dumps(stored, indent=2) + "\n").encode())
