"""`nmt attention`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.commands.options import Device, From, Model, Quiet, Threads, To, file_option
from nmt.finding import describe_model, find_model


def attention(
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence to translate.")],
    *,
    model: Model = None,
    output: Annotated[
        Path,
        file_option("--output", "-o", help="The picture: .png, .svg or .pdf.", metavar="FILE.png"),
    ],
    source_language: From = None,
    target_language: To = None,
    layer: Annotated[
        int | None,
        Option(min=1, metavar="N", help="From 1; else, or in a shallower stack, the last."),
    ] = None,
    head: Annotated[int | None, Option(min=1, metavar="N", help="From 1; else their mean.")] = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print a sentence's translation, and draw the model's attention."""
    from nmt.devices import choose_device  # `--help` need not wait for torch
    from nmt.loading import load_checkpoint
    from nmt.pictures.attention import draw_attention

    folder = find_model(model)
    config = describe_model(folder).for_languages(source_language, target_language)
    checkpoint = load_checkpoint(folder, choose_device(device, threads), config)
    text = text.encode(errors="replace").decode()  # an argument may hold bytes that are no text
    print(draw_attention(checkpoint, text, output, layer, head))
