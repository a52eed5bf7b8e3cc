"""Path arguments, file signatures, and atomic writes that never leave a partial file."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from nmt.errors import WRITABLE, explained

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike] | None

PARTIAL = ".partial"


def as_paths(paths: Paths) -> list[Path]:
    """Return a list of paths, given None, one path or several."""
    if paths is None:
        return []
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def file_signature(path: Path) -> tuple[int, int, int]:
    """Return a value that changes whenever the file does.

    It uses ctime because, unlike the modification time, ctime cannot be set back.
    """
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without an error."""
    with explained(f"write {path}", WRITABLE):
        if path.exists() and not path.is_file():
            # A rename would put a plain file in the place of a device or a named pipe.
            with path.open("wb") as file:
                yield file
            return
        with replacing_by_name(path) as partial, partial.open("wb") as file:
            yield file


@contextmanager
def replacing_by_name(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a writer that wants to open the file itself."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        partial.touch()
        mode = (path if path.exists() else partial).stat().st_mode
        yield partial
        with partial.open("ab") as file:
            os.fsync(file.fileno())
        partial.chmod(stat.S_IMODE(mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def cache_folder() -> Path:
    """Return the folder for what nmt can make again, such as converted models."""
    return user_cache_path("nmt", appauthor=False)
