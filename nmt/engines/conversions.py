"""The cache of models converted for CTranslate2. Only a conversion imports torch."""

import hashlib
import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from nmt.config import CONFIG, ModelConfig
from nmt.errors import explained
from nmt.files import PARTIAL, change_mark
from nmt.interop.marian_config import weights_file

log = logging.getLogger(__name__)


def converted(folder: Path, config: ModelConfig, version: str) -> Path:
    """The cache holds one conversion for each folder, named after the state of its files."""
    names = CONFIG, weights_file(folder).name, *config.tokenizer.files.values()
    marks = [change_mark(folder / name) for name in names]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nmt" / "ctranslate2"
    stem = _digest(folder.resolve())
    path = cache / f"{stem}-{_digest((marks, version))}"
    if path.exists():
        return path

    import torch

    from nmt.interop.ctranslate2 import write
    from nmt.loading import load_checkpoint

    log.info(f"Converting {folder} for CTranslate2, once, into {cache}.")
    checkpoint = load_checkpoint(folder, torch.device("cpu"))
    with explained(
        f"write to {cache}", "Free some space, or set XDG_CACHE_HOME to another folder."
    ):
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", cache) as staging:
            (made := Path(staging, "model")).mkdir()
            write(checkpoint, made, "int8")
            with suppress(OSError):  # another process got there first
                made.rename(path)
        for outdated in {*cache.glob(f"{stem}-*")} - {path}:
            shutil.rmtree(outdated, ignore_errors=True)
    return path


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
