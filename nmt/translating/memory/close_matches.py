"""Find the stored sentences that are most like a new one, to offer them to a reviewer."""

from collections.abc import Sequence

import numpy as np
import regex
from rapidfuzz import fuzz

from nmt.formats.core.matches import Match
from nmt.spans.marked import Marked
from nmt.text.scripts import WORD
from nmt.translating.memory.entries import Entry, spelling
from nmt.translating.memory.indexes import Index
from nmt.translating.memory.retrieval import candidates, lookup_keys

LEAST_PERCENT, MOST_MATCHES = 75, 3

_WORD = regex.compile(WORD)
_MOST_COMPARED = 100  # of each index
_LEAST_WITH_NAMES = 50  # percent


def as_match(entry: Entry, text: Marked) -> Match:
    """The percentage is the share of letters that the entry's source and `text` have in common."""
    source = spelling(entry.source)
    return Match(source, entry.target.render(), int(fuzz.ratio(spelling(text), source)))


def close_matches(indexes: Sequence[Index], text: Marked, language: str | None) -> list[Match]:
    """Those that share most words with `text` are compared with it letter by letter.

    One that differs only in names or in case is close even if it is short, and so shares few.
    """
    query, keys = spelling(text), lookup_keys(text, language)
    close: dict[str, Match] = {}
    for index in indexes if keys else ():
        for number in _most_alike(index, keys, len(text.text)):
            entry = index.entry(number)
            source = entry.source.render()
            if fuzz.ratio(query.lower(), source.lower()) >= _LEAST_WITH_NAMES:
                match = as_match(entry, text)
                if match.percent >= LEAST_PERCENT or _differs_only_in_names(query, source):
                    close.setdefault(match.source, match)
    return sorted(close.values(), key=lambda match: -match.percent)[:MOST_MATCHES]


def _most_alike(index: Index, keys: list[str], length: int) -> list[int]:
    found = candidates([index.listed_under(key) for key in keys])
    shared, lengths = np.bincount(found.owners), index.lengths(found.numbers)
    scores = shared / (lengths + length)
    best: list[int] = found.numbers[scores.argsort(kind="stable")[-_MOST_COMPARED:]].tolist()
    return best[::-1]


def _differs_only_in_names(one: str, other: str) -> bool:
    """Return whether the two share a word, and all that they do not share have a capital."""
    sides = _WORD.findall(one), _WORD.findall(other)
    shared = {word.lower() for word in sides[0]} & {word.lower() for word in sides[1]}
    others = [word for side in sides for word in side if word.lower() not in shared]
    return bool(shared) and all(word[0].isupper() for word in others)
