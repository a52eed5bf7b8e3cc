"""A string of an app's catalogue, as a text to translate and back again."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from nmt.formats.core.strings import WrappedString
from nmt.spans.marked import Marked, Syntax
from nmt.spans.protection import placeholders

ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}

_TO_PO = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})
_ESCAPE = re.compile(r"(?s)((?:\\[uU][0-9a-fA-F]{4})++)|\\(.)")


@dataclass(frozen=True)
class Value:
    """A string in a catalogue. A format with inline markup of its own makes a subclass."""

    start: int
    end: int
    text: str  # as the program gets it, without quotes or escapes
    encode: Callable[[str], str] = str  # returns what stands for another text in the file
    syntax: Syntax | None = None

    @cached_property
    def _string(self) -> WrappedString:
        """A sentence that is wrapped over lines is the same problem here as in gettext."""
        return WrappedString.of(self.text.translate(_TO_PO), self.syntax)

    @property
    def marked(self) -> Marked:
        return self._string.text

    def written(self, translation: Marked) -> str:
        return self.encode(unescaped(self._string.value_of(translation)))

    def placeholders(self, original: "Value") -> Hashable:
        """Return what must be the same in `original` and in this translation of it."""
        return placeholders(self.text, original.text, original.syntax)


def unescaped(written: str) -> str:
    r"""Decode \n, \u00e9 and the like, as Java, Android and Apple write them."""

    def decoded(found: re.Match[str]) -> str:
        if not found[1]:
            return ESCAPES.get(found[2], found[2])
        units = bytes.fromhex(re.sub(r"\\[uU]", "", found[1]))
        return units.decode("utf-16-be", errors="replace")

    return _ESCAPE.sub(decoded, written)


def escaped(text: str, signs: str = "", only_ascii: bool = False) -> str:
    """The reverse of `unescaped`. Each of `signs` gets a backslash too."""
    letters = {character: letter for letter, character in ESCAPES.items() if letter in "nrt"}

    def encoded(found: re.Match[str]) -> str:
        if found[0] in "\\" + signs or found[0] in letters:
            return "\\" + letters.get(found[0], found[0])
        return re.sub("....", r"\\u\g<0>", found[0].encode("utf-16-be").hex())

    others = r"\x7f-\U0010ffff" if only_ascii else ""
    return re.sub(rf"[\\\x00-\x1f{re.escape(signs)}{others}]", encoded, text)
