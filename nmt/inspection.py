"""Describe a model folder, finished or not, without loading the model."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from nmt.config import LOG, RUN, Decoding
from nmt.errors import explained
from nmt.files import PathLike
from nmt.finding import describe_model, find_model
from nmt.interop.marian_config import is_hugging_face, weights_file
from nmt.model.architecture import Architecture
from nmt.weights import check_weights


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


def info(model: PathLike | None = None) -> ModelInfo:
    """Describe a model folder, or the starter."""
    folder = find_model(model)
    config = describe_model(folder)
    if is_hugging_face(folder):
        weights_file(folder)
    else:
        check_weights(folder, config.architecture)
    return ModelInfo(
        str(folder),
        config.source_languages,
        config.target_languages,
        config.architecture.parameters,
        config.architecture,
        config.decoding,
        **asdict(config.training),
    )


def read_log(folder: Path) -> list[dict[str, float]]:
    path = folder / RUN / LOG
    with explained(f"read {path}", "The curves need the run/ folder that training wrote."):
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    # A run that is under way, or was killed, may be in the middle of its last line.
    return [json.loads(line) for line in lines if line.endswith("}\n")]
