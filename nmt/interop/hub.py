"""Fetch a model from the Hugging Face hub, through its cache. Nothing else uses the network."""

import json
import logging
from contextlib import nullcontext, suppress
from pathlib import Path

from nmt.config import CONFIG, TOKENIZER
from nmt.errors import NmtError
from nmt.interop.marian_config import NOTES, TOKENIZER_CONFIG, WEIGHT_FILES, require_marian
from nmt.text.marian_tokenizer import FILES

log = logging.getLogger(__name__)


def download(name: str) -> Path:
    """The folder in the cache. The config comes first, and decides whether the rest does."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars

    def fetch(file: str, revision: str | None = None) -> Path:
        return Path(hf_hub_download(name, file, revision=revision))

    quiet = not (log.isEnabledFor(logging.INFO) or are_progress_bars_disabled())
    with disable_progress_bars() if quiet else nullcontext():
        try:
            config = fetch(CONFIG)
            stored = json.loads(config.read_bytes())
        except Exception as error:  # of whichever HTTP client this version of the library uses
            raise NmtError(
                f"{name}: no such folder, and the Hugging Face hub gave no model of that name "
                f"({_reason(error)}). Check the name, and the connection."
            ) from error
        if "format_version" not in stored:
            require_marian(stored, name)
        commit = config.parent.name
        try:
            for file in (*FILES.values(), TOKENIZER_CONFIG, NOTES, TOKENIZER, "README.md"):
                with suppress(EntryNotFoundError):  # reading the folder finds what matters
                    fetch(file, commit)
            for file in WEIGHT_FILES:
                with suppress(EntryNotFoundError):
                    return fetch(file, commit).parent
        except Exception as error:
            raise NmtError(f"Cannot download {name} ({_reason(error)}). Try again.") from error
    raise NmtError(
        f"{name}: neither {' nor '.join(WEIGHT_FILES)} could be had. Check the connection."
    )


def _reason(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return (
        str(error)
        .strip()
        .partition("\n")[0]
        .partition(" for url")[0]
        .partition(". ")[0]
        .rstrip(".")
    )
