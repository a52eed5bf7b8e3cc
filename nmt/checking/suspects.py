"""Find the pairs of a corpus that look wrong, and say why. This needs no model, and no torch."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.alignment.shifts import shifted_stretches
from nmt.alignment.word_model import LONGEST, Floats, Ints, WordModel
from nmt.checking.conflicts import ANOTHER_TRANSLATION, corpus_conflicts
from nmt.checking.letter_model import letters_of, spelling_scores
from nmt.checking.placeholders import differing_spans
from nmt.checking.quantities import differing_numbers
from nmt.checking.variants import learn_spellings
from nmt.formats.core.format import Languages
from nmt.formats.corpora.pairs import Pair
from nmt.spans.protection import protect
from nmt.spans.respelling import read_text
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import base_language
from nmt.text.lengths import length_in_letters
from nmt.text.scripts import UNSPACED, has_letters, is_prose

FEWEST_PAIRS = 100  # from which the words of two languages can be learned at all
# A block of pairs shares one word model, which keeps time linear and memory bounded. The size
# counts the product of a pair's two lengths, in characters.
_BLOCK_SIZE, _WORK_IN_A_SECOND = 100e6, 18e6
_DOUBTFUL, _MIDDLING = 0.1, 0.35  # word scores, as shares of the corpus's median
_SHORT, _CONTRADICTED = 25, -2.0  # letters; and the score that so short a pair must fall below
_FEWEST_LETTERS = 12  # from which a text's language can be told
_FOREIGN_SPREADS, _FOREIGN_NATS = 6.0, 1.2  # below the usual score of a letter, both at once
_SWAPPED_NATS = 0.3
_UNSPACED = regex.compile(f"[{UNSPACED}]")


@dataclass(frozen=True)
class Finding:
    index: int  # of the pair
    fault: Fault
    score: float  # the lower, the worse
    other: int | None = None  # the index of the pair that the fault's detail ends by pointing to


@dataclass(frozen=True)
class SuspectCount:
    pairs: int
    is_exact: bool  # or estimated from one block of the corpus


@dataclass(frozen=True)
class _Scores:
    words: Floats  # (pairs)
    spelling: NDArray[np.float64]  # (language, side, pairs)
    model: WordModel  # of one block


@dataclass(frozen=True)
class WordEvidence:
    """What the pairs themselves teach about their two languages, and so about each other."""

    scores: list[float]  # for each pair, how well its words explain each other
    findings: dict[int, Finding]  # by index, of the pairs that are wrong as a whole


def learn_from_words(pairs: Sequence[Pair], progress: Callable[[float], object]) -> WordEvidence:
    """`progress` is given the share that is done."""
    distinct, distinct_index = _distinct(pairs)
    words = np.zeros(len(distinct))
    faults: dict[int, Fault] = {}
    shifts: dict[int, int] = {}
    if len(distinct) >= FEWEST_PAIRS:
        scores = _score(distinct, progress)
        words, faults = scores.words, dict(_by_scores(distinct, scores))
        is_low = words < _MIDDLING * max(float(np.median(words)), 1.0)
        shifts = shifted_stretches(pairs, is_low[distinct_index], scores.model)
    findings = {}
    for index, (pair, same) in enumerate(zip(pairs, distinct_index.tolist(), strict=True)):
        if shift := shifts.get(index):
            fault = Fault(FaultKind.SHIFTED, "its source fits the target on line")
            findings[index] = Finding(index, fault, -math.inf, index + shift)
        elif found := _plain_fault(pair) or faults.get(same):
            findings[index] = Finding(index, found, float(words[same]))
    return WordEvidence(words[distinct_index].tolist(), findings)


def corpus_findings(
    pairs: Sequence[Pair], indices: Iterable[int], evidence: WordEvidence, languages: Languages
) -> Iterator[Finding]:
    """Yield the worst fault of each suspect pair among those at `indices`."""
    distinct, distinct_index = _distinct(pairs)
    first_index = np.unique(distinct_index, True)[1]
    conflicts = corpus_conflicts(distinct, np.array(evidence.scores)[first_index])
    for index in indices:
        score, same = evidence.scores[index], int(distinct_index[index])
        if index in evidence.findings:
            yield evidence.findings[index]
        elif fault := _differences(pairs[index], languages):
            yield Finding(index, fault, score)
        elif same in conflicts:
            yield Finding(index, ANOTHER_TRANSLATION, score, int(first_index[conflicts[same]]))


def _distinct(pairs: Sequence[Pair]) -> tuple[list[Pair], Ints]:
    """Return each pair once, since a repeated one would vouch for itself; and where each went."""
    indices: dict[Pair, int] = {}
    places = np.array([indices.setdefault(pair, len(indices)) for pair in pairs], np.int64)
    return list(indices), places


def _differences(pair: Pair, languages: Languages) -> Fault | None:
    source, target = map(protect, pair)
    return differing_spans(source, target) or differing_numbers(source.text, target.text, languages)


def count_suspects(
    read: Callable[[], Iterable[Pair]], languages: Languages, seconds: float
) -> SuspectCount | None:
    """Count what `nmt check` lists in a corpus; or None, if that needs more time, or more pairs.

    No less than a whole block will do. Words learned from a smaller sample explain fewer pairs,
    and several times as many then look wrong.
    """
    work = sum(map(_work_of, read()))
    blocks = math.ceil(work / _BLOCK_SIZE)
    if work / blocks > seconds * _WORK_IN_A_SECOND:
        return None
    # The translations of one source stay together, so that their conflicts are found.
    pairs = [pair for pair in read() if zlib.crc32(pair[0].encode()) % blocks == 0]
    if len(set(pairs)) < FEWEST_PAIRS:
        return None
    one, other = learn_spellings(pairs)
    pairs = [(read_text(source, one), read_text(target, other)) for source, target in pairs]
    evidence = learn_from_words(pairs, lambda _: None)
    source, target = (code and base_language(code) for code in languages)
    found = corpus_findings(pairs, range(len(pairs)), evidence, (source, target))
    return SuspectCount(blocks * sum(1 for _ in found), is_exact=blocks == 1)


def _work_of(pair: Pair) -> int:
    return (min(len(pair[0]), LONGEST) + 30) * (min(len(pair[1]), LONGEST) + 30)


def _score(pairs: Sequence[Pair], progress: Callable[[float], object]) -> _Scores:
    blocks = math.ceil(sum(map(_work_of, pairs)) / _BLOCK_SIZE)
    words, spelling = np.zeros(len(pairs)), np.zeros((2, 2, len(pairs)))
    for start in range(blocks):
        # Spread over the corpus, so that no bad stretch of it fills a block and passes for normal.
        block = slice(start, None, blocks)
        model = WordModel(pairs[block])
        words[block], spelling[:, :, block] = model.scores, spelling_scores(pairs[block])
        progress((start + 1) / blocks)
    return _Scores(words, spelling, model)


def _by_scores(pairs: Sequence[Pair], scores: _Scores) -> Iterator[tuple[int, Fault]]:
    usual = max(float(np.median(scores.words)), 1.0)
    own = np.stack([scores.spelling[side, side] for side in (0, 1)])
    like_other = np.stack([scores.spelling[1 - side, side] for side in (0, 1)]) - own
    below = np.median(own, axis=1, keepdims=True) - own
    spread = 1.48 * np.median(abs(below), axis=1, keepdims=True)  # a robust standard deviation
    is_foreign = below > np.maximum(_FOREIGN_SPREADS * spread, _FOREIGN_NATS)
    is_swapped = (like_other > _SWAPPED_NATS).all(0)
    for index in np.flatnonzero(is_swapped | (scores.words < _MIDDLING * usual)).tolist():
        letters = [letters_of(side) for side in pairs[index]]
        if letters[0] == letters[1]:  # a name or a number, which is its own translation
            continue
        long_sides = [side for side in (0, 1) if len(letters[side]) >= _FEWEST_LETTERS]
        foreign = [side for side in long_sides if is_foreign[side, index]]
        # Words that occur nowhere else score 0, and a short pair may have no others.
        is_short = max(map(length_in_letters, letters)) < _SHORT
        is_doubtful = scores.words[index] < (_CONTRADICTED if is_short else _DOUBTFUL * usual)
        if is_swapped[index] and (long_sides or is_doubtful):
            yield index, Fault(FaultKind.SWAPPED)
        elif foreign and (is_doubtful or len(letters[foreign[0]]) > 3 * _FEWEST_LETTERS):
            side, other = ("source", "target")[:: 1 - 2 * foreign[0]]
            is_other = like_other[foreign[0], index] > _FOREIGN_NATS
            language = f"the {other}'s language" if is_other else "a third language"
            yield index, Fault(FaultKind.WRONG_LANGUAGE, f"the {side} looks like {language}")
        elif is_doubtful:
            yield index, Fault(FaultKind.NOT_A_TRANSLATION)


def _plain_fault(pair: Pair) -> Fault | None:
    if any(pair) and not all(pair):
        return Fault(FaultKind.EMPTY)
    if pair[0].casefold() != pair[1].casefold():
        return None
    words = [word for word in protect(pair[0]).text.split() if has_letters(word)]
    is_unspaced = sum(map(length_in_letters, words)) >= _SHORT and _UNSPACED.search(pair[0])
    if is_unspaced or is_prose(words):
        return Fault(FaultKind.COPY)
    return None
