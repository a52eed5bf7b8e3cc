"""Tell whether a corpus uses two look-alike characters for one letter, or for two.

Forms of one letter spell the same words, with the same meanings. Different letters mostly spell
different words, and where they make a minimal pair, its two words have different translations.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

import regex

from nmt.text.scripts import WORD

FORM = "\0"  # stands for the character in question, so that its spellings of a word are equal

_LEAST_EXPECTED = 3  # shared words; with fewer to expect, their absence shows nothing
_LEAST_SHARED = 0.25  # of those that one letter would give, since texts differ in their subjects
_FEWEST_TRANSLATIONS, _MOST_TRANSLATIONS = 3, 40  # of a word, to judge its meaning by
_TYPICAL, _ATYPICAL = 0.6, 0.1  # shares of a word's translations that have some word
_MOST_COMPARED = 50  # words
_FEWEST_FOR_POSITIONS, _MOST_POSITION_SHIFT = 20, 0.5
_WORD = regex.compile(WORD)


class Usage:
    """Where a corpus has one form."""

    def __init__(self) -> None:
        self.words: Counter[str] = Counter()
        self.positions: Counter[str] = Counter()
        self.translations: defaultdict[str, list[str]] = defaultdict(list)  # of each word's lines

    @classmethod
    def joined(cls, usages: Iterable["Usage"]) -> "Usage":
        whole = cls()
        for usage in usages:
            whole.words += usage.words
            whole.positions += usage.positions
        return whole

    @property
    def total(self) -> int:
        return self.positions.total()

    def add(self, word: str, position: str, count: int = 1, translation: str = "") -> None:
        self.words[word] += count
        self.positions[position] += count
        if translation and len(self.translations[word]) < _MOST_TRANSLATIONS:
            self.translations[word].append(translation)


def group_forms(
    usages: Mapping[str, Usage], is_known: Callable[[str], bool], by_position: bool = False
) -> dict[str, list[str]]:
    """Return the usual form of each letter with its variants, the commonest letter first.

    `by_position` keeps apart forms that stand in different parts of a word, as Pashto's two yehs
    do. That says nothing of apostrophes, which a word processor turns by their position.
    """
    groups: dict[str, list[str]] = {}
    for form in sorted(usages, key=lambda form: (-usages[form].total, form)):
        own = usages[form]
        likeness = {
            first: _likeness(own, usages[first])
            for first in groups
            if not (by_position and _stand_apart(own, usages[first]))
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        groups.setdefault(best if best and likeness[best] >= _LEAST_SHARED else form, []).append(
            form
        )
    usual = ((next(filter(is_known, forms), forms[0]), forms) for forms in groups.values())
    return {form: [each for each in forms if each != form] for form, forms in usual}


def _likeness(rarer: Usage, commoner: Usage) -> float:
    """Return how many of a form's words the other spells too, over what one letter would give."""
    # Good and Turing: a new word of a text is one that it has had, but for the share seen once.
    repeated = sum(count for count in commoner.words.values() if count > 1) / commoner.total
    shared = [word for word, _ in rarer.words.most_common() if word in commoner.words]
    pairs = {
        word
        for word in shared[:_MOST_COMPARED]
        if _differ_in_meaning(rarer.translations[word], commoner.translations[word])
    }
    alike = sum(rarer.words[word] for word in shared if word not in pairs)
    if sum(rarer.words[word] for word in pairs) > alike:
        return 0.0
    expected = repeated * rarer.total
    return alike / expected if expected >= _LEAST_EXPECTED else _LEAST_SHARED + alike


def _differ_in_meaning(one: list[str], other: list[str]) -> bool:
    """Return whether each of two words' translations mostly have a word that the other's lack."""
    if min(len(one), len(other)) < _FEWEST_TRANSLATIONS:
        return False
    left, right = _shares_of_words(one), _shares_of_words(other)
    return all(
        any(share >= _TYPICAL and rest.get(word, 0) <= _ATYPICAL for word, share in own.items())
        for own, rest in ((left, right), (right, left))
    )


def _shares_of_words(texts: list[str]) -> dict[str, float]:
    counts = Counter(word for text in texts for word in {*_WORD.findall(text.lower())})
    return {word: count / len(texts) for word, count in counts.items()}


def _stand_apart(rarer: Usage, commoner: Usage) -> bool:
    shares = (
        (n / rarer.total, commoner.positions[at] / commoner.total)
        for at, n in rarer.positions.items()
    )
    shift = sum(max(own - other, 0) for own, other in shares)
    return rarer.total >= _FEWEST_FOR_POSITIONS and shift > _MOST_POSITION_SHIFT
