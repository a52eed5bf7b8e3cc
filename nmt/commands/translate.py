"""`nmt translate`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import nmt
from nmt.commands.console import Bar, log, summarise
from nmt.commands.options import (
    Device,
    Encoding,
    EngineName,
    From,
    Glossaries,
    Memories,
    Model,
    Quiet,
    Threads,
    To,
    given_words,
)
from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import NmtError, counted
from nmt.files.jobs import Action, plan_jobs
from nmt.files.translation import FileReport
from nmt.formats.kinds import format_named
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM
from nmt.store.published import MissingLanguage, recommendation
from nmt.system.encodings import DEFAULT_ENCODING

_MOST_UNSURE = 0.5  # of the texts; with more, a published model is recommended

EXAMPLES = (
    'echo "Good morning." | nmt translate',
    "nmt translate film.en.srt -m my-model -o film.de.srt",
    "nmt translate en.json -m my-model -o de.json --update",
)


def translate(
    context: Context,
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH", readable=False, help="Files, or folders of them. By default, stdin."
        ),
    ] = None,
    *,
    model: Model = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            help="The file to write, or a folder for several. By default, stdout.",
            metavar="PATH",
        ),
    ] = None,
    source_language: From = None,
    target_language: To = None,
    beam: Annotated[
        int, Option(min=1, max=MAX_BEAM, metavar="N", help="Beam width; 1 is greedy.")
    ] = DEFAULT_BEAM,
    n_best: Annotated[
        int | None,
        Option(
            min=1,
            max=MAX_BEAM,
            metavar="N",
            help="Give N alternatives for each line. Implies --json.",
        ),
    ] = None,
    as_json: Annotated[
        bool,
        Option("--json", help="One JSON object for each line, with its confidence and warnings."),
    ] = False,
    glossary: Glossaries = None,
    memory: Memories = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Text that must not be translated. Repeatable."),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Read as text, po, markdown or another format, whatever the name."
        ),
    ] = None,
    update: Annotated[
        bool,
        Option("--update", help="Fill only what the output lacks, and keep its translations."),
    ] = False,
    no_split: Annotated[
        bool, Option("--no-split", help="Give the model whole lines, not single sentences.")
    ] = False,
    engine: EngineName = DEFAULT_ENGINE,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Translate text, line for line, or an app's strings, office files, subtitles and web pages."""
    sources, destination = paths or [Path("-")], output or "-"
    # Before the model is loaded, so that a mistyped name is refused at once.
    chosen = format_named(format) if format else None
    planned = plan_jobs(sources, destination, [], chosen, update=update)
    jobs = [job for job in planned if job.action is not Action.PASS_OVER]
    command = shlex.join(given_words(context, ["model", "source_language", "target_language"]))
    try:
        translator = nmt.Translator.load(
            model,
            source_language=source_language,
            target_language=target_language,
            glossary=glossary,
            memory=memory,
            split=not no_split,
            engine=engine,
            device=device,
            threads=threads,
            encoding=encoding,
            keep=keep or (),
        )
    except MissingLanguage as error:
        raise NmtError(error.with_command(command)) from error
    typed = jobs[0].source is None and sys.stdin.isatty()
    if typed:
        log.info("Type a line to translate it. Ctrl-D ends.")
    has_size = any(job.size for job in jobs)
    layout = "{percentage:3.0f}% |{bar}| {remaining} left" if has_size else "{n:,.0f} lines"
    with Bar(layout, total=1 if has_size else None, hidden=typed) as bar:
        report = translator.translate_file(
            sources,
            destination,
            beam=beam,
            n_best=n_best,
            as_json=as_json,
            encoding=encoding,
            format=format,
            update=update,
            progress=bar.advance,
        )
    if len(jobs) == 1 and report.unchanged:
        log.info(f"{jobs[0].target} is left as it was.")
    if report.warnings or len(jobs) > 1:
        summarise(_summary(report, len(jobs)), urgent=bool(report.warnings or report.failed))
    if model is None and report.unsure > _MOST_UNSURE * report.texts:
        advice = recommendation("en", target_language or "de", command)
        log.info(f"This text is beyond the starter model, so expect mistakes. {advice}")
    if report.failed:
        raise Exit(1)


def _summary(report: FileReport, files: int) -> str:
    parts = []
    if files > 1:
        parts.append(f"{len(report.translated):,} of {files:,} files translated")
    if report.unchanged and files > 1:
        parts.append(f"{len(report.unchanged):,} left as they were")
    if report.copied:
        parts.append(f"{len(report.copied):,} copied")
    if report.failed:
        parts.append(f"{len(report.failed):,} skipped")
    return ", ".join([*parts, f"{counted(report.warnings, 'warning')}."])
