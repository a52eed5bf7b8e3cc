"""Download a model from the Hugging Face hub, into its cache. Nothing else uses the network."""

import logging
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from nmt.errors import NmtError
from nmt.store.config import CONFIG

log = logging.getLogger(__name__)


def download_config(name: str) -> Path:
    """Return the model's config.json, in the cache's folder for its newest revision."""
    try:
        return _download(name, CONFIG)
    except Exception as error:  # of whichever HTTP client this version of the library uses
        raise NmtError(
            f"{name}: no such folder, and the Hugging Face hub gave no model of that name "
            f"({_reason(error)}). Check the name, and the connection."
        ) from error


def download_files(name: str, config: Path, others: Sequence[str], weights: Sequence[str]) -> None:
    """Put beside `config` each of `others` that the model has, and the first of `weights`."""
    from huggingface_hub.errors import EntryNotFoundError

    revision = config.parent.name
    try:
        for file in others:
            with suppress(EntryNotFoundError):  # opening the folder names any that it needs
                _download(name, file, revision)
        for file in weights:
            with suppress(EntryNotFoundError):
                _download(name, file, revision)
                return
    except Exception as error:
        raise NmtError(f"Cannot download {name} ({_reason(error)}). Try again.") from error
    raise NmtError(f"{name}: neither {' nor '.join(weights)} could be had. Check the connection.")


def _download(name: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars

    quiet = not (log.isEnabledFor(logging.INFO) or are_progress_bars_disabled())
    with disable_progress_bars() if quiet else nullcontext():
        return Path(hf_hub_download(name, file, revision=revision))


def _reason(error: BaseException) -> str:
    """The first sentence of the innermost cause, without its address."""
    while error.__cause__:
        error = error.__cause__
    return re.split(r"\n| for url|\. ", str(error).strip())[0].rstrip(".")
