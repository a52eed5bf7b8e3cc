"""`nmt export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import nmt
from nmt.commands.console import log
from nmt.commands.options import Model, Quiet, file_option

EXAMPLES = ("nmt export -m my-model --format ctranslate2 -o my-model-ct2",)


def export(
    *,
    model: Model = None,
    output: Annotated[
        Path, file_option("--output", "-o", help="The folder to write.", metavar="DIR")
    ],
    format: Annotated[str, Option(metavar="NAME", help="ctranslate2 or huggingface.")],
    quiet: Quiet = False,
) -> None:
    """Write a model for CTranslate2 or for Hugging Face transformers."""
    result = nmt.export(model=model, output=output, format=format)
    checked = f", and {result.checked} sentences translate alike there" if result.checked else ""
    log.info(f"Wrote {result.output}{checked}. Its README.md shows how to use it.")
