"""The model folder: a config, a tokenizer and weights, with nothing pickled."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from nmt.config import CONFIG, RESTORE, WEIGHTS, ModelConfig, read_config
from nmt.errors import NmtError
from nmt.files import write_whole
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.text.tokenizer import JointTokenizer
from nmt.weights import check_weights


@dataclass(frozen=True)
class Checkpoint:
    config: ModelConfig
    tokenizer: JointTokenizer
    model: Transformer


def load_checkpoint(folder: Path, device: torch.device) -> Checkpoint:
    config = read_config(folder)
    path = folder / config.tokenizer.files["model"]
    tokenizer = JointTokenizer.load(path, RESTORE)
    if tokenizer.size != config.architecture.vocabulary:
        raise NmtError(
            f"{path} has {tokenizer.size:,} pieces, but {CONFIG} says "
            f"{config.architecture.vocabulary:,}. {RESTORE}"
        )
    return Checkpoint(config, tokenizer, load_model(folder, config.architecture, device))


def load_model(folder: Path, architecture: Architecture, device: torch.device) -> Transformer:
    path = folder / WEIGHTS
    # First, so that a stranger's config cannot make us allocate more than its weights hold.
    check_weights(folder, architecture)
    weights = safetensors.torch.load_file(path)
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise NmtError(f"{path} holds weights that are not numbers. {RESTORE}")
    model = Transformer(architecture)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise NmtError(
            f"{path} does not hold the tensors that {CONFIG} describes. {RESTORE}"
        ) from error
    return model.to(device)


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
