"""Read and write files of weights, and build our Transformer from them."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from nmt.errors import WRITABLE, NmtError, explained
from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.store.config import RESTORE, WEIGHTS
from nmt.store.tensor_names import require_shapes
from nmt.system.files import replacing_by_name, write_whole

Weights = dict[str, Tensor]

_ZERO_ROWS = 8


def read_tensors(path: Path) -> Weights:
    """Read a safetensors file, or a pickle that holds only tensors. No code in it is run."""
    try:
        with explained(f"read {path}", RESTORE):
            if path.suffix == ".safetensors":
                return safetensors.torch.load_file(path)
            mapped = zipfile.is_zipfile(path)  # torch's older format can only be read whole
            return {**torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)}
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise NmtError(f"{path} is damaged, or holds more than tensors. {RESTORE}") from error


def require_intact(weights: Weights, path: Path) -> None:
    """Refuse weights that are not numbers, or have the zeros that a failed copy leaves."""
    for name, tensor in weights.items():
        if not tensor.sum(dtype=torch.float32).isfinite():
            raise NmtError(f"{path} holds weights that are not numbers. {RESTORE}")
        # A few rows of embeddings may be zero, such as the padding token's.
        if tensor.ndim == 2 and (~tensor.any(1)).sum() > max(_ZERO_ROWS, len(tensor) / 20):
            raise NmtError(f"{path} is damaged: part of {name} is only zeros. {RESTORE}")


def build_model(arrays: Mapping[str, Any], architecture: Architecture, path: Path) -> Transformer:
    """Return a model that holds these tensors or NumPy arrays. `path` names them in errors."""
    weights = {name: torch.as_tensor(array) for name, array in arrays.items()}
    require_shapes({name: tensor.shape for name, tensor in weights.items()}, architecture, path)
    require_intact(weights, path)
    with torch.device("meta"):  # with no storage, since it is given the weights' own
        model = Transformer(architecture)
    model.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    return model


def save_weights(folder: Path, model: Transformer, dtype: torch.dtype = torch.float32) -> None:
    weights = {name: tensor.to("cpu", dtype) for name, tensor in model.state_dict().items()}
    write_whole(folder / WEIGHTS, serialise(weights, {"format": "pt"}))


def serialise(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> bytes:
    """Return the bytes of a safetensors file. Tensors that have overflowed are refused."""
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise NmtError(
            "The weights have overflowed, and were not saved. Train into a new folder with a "
            "lower rate, such as --set learning_rate=0.003."
        )
    return safetensors.torch.save(tensors, metadata)


def write_tensors(path: Path, tensors: Weights) -> None:
    """Write a safetensors file with no copy of the tensors in memory, which `serialise` makes."""
    with explained(f"write {path}", WRITABLE), replacing_by_name(path) as partial:
        try:
            safetensors.torch.save_file(tensors, partial, {"format": "pt"})
        except SafetensorError as error:
            raise OSError(error) from error
