"""Describe a model folder, finished or not, without loading the model."""

from dataclasses import dataclass, field
from typing import Any

from nmt.model.architecture import Architecture
from nmt.store.config import Decoding, DevScores, Direction
from nmt.store.finding import open_model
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


def info(model: PathLike | None = None) -> ModelInfo:
    """Describe a model folder, or the starter."""
    folder = open_model(model)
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
