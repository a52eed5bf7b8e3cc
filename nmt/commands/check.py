"""`nmt check`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import nmt
from nmt.commands.console import Bar, has_warned, log
from nmt.commands.options import (
    Corpora,
    Device,
    Encoding,
    EngineName,
    From,
    Glossaries,
    Json,
    Quiet,
    Sources,
    Targets,
    Threads,
    To,
    file_option,
)
from nmt.engines.engine import DEFAULT_ENGINE
from nmt.errors import counted
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import json_line
from nmt.text.normalisation import tidy

if TYPE_CHECKING:
    from nmt.checking.check import CorpusReport

_ON_A_SCREEN = 20  # suspects

EXAMPLES = (
    "nmt check --corpus de.po --glossary terms.csv --strict",
    "nmt check --src manual.docx --tgt manual.de.docx --to de -m MODEL",
    "nmt check --src train.en --tgt train.de",
    "nmt check --corpus memory.tmx --from en --to de -o suspects.tsv",
)


def check(
    *,
    src: Sources = None,
    tgt: Targets = None,
    corpus: Corpora = None,
    source_language: From = None,
    target_language: To = None,
    model: Annotated[
        str | None,
        file_option(
            "--model",
            "-m",
            help="A model folder or a Hugging Face hub name, to judge the meaning too.",
            metavar="MODEL",
        ),
    ] = None,
    glossary: Glossaries = None,
    strict: Annotated[
        bool, Option("--strict", help="Give status 1 if there was a finding or a warning.")
    ] = False,
    output: Annotated[
        Path | None,
        file_option("--output", "-o", help="Write the list as a table: a .tsv or .csv file."),
    ] = None,
    as_json: Json = False,
    encoding: Encoding = DEFAULT_ENCODING,
    engine: EngineName = DEFAULT_ENGINE,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """List what looks wrong in a translation or a corpus, worst first."""
    with Bar("{percentage:3.0f}% |{bar}| {remaining} left", total=1) as bar:
        report = nmt.check(
            src=src,
            tgt=tgt,
            corpus=corpus,
            source_language=source_language,
            target_language=target_language,
            model=model,
            glossary=glossary,
            output=output,
            encoding=encoding,
            engine=engine,
            device=device,
            threads=threads,
            progress=bar.move_to,
        )
    shown = report.suspects
    if as_json:
        for suspect in shown:
            print(json_line(asdict(suspect)))
        for variant in report.variants:
            print(json_line(asdict(variant)))
    elif not output:
        shown = shown[:_ON_A_SCREEN] if sys.stdout.isatty() else shown
        for each in shown:
            print(f"{each.file}:{each.line}: {each.reason}")
            if each.source or each.target:  # a fault of the whole file has neither
                print(f"  < {tidy(each.source)}\n  > {tidy(each.target)}")
    sys.stdout.flush()
    if report.variants:
        log.info(_variants(report))
    log.info(_summary(report))
    if output:
        log.info(f"Wrote {output}.")
    elif len(shown) < len(report.suspects):
        log.info(f"Those are the worst {len(shown)}. For all of them, add -o suspects.tsv")
    if strict and (report.suspects or has_warned()):
        raise Exit(1)


def _variants(report: "CorpusReport") -> str:
    rows = (
        f"  {each.count:>7,}  {each.reason.partition(': ')[2]}, as in {each.file}:{each.line}"
        for each in report.variants
    )
    return "\n".join(
        ["Some letters are typed in several ways. Training uses the commonest:", *rows]
    )


def _summary(report: "CorpusReport") -> str:
    pairs = counted(report.pairs, "pair")
    left = [f"Still untranslated: {report.untranslated:,}."] if report.untranslated else []
    if not report.suspects:
        return " ".join([f"Checked {pairs}, and none looks wrong.", *left])
    rows = [f"  {count:>7,}  {kind}" for kind, count in report.counts.items()]
    return "\n".join(
        [
            f"Checked {pairs}, and {len(report.suspects):,} may be wrong:",
            *rows,
            *left,
            "Read from the top, and stop where most are right.",
        ]
    )
