"""Pair each file to be translated with its output path, and never overwrite an input."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from nmt.errors import NmtError, UsageError, explained
from nmt.formats.core.format import TEXT, Format, Holds, Languages
from nmt.formats.kinds import (
    declared_formats,
    format_of,
    is_asset,
    is_named_as_text,
    structure_in,
)
from nmt.system.lines import COMPRESSION, open_bytes, plain_name

_HEAD_BYTES = 4096
_OTHER_DOCUMENTS = ".txt", ".pdf", ".doc", ".rtf", ".tmx"


class Action(Enum):
    TRANSLATE = auto()
    # The rest are only for what is found in a folder.
    COPY = auto()
    PASS_OVER = auto()  # a link to another folder, or to nothing
    FAIL = auto()  # a folder that cannot be listed


@dataclass(frozen=True)
class Job:
    source: Path | None  # None is stdin
    target: Path | None  # None is stdout
    action: Action = Action.TRANSLATE

    @cached_property
    def size(self) -> int | None:
        """The bytes to translate, or None for a pipe, which can be read only once."""
        if self.action is not Action.TRANSLATE:
            return 0
        return os.path.getsize(self.source) if self.source and os.path.isfile(self.source) else None

    @property
    def name(self) -> str:
        return str(self.source or "stdin")


def plan_jobs(
    paths: Sequence[Path],
    destination: str,
    protected: Sequence[Path],
    format: Format | None = None,
    language: str | None = None,
    update: bool = False,
    dry_run: bool = False,
    other_outputs: Sequence[Path] = (),
) -> list[Job]:
    """Return a job for each file. No job writes over an input, or over a `protected` file.

    With several paths or a folder, `destination` is a folder that mirrors them. In a folder,
    `format` and the source `language` decide which files are translated. With `update`, a catalogue
    of both languages may be its own output, and is by default. A `dry_run` needs no output. The
    folders `other_outputs` hold no sources, even if they lie in one that does.
    """
    if not paths:
        raise UsageError("Name a file or a folder to translate.")
    output = None if destination == "-" else Path(destination)
    if update and output is None:
        if len(paths) > 1 or _needs_own_output(Job(paths[0], None), format) or paths == [Path("-")]:
            raise UsageError("--update needs -o, the translation to bring up to date.")
        output = paths[0]
    if is_into_folder(paths):
        if output.is_file() if output else not dry_run:
            raise UsageError("With several files or a folder, give -o a folder to write them into.")
        outputs = [*other_outputs, *filter(None, [output])]
        jobs = _jobs_into_folder(paths, output or Path(), format, language, outputs)
        jobs = jobs if output else [replace(job, target=None) for job in jobs]
    else:
        source = None if paths[0] == Path("-") else paths[0]
        if output and (os.path.isdir(output) or destination.endswith(("/", os.sep))):
            if source is None:
                raise UsageError(f"-o {output} is a folder. For stdin, name a file.")
            output /= _output_name(source).name
        if output and output.suffix.lower() in COMPRESSION:
            raise UsageError(
                f"-o {output}: output is plain text. Name it so, or pipe it to a compressor."
            )
        jobs = [Job(source, output)]
    active = [job for job in jobs if job.action in (Action.TRANSLATE, Action.COPY)]
    _protect_inputs([Job(path, None) for path in protected if path.exists()], active)
    _protect_inputs(active, [j for j in active if not update or _needs_own_output(j, format)])
    return jobs


def is_into_folder(paths: Sequence[Path]) -> bool:
    return len(paths) > 1 or any(map(os.path.isdir, paths))


def refuse_conversion(job: Job, format: Format | None, languages: Languages) -> None:
    """An output is in its source's format, so a name that says otherwise is a slip."""
    if not (job.source and job.target and job.action is Action.TRANSLATE):
        return
    extension, own = job.target.suffix.lower(), format or format_of(job.source, languages[0])
    is_same = extension == plain_name(job.source).suffix.lower()
    is_zip_as_text = own and own.parts and extension == ".txt"  # any other file may be called text
    if is_same or (is_named_as_text(job.target, languages[1]) and not is_zip_as_text):
        return
    named = next((f.load() for f in declared_formats() if extension[1:] in f.extensions), None)
    if own is None or own is TEXT:
        is_slip = named and (named.parts or named.is_catalogue)
    else:
        is_other = named and named is not own and {named.name, own.name} != {"markdown", "mdx"}
        is_slip = is_other or extension in _OTHER_DOCUMENTS
    if is_slip:
        meant = job.target.with_suffix(plain_name(job.source).suffix or ".txt")
        raise UsageError(
            f"-o {job.target} names another format than that of {job.source}, and nmt converts "
            f"none. For the translation, give -o {meant}. For a list of each text with its "
            "translation, give --json."
        )


