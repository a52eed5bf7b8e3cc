"""Tell a value that a program reads from a text that a person reads, by its form or its key."""

import re
from collections.abc import Hashable, Sequence

_LONGEST = 2000  # characters; more than any such value has

# In the date patterns of Unicode, Java, Qt and Moment, a field is one letter, repeated.
_FIELD = "|".join(f"{letter}++" for letter in "yYuMLdDEecHhkKmsSfaAtzZxXQGwW")
_LONG_FIELD = "yy++|YY++|MM++|dd++|DD++|HH|hh|mm|ss|SS++|EE++|LL++"
_DATE = (
    rf"(?=.*(?:\b(?:{_LONG_FIELD})|\b[Mdy][/.-][Mdy]\b|\bh a\b))"
    rf"(?:(?:(?:{_LONG_FIELD}|(?<=[dDsS])[TZ]){{2,}}+|Do|AP|ap|{_FIELD})(?![a-zA-Z])"
    r"|'[^']*+'|\[[^\[\]]*+\]|[^\w'\[])++"
)
_LOCALE = r"[a-z]{2,3}(?:[-_](?:Latn|Cyrl|Arab|Han[st]|r?[A-Z]{2}|\d{3})){1,2}|en[-_][a-z]{2}"
# Files, hosts, packages and keys. A capital after a lone stop begins a sentence.
_DOTTED = r"[\w/~-]++(?:\.[\w-]{2,}+){2,}+|[\w/~-]++\.(?:[a-z][a-z0-9_]++|[A-Z]{3,4})"
_MEDIA = "application|audio|font|image|message|model|multipart|text|video"
_MIME_TYPE = (
    rf"(?:(?:{_MEDIA})/(?!(?:{_MEDIA})\b(?!-))[a-z0-9*][\w.+-]*+(?:; ?\w++=\S++|[,;] ?)?)++"
)
_COLOUR = r"#[0-9a-fA-F]{3,8}|(?:rgb|hsl)a?\([\d\s.,%/]++\)"
_SIZE = r"-?[\d.]++(?:px|dp|dip|sp|pt|r?em|vh|vw)"
_PROPERTY = "color|background|font|margin|padding|border|display|text|width|height|line|white"
_STYLES = (
    r"(?:[\w\s.#*:,>@\[\]=\"-]++\{\s*+(?:[a-z-]++\s*+:[^{};]++;\s*+)++(?:[a-z-]++:[^{};]++)?\}\s*+)++"
    rf"|(?:[\w\s.#*:,>-]++\{{\s*+(?:{_PROPERTY})[a-z-]*+: [^{{}}]++\}}\s*+)++"
    rf"|(?=(?:{_PROPERTY})[a-z-]*+:)(?:[a-z-]++:[^:;]++;\s*+)++(?:[a-z-]++:[^:;]++)?"
)
_ID = r"[a-z]{2,}+(?:[A-Z][a-z]++)++|(?=\D*+\d)[0-9a-fA-F-]{16,}+"
_FOR_MACHINES = re.compile(
    "|".join([_DATE, _LOCALE, _DOTTED, _MIME_TYPE, _COLOUR, _SIZE, _STYLES, _ID]), re.ASCII
)

_SETTING = re.compile(r"ltr|rtl|true|false|:\w++")
_TOKEN = re.compile(r"[a-z][a-z0-9_-]*+")
_LAST_WORD = re.compile(r"[A-Z]?[a-z]++$")
# Under these keys, one word in lower case is a name that the program knows.
_NAMING_KEYS = {
    *("id", "slug", "icon", "class", "classname", "href", "src", "url", "locale", "lang"),
    *("font", "family", "encoding", "charset", "align", "layout", "variant"),
}
# And under these too, in one of a list of records.
_RECORD_KEYS = {"key", "type", "kind", "value", "code", "color", "colour", "action", "target"}


def is_for_machines(text: str) -> bool:
    """Return whether the whole text is a date pattern, a file's name, a colour or the like."""
    return len(text) <= _LONGEST and bool(_FOR_MACHINES.fullmatch(text.strip()))


def is_setting(text: str, keys: Sequence[Hashable]) -> bool:
    """Like `is_for_machines`, for a value whose keys, from the root down, say more about it."""
    if _SETTING.fullmatch(text) or is_for_machines(text):
        return True
    key = name_of(keys[-1])
    is_in_record = len(keys) > 1 and isinstance(keys[-2], int)
    if is_in_record and key.lower() in ("id", "key"):
        return True
    word = found[0].lower() if (found := _LAST_WORD.search(key[-20:])) else key.lower()
    is_naming = {word, key.lower()} & _NAMING_KEYS or (is_in_record and word in _RECORD_KEYS)
    # A label often repeats its key, as in "icon": "icon".
    return bool(is_naming and _TOKEN.fullmatch(text)) and text != word


def name_of(key: Hashable) -> str:
    """Android's keys have a kind, a name and a product."""
    return str(key[1] if isinstance(key, tuple) and len(key) > 1 else key)
