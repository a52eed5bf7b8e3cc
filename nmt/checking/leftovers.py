"""Find words of the source that were left in a translation, and are not names or loan words."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import regex

from nmt.checking.entries import quoted
from nmt.checking.meaning import STAND_IN
from nmt.formats.corpora.pairs import Pair
from nmt.text.common_words import function_words
from nmt.text.faults import Fault, FaultKind
from nmt.text.scripts import SPACED_LETTER

_WORD = regex.compile(rf"(?:(?![\d_]){SPACED_LETTER})++(?:['’]\p{{L}}++)?")
# What stands in quotation marks or angle brackets, or touches a sign, is often a program's word.
_CITED = regex.compile(
    r"""["“„«»‘‚`][^"“”„«»‘’'`]{1,80}+["“”«»‘’'`]|(?<!\w)'[^']{1,80}+'|<[^<>]*+>|\[[^\[\]]*+\]"""
    r"|(?<!\S)\S*?(?:[=_\\|@]|\w[.:]\w|\w\(|-\w)\S*+"
)
# In a sentence, unlike in a title, capitals mark a name, which may have small words inside it.
_IN_A_SENTENCE = regex.compile(r"\b(?!with\b|from\b|into\b)\p{Ll}{4}")
_NAME = regex.compile(
    r"(?:(?<=[^.!?:] )|(?=\p{Lu}\w++ \p{Lu}))\b\p{Lu}\w++(?:(?: \p{Ll}{2,3}\b){0,2} \p{Lu}\w++)*+"
)
# How sure we are that a word should have been translated, before the delivery is asked; and how
# many of its entries that is worth.
_UNKNOWN, _BY_THE_MODEL, _SMALL_WORD, _PRIOR_WEIGHT = 0.4, 0.8, 1.0, 2.0
_DOUBTFUL, _ENOUGH_IN_A_ROW, _SURE_ALONE = 0.6, 1.5, 0.9
_SURE_IN_A_COPY = 0.75
_SHORTEST_ALONE, _SURE_IF_SHORT = 4, 0.95  # letters; a shorter word may be in both languages


class Leftovers:
    """Learns from all the pairs which words are usually translated, and which are kept."""

    def __init__(self, pairs: Sequence[Pair], language: str | None) -> None:
        self._small_words = function_words(language)
        self._seen: Counter[str] = Counter()
        self._kept: Counter[str] = Counter()
        for source, target in set(pairs):
            words = _words(source)
            self._seen.update(words)
            self._kept.update(words & _words(target))

    def fault(self, source: str, target: str, machine: str | None = None) -> Fault | None:
        """`machine` is a model's translation of the source."""
        is_copy, whole = source.casefold() == target.casefold(), target
        for name in _NAME.findall(source) if _IN_A_SENTENCE.search(source) else ():
            source, target = source.replace(name, " ", 1), target.replace(name, _blank(name), 1)
        own = {*_WORD.findall(_CITED.sub(" ", source))}
        own |= {word.lower() for word in own}
        written = _WORD.finditer(_CITED.sub(lambda cited: _blank(cited[0]), target))
        by_machine = None if machine is None else _words(machine)
        for is_copied, words in groupby(written, lambda word: word[0] in own):
            found = [word for word in words if word[0] != STAND_IN]
            run = [word[0] for word in found]
            weights = [self._weight(word, by_machine) for word in run] if is_copied else []
            doubtful = [weight for weight in weights if weight > _DOUBTFUL]
            enough = _SURE_ALONE if len("".join(run)) >= _SHORTEST_ALONE else _SURE_IF_SHORT
            enough = _SURE_IN_A_COPY if is_copy and len(run) > 1 else enough
            if sum(doubtful) >= _ENOUGH_IN_A_ROW or max([0, *doubtful]) >= enough:
                if is_copy:
                    return Fault(FaultKind.COPY)
                left = regex.sub(rf"\b{STAND_IN}\b", "…", whole[found[0].start() : found[-1].end()])
                return Fault(FaultKind.SOURCE_LANGUAGE, f"{quoted(left)} is left as it was")
        return None

    def _weight(self, word: str, by_machine: set[str] | None) -> float:
        """Return the share of the other entries that translate the word, with a prior."""
        if word.isupper() or len(word) < 2:
            return 0
        word = word.lower()
        prior = _UNKNOWN if by_machine is None or word in by_machine else _BY_THE_MODEL
        prior = _SMALL_WORD if word in self._small_words else prior
        translated, others = self._seen[word] - self._kept[word], max(self._seen[word] - 1, 0)
        return (translated + _PRIOR_WEIGHT * prior) / (others + _PRIOR_WEIGHT)


def _blank(text: str) -> str:
    """Spaces of the same length, so that the words after it keep their places."""
    return " " * len(text)


def _words(text: str) -> set[str]:
    return {*_WORD.findall(text.lower())}
