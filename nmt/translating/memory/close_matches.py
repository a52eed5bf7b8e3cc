"""Find the stored sentences that are most like a new one, to offer them to a reviewer."""

from collections.abc import Sequence

import numpy as np
import regex
from rapidfuzz import fuzz, process

from nmt.formats.core.matches import Match
from nmt.spans.marked import Marked
from nmt.text.scripts import WORD
from nmt.text.spelling import restore_signs
from nmt.translating.memory.entries import Entry, exact_text, offered_key
from nmt.translating.memory.indexes import Index
from nmt.translating.memory.retrieval import candidates, lookup_keys

LEAST_PERCENT, MOST_MATCHES = 75, 3

_WORD = regex.compile(WORD)
_MOST_COMPARED, _SHORTLIST = 1000, 20  # of each index
_LEAST_WITH_NAMES = 50  # percent


def as_match(entry: Entry, text: Marked) -> Match:
    """The percentage is the share of letters that the entry's source and `text` have in common."""
    source = exact_text(entry.source)
    percent = int(fuzz.ratio(exact_text(text), source))
    return Match(restore_signs(source), restore_signs(entry.target.render()), percent)


def close_matches(indexes: Sequence[Index], text: Marked, language: str | None) -> list[Match]:
    """Those that share most words with `text` are compared with it letter by letter.

    One that differs only in names or in case is close even if it is short, and so shares few.
    """
    query, keys = exact_text(text), lookup_keys(text, language)
    close: dict[str, Match] = {}
    for index in indexes if keys else ():
        sources = {n: index.source(n) for n in _most_alike(index, keys, len(text.text))}
        likeliest = process.extract(
            query,
            sources,
            scorer=fuzz.ratio,
            processor=str.lower,
            limit=_SHORTLIST,
            score_cutoff=_LEAST_WITH_NAMES,
        )
        for source, _, number in likeliest:
            if fuzz.ratio(query, source) >= LEAST_PERCENT or _differs_only_in_names(query, source):
                match = as_match(index.entry(number), text)
                close.setdefault(match.source, match)
    return sorted(close.values(), key=lambda match: -match.percent)[:MOST_MATCHES]


def _most_alike(index: Index, keys: list[str], length: int) -> list[int]:
    found = candidates([index.listed_under(key) for key in (*keys, *map(offered_key, keys))])
    shared, lengths = np.bincount(found.owners), index.lengths(found.numbers)
    unlike = abs(lengths - length) / (lengths + length)
    scores = np.where(unlike <= 1 - LEAST_PERCENT / 100, shared, 0) - unlike
    best: list[int] = found.numbers[scores.argsort(kind="stable")[-_MOST_COMPARED:]].tolist()
    return best[::-1]


def _differs_only_in_names(one: str, other: str) -> bool:
    """Return whether the two share a word, and all that they do not share have a capital."""
    sides = _WORD.findall(one), _WORD.findall(other)
    shared = {word.lower() for word in sides[0]} & {word.lower() for word in sides[1]}
    others = [word for side in sides for word in side if word.lower() not in shared]
    return bool(shared) and all(word[0].isupper() for word in others)
