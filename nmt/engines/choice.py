"""Open a model in the engine that was asked for, importing no other."""

from pathlib import Path

from nmt.config import ModelConfig
from nmt.engines.interface import Engine
from nmt.errors import UsageError

DEFAULT_ENGINE = "torch"


def open_engine(
    name: str, folder: Path, config: ModelConfig, device: str, threads: int | None
) -> Engine:
    if threads is not None and threads < 1:
        raise UsageError(f"--threads must be 1 or more, not {threads}.")
    if name == "ctranslate2":
        from nmt.engines.ctranslate2 import CTranslate2Engine

        return CTranslate2Engine(folder, config, device, threads)
    if name != "torch":
        raise UsageError(f"Unknown --engine {name!r}. Choose torch or ctranslate2.")

    from nmt.devices import choose_device
    from nmt.engines.pytorch import TorchEngine
    from nmt.loading import load_checkpoint

    checkpoint = load_checkpoint(folder, choose_device(device, threads), config)
    return TorchEngine(checkpoint.model, checkpoint.tokenizer)
