"""How long a translation is expected to be, given its source."""

import re

import regex

# A character of these scripts says about as much as this many Latin letters.
_DENSE_SCRIPTS = {
    regex.compile(r"\p{Han}"): 3.3,
    regex.compile(r"\p{Hangul}"): 2.3,
    regex.compile(r"[\p{Ethiopic}\p{Hiragana}\p{Katakana}]"): 1.6,
}
# A quick test, which passes over the alphabets and the common punctuation.
_MAY_BE_DENSE = re.compile("[^\x00-\u10ff\u2000-\u206f]")
# Rough lengths of a text, against the same text in English.
_LANGUAGES_BY_LENGTH = {
    0.8: "he",
    0.9: "ar fa",
    1.0: "en am bn cs da et hi hr ja ko nb no sk sl sr sv th tr uk ur zh",
    1.08: "bg ca fi hu id lt lv ms nl pl pt ru sw vi",
    1.15: "de el es fr it km my ro ta tl",
}
_LENGTHS = {
    code: length for length, codes in _LANGUAGES_BY_LENGTH.items() for code in codes.split()
}
_USUAL_LENGTH = 1.05


def length_in_letters(text: str) -> float:
    """Return the text's length, with each character of a dense script counted as several."""
    if text.isascii() or not _MAY_BE_DENSE.search(text):
        return len(text)
    return len(text) + sum(
        (weight - 1) * len(script.findall(text)) for script, weight in _DENSE_SCRIPTS.items()
    )


def expected_ratio(source: str | None, target: str | None, measured: float | None = None) -> float:
    """Return a translation's usual `length_in_letters` over its source's.

    The ratio `measured` on a model's corpus serves for a language that is not in the table.
    """
    if measured and not {source, target} <= _LENGTHS.keys():
        return measured
    return _LENGTHS.get(target or "", _USUAL_LENGTH) / _LENGTHS.get(source or "", _USUAL_LENGTH)
