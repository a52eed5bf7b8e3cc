"""Tags such as `>>de<<`, which open a source to choose the language of its translation."""

import re
import struct
from collections.abc import Iterable, Sequence

from nmt.text.languages import closest_language

TAG = re.compile(r">>([\w-]+)<<")
CONTROL, USER_DEFINED = 3, 4  # types of piece. No text is ever encoded as a control piece.


def tag_of(language: str) -> str:
    return f">>{language}<<"


def tag_languages(pieces: Iterable[str]) -> list[str]:
    return [found[1] for piece in pieces if piece[:2] == ">>" and (found := TAG.fullmatch(piece))]


def tag_prefix(language: str | None, tagged: Sequence[str], pieces: Sequence[str]) -> list[int]:
    """Return the id of the tag that asks for `language`; or none, if it is not among `tagged`."""
    closest = language and closest_language(language, tagged)
    return [pieces.index(f">>{closest}<<")] if closest else []


def add_pieces(serialised: bytes, pieces: Iterable[str], kind: int) -> bytes:
    """Return a SentencePiece model with these pieces added.

    More entries of a protocol buffer's repeated field may be appended to the end of the file. Each
    entry here is field 1, a piece: its text, its score, and its type.
    """
    for text in (piece.encode() for piece in pieces):
        piece = bytes([0x0A, len(text), *text, 0x15, *struct.pack("<f", 0), 0x18, kind])
        serialised += bytes([0x0A, len(piece)]) + piece
    return serialised
