"""Access keys: the `&` of `E&xit` or the `_` of `_Open`, which mark a menu's shortcut letter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from nmt.spans.marked import HOLE, IDENTIFIER, Marked

# Before a word, or inside one; but not the & of AT&T, nor && for a literal ampersand.
_AMPERSAND = regex.compile(
    r"(?:(?<![\w&])&(?=\p{L})|(?<=\p{L})&(?=\p{Ll})|(?<=\p{Lu})&(?=\p{Lu}{2}))(?!(?:apos|quot);)"
)
# Before a word, or inside one that begins with a capital: no identifier is written so.
_PLAIN_UNDERSCORE = regex.compile(
    r"(?<![^\s(])_(?=\p{L})|(?<=(?<!\w)\p{Lu}\p{Ll}{0,30})_(?=\p{Ll})"
)
# Anywhere in a word, unless that looks like an identifier: MAX_SIZE, utf8_name or 'user_id'.
_ANY_UNDERSCORE = regex.compile(r"""(?<!\p{Lu}{3}|\d|[`'"“„$.]\w{0,30}|%)_(?=[\p{L}\d])""")
_HALVES = regex.compile(r"\b(\p{Ll}++)_(\p{Ll}++)")
_IN_IDENTIFIERS = {
    *("api", "args", "data", "dir", "file", "get", "id", "is", "key", "len", "max", "min", "my"),
    *("name", "no", "num", "on", "path", "set", "size", "src", "time", "tmp", "to", "type", "url"),
    *("user", "value"),
}
_SENTENCE = regex.compile(r"(?<!\.\.)\.\s*$")
# How scripts without the key's letter show it: 開く(_O).
_APPENDED = regex.compile(r" ?\([_&]\w\)")


@dataclass(frozen=True)
class AccessKey:
    marker: str
    letter: str
    is_text_too: bool  # the message has the marker elsewhere as well

    def put_into(self, translation: Marked) -> Marked:
        """Return the translation with the same letter marked, or else its first."""
        translation = translation.flatten_terms()
        text = translation.text
        if not self.is_text_too:  # a marker that the model wrote must not pass for the key
            text = text.replace(self.marker, 2 * self.marker)
        # Not inside an entity such as &quot;.
        letters = (
            rf"(?i)&\w++;(*SKIP)(*FAIL)|{each}" for each in (regex.escape(self.letter), "[a-z]")
        )
        if found := next(filter(None, (regex.search(each, text) for each in letters)), None):
            text = text[: found.start()] + self.marker + text[found.start() :]
        else:
            text += f"({self.marker}{self.letter.upper()})"
        return replace(translation, text=text)


class AccessKeys:
    """Finds the access keys of one catalogue's messages."""

    def __init__(self, originals: Iterable[str] = ()) -> None:
        self._originals = originals

    @cached_property
    def _words(self) -> set[str]:
        """The catalogue's words, if it plainly uses the underscore for keys; or else none.

        Only in such a catalogue may `my_name` be a label.
        """
        text = "\n".join(self._originals)
        return {*regex.findall(r"\w+", text.lower())} if _PLAIN_UNDERSCORE.search(text) else set()

    def split(self, text: Marked) -> tuple[Marked, AccessKey | None]:
        """Return the text without its access key, and the key."""
        if "&" in text.text or "_" in text.text:
            if found := _APPENDED.search(text.text):
                return _without(text, found.start(), found.end(), found.end() - 3)
            markers = [*_AMPERSAND.finditer(text.text)] or self._underscores(text.text)
            if len(markers) == 1:
                return _without(text, markers[0].start(), markers[0].end(), markers[0].start())
        # C_lose has been taken for an identifier.
        if sum(span.text.count("_") for span in text.spans if span.name == IDENTIFIER) == 1:
            opened = text.replaced(
                lambda s: s.text if s.name == IDENTIFIER and "_" in s.text else s
            )
            if markers := self._underscores(opened.text):
                return _without(opened, markers[0].start(), markers[0].end(), markers[0].start())
        return text, None

    def _underscores(self, text: str) -> list["regex.Match[str]"]:
        if text.count("_") != 1:
            return []
        is_label = not (_SENTENCE.search(text) or self._has_identifier(text))
        pattern = _ANY_UNDERSCORE if self._words and is_label else _PLAIN_UNDERSCORE
        return [*pattern.finditer(text)]

    def _has_identifier(self, text: str) -> bool:
        """Tell `max_age` from `win_dow`, by whether the halves or the whole look like words."""
        if not (found := _HALVES.search(text)):
            return False
        left, right = found.groups()
        if {left, right} & _IN_IDENTIFIERS and len(right) > 1:
            return True
        return left + right not in self._words and len(left) >= 3 and len(right) >= 4

    def pair_without_keys(self, source: Marked, target: Marked) -> tuple[Marked, Marked]:
        """Return a message and a person's translation of it, with neither's access key."""
        plain, key = self.split(source)
        if key:
            marker = rf"(?<!{key.marker}){key.marker}(?=[\w{HOLE}])"
            names = {span.text for span in plain.spans}
            target = target.replaced(
                lambda s: s.text if s.name == IDENTIFIER and s.text not in names else s
            )
            text, appended = _APPENDED.subn("", target.text, count=1)
            text = text if appended else regex.sub(marker, "", text, count=1)
            return plain, replace(target, text=text)
        # A translator may add a key. A marker that the source has as well is part of the text.
        plain_target, key = self.split(target)
        return source, plain_target if key and key.marker not in source.render() else target


def _without(text: Marked, start: int, end: int, marker: int) -> tuple[Marked, AccessKey]:
    """Return the text without `text[start:end]`, and the key whose marker is at offset `marker`."""
    plain, sign = text.text[:start] + text.text[end:], text.text[marker]
    return replace(text, text=plain), AccessKey(sign, text.text[marker + 1], sign in plain)
