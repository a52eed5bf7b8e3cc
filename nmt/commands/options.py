"""Options that mean the same in every command."""

from copy import copy
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option
from typer.core import TyperCommand, TyperOption

from nmt.search.hypotheses import MAX_BEAM
from nmt.system.encodings import DEFAULT_ENCODING


class StrictCommand(TyperCommand):
    """Refuses two values for an option that takes one. Typer would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (each for each in self.params if isinstance(each, TyperOption))
        single = [copy(each) for each in options if not (each.multiple or each.is_flag)]
        parser = self.make_parser(ctx)
        for option in single:
            option.multiple = True  # so that this parser collects all its values
            option.add_to_parser(parser, ctx)
        given = parser.parse_args(list(args))[0]
        for option in single:
            if len({*given.get(str(option.name), ())}) > 1:  # not shown, since one may be a key
                ctx.fail(f"{'/'.join(option.opts)} takes one value, but is given several.")
        return super().parse_args(ctx, args)


def file_option(*names: str, help: str, metavar: str = "FILE") -> object:
    # The library reports a file that cannot be read, with advice, and with status 1.
    return Option(*names, help=help, metavar=metavar, readable=False)


def given_words(context: Context, without: list[str], **changed: str) -> list[str]:
    """Return the command that the user gave, without some of its options, and with some changed."""
    given, words = context.params | changed, ["nmt", str(context.info_name)]
    # The arguments first.
    for parameter in sorted(context.command.params, key=lambda each: each.opts[0][0] == "-"):
        name, option = str(parameter.name), min(parameter.opts, key=len)
        source = context.get_parameter_source(name)
        if name in without or not source or source.name != "COMMANDLINE":
            continue
        for value in given[name] if isinstance(given[name], list | tuple) else [given[name]]:
            if option.startswith("-"):
                words.append(option)
            if value is not True:
                words.append(str(value))
    return words


def _given_encoding(context: Context, value: str) -> str:
    """Keep the default apart from `--encoding utf-8`, which overrules what a file declares."""
    source = context.get_parameter_source("encoding")
    return value if source and source.name == "COMMANDLINE" else DEFAULT_ENCODING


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
Sources = Annotated[
    list[Path] | None,
    file_option(
        "--src",
        help="Source sentences, one on each line; documents; or an app's strings. Repeatable.",
    ),
]
Targets = Annotated[
    list[Path] | None, file_option("--tgt", help="Their translations, in the same form.")
]
Corpora = Annotated[
    list[Path] | None,
    file_option(
        "--corpus",
        help="Both sides in one file (TSV, CSV, xlsx, JSON lines, TMX, PO, MO or XLIFF), or a "
        "folder of such files, or of documents in both languages. Repeatable.",
    ),
]
Glossaries = Annotated[
    list[Path] | None,
    file_option(
        help="Terms and their translations, as a table, TBX or LIFT; or terms to keep. Repeatable."
    ),
]
Memories = Annotated[
    list[Path] | None,
    file_option(help="A corpus of your translations, whose wording the model follows. Repeatable."),
]
Beam = Annotated[int, Option(min=1, max=MAX_BEAM, metavar="N", help="Beam width; 1 is greedy.")]
EngineName = Annotated[str, Option(metavar="NAME", help="auto, native, torch or ctranslate2.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="CPU threads. By default, one for each core.")
]
Encoding = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The encoding of input that has no byte order mark, whatever it declares. Output is "
        "always UTF-8.",
        callback=_given_encoding,
    ),
]
Quiet = Annotated[
    bool, Option("--quiet", "-q", help="No progress or notes: only warnings and errors.")
]
