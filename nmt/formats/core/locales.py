"""Spell a language's code as Android, Apple or gettext does."""

import re
from typing import NamedTuple

from nmt.text.languages import is_code, script_of

_ANDROID_LANGUAGES = {"he": "iw", "id": "in", "yi": "ji"}  # which every version finds
_CHINESE_REGIONS = {"Hans": "CN", "Hant": "TW"}
_GETTEXT_SCRIPTS = {"Latn": "latin", "Cyrl": "cyrillic", "Arab": "arabic", "Deva": "devanagari"}


class Code(NamedTuple):
    language: str
    script: str = ""
    region: str = ""

    def joined(self, separator: str) -> str:
        return separator.join(filter(None, self))


def parse_code(tag: str) -> Code | None:
    parts = re.fullmatch(r"(?i)([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", tag)
    if not (parts and is_code(tag)):
        return None
    return Code(parts[1].lower(), (parts[2] or "").title(), (parts[3] or "").upper())


def for_android(code: Code) -> str:
    code = code._replace(language=_ANDROID_LANGUAGES.get(code.language, code.language))
    return for_android_as_it_is(code)


def for_android_as_it_is(code: Code) -> str:
    if code.script or code.region.isdigit():
        return "b+" + code.joined("+")
    return code.joined("-r")


def for_apple(code: Code) -> str:
    """Chinese goes by its script, and only Hong Kong's and Macau's have folders of their own."""
    if code.language == "zh" and code.region in ("", *_CHINESE_REGIONS.values()):
        code = Code("zh", script_of(code.joined("-")) or "")
    return code.joined("-")


def by_region(code: Code) -> Code:
    """Chinese goes by its region, where a platform has no scripts."""
    if code.language == "zh" and code.script in _CHINESE_REGIONS:
        return Code("zh", "", code.region or _CHINESE_REGIONS[code.script])
    return code


def for_gettext(code: Code) -> str:
    code = by_region(code)
    modifier = code.script and "@" + _GETTEXT_SCRIPTS.get(code.script, code.script.lower())
    return code._replace(script="").joined("_") + modifier
