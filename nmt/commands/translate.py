"""`nmt translate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import nmt
from nmt.commands.console import Bar, log, summarise
from nmt.commands.options import Device, Encoding, From, Model, Quiet, Threads, To, file_option
from nmt.engines.choice import DEFAULT_ENGINE
from nmt.finding import find_model
from nmt.jobs.plan import plan_jobs
from nmt.jobs.run import Runner, Tally
from nmt.jobs.style import Style
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM
from nmt.text.lines import DEFAULT_ENCODING


def translate(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", readable=False, help="Files or folders of them; else stdin."),
    ] = None,
    *,
    model: Model = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            help="The file to write, or a folder for several; else stdout.",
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
        bool, Option("--json", help="One JSON object for each line, with its score and warnings.")
    ] = False,
    glossary: Annotated[
        list[Path] | None,
        file_option(help="A two-column table of terms, and the translation that each must get."),
    ] = None,
    memory: Annotated[
        list[Path] | None,
        file_option(help="A corpus whose exact matches are used in place of the model."),
    ] = None,
    no_split: Annotated[
        bool, Option("--no-split", help="Give the model whole lines, not single sentences.")
    ] = False,
    engine: Annotated[
        str, Option(metavar="NAME", help="torch, or ctranslate2 for int8 and a quick start.")
    ] = DEFAULT_ENGINE,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Translate text, line for line, or subtitles, PO, XLIFF, Markdown and HTML."""
    folder = find_model(model)
    jobs = plan_jobs(paths or [], output, folder, [*(glossary or ()), *(memory or ())])
    translator = nmt.Translator.load(
        folder,
        source_language=source_language,
        target_language=target_language,
        glossary=glossary,
        memory=memory,
        split=not no_split,
        engine=engine,
        device=device,
        threads=threads,
        encoding=encoding,
    )
    typed = jobs[0].source is None and sys.stdin.isatty()
    if typed:
        log.info("Type a line to translate it. Ctrl-D ends.")
    total = sum(job.size or 0 for job in jobs)
    layout = "{percentage:3.0f}% |{bar}| {remaining} left" if total else "{n:,.0f} lines"
    style = Style(beam, n_best, as_json or n_best is not None, bool(memory), encoding)
    with Bar(layout, total or None, hidden=typed) as bar:
        tally = Runner(translator, style, bar.advance).run(jobs)
    if tally.warnings or len(jobs) > 1:
        summarise(_summary(tally, len(jobs)), urgent=bool(tally.warnings or tally.failed))
    if tally.failed:
        raise Exit(1)


def _summary(tally: Tally, files: int) -> str:
    parts = [f"{files - tally.failed - tally.copied:,} of {files:,} files translated"] * (files > 1)
    parts += [f"{tally.copied:,} copied"] * bool(tally.copied)
    parts += [f"{tally.failed:,} skipped"] * bool(tally.failed)
    return ", ".join([*parts, f"{tally.warnings:,} warning{'s' * (tally.warnings != 1)}."])
