"""Describe a model folder, or several, finished or not, without loading a model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from nmt.errors import UsageError
from nmt.model.architecture import Architecture
from nmt.store.comparison import reasons_not_to_compare
from nmt.store.config import Decoding, DevScores, Direction, RunRecord
from nmt.store.finding import open_model
from nmt.store.folder import ModelFolder
from nmt.store.verdict import Verdict, verdict_on
from nmt.system.files import PathLike


@dataclass(frozen=True)
class ModelInfo:
    path: str
    source_languages: list[str]
    target_languages: list[str]
    parameters: int
    architecture: Architecture
    decoding: Decoding
    steps: int  # updates saved so far
    epochs: float
    seconds: float
    pairs: int
    finished: bool
    best_step: int | None
    dev_bleu: float | None
    dev_chrf: float | None
    plan: dict[str, Any] = field(default_factory=dict)  # the settings that it was trained with
    family: str = "nmt"
    licence: str | None = None
    directions: list[Direction] = field(default_factory=list)  # if it was trained in several
    scores: list[DevScores] = field(default_factory=list)  # for each direction
    fine_tuned: bool = False
    synthetic_pairs: int = 0
    given_mono: bool = False
    tokens_per_second: float | None = None
    verdict: Verdict | None = None  # once a run has ended
    record: RunRecord | None = None  # an older run has none


@dataclass(frozen=True)
class ModelComparison:
    names: list[str]  # as they were given
    models: list[ModelInfo]
    cautions: list[str]  # why their dev scores cannot be compared; empty if they can


@overload
def info(model: PathLike | None = None) -> ModelInfo: ...
@overload
def info(model: list[str] | list[Path] | tuple[PathLike, ...]) -> ModelComparison: ...
def info(model: PathLike | Sequence[PathLike] | None = None) -> ModelInfo | ModelComparison:
    """Describe a model folder, or the starter; or each of a list, to be compared."""
    if model is None or isinstance(model, str | os.PathLike):
        return _describe(open_model(model))
    names = [*map(str, model)]
    if not names or len({*names}) < len(names):
        raise UsageError("Name each of the models to compare once.")
    folders = [*map(open_model, model)]
    return ModelComparison(
        names, [*map(_describe, folders)], reasons_not_to_compare(names, folders)
    )


def _describe(folder: ModelFolder) -> ModelInfo:
    if not folder.hub_name:  # whose weights are not worth downloading for this
        folder.check_weights()
    config = folder.config
    return ModelInfo(
        str(folder.path),
        config.source_languages,
        config.target_languages,
        config.architecture.parameters,
        config.architecture,
        config.decoding,
        **vars(config.training),
        family=config.family,
        licence=config.licence,
        directions=config.directions,
        verdict=verdict_on(config),
    )