def _needs_own_output(job: Job, format: Format | None) -> bool:
    """A template must stay empty, and a file of one language has no room for another."""
    if job.source is None or job.action is Action.COPY:
        return job.source is None
    format = format or format_of(job.source)
    has_room = format and format.holds in (Holds.BOTH_LANGUAGES, Holds.CELLS)
    return job.source.suffix == ".pot" or not has_room


def _jobs_into_folder(
    paths: Sequence[Path],
    output: Path,
    format: Format | None,
    language: str | None,
    outputs: Sequence[Path],
) -> list[Job]:
    whole = [Path(os.path.abspath(path)) for path in paths]
    root = os.path.commonpath([path if os.path.isdir(path) else path.parent for path in whole])
    actions: dict[Path, tuple[Path, Action]] = {}  # by the path of the output
    for given, absolute in zip(paths, whole, strict=True):
        found = _files_in(given, outputs) if os.path.isdir(given) else [(given, Action.TRANSLATE)]
        for source, action in found:
            if action is Action.COPY and _is_translatable(source, format, language):
                action = Action.TRANSLATE
            target = output / (absolute / source.relative_to(given)).relative_to(root)
            if not (action is Action.COPY and _is_into_android_language(source, target)):
                actions.setdefault(target, (source, action))
    if not actions:
        raise NmtError(f"{paths[0]} holds no strings to translate. Check the path.")
    jobs: dict[Path, Job] = {}
    for target, (source, action) in actions.items():
        # A web server's index.html.gz, beside its index.html, keeps its name and stays compressed.
        renamed = _output_name(target)
        if action is Action.TRANSLATE and renamed not in actions and renamed not in jobs:
            target = renamed
        jobs[target] = Job(source, target, action)
    return list(jobs.values())


def _output_name(source: Path) -> Path:
    """A translation is not compressed, and a filled template is a catalogue."""
    plain = plain_name(source)
    return plain.with_suffix(".po") if plain.suffix.lower() == ".pot" else plain


def _is_into_android_language(source: Path, target: Path) -> bool:
    """Copies of sizes and colours in `values-de` would override those for night or landscape."""
    folders = source.absolute().parent.name, target.absolute().parent.name
    return folders[0] == "values" and folders[1].startswith("values-")


def _is_translatable(path: Path, format: Format | None, language: str | None) -> bool:
    named = format_of(path, language)
    if named and named.holds is Holds.ONE_LANGUAGE and not format:
        from nmt.formats.catalogues.names import holds_messages  # slow to import

        return holds_messages(path, named, language)
    if named and named.holds is Holds.CELLS and not (named.parts or format):
        from nmt.formats.office.delimited import holds_messages as has_messages

        return has_messages(path, named, language)
    if named or (format and not is_asset(path)):
        return True
    if not is_named_as_text(path, language):
        return False
    with suppress(NmtError), open_bytes(path) as stream:  # any fault is reported on reading it
        return not structure_in(stream.read(_HEAD_BYTES).decode(errors="replace"))
    return True


def _files_in(folder: Path, outputs: Sequence[Path]) -> list[tuple[Path, Action]]:
    """List all but what is hidden, or is in an output folder that lies inside."""
    found = list(_walk(folder, {os.path.realpath(output) for output in outputs}))
    if not any(action is not Action.PASS_OVER for _, action in found):
        raise NmtError(f"{folder} holds no files to translate. Check the path.")
    return sorted(found, key=lambda each: each[0])


def _walk(folder: Path, outputs: set[str]) -> Iterator[tuple[Path, Action]]:
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = (
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) not in outputs
        )
        for path in (Path(parent, name) for name in folders + files if not name.startswith(".")):
            if os.path.isfile(path):
                yield path, Action.COPY
            elif os.path.islink(path):
                yield path, Action.PASS_OVER
            elif not os.path.exists(path):  # its folder can be listed, but not entered
                yield path, Action.FAIL
    yield from ((Path(error.filename), Action.FAIL) for error in errors)


def _protect_inputs(read: list[Job], jobs: list[Job]) -> None:
    inputs = {}
    for job in read:
        with explained(f"read {job.name}", "Check the name."):
            status = job.source.stat() if job.source else os.fstat(0)
        if stat.S_ISREG(status.st_mode):
            inputs[status.st_dev, status.st_ino] = job.name
    for job in jobs:
        if job.target is None or os.path.exists(job.target):
            status = job.target.stat() if job.target else os.fstat(1)
            if name := inputs.get((status.st_dev, status.st_ino)):
                raise NmtError(
                    f"Writing {job.target or 'stdout'} would destroy the input ({name}). Choose "
                    "another -o."
                )
