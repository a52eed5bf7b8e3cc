"""`nmt align`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nmt
from nmt.commands.console import Bar, log
from nmt.commands.options import Encoding, From, Json, Quiet, To, file_option
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.lines import json_line

EXAMPLES = (
    "nmt align manual.en.docx manual.de.docx -o pairs.tmx",
    "nmt align stories/en stories/quy --from en --to quy -o pairs.xlsx",
)


def align(
    source: Annotated[Path, Argument(help="A document, or a folder of them.", readable=False)],
    target: Annotated[Path, Argument(help="Its translation, in any format.", readable=False)],
    *,
    model: Annotated[
        str | None,
        file_option(
            "--model",
            "-m",
            help="A model whose translations help to find the pairs. None is needed.",
            metavar="MODEL",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        file_option("--output", "-o", help="A .tmx, .tsv, .csv or .xlsx file. By default, stdout."),
    ] = None,
    as_json: Json = False,
    no_split: Annotated[
        bool, Option("--no-split", help="Take each line of a text file as one sentence.")
    ] = False,
    source_language: From = None,
    target_language: To = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Turn a document and its translation into sentence pairs."""
    with Bar("{n:,.0f} sentences translated", total=None) as bar:
        aligned = nmt.align(
            source,
            target,
            model=model,
            output=output,
            split=not no_split,
            source_language=source_language,
            target_language=target_language,
            encoding=encoding,
            progress=bar.advance,
        )
    if as_json:
        for pair in aligned.pairs:
            print(json_line(asdict(pair)))
    elif not output:
        sys.stdout.write(aligned.table)
    sys.stdout.flush()
    if output:
        log.info(f"Wrote {output}.")
