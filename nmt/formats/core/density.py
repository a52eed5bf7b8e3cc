"""Bound the work of reading a file by its size, so that a small file is never much work."""

from nmt.errors import NmtError
from nmt.formats.core.source import Source

FREE_PIECES = 40_000  # any file may have so many elements, tags or blocks
BYTES_PER_PIECE = 10  # beyond those. Real markup has 20 or more
MAX_DEPTH = 200


def allowed_pieces(size: int) -> int:
    return FREE_PIECES + size // BYTES_PER_PIECE


def limit_pieces(name: str, count: int, size: int, pieces: str) -> None:
    """Each piece of markup costs hundreds of bytes of memory, though it may take three to write."""
    if count > allowed_pieces(size):
        raise NmtError(
            f"{name} has more {pieces} than the limit of {allowed_pieces(size):,} for a file of "
            "its size. Remove the empty ones, or split it."
        )


def limit_tags(name: str, text: str) -> None:
    limit_pieces(name, text.count("<") - text.count("</"), len(text), "elements")


def too_deep(source: Source, place: int, pieces: str) -> NmtError:
    return source.error(place, f"{pieces} are nested over {MAX_DEPTH} deep. Flatten them.")
