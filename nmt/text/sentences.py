"""Split a line into sentences, and a sentence that is too long for a model into clauses."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import regex
import sentencex

from nmt.text.languages import base_language
from nmt.text.scripts import joins_closely

# sentencex keeps a quotation whole however many sentences it has, and takes a glottal stop's
# apostrophe for the start of one. So it is shown no quotation marks.
_QUOTES = regex.compile(r"""["“”„«»「」『』]|(?<!\w)['‘’‚]|['‘’](?!\w)""")
_INNER_STOP = regex.compile(r"[\p{STerm}…;]\W{0,9}[\w\ufffc]")
_BETWEEN = regex.compile(r"""(?r)[\s"“”„«»「」『』'‘’‚]*+""")
_CLOSING = regex.compile(r"""(?:\s»(?=\s)|["“”«»'‘’]++(?=\s)|[”’」』]++)?\s*+""")
_ONLY_ENDS_SENTENCES = "।॥۔؟።။។"  # so a missing space after one is a slip
_FRENCH_TITLE = regex.compile(r"(?r)(?<!\d ?)\b(?:MM?|Mme|Mlle|Mgr|Pr)\.")
_TIME_OF_DAY = regex.compile(r"(?r)\d ?(?i:[ap]\.m\.)")
_ZONE_OR_DAY = regex.compile(
    r"\(?(?:[A-Z]{1,3}T|UTC|Eastern|Central|Mountain|Pacific|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)\b"
)
# Marks after which a text could stand alone, though the sentence may go on.
_STRONG_PAUSE = regex.compile(
    r"(?:(?<!\.)\.{3}+|…)\s*+|(?<!\b\p{Lu}\p{Ll}{0,3}|\.\w)[.][”’\"']?\s++(?=\W?\p{Lu})"
    r"|[!?;:؛؟।][”’\"']?\s++|[。！？；：]|(?<=\s)[-–—]++\s++"
)

# Where an overlong sentence may be split, from the best boundary to the worst.
_CLAUSE = regex.compile(r"[,;:،؛] | [-–—] |[，；：、]")
_WORD = regex.compile(r" ")
_CHARACTER = regex.compile(r"\X")  # with its accents
_CODE_POINT = regex.compile(r"(?s).")

Measure = Callable[[Sequence[str]], list[int]]  # returns the number of tokens in each text


def sentence_starts(text: str, language: str | None) -> list[int]:
    """Return the offset at which each sentence but the first begins."""
    if not _INNER_STOP.search(text):
        return []
    plain = _QUOTES.sub(" ", text)
    starts = []
    for sentence in sentencex.get_sentence_boundaries(_splitter_language(language), plain)[1:]:
        words = sentence["text"].lstrip()
        first = sentence["start_index"] + len(sentence["text"]) - len(words)
        between = _BETWEEN.match(text, 0, first)
        closing = between and _CLOSING.match(text, between.start(), first)
        if not (words and between and closing and between.start()):
            continue
        spaced = any(map(str.isspace, between[0]))
        reported = words[0].islower() and between[0].strip()  # as in: "Go!" he said.
        stop = text[between.start() - 1]
        if reported or _FRENCH_TITLE.match(text, 0, between.start()):
            continue
        if _TIME_OF_DAY.match(text, 0, between.start()) and _ZONE_OR_DAY.match(words):
            continue
        if spaced or joins_closely(stop, stop) or stop in _ONLY_ENDS_SENTENCES:
            starts.append(closing.end())
    return starts


def strong_pauses(text: str) -> list[int]:
    """Return the offset after each ellipsis, semicolon, colon, dash or stop inside the text."""
    ends = (found.end() for found in _STRONG_PAUSE.finditer(text) if found.start())
    return [end for end in ends if end < len(text) - 1]


@lru_cache
def _splitter_language(language: str | None) -> str:
    return base_language(language) if language else "en"


def split_to_fit(text: str, limit: int, measure: Measure) -> list[str]:
    """Split `text` into parts of at most `limit` tokens, which concatenate to `text` again.

    The text is packed, clause by clause or word by word, into as few parts as will hold it.
    """
    return _pack(text, limit, measure, (_CLAUSE, _WORD, _CHARACTER, _CODE_POINT))


def _pack(
    text: str, limit: int, measure: Measure, boundaries: Sequence["regex.Pattern[str]"]
) -> list[str]:
    if not boundaries:
        return [text]
    units = _split_after(text, boundaries[0])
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


def _split_after(text: str, boundary: "regex.Pattern[str]") -> list[str]:
    ends = [found.end() for found in boundary.finditer(text)]
    parts = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [part for part in parts if part]
