"""`nmt translate`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import nmt
from nmt.commands.console import Bar, has_warned, log, summarise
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
    given_words,
)
from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import NmtError, counted
from nmt.files.language_paths import fill_in_language
from nmt.files.options import FileReport
from nmt.files.project import Project
from nmt.files.quote import BANDS, Quote
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM
from nmt.store.published import MissingLanguage, recommendation
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import json_line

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
    target_language: Annotated[
        list[str] | None,
        Option("--to", metavar="LANG", help="The target language. Repeatable, with {lang} in -o."),
    ] = None,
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
        Option("--update", help="Translate only what is new or has changed, and keep edits."),
    ] = False,
    review: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Also write the sentences side by side, as .xlsx or .xlf, for a reviewer.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Write nothing. Count the words, repetitions and matches.")
    ] = False,
    strict: Annotated[
        bool, Option("--strict", help="Give status 1 if there was a warning.")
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
    """Translate text, an app's strings, office files, spreadsheets, subtitles, pages and USFM."""
    project = Project(
        paths or [Path("-")],
        output or "-",
        target_language or (),
        source_language=source_language,
        format=format,
        update=update,
        review=review,
        dry_run=dry_run,
        encoding=encoding,
    )
    jobs = project.plan()  # before the model is loaded, so that a mistyped name is refused at once
    command = shlex.join(given_words(context, ["model", "source_language", "target_language"]))
    typed = jobs[0].source is None and sys.stdin.isatty()
    has_size = any(job.size for job in jobs)
    layout = "{percentage:3.0f}% |{bar}| {remaining} left" if has_size else "{n:,.0f} lines"
    glossaries, memories = project.files_by_language(glossary), project.files_by_language(memory)
    has_failed = False
    try:
        project.require_models(model)
        for language in project.languages:
            translator = nmt.Translator.load(
                model,
                source_language=source_language,
                target_language=language,
                glossary=glossaries[language],
                memory=memories[language],
                split=not no_split,
                engine=engine,
                device=device,
                threads=threads,
                encoding=encoding,
                keep=keep or (),
            )
            if typed:
                log.info("Type a line to translate it. Ctrl-D ends.")
            with Bar(layout, total=1 if has_size else None, hidden=typed) as bar:
                report = project.translate(
                    language,
                    translator,
                    beam=beam,
                    n_best=n_best,
                    as_json=as_json,
                    progress=bar.advance,
                )
            target = translator.config.target_language
            name = (
                jobs[0].target
                if project.output == "-"
                else fill_in_language(project.output, target)
            )
            _summarise(report, len(jobs), str(name), dry_run)
            if dry_run:
                _print_quote(report.quote, target, as_json)
            has_failed |= bool(report.failed)
            if model is None and report.unsure > _MOST_UNSURE * report.texts:
                advice = recommendation("en", language or "de", command)
                log.info(f"This text is beyond the starter model, so expect mistakes. {advice}")
    except MissingLanguage as error:
        raise NmtError(error.with_command(command)) from error
    if has_failed or (strict and has_warned()):
        raise Exit(1)


def _print_quote(quote: Quote, language: str | None, as_json: bool) -> None:
    rows = {band: (quote.sentences[band], quote.words[band]) for band in BANDS}
    rows["Total"] = quote.sentences.total(), quote.words.total()
    if as_json:
        bands = {band: {"sentences": row[0], "words": row[1]} for band, row in rows.items()}
        print(json_line({"language": language, "bands": bands}))
    elif quote.sentences:
        print(f"{language or '':10}{'Sentences':>10}{'Words':>10}")
        for band, (sentences, words) in rows.items():
            print(f"{band:10}{sentences:10,}{words:10,}")


def _summarise(report: FileReport, files: int, output: str, dry_run: bool) -> None:
    if files == 1 and report.unchanged:
        log.info(f"{output} is left as it was.")
    parts = []
    if files > 1:
        done = "to translate" if dry_run else "translated"
        parts.append(f"{len(report.translated):,} of {files:,} files {done}")
    if report.unchanged and files > 1:
        parts.append(f"{len(report.unchanged):,} left as they were")
    if report.copied:
        parts.append(f"{len(report.copied):,} {'to copy' if dry_run else 'copied'}")
    if report.failed:
        parts.append(f"{len(report.failed):,} skipped")
    if report.untranslated:
        parts.append(f"{counted(report.untranslated, 'text')} left as in the source")
    if parts or report.warnings:
        line = ", ".join([*parts, f"{counted(report.warnings, 'warning')}."])
        summarise(line, urgent=bool(report.warnings or report.failed))
