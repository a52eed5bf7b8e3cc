"""The counts behind BLEU and chrF, line by line, so that any sample of lines can be scored.

sacreBLEU's own significance tests use two private methods for this. They are the fast way. With a
version of sacreBLEU that lacks them, its public functions are used instead.
"""

import string
from collections import Counter
from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.helpers import extract_all_char_ngrams, extract_word_ngrams

_PUNCTUATION = set(string.punctuation)


def _has_private_methods(metric: BLEU | CHRF) -> bool:
    names = "_extract_corpus_statistics", "_compute_score_from_stats"
    return all(hasattr(metric, name) for name in names)


def count_lines(
    metric: BLEU | CHRF, hypotheses: Sequence[str], references: Sequence[Sequence[str]]
) -> list[list[int]]:
    """Return each line's counts.

    `references` has a list for each line. `metric` must have been built with the same references.

    BLEU's counts are the two lengths, then the matching and the total n-grams of each order.
    chrF's are, for each order, the n-grams of the hypothesis, of the reference, and of both.
    """
    if _has_private_methods(metric):
        return list(metric._extract_corpus_statistics(hypotheses, None))
    lines = zip(hypotheses, references, strict=True)
    if isinstance(metric, CHRF):
        return [_chrf_counts(metric, hypothesis, choices) for hypothesis, choices in lines]
    scores = (metric.corpus_score([line], [[each] for each in choices]) for line, choices in lines)
    return [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores]


def score_counts(metric: BLEU | CHRF, counts: list[int]) -> float:
    if _has_private_methods(metric):
        return float(metric._compute_score_from_stats(counts).score)
    if isinstance(metric, CHRF):
        return _chrf(counts, metric.beta)
    length, reference_length, *ngrams = counts
    matches, totals = ngrams[: metric.max_ngram_order], ngrams[metric.max_ngram_order :]
    return BLEU.compute_bleu(matches, totals, length, reference_length, metric.smooth_method).score


def _chrf_counts(metric: CHRF, hypothesis: str, references: Sequence[str]) -> list[int]:
    """Return chrF's counts against the reference that gives the best score."""
    written, choices = _ngrams(metric, hypothesis), []
    for reference in references:
        counts = []
        for ours, theirs in zip(written, _ngrams(metric, reference), strict=True):
            counts += [ours.total() if theirs else 0, theirs.total(), (ours & theirs).total()]
        choices.append(counts)
    return max(choices, key=lambda counts: _chrf(counts, metric.beta))


def _ngrams(metric: CHRF, text: str) -> list[Counter[str]]:
    words = [part for word in text.split() for part in _split_punctuation(word)]
    word_ngrams = [extract_word_ngrams(words, n) for n in range(1, metric.word_order + 1)]
    return [*extract_all_char_ngrams(text, metric.char_order), *word_ngrams]


def _split_punctuation(word: str) -> list[str]:
    """Split one punctuation mark off a word, as chrF++ does: from its end, or else its start."""
    if len(word) > 1 and word[-1] in _PUNCTUATION:
        return [word[:-1], word[-1]]
    if len(word) > 1 and word[0] in _PUNCTUATION:
        return [word[0], word[1:]]
    return [word]


def _chrf(counts: list[int], beta: float) -> float:
    """Return the F-score of the mean precision and recall, over the orders that both sides have."""
    orders = zip(counts[0::3], counts[1::3], counts[2::3], strict=True)
    rates = [(both / ours, both / theirs) for ours, theirs, both in orders if ours and theirs]
    precision, recall = (sum(rate[side] for rate in rates) / max(len(rates), 1) for side in (0, 1))
    if not precision + recall:
        return 0.0
    return 100 * (1 + beta**2) * precision * recall / (beta**2 * precision + recall)
