"""Download a model from the Hugging Face hub, into its cache. Nothing else uses the network."""

import glob
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt.errors import NmtError
from nmt.store.config import CONFIG

log = logging.getLogger(__name__)


def find(name: str) -> Path:
    """Return the model's folder in the cache, with at least its config.json.

    Once that is in the cache, the model stays at its revision.
    """
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, CONFIG)
        return Path(cached).parent if isinstance(cached, str) else _download(name, None, [])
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
