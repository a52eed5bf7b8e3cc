"""Models know little of text in capitals, so it is translated in ordinary case."""

import re

_LETTER = re.compile(r"[^\W\d_]")
_DOTTED = ("tr", "az")  # whose capitals of i and ı are İ and I


def in_sentence_case(text: str, language: str | None) -> str:
    if language in _DOTTED:
        text = text.replace("İ", "i").replace("I", "ı")
    text = text.lower()
    if language == "en":
        text = re.sub(r"\bi\b", "I", text)
    return _LETTER.sub(lambda first: in_capitals(first[0], language), text, count=1)


def in_capitals(text: str, language: str | None) -> str:
    return (text.replace("i", "İ") if language in _DOTTED else text).upper()
