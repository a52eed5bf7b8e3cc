"""Options that mean the same in every command."""

from typing import Annotated

from typer import Option


def file_option(*names: str, help: str, metavar: str = "FILE") -> object:
    # The library reports a file that cannot be read, with advice, and with status 1.
    return Option(*names, help=help, metavar=metavar, readable=False)


Model = Annotated[
    str | None,
    file_option(
        "--model",
        "-m",
        help="A model folder or a Hugging Face hub name. By default, the starter.",
        metavar="MODEL",
    ),
]
From = Annotated[
    str | None,
    Option(
        "--from", metavar="LANG", help="The source language, or the corpus column that holds it."
    ),
]
To = Annotated[
    str | None,
    Option("--to", metavar="LANG", help="The target language, or the corpus column that holds it."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="CPU threads. By default, one for each core.")
]
Encoding = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The encoding of input that has no byte order mark. Output is always UTF-8.",
    ),
]
Quiet = Annotated[
    bool, Option("--quiet", "-q", help="No progress or notes: only warnings and errors.")
]
