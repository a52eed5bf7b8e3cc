"""Access keys: the `&` of `E&xit` or the `_` of `_Open`, which mark a menu's shortcut letter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import regex

from nmt.spans.marked import HOLE, Marked

# Before a word, or inside one; but not the & of R&D, nor && for a literal ampersand.
_AMPERSAND = regex.compile(r"(?<![\w&])&(?=\p{L})|(?<=\p{L})&(?=\p{Ll})|(?<=\p{L}{2})&(?=\p{L})")
_PLAIN_UNDERSCORE = regex.compile(r"(?<!\S)_(?=\p{Lu}\p{Ll})")
_INITIAL_UNDERSCORE = regex.compile(r"(?<!\S)_(?=\p{L})")
# Anywhere in a word, unless that looks like an identifier: MAX_SIZE, utf8_name or 'user_id'.
_ANY_UNDERSCORE = regex.compile(r"""(?<!\p{Lu}{2}|\d|[`'"“„$.]\w*|%)_(?=[\p{L}\d])""")
_SENTENCE = regex.compile(r"(?<!\.\.)\.\s*$")
# How scripts without the key's letter show it: 開く(_O).
_APPENDED = regex.compile(r" ?\([_&]\w\)")


@dataclass(frozen=True)
class AccessKey:
    marker: str
    letter: str

    def put_into(self, translation: Marked) -> Marked:
        """Return the translation with the same letter marked, or else its first."""
        text = translation.text
        found = regex.search(regex.escape(self.letter), text, regex.IGNORECASE)
        if found := found or regex.search("[a-zA-Z]", text):
            text = text[: found.start()] + self.marker + text[found.start() :]
        else:
            text += f"({self.marker}{self.letter.upper()})"
        return replace(translation, text=text)


class AccessKeys:
    """Finds the access keys of one catalogue's messages."""

    def __init__(self, originals: Iterable[str]) -> None:
        """`my_name` is a label only in a catalogue that plainly uses the underscore for keys."""
        self._uses_underscore = any(map(_PLAIN_UNDERSCORE.search, originals))

    def split(self, text: Marked) -> tuple[Marked, AccessKey | None]:
        """Return the text without its access key, and the key."""
        shown = text.text
        found = list(_AMPERSAND.finditer(shown))
        if not found and shown.count("_") == 1:
            pattern = _PLAIN_UNDERSCORE
            if self._uses_underscore:
                pattern = _INITIAL_UNDERSCORE if _SENTENCE.search(shown) else _ANY_UNDERSCORE
            found = list(pattern.finditer(shown))
        if len(found) != 1:
            return text, None
        start, end = found[0].span()
        return replace(text, text=shown[:start] + shown[end:]), AccessKey(shown[start], shown[end])

    def pair_without_keys(self, source: Marked, target: Marked) -> tuple[Marked, Marked]:
        """Return a message and a person's translation of it, with neither's access key."""
        plain, key = self.split(source)
        if key:
            marker = rf"(?<!{key.marker}){key.marker}(?=[\w{HOLE}])"
            text, appended = _APPENDED.subn("", target.text, count=1)
            text = text if appended else regex.sub(marker, "", text, count=1)
            return plain, replace(target, text=text)
        # A translator may add a key. A marker that the source has as well is part of the text.
        plain_target, key = self.split(target)
        return source, plain_target if key and key.marker not in source.text else target
