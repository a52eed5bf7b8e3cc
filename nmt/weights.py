"""Check a weights file from its header alone. No torch."""

import math
from pathlib import Path

from safetensors import SafetensorError, safe_open

from nmt.config import CONFIG, RESTORE, WEIGHTS
from nmt.errors import NmtError, explained
from nmt.model.architecture import Architecture


def check_weights(folder: Path, architecture: Architecture) -> None:
    """Refuse a file that is missing, cut short, or not of this architecture's size."""
    path = folder / WEIGHTS
    try:
        with explained(f"read {path}", RESTORE), safe_open(path, framework="numpy") as file:
            names = file.keys()
            count = sum(math.prod(file.get_slice(name).get_shape()) for name in names)
            count -= architecture.width * architecture.start_vector
    except SafetensorError as error:
        raise NmtError(f"{path} is damaged or cut short. {RESTORE}") from error
    if count != architecture.parameters:
        raise NmtError(
            f"{path} holds {count:,} parameters, but {CONFIG} describes "
            f"{architecture.parameters:,}. {RESTORE}"
        )
