"""What a run must remember in order to go on, and the file that holds it.

Every part is frozen, and has one owner that replaces it as the run advances.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nmt.errors import NmtError
from nmt.store.config import (
    FORMAT_VERSION,
    Decoding,
    DevScores,
    ModelConfig,
    RunRecord,
    Training,
    require_known_version,
)
from nmt.store.weights import serialise
from nmt.system.files import write_whole
from nmt.training.data.batches import Position
from nmt.training.data.inputs import InputsRecord
from nmt.training.plan.budget import Budget
from nmt.training.plan.methods import ADAPTERS, FINE_TUNING, FROM_SCRATCH, Method
from nmt.training.plan.settings import Overrides, Plan
from nmt.training.plan.workload import Workload
from nmt.training.run.migrations import migrate
from nmt.training.run.selection import Marks

FROZEN = "base"  # the folder beside the state that holds a pretrained model


@dataclass(frozen=True)
class Schedule:
    """One rise and fall of the learning rate. A larger budget starts another."""

    budget: Budget
    first_step: int = 0
    origin: float | None = None  # what had been spent at its first step, in the budget's unit
    validations: int = 0  # how many of the plan's validations have fallen due
    finished: bool = False
    # The share of the budget after which the run back-translates; the rate then rises again.
    turn: float = 0.0


@dataclass(frozen=True)
class Spent:
    """How much training has been done, in each unit that a budget can have."""

    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0

    def measured_in(self, unit: str) -> float:
        return float(getattr(self, unit))


@dataclass(frozen=True)
class Best:
    """The checkpoint whose weights are in the model folder. Step 0 is the base model."""

    step: int
    bleu: float | None = None
    chrf: float | None = None
    scores: list[DevScores] = field(default_factory=list)  # for each direction


@dataclass(frozen=True)
class DevHistory:
    """What the validations so far have found."""

    best: Best | None = None
    validated_step: int = 0
    # Early stopping compares within one schedule: a new one matches the old best only late.
    schedule_best_score: float = -1.0
    validations_without_gain: int = 0
    # For each direction, as chosen on its dev set when a schedule ends.
    decodings: list[Decoding] = field(default_factory=list)
    base_marks: Marks | None = None  # of the base model itself

    def for_new_schedule(self) -> "DevHistory":
        decodings = [replace(each, confidence=None) for each in self.decodings]
        return DevHistory(
            self.best, self.validated_step, decodings=decodings, base_marks=self.base_marks
        )


@dataclass(frozen=True)
class BackTranslation:
    directions: list[int]  # the indices of those whose target language has monolingual text
    epoch_pairs: int  # the same before and after, so that epochs can be counted on
    plain_plan: Plan = field(default_factory=Plan)  # in case no synthetic pairs are made
    made: list[int] | None = None  # the number of synthetic pairs for each, once that is done


@dataclass(frozen=True)
class Inheritance:
    """What a run keeps of its base model. Directions are named by their indices."""

    directions: list[int] = field(default_factory=list)  # that the corpus lacks
    rehearsed: list[int] = field(default_factory=list)  # pairs in an epoch, for each direction
    dev_sets: list[int] = field(default_factory=list)  # the directions whose dev set is the base's
    adds_direction: bool = False  # the corpus has one that the base lacks
    is_correction: bool = False  # the corpus is only a few pairs, for directions that the base has
    knows_base_corpus: bool = False  # all of it, so no dev sentence can have been in it unnoticed


@dataclass(frozen=True)
class Speed:
    """As measured for the plan. It holds only for the same hardware."""

    tokens_per_second: float
    hardware: str

    @classmethod
    def of(cls, work: Workload) -> "Speed | None":
        machine = work.machine
        return cls(round(work.expected_speed), machine.hardware) if machine.speed_factor else None


@dataclass(frozen=True)
class RunState:
    # Settled before training, by `start_run` or `resume_run`.
    inputs: InputsRecord
    config: ModelConfig
    plan: Plan
    schedule: Schedule  # `Loop` owns this and `spent`
    base: ModelConfig | None = None  # of the model being fine-tuned
    direction_pairs: list[int] = field(default_factory=list)  # the number for each direction
    trained_on_dev: list[int] = field(default_factory=list)  # the indices of such directions
    speed: Speed | None = None
    back_translation: BackTranslation | None = None  # `Loop` owns it
    inheritance: Inheritance = field(default_factory=Inheritance)
    record: RunRecord | None = None

    spent: Spent = field(default_factory=Spent)
    position: Position = field(default_factory=Position)  # `Batches` owns it
    history: DevHistory = field(default_factory=DevHistory)  # `BestCheckpoint` owns it
    log_bytes: int = 0  # the size of the log, which `Run.save` notes

    @property
    def method(self) -> Method:
        if self.plan.adapter_rank:
            return ADAPTERS
        return FINE_TUNING if self.base else FROM_SCRATCH

    @property
    def awaits_back_translation(self) -> bool:
        return self.back_translation is not None and self.back_translation.made is None

    @property
    def overrides(self) -> Overrides:
        """What the user gave with `--set`."""
        return dict(self.inputs.identity["--set"])

    @property
    def kept_config(self) -> ModelConfig:
        """The config for the model folder: the base's own, until a checkpoint beats the base."""
        best, config = self.history.best, self.config
        if self.base and best and best.step == 0:
            config = self.base
        elif decodings := self.history.decodings:
            config = set_decodings(config, decodings)
        return replace(config, training=self.summary)

    @property
    def summary(self) -> Training:
        best = self.history.best
        return Training(
            steps=self.spent.steps,
            epochs=round(self.spent.epochs, 3),
            seconds=round(self.spent.seconds, 1),
            pairs=sum(self.direction_pairs),
            finished=self.schedule.finished,
            best_step=best.step if best else None,
            dev_bleu=best.bleu if best else None,
            dev_chrf=best.chrf if best else None,
            plan=self.plan.public_settings,
            scores=best.scores if best else [],
            fine_tuned=self.base is not None,
            synthetic_pairs=sum((self.back_translation and self.back_translation.made) or []),
            given_mono=bool(self.inputs.identity["--mono"]),
            tokens_per_second=self.speed.tokens_per_second if self.speed else None,
            record=self.record,
        )


