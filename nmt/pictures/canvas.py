"""A figure that is saved whole, in the format that its name gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import NmtError, UsageError
from nmt.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")


@contextmanager
def canvas(output: Path) -> Iterator["Figure"]:
    kind = output.suffix[1:].lower()
    if kind not in _FORMATS:
        raise UsageError(f"{output}: end a picture's name in one of .{', .'.join(_FORMATS)}.")
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise NmtError("Pictures need matplotlib. Run: pip install matplotlib") from error
    figure = Figure(layout="constrained")
    yield figure
    with replacing(output) as file:
        figure.savefig(file, format=kind, dpi=120)
