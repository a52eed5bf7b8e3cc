"""Replace an output and its record together, and first copy any work of a person's in it."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import BinaryIO, Self

from nmt.errors import WRITABLE, explained
from nmt.files.records import DIGEST_BYTES, WHOLE_FILE, Entry, Record, digest
from nmt.system.files import PARTIAL, cache_folder, is_stream, replacing, replacing_by_name
from nmt.system.lines import COMPRESSION, open_bytes

_CACHE_SECONDS = 90 * 24 * 3600


class Output:
    """Its record lies beside it, or for a single document in the cache, where it is no clutter."""

    def __init__(
        self, path: Path | None, shows_record: bool, language: str = "", compresses: bool = True
    ) -> None:
        """None is stdout. A file of many languages has a record for each `language`."""
        self.path, self.name = path, str(path or "stdout")
        self.file = None if path is None or is_stream(path) else path
        self.compresses = compresses  # if its name says so; a copy is compressed already
        self._language, self._shows_record = language, shows_record

    @property
    def exists(self) -> bool:
        return bool(self.file and os.path.isfile(self.file) and os.path.getsize(self.file))

    @cached_property
    def record_path(self) -> Path:
        assert self.file
        name = self.file.name
        # A name may have 255 bytes, and the file's own may need them all.
        name = name if len(name.encode(errors="replace")) < 200 else digest(name)
        return self.file.with_name(".".join(filter(None, [f".{name}", self._language, "nmt"])))

    @cached_property
    def _cached_path(self) -> Path:
        key = digest(f"{os.path.realpath(self.name)} {self._language}")
        return cache_folder() / "outputs" / key[:2] / key

    def read_record(self) -> Record:
        """Return the record of what is there. The cache may add an entry for the whole file."""
        if not self.exists:
            return Record()
        cached = Record()
        with suppress(OSError):
            cached = _read(self._cached_path)
        with explained(f"read {self.record_path}", "Check its permissions."):
            # A run that was killed may have replaced the output, and not yet its record.
            if self._next_record_path.exists():
                waiting = _read(self._next_record_path)
                if (whole := waiting.find(WHOLE_FILE)) and whole.target == self.digest():
                    return waiting
            if not self.record_path.exists():
                return cached
            record = _read(self.record_path)
        whole = None if record.find(WHOLE_FILE) else cached.find(WHOLE_FILE)
        return Record([*record.entries, whole]) if whole else record

    @property
    def _next_record_path(self) -> Path:
        return self.record_path.with_name(self.record_path.name + PARTIAL)

    def digest(self) -> str:
        assert self.file
        return file_digest(self.file, self.compresses)

    def is_as_written(self, record: Record) -> bool | None:
        """Return whether the file holds nothing but our own work; or None if that is not known."""
        whole = record.find(WHOLE_FILE)
        return whole and not whole.is_persons and whole.target == self.digest()

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
            return
        compressing = COMPRESSION.get(self.path.suffix.lower()) if self.compresses else None
        with replacing(self.path) as file:
            if compressing:
                with compressing(file, "wb") as compressed:
                    yield compressed
            else:
                yield file

    def announce_record(self, entries: Sequence[Entry], whole: Entry) -> None:
        """Call this just before the output is replaced, and `save_record` just after."""
        if self.exists and self._is_record_beside:
            with explained(f"write {self._next_record_path}", WRITABLE):
                self._next_record_path.write_text(str(Record([*entries, whole])), "utf-8")

    def save_record(self, entries: Sequence[Entry], whole: Entry | None) -> None:
        """The entry for the whole file would conflict in every merge, so it goes to the cache."""
        if not self.file:
            return
        if self._is_record_beside:
            content = str(Record(entries)).encode()
            if not (self.record_path.exists() and _read(self.record_path).entries == [*entries]):
                with replacing(self.record_path) as file:
                    file.write(content)
            self._next_record_path.unlink(missing_ok=True)
        if whole is None:
            return
        hidden = [] if self._is_record_beside else [e for e in entries if e.key != WHOLE_FILE]
        with suppress(OSError):  # with no cache, a later run makes a backup that it need not
            folder = self._cached_path.parent
            folder.mkdir(parents=True, exist_ok=True)
            self._cached_path.write_text(str(Record([*hidden, whole])), "utf-8")
            for other in os.scandir(folder):
                if other.stat().st_mtime < time.time() - _CACHE_SECONDS:
                    os.unlink(other)

    @property
    def _is_record_beside(self) -> bool:
        return self._shows_record or self.record_path.exists()

    def back_up(self) -> Path:
        assert self.file
        # GNU's name for a backup, which Android's build and most ignore lists pass over.
        names = (self.file.with_name(f"{self.file.name}.~{number}~") for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        with explained(f"write {backup}", WRITABLE), replacing_by_name(backup) as partial:
            shutil.copyfile(self.file, partial)
        return backup


def _read(path: Path) -> Record:
    return Record.parse(path.read_text("utf-8", errors="replace"), str(path))


class ContentDigest:
    """It is the same for either kind of line end, since git may change them."""

    def __init__(self) -> None:
        self._hash = blake2b(digest_size=DIGEST_BYTES)

    def add(self, block: bytes) -> Self:
        self._hash.update(block.replace(b"\r", b""))
        return self

    def __str__(self) -> str:
        return self._hash.hexdigest()


def file_digest(path: Path, decompresses: bool = False) -> str:
    whole = ContentDigest()
    with (
        explained(f"read {path}", "Check its permissions."),
        open_bytes(path) if decompresses else path.open("rb") as file,
    ):
        while block := file.read(1 << 20):
            whole.add(block)
    return str(whole)


def content_digest(content: bytes) -> str:
    return str(ContentDigest().add(content))


@contextmanager
def one_writer_at_a_time() -> Iterator[None]:
    """Hold this from checking that an output has not changed until it is replaced."""
    from filelock import FileLock  # slow to import

    with ExitStack() as stack:
        with suppress(OSError):  # with no cache, the check alone still leaves only a moment's risk
            cache_folder().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(cache_folder() / "outputs.lock"))
        yield
