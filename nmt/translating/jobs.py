"""Pair each file to be translated with its output path, and never overwrite an input."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nmt.errors import NmtError, UsageError, explained
from nmt.formats.documents.document import format_of
from nmt.system.lines import COMPRESSION, plain_name
from nmt.text.languages import is_code

# In a folder, files with these extensions are copied, though many are also language codes.
_ASSETS = {
    *("png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "bmp", "tif", "tiff", "mp3"),
    *("mp4", "webm", "mkv", "mov", "avi", "ogg", "wav", "woff", "woff2", "ttf", "otf", "eot"),
    *("css", "scss", "js", "mjs", "map", "py", "zip", "tar", "mo", "wasm"),
    *("sh", "bat", "ts", "tsx", "jsx", "cpp", "hpp", "sql", "lua", "bin", "exe", "dll", "so"),
}
_OTHER_DOCUMENTS = {
    *("pdf", "doc", "docx", "odt", "rtf", "epub", "xls", "xlsx", "ods", "ppt", "pptx", "csv"),
    *("json", "jsonl", "yaml", "yml", "toml", "ini", "xml", "tmx", "properties", "strings"),
    *("resx", "ass", "ssa", "rst", "tex", "ipynb", "php", "tsv", "mdx", "vue", "cfg", "arb"),
}


@dataclass(frozen=True)
class Job:
    source: Path | None  # None is stdin
    target: Path | None  # None is stdout
    copied: bool = False
    skipped: bool = False  # in a folder, a link to another folder or to nothing

    @cached_property
    def size(self) -> int | None:
        """The bytes to translate, or None for a pipe, which can be read only once."""
        if self.source is None or not self.source.is_file():
            return None
        return 0 if self.copied else self.source.stat().st_size

    @property
    def holds_text(self) -> bool:
        return self.source is None or _extension(self.source) not in _ASSETS

    @property
    def name(self) -> str:
        return str(self.source or "stdin")


def plan_jobs(paths: Sequence[Path], destination: str, protected: Sequence[Path]) -> list[Job]:
    """Return a job for each file. No job writes over an input, or over a `protected` file.

    With several paths or a folder, `destination` is a folder that mirrors them.
    """
    if not paths:
        raise UsageError("Name a file or a folder to translate.")
    output = None if destination == "-" else Path(destination)
    if len(paths) > 1 or any(path.is_dir() for path in paths):
        jobs = _jobs_into_folder(paths, output)
    else:
        source = None if paths[0] == Path("-") else paths[0]
        if output and (output.is_dir() or destination.endswith(("/", os.sep))):
            if source is None:
                raise UsageError(f"-o {output} is a folder. For stdin, name a file.")
            output /= plain_name(source).name
        if output and output.suffix.lower() in COMPRESSION:
            raise UsageError(
                f"-o {output}: output is plain text. Name it so, or pipe it to a compressor."
            )
        jobs = [Job(source, output)]
    active = [job for job in jobs if not job.skipped]
    _protect_inputs([*active, *(Job(path, None) for path in protected if path.exists())], active)
    return jobs


def _jobs_into_folder(paths: Sequence[Path], output: Path | None) -> list[Job]:
    if output is None or output.is_file():
        raise UsageError("With several files or a folder, give -o a folder to write them into.")
    whole = [Path(os.path.abspath(path)) for path in paths]
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in whole])
    jobs: dict[Path, Job] = {}
    for given, absolute in zip(paths, whole, strict=True):
        for source in _files_in(given, output) if given.is_dir() else [given]:
            target = output / (absolute / source.relative_to(given)).relative_to(root)
            if given.is_dir() and not source.is_file():
                jobs[target] = Job(source, None, skipped=True)
                continue
            copied = given.is_dir() and not _is_translatable(source)
            target = target if copied else plain_name(target)
            first = jobs.setdefault(target, Job(source, target, copied)).source
            if first and first.resolve() != source.resolve():
                raise NmtError(
                    f"{first} and {source} would both be written to {target}. Rename one."
                )
    return list(jobs.values())


def _is_translatable(path: Path) -> bool:
    """Return whether the name is a document's, or plain text's: notes.txt, train.en, README."""
    extension = _extension(path)
    if format_of(path):
        return True
    if extension in _ASSETS | _OTHER_DOCUMENTS or path.name in ("Makefile", "Dockerfile"):
        return False
    plain = extension in ("", "txt", "text", "src", "source", "in") or extension.isdigit()
    return plain or is_code(extension)


def _extension(path: Path) -> str:
    return plain_name(path).suffix.lower().removeprefix(".")


def _files_in(folder: Path, output: Path) -> list[Path]:
    """List files and links, except hidden ones and those in an output folder that lies inside."""
    inside = output.resolve() if folder.resolve() in output.resolve().parents else None
    files = []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or inside in path.resolve().parents:
            continue
        if path.is_file() or path.is_symlink():
            files.append(path)
    if not any(path.is_file() for path in files):
        raise NmtError(f"{folder} holds no files to translate. Check the path.")
    return files


def _protect_inputs(read: list[Job], jobs: list[Job]) -> None:
    inputs = {}
    for job in read:
        with explained(f"read {job.name}", "Check the name."):
            status = job.source.stat() if job.source else os.fstat(0)
        if stat.S_ISREG(status.st_mode):
            inputs[status.st_dev, status.st_ino] = job.name
    for job in jobs:
        if job.target is None or job.target.exists():
            status = job.target.stat() if job.target else os.fstat(1)
            if name := inputs.get((status.st_dev, status.st_ino)):
                raise NmtError(
                    f"Writing {job.target or 'stdout'} would destroy the input ({name}). Choose "
                    "another -o."
                )
