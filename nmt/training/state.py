"""What a run must remember in order to go on, and its one file."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nmt.checkpoint import serialise
from nmt.config import FORMAT_VERSION, ModelConfig, Training, require_known_version
from nmt.errors import NmtError
from nmt.files import write_whole
from nmt.training.batches import Position
from nmt.training.budget import Budget
from nmt.training.plan import Plan


@dataclass
class Schedule:
    """One rise and fall of the learning rate. A larger budget starts another."""

    budget: Budget
    first_step: int = 0
    origin: float | None = None  # what had been spent at its first step, in the budget's unit
    validations: int = 0  # how many of the plan's have fallen due
    peak: float = -1.0  # its own best merit; an earlier schedule's is not matched until late
    stale: int = 0  # validations since then
    finished: bool = False


@dataclass
class Best:
    """The weights in the model folder."""

    step: int
    merit: float = 0.0
    bleu: float | None = None
    chrf: float | None = None


@dataclass
class RunState:
    identity: dict[str, Any]  # the data and options, which a resumed run must repeat
    stamp: str | None  # while the files keep this, they need not be read again
    config: ModelConfig
    plan: Plan
    schedule: Schedule
    position: Position = field(default_factory=Position)
    base: ModelConfig | None = None  # of the model being fine-tuned
    best: Best | None = None
    pairs: int = 0
    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    validated_step: int = 0
    log_bytes: int = 0

    def spent(self, unit: str) -> float:
        return float(getattr(self, unit))

    @property
    def kept_config(self) -> ModelConfig:
        """What describes the folder's weights: the base's config, for as long as they are its."""
        unbeaten = self.base if self.best and self.best.step == 0 else None
        return replace(unbeaten or self.config, training=self.summary)

    @property
    def summary(self) -> Training:
        best = (self.best.step, self.best.bleu, self.best.chrf) if self.best else ()
        epochs, seconds = round(self.epochs, 3), round(self.seconds, 1)
        return Training(self.steps, epochs, seconds, self.pairs, self.schedule.finished, *best)


def write_state(path: Path, state: RunState, tensors: dict[str, Tensor]) -> None:
    stored = json.dumps({"format_version": FORMAT_VERSION, **asdict(state)})
    on_host = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    write_whole(path, serialise(on_host, {"run": stored}))


def read_state(path: Path) -> RunState:
    try:
        with safe_open(path, framework="pt") as file:
            stored = json.loads(file.metadata()["run"])
        require_known_version(stored.pop("format_version"), path)
        schedule = stored["schedule"] | {"budget": Budget(**stored["schedule"]["budget"])}
        parts = {
            "config": ModelConfig.from_dict(stored["config"]),
            "plan": Plan(**stored["plan"]),
            "schedule": Schedule(**schedule),
            "position": Position(**stored["position"]),
            "base": stored["base"] and ModelConfig.from_dict(stored["base"]),
            "best": stored["best"] and Best(**stored["best"]),
        }
        return RunState(**stored | parts)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise damaged_run(path) from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (SafetensorError, OSError) as error:
        raise damaged_run(path) from error


def damaged_run(path: Path) -> NmtError:
    return NmtError(
        f"{path} is damaged or missing, so the run cannot go on. To train on from its model, "
        f"use -m {path.parent.parent} with a new -o folder."
    )
