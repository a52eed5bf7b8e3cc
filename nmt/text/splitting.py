"""Split a line that is too long for a model, at the strongest boundaries that it has."""

import re
from collections.abc import Callable, Sequence

import regex

# Scripts that put no space between sentences, with their punctuation.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uff65]")
# Each matches what ends a part: a sentence, a clause, a word.
_SENTENCE = regex.compile(
    r"""\p{STerm}["'”’“»«)\]]{0,3} (?!\p{Ll})|[。！？][”’」』）]{0,3}(?![。！？])"""
)
_CLAUSE = regex.compile(r"[,;:،؛] | [-–—] |[，；：、]")
_WORD = regex.compile(r" ")
_CHARACTER = regex.compile(r"\X")  # with its accents
_CODE_POINT = regex.compile(r"(?s).")
# An initial or a title, as in "J. Lee" and "Dr. Lee".
_ABBREVIATION = re.compile(r"(?<!\w)(?:[^\W\d]|Mr|Mrs|Ms|Dr|Prof|St|[Nn]o|Nr)\. $")

Measure = Callable[[Sequence[str]], list[int]]


def split_to_fit(text: str, limit: int, measure: Measure) -> list[str]:
    """Parts that spell `text` when put together, each of at most `limit` tokens.

    Each sentence is a part of its own. One that is still too long is packed, clause by clause
    or word by word, into as few parts as will hold it.
    """
    sentences: list[str] = []
    for part in _cut(text, _SENTENCE):
        if sentences and _ABBREVIATION.search(sentences[-1][-8:]):
            sentences[-1] += part
        else:
            sentences.append(part)
    finer = _CLAUSE, _WORD, _CHARACTER, _CODE_POINT
    return [
        part
        for sentence, size in zip(sentences, measure(sentences), strict=True)
        for part in (_pack(sentence, limit, measure, finer) if size > limit else [sentence])
    ]


def _pack(
    text: str, limit: int, measure: Measure, boundaries: Sequence["regex.Pattern[str]"]
) -> list[str]:
    if not boundaries:
        return [text]
    units = _cut(text, boundaries[0])
    parts: list[str] = []
    room = 0
    for unit, size in zip(units, measure(units), strict=True):
        if size > limit:
            parts += _pack(unit, limit, measure, boundaries[1:])
            room = 0
        elif parts and size <= room:
            parts[-1] += unit
            room -= size
        else:
            parts.append(unit)
            room = limit - size
    return parts


def _cut(text: str, boundary: "regex.Pattern[str]") -> list[str]:
    ends = [found.end() for found in boundary.finditer(text)]
    parts = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [part for part in parts if part]


def join_parts(parts: Sequence[str]) -> str:
    """Join translated parts with spaces, except in a script that has none."""
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and not (_UNSPACED.match(joined[-1][-1]) and _UNSPACED.match(part[0])):
            joined.append(" ")
        joined.append(part)
    return "".join(joined)
