"""Put text into the form that a model knows best: single spaces, composed accents, usual case."""

import re
import unicodedata

_LETTER = re.compile(r"[^\W\d_]")
_DOTTED_I_LANGUAGES = ("tr", "az")  # in these, the capitals of i and ı are İ and I
# Controls and line separators. No-break spaces and joiners are part of the text.
_BLANKS = re.compile("[\x00-\x20\x7f-\x9f\u2028\u2029]+")


def tidy(text: str) -> str:
    """Return text as a model sees it: composed accents, single spaces, no control characters."""
    if not text.isprintable() or "  " in text:
        text = _BLANKS.sub(" ", text.replace("\ufeff", ""))
    return unicodedata.normalize("NFC", text.strip())


def in_sentence_case(text: str, language: str | None) -> str:
    if language in _DOTTED_I_LANGUAGES:
        text = text.replace("İ", "i").replace("I", "ı")
    text = text.lower()
    if language == "en":
        text = re.sub(r"\bi\b", "I", text)
    return _LETTER.sub(lambda first: in_capitals(first[0], language), text, count=1)


def in_capitals(text: str, language: str | None) -> str:
    return (text.replace("i", "İ") if language in _DOTTED_I_LANGUAGES else text).upper()
