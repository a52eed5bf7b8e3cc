"""Carry round a model what it has no pieces for, and would drop or garble."""

from collections.abc import Callable

import regex

from nmt.text.scripts import UNSPACED
from nmt.text.spans import HOLE, Marked, Piece, Span

# A word with any symbols that it touches, as in 5€ or C#; or any other character.
_UNIT = regex.compile(
    rf"(?:[^\W{UNSPACED}]|(?!{HOLE})[\p{{S}}&#%@§]|(?<=\d)[.,](?=\d))++|[^\s{HOLE}]\p{{M}}*+"
)


def with_foreign_protected(text: Marked, knows: Callable[[str], bool]) -> Marked:
    if knows(text.text.replace(HOLE, " ")):
        return text
    pieces: list[Piece] = []
    for piece in text.pieces():
        if isinstance(piece, Span):
            pieces.append(piece)
            continue
        end = 0
        for unit in _UNIT.finditer(piece):
            if knows(unit[0]):
                continue
            if end and unit.start() == end and isinstance(last := pieces[-1], Span):
                pieces[-1] = Span(last.text + unit[0])
            else:
                pieces += [piece[end : unit.start()], Span(unit[0])]
            end = unit.end()
        pieces.append(piece[end:])
    return Marked.of(pieces)
