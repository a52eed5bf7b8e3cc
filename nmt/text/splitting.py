"""Split a sentence that is too long for a model, at the strongest boundaries that it has."""

from collections.abc import Callable, Sequence

import regex

# Each matches what ends a part: a clause, a word, a character.
_CLAUSE = regex.compile(r"[,;:،؛] | [-–—] |[，；：、]")
_WORD = regex.compile(r" ")
_CHARACTER = regex.compile(r"\X")  # with its accents
_CODE_POINT = regex.compile(r"(?s).")

Measure = Callable[[Sequence[str]], list[int]]


def split_to_fit(text: str, limit: int, measure: Measure) -> list[str]:
    """Parts that spell `text` when put together, each of at most `limit` tokens.

    It is packed, clause by clause or word by word, into as few parts as will hold it.
    """
    return _pack(text, limit, measure, (_CLAUSE, _WORD, _CHARACTER, _CODE_POINT))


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
