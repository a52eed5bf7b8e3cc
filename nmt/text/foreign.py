"""Carry round a model what it has no pieces for, and would drop or garble."""

import unicodedata
from collections.abc import Callable, Sequence

import regex

from nmt.text.scripts import UNSPACED
from nmt.text.spans import FOREIGN, HOLE, Marked

_SYMBOL = regex.compile(r"[\p{S}&#%@§]")
# A word with any symbols that it touches, as in 5€ or C#; or any other character.
_UNIT = regex.compile(
    rf"(?:[^\W{UNSPACED}]|(?!{HOLE})[\p{{S}}&#%@§]|(?<=\d)[.,](?=\d))++|[^\s{HOLE}]\p{{M}}*+"
)


class Alphabet:
    """What a model with byte fallback can make sense of.

    A rare letter of a script that it knows can be spelled in bytes, and still be translated.
    A sign that it has no piece for is just lost, and so is a word in another script.
    """

    def __init__(self, pieces: Sequence[str]) -> None:
        self._known = {piece for piece in pieces if len(piece) == 1} | {" "}
        self._scripts = {_script(piece) for piece in self._known if piece.isalpha()}

    def covers(self, text: str) -> bool:
        return not any(
            _SYMBOL.match(c) or (c.isalpha() and _script(c) not in self._scripts)
            for c in set(text) - self._known
        )


def _script(letter: str) -> str:
    word = unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "").partition(" ")[0]
    return "LATIN" if word == "MODIFIER" else word


def with_foreign_protected(text: Marked, knows: Callable[[str], bool]) -> Marked:
    if knows(text.text.replace(HOLE, " ")):
        return text
    stretches: list[list[int]] = []
    for unit in _UNIT.finditer(text.text):
        if knows(unit[0]):
            continue
        if stretches and stretches[-1][1] == unit.start():
            stretches[-1][1] = unit.end()
        else:
            stretches.append([*unit.span()])
    return text.protecting(stretches, FOREIGN)
