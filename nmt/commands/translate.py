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
from nmt.errors import NmtError, UsageError, counted
from nmt.files.jobs import Action, plan_jobs
from nmt.files.language_paths import (
    LANGUAGE_MARK,
    fill_in_language,
    fill_in_model,
    outputs_of_any_language,
    require_path_for_each,
)
from nmt.files.options import FileReport
from nmt.files.quote import BANDS, Quote
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.kinds import format_named, format_of
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM
from nmt.store.finding import open_model
from nmt.store.published import MissingLanguage, recommendation
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import json_line
from nmt.text.languages import code_of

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
    sources, destination = paths or [Path("-")], output or "-"
    languages: list[str | None] = [*dict.fromkeys(target_language or ())] or [None]
    if len(languages) > 1:
        _require_output_for_each(sources, destination, update, format, dry_run)
        if review and LANGUAGE_MARK not in review:
            raise UsageError("With several --to, put {lang} into --review too.")
    named = [*filter(None, languages)]
    for template in destination, review or "":
        require_path_for_each(template, named)
    first = fill_in_language(destination, named[0]) if named else destination
    # Before the model is loaded, so that a mistyped name is refused at once.
    chosen = format_named(format) if format else None
    others = outputs_of_any_language(destination, source_language)
    planned = plan_jobs(sources, first, [], chosen, None, update, dry_run, others)
    jobs = [job for job in planned if job.action is not Action.PASS_OVER]
    command = shlex.join(given_words(context, ["model", "source_language", "target_language"]))
    typed = jobs[0].source is None and sys.stdin.isatty()
    has_size = any(job.size for job in jobs)
    layout = "{percentage:3.0f}% |{bar}| {remaining} left" if has_size else "{n:,.0f} lines"
    glossaries, memories = (_for_each(paths or [], languages) for paths in (glossary, memory))
    has_failed = False
    try:
        for language in languages[1:]:  # so that none is refused after the others' work
            open_model(model and fill_in_model(model, language)).for_languages(
                source_language, language
            )
        for language in languages:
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
            if update and destination == "-" and language in named[1:]:
                pair = translator.config.source_language, translator.config.target_language
                earlier = named[: languages.index(language)]
                _require_own_column(sources[0], chosen, encoding, pair, earlier)
            if typed:
                log.info("Type a line to translate it. Ctrl-D ends.")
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
                    review=review,
                    dry_run=dry_run,
                    progress=bar.advance,
                )
            name = (
                jobs[0].target
                if destination == "-"
                else fill_in_language(destination, translator.config.target_language)
            )
            _summarise(report, len(jobs), str(name), dry_run)
            if dry_run:
                _print_quote(report.quote, translator.config.target_language, as_json)
            has_failed |= bool(report.failed)
            if model is None and report.unsure > _MOST_UNSURE * report.texts:
                advice = recommendation("en", language or "de", command)
                log.info(f"This text is beyond the starter model, so expect mistakes. {advice}")
    except MissingLanguage as error:
        raise NmtError(error.with_command(command)) from error
    if has_failed or (strict and has_warned()):
        raise Exit(1)


def _require_output_for_each(
    sources: list[Path], destination: str, update: bool, format: str | None, dry_run: bool
) -> None:
    if not all(
        source.is_file() or source.is_dir()
        for source in sources
        if source.exists() or source == Path("-")
    ):
        raise UsageError("A pipe can be read only once. For several --to, save the text in a file.")
    own = format_named(format) if format else format_of(sources[0])
    is_own_table = own and own.holds is Holds.CELLS and destination == "-"
    holds_all = update and len(sources) == 1 and own and (own.has_many_languages or is_own_table)
    if LANGUAGE_MARK not in destination and not (holds_all or (dry_run and destination == "-")):
        raise UsageError("With several --to, put {lang} into -o, as in -o 'locales/{lang}.json'.")


def _require_own_column(
    path: Path, format: Format | None, encoding: str, languages: Languages, earlier: list[str]
) -> None:
    from nmt.files.updating.tables import require_own_column  # slow to import
    from nmt.formats.core.source import Source

    if (own := format or format_of(path)) and own.holds is Holds.CELLS:
        others = [code_of(each) or each for each in earlier]
        require_own_column(path, Source("", str(path), own, *languages), encoding, others)


def _for_each(paths: list[Path], languages: list[str | None]) -> dict[str | None, list[Path]]:
    """Return each language's memories or glossaries. One that is new to a project may lack some."""
    found: dict[str | None, list[Path]] = {language: [] for language in languages}
    for path in paths:
        having = [
            each for each in languages if each and Path(fill_in_language(path, each)).exists()
        ]
        for language in languages:
            if language in having or not having:  # if none has it, it is refused as mistyped
                found[language].append(path)
            else:
                log.info(
                    f"There is no {fill_in_language(path, language)}, so {language} goes without."
                )
    return found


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
