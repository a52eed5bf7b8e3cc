"""The `nmt` program: its commands, and the one place where errors become messages and statuses."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

import nmt
from nmt.commands.console import log, show_messages
from nmt.commands.options import StrictCommand
from nmt.errors import WRITABLE, Interrupted, NmtError, UsageError

_SIGPIPE = 13

COMMANDS = (
    "align",
    "check",
    "train",
    "translate",
    "evaluate",
    "serve",
    "export",
    "attention",
    "info",
)


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def reported(**options: Any) -> None:
        show_messages(options["quiet"])
        try:
            command(**options)
            sys.stdout.flush()
        except NmtError as error:
            log.error(error)
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except KeyboardInterrupt as stop:
            number = stop.signal if isinstance(stop, Interrupted) else signal.SIGINT
            raise typer.Exit(128 + number) from None
        except OSError as error:
            # Python would try stdout again on its way out, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(128 + _SIGPIPE) from None
            log.error(f"{error}. {WRITABLE}")
            raise typer.Exit(1) from None

    return reported


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nmt {nmt.__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Train a translation model on your parallel text, translate with it, and score it.",
        callback=_program,
        epilog="For a command's options and examples: nmt COMMAND --help",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        module = import_module(f"{__package__}.{name}")
        command = getattr(module, name)
        # Without a `short_help`, the list of commands cuts each description off.
        summary = command.__doc__.partition("\n")[0]
        # "\b" keeps a paragraph's lines as they are.
        examples = "\n  ".join(["\b\nExamples:", *module.EXAMPLES])
        app.command(cls=StrictCommand, short_help=summary, epilog=examples)(_reporting(command))
    return app


def _fill_closed_streams() -> None:
    """Open the null device for each closed stream, or the next file opened would take its number.

    Notes then vanish, while reading stdin or writing stdout still fails, with a message.
    """
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def run() -> None:
    _fill_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    # By default the collector runs after every 700 new objects, and then takes a fifth of the
    # time to import torch. The process is ours here, so it may run less often.
    gc.set_threshold(100_000)
    # Only the command that is asked for is imported, which halves the time to start.
    app = build_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
    try:
        app(prog_name="nmt")
    finally:
        gc.freeze()  # or Python would search every object for cycles on its way out
