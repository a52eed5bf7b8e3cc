"""The cache of converted models and of memories' indexes. It holds one version of each."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from nmt.errors import explained
from nmt.system.files import PARTIAL, cache_folder, file_signature

# Every file of a conversion is dated so. Any later write changes its date, which shows the damage
# without reading gigabytes at each start.
_SEAL = 1_000_000_000
_LONGEST_CONVERSION = 3600  # seconds


def cached(
    kind: str,
    subject: object,
    files: Sequence[Path],
    version: str,
    convert: Callable[[Path], object],
) -> Path:
    """Return a folder that `convert` has filled, since `files` or `version` last changed.

    `subject`, such as a model's resolved path, tells it from the others of its kind.
    """
    cache, stem = cache_folder() / kind, _digest(subject)
    path = cache / f"{stem}-{_digest(([*map(file_signature, files)], version))}"
    if _is_sealed(path):
        return path
    with explained(
        f"write to {cache}", "Free some space, or set XDG_CACHE_HOME to another folder."
    ):
        cache.mkdir(parents=True, exist_ok=True)
        for left in cache.glob(f".*{PARTIAL}"):  # by a conversion that was killed
            with suppress(OSError):
                if left.stat().st_mtime < time.time() - _LONGEST_CONVERSION:
                    shutil.rmtree(left)
        with tempfile.TemporaryDirectory(PARTIAL, ".", cache) as staging:
            (made := Path(staging, "made")).mkdir(0o700)  # it may hold a client's text
            convert(made)
            _seal(made)
            if not _is_sealed(path):
                shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):  # another process got there first
                made.rename(path)
        for outdated in {*cache.glob(f"{stem}-*")} - {path}:
            shutil.rmtree(outdated, ignore_errors=True)
    return path


def keep_newest(kind: str, count: int) -> None:
    """Delete all of a kind but those that were made last. Sealing leaves that in their ctime."""
    made = sorted((cache_folder() / kind).glob("[!.]*"), key=lambda path: path.stat().st_ctime_ns)
    for path in made[:-count]:
        shutil.rmtree(path, ignore_errors=True)


def _seal(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave zeros under the seal
        os.utime(path, (_SEAL, _SEAL))
    os.utime(folder, (_SEAL, _SEAL))


def _is_sealed(folder: Path) -> bool:
    try:
        return all(path.stat().st_mtime == _SEAL for path in (folder, *folder.iterdir()))
    except OSError:
        return False


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
