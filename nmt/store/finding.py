"""Open what `-m` names: find or download its folder, and decide which family it is of."""

import difflib
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from nmt.errors import NmtError
from nmt.store import hub
from nmt.store.config import CARD, CONFIG, WEIGHTS, read_json
from nmt.store.families.marian import MarianFolder
from nmt.store.families.own import OwnFolder
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.system.files import PathLike

log = logging.getLogger(__name__)

# A new family of models is one module in `families/`, and one entry here.
FAMILIES: tuple[type[ModelFolder], ...] = (OwnFolder, MarianFolder, PretrainedFolder)

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", re.ASCII)


def open_model(model: PathLike | None) -> ModelFolder:
    """Describe the model in a folder or on the Hugging Face hub; for None, the starter."""
    path = _find_folder(model)
    if path is None:
        return _open_on_hub(Path(str(model)).as_posix())
    if (path / "model.bin").exists() and not (path / WEIGHTS).exists():
        raise NmtError(
            f"{path} is in CTranslate2's format. Give -m the model that it was made from."
        )
    family = _family_of(path / CONFIG, path)
    return family(path, family.describe(path))


def _family_of(config: Path, name: object) -> type[ModelFolder]:
    stored = read_json(config)
    for family in FAMILIES:
        if family.recognises(stored):
            return family
    raise NmtError(
        f"{name} is a {stored['model_type']} model. nmt runs its own models, OPUS-MT, NLLB-200, "
        "M2M-100, mBART-50, MADLAD-400 and T5."
    )


def _open_on_hub(name: str) -> ModelFolder:
    """Download what describes the model. Its weights wait until they are needed."""
    path = hub.find(name)
    family = _family_of(path / CONFIG, name)
    # The weights are downloaded last, so a folder that has them is whole, and needs no network.
    if any((path / file).exists() for file in family.WEIGHT_FILES):
        with suppress(NmtError):
            return family(path, family.describe(path), hub_name=name)
    hub.download(name, path, (*family.OTHER_FILES, CARD))
    return family(path, family.describe(path), hub_name=name)


def starter_folder() -> Path:
    """Inside the package when installed from a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "starter"
    return inside if (inside / CONFIG).exists() else package.parent / "checkpoints" / "starter"


def _find_folder(model: PathLike | None) -> Path | None:
    """Return the folder that `model` names, or None if it is a name on the hub."""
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
            return None
    advice = f"Did you mean {' or '.join(close)}?" if close else "Check the path given to -m."
    raise NmtError(f"{folder}: no such folder. {advice}")
