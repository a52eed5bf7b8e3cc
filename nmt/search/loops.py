"""Detect a translation that repeats itself, and search again with repeated n-grams blocked."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings

Search = Callable[[Sequence[list[int]], SearchSettings, OnBatchDone], list[list[Hypothesis]]]

_NGRAM = 3  # tokens
_ALLOWED_REPEATS = 0.1  # the share of n-grams that may be repeats, beyond what the source explains


def search_without_loops(
    search: Search,
    sources: Sequence[list[int]],
    settings: SearchSettings,
    progress: OnBatchDone = None,
) -> list[list[Hypothesis]]:
    """Run `search`, and run it again with repeats blocked for each translation that loops."""
    results = search(sources, settings, progress)
    if indices := looping(sources, results, settings):
        again = search([sources[index] for index in indices], with_repeats_blocked(settings), None)
        for index, found in zip(indices, again, strict=True):
            results[index] = found
    return results


def looping(
    sources: Sequence[list[int]], results: list[list[Hypothesis]], settings: SearchSettings
) -> list[int]:
    """Return the indices of the results to search again. Greedy search stays as it is."""
    if settings.beam == 1:
        return []
    return [
        index for index, found in enumerate(results) if is_loop(found[0].tokens, sources[index])
    ]


def with_repeats_blocked(settings: SearchSettings) -> SearchSettings:
    return replace(settings, no_repeat=_NGRAM)


def is_loop(translation: Sequence[Hashable], source: Sequence[Hashable]) -> bool:
    """Return whether the translation repeats n-grams far more than its source does."""
    repeats = _repeat_share(translation)
    return repeats > _ALLOWED_REPEATS and repeats > _ALLOWED_REPEATS + 2 * _repeat_share(source)


def _repeat_share(tokens: Sequence[Hashable]) -> float:
    if len(set(tokens)) + _NGRAM > len(tokens) + 1:  # too few tokens come twice for a run to do so
        return 0.0
    runs = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return (len(tokens) - _NGRAM + 1 - len(runs)) / len(tokens)
