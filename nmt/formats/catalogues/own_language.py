"""A file's name for its own language, which a menu of languages shows: `"language": "English"`.

Translated, it would say "Englisch" in the German file, where "Deutsch" is meant.
"""

import re
from collections.abc import Iterator

from nmt.formats.core.edits import Edit
from nmt.formats.core.machine_values import name_of
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import UnitId
from nmt.text.faults import FaultKind
from nmt.text.languages import base_language, locale_of

_LANGUAGE = {"language", "lang", "locale", "languagename", "langname", "autonym", "endonym"}
_NAME = {"name", "native", "display", "this", "own", "self", "current", "meta", "local", "label"}
_LONGEST = 40  # characters


def is_own_name(source: Source, path: UnitId, text: str) -> bool:
    """The target's name counts too, since the file is read again once it has that."""
    if len(text) > _LONGEST or not _is_key_for_it(path):
        return False
    return _names(text, source.language) or _names(text, source.target_language)


def renaming_edits(source: Source, path: UnitId, node: Node) -> Iterator[Edit]:
    """Yield the edit that names the target language, or warn where only a person can tell."""
    value, language, target = node.value, source.language, source.target_language
    if not (value and language and target and len(value.text) <= _LONGEST):
        return
    code = base_language(language)
    if code == base_language(target):
        return
    if re.fullmatch(rf"{re.escape(code)}(?:[-_]\w++)*+", value.text) and _is_key_for_it(path):
        source.warn(node.start, FaultKind.CHECK_BY_HAND, f"{value.text} is the source's language")
    elif _names(value.text, language):
        if _is_key_for_it(path) and (name := _own_name(target)):
            yield Edit.fixed(value.start, value.end, value.encode(name[0].upper() + name[1:]))
        elif not {code, value.text.lower()} & _words(path[-1:]) and isinstance(path[-1], str):
            reason = f'"{value.text}" may be the name of the file\'s own language'
            source.warn(node.start, FaultKind.CHECK_BY_HAND, reason)


def _is_key_for_it(path: UnitId) -> bool:
    """`language.name` is such a key, but `languages.en` and `language_english` are in a list."""
    words = _words(path[-1:])
    is_about_language = _words(path[-2:]) & (_LANGUAGE | {"meta"})
    return bool(words and is_about_language) and words <= _LANGUAGE | _NAME


def _words(keys: UnitId) -> set[str]:
    words = (re.findall(r"[A-Z]?[a-z]++|[A-Z]++|\d++", name_of(key)) for key in keys)
    return {word.lower() for each in words for word in each}


def _names(text: str, language: str | None) -> bool:
    """A region may follow, as in "English (US)"."""
    name = _own_name(language) if language else None
    return bool(name) and text.partition(" (")[0].casefold() == str(name).casefold()


def _own_name(language: str) -> str | None:
    locale = locale_of(language)
    return locale.get_language_name() if locale else None
