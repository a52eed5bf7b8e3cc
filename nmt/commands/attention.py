"""`nmt attention`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.commands.options import Device, From, Model, Quiet, Threads, To, file_option
from nmt.store.finding import open_model

EXAMPLES = ('nmt attention "The dog sleeps." -m my-model -o attention.png',)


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
        Option(min=1, metavar="N", help="The layer to draw, from 1. By default, the last."),
    ] = None,
    head: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="The attention head to draw, from 1. By default, the mean of all.",
        ),
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Print a sentence's translation, and draw the model's attention."""
    from nmt.pictures.attention import draw_attention
    from nmt.system.devices import choose_device
    from nmt.system.threads import using_threads

    folder = open_model(model).for_languages(source_language, target_language)
    text = text.encode(errors="replace").decode()  # an argument may hold bytes that are no text
    with using_threads(threads):
        print(draw_attention(folder.load(choose_device(device)), text, output, layer, head))
