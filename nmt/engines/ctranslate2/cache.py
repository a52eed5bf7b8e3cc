"""The cache of models converted for CTranslate2. Only a conversion imports torch."""

import hashlib
import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from nmt.errors import explained
from nmt.store.config import NOTES
from nmt.store.folder import ModelFolder
from nmt.system.files import PARTIAL, cache_folder, file_signature

log = logging.getLogger(__name__)


def converted(folder: ModelFolder, version: str) -> Path:
    """The cache holds one conversion for each folder, named after the state of its files."""
    folder.weight_files()  # downloads them, if they are still on the hub
    signatures = [file_signature(path) for path in folder.files() if path.name != NOTES]
    cache = cache_folder() / "ctranslate2"
    stem = _digest(folder.path.resolve())
    path = cache / f"{stem}-{_digest((signatures, version))}"
    if path.exists():
        return path

    from nmt.engines.ctranslate2.conversion import convert

    log.info(f"Converting {folder.hub_name or folder.path} for CTranslate2, once, into {cache}.")
    with explained(
        f"write to {cache}", "Free some space, or set XDG_CACHE_HOME to another folder."
    ):
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", cache) as staging:
            (made := Path(staging, "model")).mkdir()
            convert(folder, made, "int8")
            with suppress(OSError):  # another process got there first
                made.rename(path)
        for outdated in {*cache.glob(f"{stem}-*")} - {path}:
            shutil.rmtree(outdated, ignore_errors=True)
    return path


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
