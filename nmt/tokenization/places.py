"""Find the characters of a text that each of its tokens stands for."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from nmt.tokenization.tokenizer import SPACE, UNKNOWN

Place = tuple[int, int]  # a start and an end in a text

_BYTE = re.compile("<0x([0-9A-F]{2})>")
_LATER_BYTES = range(0x80, 0xC0)  # of a character in UTF-8
_UNREAD = "\ufffd"


def token_places(text: str, pieces: Sequence[str]) -> list[Place]:
    """Return the place in `text` of each of the pieces that a tokenizer made of it.

    A piece that is only a space gets the character after it, and each byte its whole character.
    """
    offsets = [at for at, character in enumerate(text) if not character.isspace()]
    if not offsets:
        return [(0, 0)] * len(pieces)
    spelled, ranges = "", []
    for piece in pieces:
        byte = _BYTE.fullmatch(piece)
        if byte and int(byte[1], 16) in _LATER_BYTES:
            ranges.append((max(len(spelled) - 1, 0), len(spelled)))
            continue
        letters = _UNREAD if byte or piece == UNKNOWN else piece.replace(SPACE, "")
        ranges.append((len(spelled), len(spelled) + len(letters)))
        spelled += letters
    edges = _matching_offsets(spelled, "".join(text[at] for at in offsets))
    places = []
    for start, end in ranges:
        first = min(edges[start], len(offsets) - 1)
        last = max(edges[end] - 1, first)
        places.append((offsets[first], offsets[last] + 1))
    return places


def _matching_offsets(spelled: str, text: str) -> list[int]:
    """Return the offset in `text` of each offset in `spelled`, and of its end.

    The two differ where the tokenizer normalised a character, or had no piece for it.
    """
    if spelled == text:
        return list(range(len(text) + 1))
    offsets: list[int] = []
    for _, start, end, to_start, to_end in SequenceMatcher(
        None, spelled, text, False
    ).get_opcodes():
        size, to_size = end - start, to_end - to_start
        offsets += (to_start + step * to_size // size for step in range(size))
    return [*offsets, len(text)]
