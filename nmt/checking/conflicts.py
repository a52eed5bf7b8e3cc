"""Find sources that have several translations."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from nmt.alignment.word_model import Floats, Ints
from nmt.checking.letter_model import letters_of
from nmt.formats.corpora.pairs import Pair
from nmt.text.faults import Fault, FaultKind

ANOTHER_TRANSLATION = Fault(FaultKind.CONFLICT, "the same source has another on line")

_LEAST_OVERLAP = 0.3  # of two translations' runs of three letters, if they do not conflict
_MOST_COMPARED = 20  # translations of one source
_SENTENCE_WORDS, _SENTENCE_OVERLAP = 4, 0.7  # a context may change its endings, but not its words
_FINAL_MARKS = " .:…"


def corpus_conflicts(pairs: Sequence[Pair], scores: Floats) -> dict[int, int]:
    """Map each pair that is unlike all better translations of its source to the best of them."""
    by_source = defaultdict(list)
    order: Ints = np.argsort(-scores, kind="stable")
    for index in order.tolist():
        if all(pairs[index]):
            by_source[pairs[index][0]].append(index)
    conflicts = {}
    for group in (group for group in by_source.values() if len(group) > 1):
        runs = [_runs(pairs[index][1]) for index in group]
        for rank, own in enumerate(runs[1:], 1):
            better = runs[: min(rank, _MOST_COMPARED)]
            if all(_overlap(own, other) < _LEAST_OVERLAP for other in better):
                conflicts[group[rank]] = group[0]
    return conflicts


def delivery_conflicts(
    pairs: Sequence[Pair], contexts: Sequence[Hashable], scores: Sequence[float]
) -> dict[int, int]:
    """Map each pair to one with the usual translation of its source, if it has another wording.

    A label may differ by its context, as the verb "Open" does from the adjective. A single word
    may have another ending, since it agrees with what it describes.
    """
    by_source = defaultdict(list)
    for index, (source, target) in enumerate(pairs):
        if letters_of(source) and target:
            by_source[source.rstrip(_FINAL_MARKS).casefold()].append(index)
    conflicts = {}
    for source, group in (each for each in by_source.items() if len(each[1]) > 1):
        wordings = {index: letters_of(pairs[index][1]).replace(" ", "") for index in group}
        counts, words = Counter(wordings.values()), len(letters_of(source).split())
        group.sort(key=lambda index: (-counts[wordings[index]], -scores[index]))
        usual: dict[Hashable, int] = {}
        for index in group:
            best = usual.setdefault(contexts[index], index)
            least = 1.1 if words > 1 else _SENTENCE_OVERLAP
            if best == index and words >= _SENTENCE_WORDS:
                best, least = group[0], _SENTENCE_OVERLAP
            is_like = _overlap(_runs(pairs[index][1]), _runs(pairs[best][1])) >= least
            if wordings[index] != wordings[best] and not is_like:
                conflicts[index] = best
    return conflicts


def _overlap(runs: set[str], others: set[str]) -> float:
    return len(runs & others) / min(len(runs), len(others))


def _runs(text: str) -> set[str]:
    letters = f" {letters_of(text)} "
    return {letters[start : start + 3] for start in range(max(1, len(letters) - 2))}
