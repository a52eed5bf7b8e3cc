"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

_COMMON = "Common options"


def file_option(*names: str, help: str, panel: str | None = None, metavar: str = "FILE") -> object:
    # The library reports a file that cannot be read, with its mend, and with status 1.
    return Option(*names, help=help, metavar=metavar, readable=False, rich_help_panel=panel)


Model = Annotated[
    Path | None,
    file_option("--model", "-m", help="The model folder; else the starter.", metavar="MODEL"),
]
From = Annotated[
    str | None,
    Option("--from", metavar="LANG", help="The source language, or a corpus's source column."),
]
To = Annotated[
    str | None,
    Option("--to", metavar="LANG", help="The target language, or a corpus's target column."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[
    str, Option(metavar="NAME", help="auto, cpu, cuda or mps.", rich_help_panel=_COMMON)
]
Threads = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="CPU threads; else one for each core.", rich_help_panel=_COMMON
    ),
]
Encoding = Annotated[
    str,
    Option(
        metavar="NAME",
        help="Of input without a byte order mark. Output is always UTF-8.",
        rich_help_panel=_COMMON,
    ),
]
Quiet = Annotated[
    bool,
    Option(
        "--quiet",
        "-q",
        help="No progress or notes: only warnings and errors.",
        rich_help_panel=_COMMON,
    ),
]
