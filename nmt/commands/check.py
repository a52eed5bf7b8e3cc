"""`nmt check`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nmt
from nmt.commands.console import Bar, log
from nmt.commands.options import (
    Corpora,
    Encoding,
    From,
    Json,
    Quiet,
    Sources,
    Targets,
    To,
    file_option,
)
from nmt.errors import counted
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import json_line
from nmt.text.normalisation import tidy

if TYPE_CHECKING:
    from nmt.checking.check import CorpusReport

_ON_A_SCREEN = 20  # suspects

EXAMPLES = (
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
    output: Annotated[
        Path | None,
        file_option("--output", "-o", help="Write the list as a table: a .tsv or .csv file."),
    ] = None,
    as_json: Json = False,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """List the pairs of a corpus that look wrong, worst first."""
    with Bar("{percentage:3.0f}% |{bar}| {remaining} left", total=1) as bar:
        report = nmt.check(
            src=src,
            tgt=tgt,
            corpus=corpus,
            source_language=source_language,
            target_language=target_language,
            output=output,
            encoding=encoding,
            progress=bar.move_to,
        )
    shown = report.suspects
    if as_json:
        for suspect in shown:
            print(json_line(asdict(suspect)))
    elif not output:
        shown = shown[:_ON_A_SCREEN] if sys.stdout.isatty() else shown
        for each in shown:
            print(f"{each.file}:{each.line}: {each.reason}")
            print(f"  < {tidy(each.source)}\n  > {tidy(each.target)}")
    sys.stdout.flush()
    log.info(_summary(report))
    if output:
        log.info(f"Wrote {output}.")
    elif len(shown) < len(report.suspects):
        log.info(f"Those are the worst {len(shown)}. For all of them, add -o suspects.tsv")


def _summary(report: "CorpusReport") -> str:
    pairs = counted(report.pairs, "pair")
    if not report.suspects:
        return f"Checked {pairs}, and none looks wrong."
    rows = [f"  {count:>7,}  {kind}" for kind, count in report.counts.items()]
    return "\n".join(
        [
            f"Checked {pairs}, and {len(report.suspects):,} may be wrong:",
            *rows,
            "Read from the top, and stop where most are right. Mend or delete the others.",
        ]
    )
