"""Download a model from the Hugging Face hub, into its cache. Nothing else uses the network."""

import hashlib
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nmt.errors import NmtError
from nmt.store.config import CARD, CONFIG
from nmt.system.files import PARTIAL

log = logging.getLogger(__name__)

_ATTEMPTS = 3  # in a row that bring nothing, before a download is given up


def download_config(name: str) -> Path:
    """Return the model's config.json. Once it is in the cache, the model stays at that revision."""
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, CONFIG)
        return Path(cached) if isinstance(cached, str) else _download_small(name, CONFIG)
    except Exception as error:  # of whichever HTTP client this version of the library uses
        raise NmtError(
            f"{name}: no such folder, and the Hugging Face hub gave no model of that name "
            f"({_reason(error)}). Check the name, and the connection."
        ) from error


def download_small_files(name: str, folder: Path, files: Sequence[str]) -> None:
    """Put into `folder`, the model's in the cache, each of `files` that the model has."""
    from huggingface_hub import constants, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    with _explained(name):
        for file in files:
            # The library remembers that a file is absent, but only on the word of the hub itself.
            absent = folder / f".{file}.absent"
            if absent.exists() or try_to_load_from_cache(name, file, revision=folder.name):
                continue
            try:
                _download_small(name, file, revision=folder.name)
            except EntryNotFoundError as error:  # opening the folder names any that it needs
                if _is_not_found(error):
                    absent.touch()
                elif not constants.HF_HUB_OFFLINE:  # a failed connection raises this error too
                    raise


def download_card_once(name: str, folder: Path) -> None:
    """Try once for the card, with its licence, which transformers' own download leaves out."""
    with suppress(NmtError, OSError):
        if not (folder / CARD).exists():
            (folder / ".card-requested").touch(exist_ok=False)
            download_small_files(name, folder, [CARD])


def download_large_file(name: str, folder: Path, file: str) -> bool:
    """Put `file` into `folder`, and return whether the model has such a file.

    huggingface_hub would start an interrupted download again from its first byte. This keeps what
    has arrived, and asks only for the rest.
    """
    from filelock import FileLock
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    path, partial = folder / file, folder / f".{file}{PARTIAL}"
    with _explained(name), FileLock(folder / f".{file}.lock"):
        if path.exists():  # another process has downloaded it meanwhile
            return True
        url = hf_hub_url(name, file, revision=folder.name)
        try:
            metadata = get_hf_file_metadata(url)
        except HfHubHTTPError as error:
            if _is_not_found(error):
                return False
            raise
        size = metadata.size or 0
        partial.touch()
        if shutil.disk_usage(folder).free < size - partial.stat().st_size:
            raise NmtError(
                f"{name} needs {size / 1e6:,.0f} MB in {folder}. Free some space, or set HF_HOME "
                "to a folder on another disk."
            )
        log.info(f"Downloading {file} of {name}, {size / 1e6:,.0f} MB, into {folder}.")
        _complete(partial, url, size)
        if not _is_intact(partial, size, metadata.etag or ""):
            partial.unlink()
            raise NmtError(f"{name}: {file} arrived damaged. Run the same command again.")
        partial.replace(path)
    return True


def _complete(partial: Path, url: str, size: int) -> None:
    """Append to `partial` what it lacks, going on over broken connections while they bring some."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]
    from tqdm import tqdm

    quiet, failures = not log.isEnabledFor(logging.INFO), 0
    with (
        partial.open("ab") as file,
        tqdm(
            total=size, initial=file.tell(), unit="B", unit_scale=True, disable=quiet, mininterval=1
        ) as bar,
    ):
        while (start := file.tell()) < size:
            headers = build_hf_headers() | {"Accept-Encoding": "identity"}
            if start:
                headers["Range"] = f"bytes={start}-"
            try:
                with get_session().stream(
                    "GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
                ) as response:
                    hf_raise_for_status(response)
                    if start and response.status_code != 206:  # the server sends the whole file
                        file.seek(file.truncate(0))
                        bar.reset()
                    for chunk in response.iter_bytes():
                        bar.update(file.write(chunk))
                if file.tell() <= start:
                    return  # there is no more, so the check of its size will fail
            except Exception:
                failures = 0 if file.tell() > start else failures + 1
                if failures == _ATTEMPTS:
                    raise


def _is_intact(path: Path, size: int, etag: str) -> bool:
    """The hub's ETag of a large file is its SHA-256."""
    if path.stat().st_size != size:
        return False
    if not re.fullmatch("[0-9a-f]{64}", etag):
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == etag


def _download_small(name: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    shows_bars = not are_progress_bars_disabled()
    try:
        if shows_bars:
            disable_progress_bars()
        return Path(hf_hub_download(name, file, revision=revision))
    finally:
        if shows_bars:
            enable_progress_bars()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except NmtError:
        raise
    except Exception as error:
        raise NmtError(
            f"Cannot download {name} ({_reason(error)}). The same command goes on from where this "
            "one stopped."
        ) from error


def _is_not_found(error: BaseException | None) -> bool:
    """Go by the status alone: a mirror's 404 lacks the header that the library looks for."""
    while error and not hasattr(error, "response"):
        error = error.__cause__
    return getattr(getattr(error, "response", None), "status_code", None) == 404


def _reason(error: BaseException) -> str:
    """The first sentence of the innermost cause, without its address."""
    while error.__cause__:
        error = error.__cause__
    return re.split(r"\n| for url|\. ", str(error).strip())[0].rstrip(".")
