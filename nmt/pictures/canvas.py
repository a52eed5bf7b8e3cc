"""A figure that is saved whole, in the format that its name gives, and the fonts to draw it in."""

import logging
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import NmtError, UsageError
from nmt.system.files import replacing

log = logging.getLogger(__name__)


if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")

_DEFAULT_FONT = "DejaVu Sans"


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


def font_families(text: str) -> list[str]:
    """Return the font families to try in turn for `text`. Warn if no font has some character."""
    from matplotlib import font_manager

    def covered(path: str) -> set[int]:
        try:
            return set(font_manager.get_font(path).get_charmap())
        except (OSError, RuntimeError):  # a bitmap font, or one that has been removed
            return set()

    families = [_DEFAULT_FONT]
    missing = {ord(c) for c in text if c.isprintable()} - covered(
        font_manager.findfont(_DEFAULT_FONT)
    )
    # Search the system: matplotlib's own list is cached, and would lack a newly installed font.
    for path in sorted(font_manager.findSystemFonts() if missing else (), key=_regular_sans_first):
        if found := missing and missing & covered(path):
            try:
                font_manager.fontManager.addfont(path)
            except (OSError, RuntimeError, NotImplementedError):
                continue
            families.append(font_manager.get_font(path).family_name)
            missing -= found
    if missing:
        sample = chr(min(missing))
        script = unicodedata.name(sample, "").partition(" ")[0].title()
        east_asian = unicodedata.east_asian_width(sample) == "W" and sample.isalpha()
        if east_asian:
            font = "Noto Sans CJK"
        elif sample.isalpha():
            font = f"Noto Sans {script}"
        else:
            font = "Noto Emoji"
        log.warning(
            f"No installed font has {sample}, so the picture shows boxes. Install {font}; on "
            f"Debian and Ubuntu, the package fonts-noto{'-cjk' if east_asian else ''}."
        )
    return families


def _regular_sans_first(path: str) -> tuple[bool, bool, str]:
    name = path.lower()
    return any(style in name for style in ("bold", "italic", "oblique")), "sans" not in name, name
