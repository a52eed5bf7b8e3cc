"""Put text into the form that a model knows best: single spaces, composed accents, usual case."""

import re
import unicodedata
from typing import Literal

import regex

from nmt.errors import NmtError
from nmt.text.scripts import PROXY, UNSPACED

_LETTER = re.compile(rf"(?!{PROXY.pattern})[^\W\d_]")
_DOTTED_I_LANGUAGES = ("tr", "az")  # in these, the capitals of i and ı are İ and I
# Controls and line separators. No-break spaces and joiners are part of the text.
_BLANKS = re.compile("[\x00-\x20\x7f-\x9f\u2028\u2029]+")
# Python sorts a run of combining marks in quadratic time. Unicode allows a pause after 30.
_UP_TO_30_MARKS = regex.compile(r"(?:\P{M}++\p{M}{0,30}+(?!\p{M}))++|\P{M}*+\p{M}{1,30}")
_LONG = 1000  # characters

_JOINING_SCRIPT = r"[\p{L}\p{M}--\p{Latin}\p{Cyrillic}\p{Greek}\p{Han}\p{Hangul}]"
_INVISIBLE = regex.compile(
    # Soft hyphens, marks of direction, word joiners and variation selectors.
    r"(?V1)[\xad\u034f\u061c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0e\ufeff]"
    r"|(?<=[\p{L}\s])[\ufe0f\U000e0000-\U000e007f]++|\u3164"
    # In Persian and the Indic scripts, joiners are part of the spelling; and in emoji.
    rf"|(?<!{_JOINING_SCRIPT}|[\p{{So}}\p{{EMod}}])[\u200c\u200d]"
    # In Thai or Khmer, a zero-width space says where a line may break.
    rf"|(?<![{UNSPACED}])\u200b"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_UNUSUAL_SPACES = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f]")


def tidy(text: str) -> str:
    """Return text as a model sees it: composed accents, single spaces, no control characters."""
    if not text.isprintable() or "  " in text:
        text = _BLANKS.sub(" ", text.replace("\ufeff", ""))
    return text.strip() if text.isascii() else composed(text.strip())


def require_unicode(text: str, name: str) -> None:
    """Refuse half of a surrogate pair, which a Python string can hold and no tokenizer can read."""
    if _SURROGATE.search(text):
        raise NmtError(f"{name} is not valid Unicode. Check the encoding that it was read in.")


def composed(text: str) -> str:
    """Return the text in Unicode's form NFC."""
    return _in_form("NFC", text)


def decomposed(text: str) -> str:
    """Return the text in Unicode's form NFD, in which each accent is a character of its own."""
    return _in_form("NFD", text)


def _in_form(form: Literal["NFC", "NFD"], text: str) -> str:
    if len(text) < _LONG or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, part) for part in _UP_TO_30_MARKS.findall(text))


def normalise_target(text: str) -> str:
    """Return the text without ligatures and invisible characters, which no model should write.

    No-break spaces stay, since French needs them.
    """
    if text.isascii():
        return text
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return composed(_INVISIBLE.sub("", text))


def normalise_source(text: str) -> str:
    """Return the text as its reader sees it, so that what is invisible changes no translation."""
    return normalise_spaces(normalise_target(text))


def normalise_spaces(text: str) -> str:
    return text if text.isascii() else _UNUSUAL_SPACES.sub(" ", text).replace("\u200b", "")


def is_in_capitals(text: str) -> bool:
    """Unlike `str.isupper`, say no to an acronym among the letters of a script without case."""
    text = text if text.isascii() else PROXY.sub("", text)  # which Unicode counts as small
    return text.isupper() and not any(unicodedata.category(c) == "Lo" for c in text)


def to_sentence_case(text: str, language: str | None) -> str:
    if language in _DOTTED_I_LANGUAGES:
        text = text.replace("İ", "i").replace("I", "ı")
    text = text.lower()
    if language == "en":
        text = re.sub(r"\bi\b", "I", text)
    return _LETTER.sub(lambda first: to_capitals(first[0], language), text, count=1)


def to_capitals(text: str, language: str | None) -> str:
    return (text.replace("i", "İ") if language in _DOTTED_I_LANGUAGES else text).upper()
