"""Choose an engine, and open it."""

import logging
import os
import shutil
from functools import cache
from importlib import import_module
from typing import Any

from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError
from nmt.store.folder import ModelFolder, TorchModel
from nmt.store.tensors import StoredTensor
from nmt.system.cores import check_thread_count
from nmt.tokenization.tokenizer import Tokenizer

log = logging.getLogger(__name__)

DEFAULT_ENGINE = "auto"

_GPU_DEVICES = "/dev/nvidiactl", "/dev/dxg", "/dev/kfd"  # NVIDIA's, WSL's and AMD's
_HOW_TO_BUILD = "Install a C compiler and Python's headers, and then install nmt again."


def _open_native(folder: ModelFolder, device: str, threads: int | None) -> Engine:
    if device not in ("auto", "cpu"):
        raise UsageError(f"--engine native runs only on the CPU, not on --device {device}.")
    if not has_native_engine():
        raise NmtError(f"nmt was installed without its native engine. {_HOW_TO_BUILD}")
    from nmt.engines.native.engine import NativeEngine

    return NativeEngine.load(folder, threads)


def _open_pytorch(folder: ModelFolder, device: str, threads: int | None) -> Engine:
    from nmt.engines.pytorch.engine import TorchEngine

    return TorchEngine.load(folder, device, threads)


def _open_ctranslate2(folder: ModelFolder, device: str, threads: int | None) -> Engine:
    from nmt.engines.ctranslate2.engine import CTranslate2Engine

    return CTranslate2Engine(
        folder, device, threads, lambda: open_engine("auto", folder, "cpu", threads)
    )


# A new engine is one folder here and one entry below. Each is imported only when it is opened.
ENGINES = {"native": _open_native, "torch": _open_pytorch, "ctranslate2": _open_ctranslate2}


def open_engine(name: str, folder: ModelFolder, device: str, threads: int | None) -> Engine:
    check_thread_count(threads)
    if name == "auto":
        name = _best_engine(device)
    if name not in ENGINES:
        raise UsageError(f"Unknown --engine {name!r}. Choose auto, {', '.join(ENGINES)}.")
    return ENGINES[name](folder, device, threads)


def engine_for(model: TorchModel, tokenizer: Tokenizer) -> Engine:
    """Return the fastest engine for a model in memory. After training changes it, get another."""
    import torch

    from nmt.engines.pytorch.engine import TorchEngine

    # Only torch takes the weights of a run that has diverged. They then score 0.
    if not (model.device.type == "cpu" and has_native_engine() and _is_finite(model)):
        return TorchEngine(model.with_forced(tokenizer.forced), tokenizer)
    from nmt.engines.native.engine import NativeEngine
    from nmt.engines.native.weights import model_in_memory

    converted = model_in_memory(model.architecture, _tensors_of(model))
    return NativeEngine(model.architecture, converted, tokenizer, torch.get_num_threads())


def _tensors_of(model: Any) -> dict[str, StoredTensor]:
    if not model.architecture.follows_paper:
        tensors: dict[str, StoredTensor] = model.stored_tensors()
        return tensors
    return {name: StoredTensor.of_torch(each) for name, each in model.state_dict().items()}


def _is_finite(model: TorchModel) -> bool:
    return all(parameter.sum().isfinite() for parameter in model.parameters())


def has_native_engine() -> bool:
    try:
        import_module("nmt.engines.native._core")
    except ImportError:  # it was not built, or was built for another system
        return False
    return True


def _best_engine(device: str) -> str:
    # CTranslate2 lacks Apple's GPU, and wants another version of CUDA than torch brings.
    if device != "cpu" and (device != "auto" or _has_gpu()):
        return "torch"
    if not has_native_engine():
        _say_once(
            f"nmt has no native engine here, so it uses torch, which is much slower. "
            f"{_HOW_TO_BUILD}"
        )
        return "torch"
    return "native"


def _has_gpu() -> bool:
    """Ask torch, which takes seconds to import, only if there is a GPU's driver."""
    if not (any(map(os.path.exists, _GPU_DEVICES)) or shutil.which("nvidia-smi")):
        return False
    import torch

    return torch.cuda.is_available()


@cache
def _say_once(note: str) -> None:
    log.info(note)
