"""`nmt serve`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import nmt
from nmt.commands.options import (
    Device,
    Encoding,
    EngineName,
    Glossaries,
    Memories,
    Quiet,
    Threads,
    file_option,
)
from nmt.engines.engine import DEFAULT_ENGINE
from nmt.server.serve import DEFAULT_HOST, DEFAULT_PORT
from nmt.system.encodings import DEFAULT_ENCODING

# How long a thread may keep Python's lock from another. A short request needs the lock a dozen
# times, and with the default of 5 ms would wait that long for a document each time.
_SWITCH_SECONDS = 0.0005

EXAMPLES = (
    "nmt serve",
    "nmt serve -m en-de -m en-fr --glossary terms.csv",
    "nmt serve -m my-model --corrections corrections.tsv",
    "nmt serve -m my-model --host 0.0.0.0 --api-key a-long-secret",
)


def serve(
    *,
    model: Annotated[
        list[str] | None,
        file_option(
            "--model",
            "-m",
            help="A model folder or a Hugging Face hub name. Repeatable. By default, the starter.",
            metavar="MODEL",
        ),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 lets other machines in.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port; 0 takes any that is free.")
    ] = DEFAULT_PORT,
    api_key: Annotated[
        str | None,
        Option(metavar="KEY", envvar="NMT_API_KEY", help="A key to ask of whoever sends text."),
    ] = None,
    glossary: Glossaries = None,
    memory: Memories = None,
    corrections: Annotated[
        Path | None,
        file_option(
            help="Let users correct translations, and keep those in this .tsv or .csv file."
        ),
    ] = None,
    engine: EngineName = DEFAULT_ENGINE,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Serve models to browsers, and to tools that speak LibreTranslate's API."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    for name in "nmt.formats", "nmt.store.config":  # or they repeat their notes for each direction
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes its input
    nmt.serve(
        model,
        host=host,
        port=port,
        api_key=api_key,
        glossary=glossary,
        memory=memory,
        corrections=corrections,
        engine=engine,
        device=device,
        threads=threads,
        encoding=encoding,
    )
