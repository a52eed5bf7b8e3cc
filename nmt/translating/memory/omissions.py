"""Notice where a led translation follows an example, and leaves out what sets its source apart.

After "Take two tablets", that example's votes may carry "Do not take two tablets" past its "not".
Attention shows it: no word of the translation then comes from that word.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nmt.formats.core.format import Languages
from nmt.spans.marked import HOLE
from nmt.text.negation import is_negated_alone
from nmt.translating.links import Linker
from nmt.translating.memory.entries import word_stems
from nmt.translating.results import SentencePair

# In target words that come from a source word. With less than the first, it may be left out; and
# it is, if the model by itself gives it the second.
_LEFT_OUT, _TRANSLATED = 0.3, 0.4
_LONGEST = 1000  # characters


class Difference(NamedTuple):
    """What sets a sentence apart from its closest example. All words are stems."""

    new_words: set[str]  # those that say something, and that the example's source lacks
    target_words: set[str]  # the example's
    is_slight: bool  # so that the example may carry the search along


def doubtful_words(
    linker: Linker,
    pairs: Sequence[SentencePair],
    differences: Sequence[Difference | None],
    languages: Languages,
) -> list[set[int]]:
    """Return for each pair the indices of those new words of its source that may be left out."""
    limits: dict[int, tuple[set[str], float]] = {}
    for index, (pair, difference) in enumerate(zip(pairs, differences, strict=True)):
        if difference and difference.new_words:
            if difference.target_words.issuperset(
                word_stems(pair.target.text.replace(HOLE, " "), languages[1])
            ):
                limits[index] = difference.new_words, math.inf  # it has no word of its own
            elif difference.is_slight:
                limits[index] = difference.new_words, _LEFT_OUT
    doubts: list[set[int]] = [set() for _ in pairs]
    for index, drawn in zip(limits, _drawn(linker, [pairs[at] for at in limits]), strict=True):
        new_words, least = limits[index]
        for place, (word, amount) in enumerate(drawn):
            if amount < least and new_words.intersection(word_stems(word, languages[0])):
                doubts[index].add(place)
    return doubts


def translated_words(linker: Linker, pairs: Sequence[SentencePair]) -> list[set[int]]:
    """Return for each pair the indices of the source's words that are plainly translated."""
    return [
        {place for place, (_, amount) in enumerate(drawn) if amount >= _TRANSLATED}
        for drawn in _drawn(linker, pairs)
    ]


def changes_negation(pair: SentencePair, languages: Languages) -> bool:
    source, target = zip(_texts(pair), languages, strict=True)
    return is_negated_alone(*source, *target) or is_negated_alone(*target, *source)


def _drawn(linker: Linker, pairs: Sequence[SentencePair]) -> list[list[tuple[str, float]]]:
    """Return each source's words, each with the amount of the target that came from it."""
    texts = list(map(_texts, pairs))
    return [
        [
            (source[start:end], amount)
            for (start, end), amount in zip(
                links.source_words, links.weights.sum(0).tolist(), strict=True
            )
        ]
        for (source, _), links in zip(texts, linker.link_pairs(texts), strict=True)
    ]


def _texts(pair: SentencePair) -> tuple[str, str]:
    sides = pair.source.revert_terms(), pair.target.flatten_terms()
    source, target = (side.visible()[0].replace(HOLE, "X")[:_LONGEST] for side in sides)
    return source, target
