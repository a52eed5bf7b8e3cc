"""From what `-m` names to a folder and its description: ours, Marian's, or the hub's. No torch."""

import difflib
import logging
import os
import re
from pathlib import Path

from nmt.config import CONFIG, WEIGHTS, ModelConfig, read_config
from nmt.errors import NmtError
from nmt.files import PathLike
from nmt.interop import hub
from nmt.interop.marian_config import is_hugging_face, read_marian_config

log = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", re.ASCII)


def starter_folder() -> Path:
    """Inside the package when installed from a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parent
    inside = package / "starter"
    return inside if (inside / CONFIG).exists() else package.parent / "checkpoints" / "starter"


def find_model(model: PathLike | None) -> Path:
    """The folder that `-m` names, or else the starter's."""
    if model is None:
        log.info(
            "Using the starter model (English to German, short everyday sentences). Choose another "
            "with -m."
        )
        return starter_folder()
    folder = Path(model)
    if folder.is_file():
        raise NmtError(f"{folder} is a file. Give -m the model's folder, such as {folder.parent}.")
    if folder.is_dir():
        return folder
    if folder.parent.is_dir():
        beside = [str(config.parent) for config in folder.parent.glob(f"*/{CONFIG}")]
        close = difflib.get_close_matches(str(folder), beside)
    else:  # the slip may be in the parent's name
        cousins = [str(config.parent) for config in folder.parent.parent.glob(f"*/*/{CONFIG}")]
        close = difflib.get_close_matches(str(folder), cousins, cutoff=0.85)
        if not close and _HUB_NAME.fullmatch(os.fspath(model).replace(os.sep, "/")):
            return hub.download(folder.as_posix())
    mend = f"Did you mean {' or '.join(close)}?" if close else "Check the path given to -m."
    raise NmtError(f"{folder}: no such folder. {mend}")


def describe_model(folder: Path) -> ModelConfig:
    if (folder / "model.bin").exists() and not (folder / WEIGHTS).exists():
        raise NmtError(
            f"{folder} is in CTranslate2's format. Give -m the model that it was made from."
        )
    return read_marian_config(folder) if is_hugging_face(folder) else read_config(folder)
