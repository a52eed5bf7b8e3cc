"""The model folder: a config, a tokenizer and weights, with nothing pickled."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from nmt.config import CONFIG, RESTORE, WEIGHTS, ModelConfig
from nmt.errors import NmtError
from nmt.files import write_whole
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.text.tokenizer import Tokenizer
from nmt.weights import check_weights


@dataclass(frozen=True)
class Checkpoint:
    config: ModelConfig
    tokenizer: Tokenizer
    model: Transformer


def load_model(folder: Path, architecture: Architecture, device: torch.device) -> Transformer:
    check_weights(folder, architecture)
    weights = safetensors.torch.load_file(folder / WEIGHTS)
    return build_model(weights, architecture, folder / WEIGHTS).to(device)


def build_model(
    weights: dict[str, torch.Tensor], architecture: Architecture, path: Path
) -> Transformer:
    if not all(tensor.sum(dtype=torch.float32).isfinite() for tensor in weights.values()):
        raise NmtError(f"{path} holds weights that are not numbers. {RESTORE}")
    # With no storage, so that a stranger's config cannot make us allocate more than its weights.
    with torch.device("meta"):
        model = Transformer(architecture)
    try:
        model.load_state_dict({name: t.float() for name, t in weights.items()}, assign=True)
    except RuntimeError as error:
        raise NmtError(
            f"{path} does not hold the tensors that {CONFIG} describes. {RESTORE}"
        ) from error
    return model


def save_weights(folder: Path, model: Transformer, dtype: torch.dtype = torch.float32) -> None:
    weights = {name: tensor.to("cpu", dtype) for name, tensor in model.state_dict().items()}
    write_whole(folder / WEIGHTS, serialise(weights, {"format": "pt"}))


def serialise(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> bytes:
    """As a safetensors file, and only if every value is finite."""
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise NmtError(
            "The weights have overflowed, and were not saved. Train into a new folder with a "
            "lower rate, such as --set learning_rate=0.003."
        )
    return safetensors.torch.save(tensors, metadata)