def set_decodings(config: ModelConfig, decodings: list[Decoding]) -> ModelConfig:
    """Return the config with these, one for each direction. Its lists of languages stay."""
    tuned = zip(config.directions, decodings, strict=False)  # a model of one direction lists none
    directions = [replace(direction, decoding=chosen) for direction, chosen in tuned]
    return replace(config, decoding=decodings[0], directions=directions)


def write_state(path: Path, state: RunState, tensors: dict[str, Tensor]) -> None:
    """Write one safetensors file, with the state as JSON in its header."""
    stored = json.dumps({"format_version": FORMAT_VERSION, **asdict(state)})
    on_host = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    write_whole(path, serialise(on_host, {"run": stored}))


def read_state(path: Path) -> RunState:
    """Read the state that this release, or any earlier one, wrote."""
    try:
        with safe_open(path, framework="pt") as file:
            stored = json.loads(file.metadata()["run"])
        require_known_version(stored["format_version"], path)
        return msgspec.convert(migrate(stored, path.with_name(FROZEN)), RunState)
    except (
        SafetensorError,
        msgspec.ValidationError,
        OSError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged_run(path) from error


def read_state_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (SafetensorError, OSError) as error:
        raise damaged_run(path) from error


def damaged_run(path: Path) -> NmtError:
    return NmtError(
        f"{path} is damaged or missing, so the run cannot go on. To train on from its model, "
        f"use -m {path.parent.parent} with a new -o folder."
    )
