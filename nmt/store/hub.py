"""Download a model from the Hugging Face hub, into its cache. Nothing else uses the network."""

import glob
import logging
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nmt.errors import NmtError
from nmt.store.config import CONFIG

log = logging.getLogger(__name__)


def find(name: str) -> Path:
    """Return the model's folder in the cache, with at least its config.json.

    Once that is in the cache, the model stays at its revision.
    """
    repository = _cache() / f"models--{name.replace('/', '--')}"
    with suppress(OSError, ValueError):  # it has not been downloaded
        folder = repository / "snapshots" / (repository / "refs" / "main").read_text()
        if (folder / CONFIG).is_file():
            return folder
    try:
        return _download(name, None, [])
    except Exception as error:  # of whichever HTTP client this version of the library uses
        raise NmtError(
            f"{name}: no such folder, and the Hugging Face hub gave no model of that name "
            f"({_reason(error)}). Check the name, and the connection."
        ) from error


def download(name: str, folder: Path, files: Iterable[str]) -> None:
    """Put into `folder`, which `find` returned, those of `files` that the model has."""
    try:
        _download(name, folder.name, files)
    except Exception as error:
        raise NmtError(
            f"Cannot download {name} into {folder} ({_reason(error)}). Check the connection and "
            "the free space, and run the same command again."
        ) from error


def _cache() -> Path:
    """Return where huggingface_hub keeps models. To import it takes longer than to load one."""
    if constants := sys.modules.get("huggingface_hub.constants"):  # a program may have changed it
        return Path(constants.HF_HUB_CACHE)
    home = os.getenv(
        "HF_HOME", os.path.join(os.getenv("XDG_CACHE_HOME", "~/.cache"), "huggingface")
    )
    cache = os.getenv("HF_HUB_CACHE", os.getenv("HUGGINGFACE_HUB_CACHE", os.path.join(home, "hub")))
    return Path(os.path.expandvars(os.path.expanduser(cache)))


def _download(name: str, revision: str | None, files: Iterable[str]) -> Path:
    from huggingface_hub import snapshot_download
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        """Shows bytes on a terminal, if our own notes are shown. The library's own always would."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)  # which only the library's own class takes
            is_shown = options.get("unit") == "B" and log.isEnabledFor(logging.INFO)
            options |= {"disable": None if is_shown else True, "leave": False, "delay": 1}
            super().__init__(*arguments, **options)

    # With config.json among them, the library never warns that no file matches.
    patterns = [glob.escape(file) for file in (CONFIG, *files)]
    return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, tqdm_class=Bar))


def _reason(error: BaseException) -> str:
    """The first sentence of the innermost cause, without its address."""
    while error.__cause__:
        error = error.__cause__
    return re.split(r"\n| for url|\. ", str(error).strip())[0].rstrip(".")
