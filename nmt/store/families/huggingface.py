"""What describing a Hugging Face folder takes, whichever its family."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from nmt.errors import NmtError
from nmt.store.config import CARD, CONFIG, Decoding

_LONGEST = 200  # tokens; these models were trained on single sentences
_LENGTH_RATIO = 1.25  # unknown, so on the side of leaving a translation room
# A constant, and the weight of the score, fitted to t5-small on five dev sets. A published model is
# good enough for its score to rank its lines, and the other signals added nothing.
_CONFIDENCE = 0.8, 0.65


def usual_decoding(positions: int) -> Decoding:
    """Return the settings for a published model that has this many positions for a source."""
    return Decoding(max(8, min(_LONGEST, positions)), _LENGTH_RATIO, confidence=[*_CONFIDENCE])


def read_licence(folder: Path) -> str | None:
    """Return the licence that the front matter of a folder's model card states."""
    if not (folder / CARD).is_file():
        return None
    card = (folder / CARD).read_text(encoding="utf-8-sig", errors="replace")
    front_matter = re.match(r"(?s)\s*---\n(.*?\n)---", card)
    found = front_matter and re.search(r"""(?m)^license:[\s\["'-]*([\w.-]+)""", front_matter[1])
    return found[1] if found else None


@contextmanager
def explained_config(folder: Path) -> Iterator[None]:
    """Turn a missing key of config.json, or a value that makes no sense, into an `NmtError`."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"{folder / CONFIG} is not a model that nmt can run: {fault}.") from error
