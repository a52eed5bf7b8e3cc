"""Path arguments, file signatures, and atomic writes that never leave a partial file."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import get_native_id
from typing import BinaryIO

from platformdirs import user_cache_path

from nmt.errors import WRITABLE, explained

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike] | None

PARTIAL = ".partial"

_STANDARD_STREAMS = {"stdout": 1, "stderr": 2}
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/(\d+)")


def as_paths(paths: Paths) -> list[Path]:
    """Return a list of paths, given None, one path or several."""
    if paths is None:
        return []
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def file_signature(path: Path) -> tuple[int, int, int, int]:
    """Return a value that changes whenever the file does.

    The modification time can be set back. ctime cannot, but on Windows it is the creation time.
    """
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without an error."""
    with explained(f"write {path}", WRITABLE):
        if is_stream(path):
            # A rename would put a plain file in the place of a device, a named pipe, or the file
            # that the shell has opened for /dev/stdout.
            descriptor = _descriptor_named(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
                yield file
            return
        with replacing_by_name(path) as partial, partial.open("wb") as file:
            yield file


def is_stream(path: Path) -> bool:
    """Return whether the path names something other than a plain file, such as /dev/stdout."""
    is_other = os.path.exists(path) and not os.path.isfile(path)
    return is_other or _descriptor_named(path) is not None


def _descriptor_named(path: Path) -> int | None:
    """Return 1 for /dev/stdout, /dev/fd/1 or a link to one of them; and None for a file's name."""
    for name in path, *([path.parent / path.readlink()] if os.path.islink(path) else []):
        if found := _DESCRIPTOR.fullmatch(os.path.abspath(name)):
            return int(found[2]) if found[2] else _STANDARD_STREAMS[found[1]]
    return None


@contextmanager
def replacing_by_name(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a writer that wants to open the file itself."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        os.close(os.open(path, os.O_WRONLY))  # a rename would pass over a file's being read-only
    # A name may have 255 bytes, and the file's own may need them all.
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}-{get_native_id()}{PARTIAL}")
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
