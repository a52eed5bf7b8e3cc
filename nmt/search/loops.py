"""Notice a translation that goes round in circles, and search again with repeats ruled out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings

Search = Callable[[Sequence[list[int]], SearchSettings, OnBatchDone], list[list[Hypothesis]]]

_RUN = 3  # tokens
_ALLOWED = 0.1  # the share of runs that may be repeats, beyond what the source explains


def search_without_loops(
    search: Search,
    sources: Sequence[list[int]],
    settings: SearchSettings,
    progress: OnBatchDone = None,
) -> list[list[Hypothesis]]:
    """As `search`. Greedy search is left exact."""
    results = search(sources, settings, progress)
    if settings.beam == 1:
        return results
    looping = [
        index for index, found in enumerate(results) if is_loop(found[0].tokens, sources[index])
    ]
    if not looping:
        return results
    again = search([sources[index] for index in looping], replace(settings, no_repeat=_RUN), None)
    for index, found in zip(looping, again, strict=True):
        results[index] = found
    return results


def is_loop(translation: Sequence[Hashable], source: Sequence[Hashable]) -> bool:
    repeats = _repeats(translation)
    return repeats > _ALLOWED and repeats > _ALLOWED + 2 * _repeats(source)


def _repeats(tokens: Sequence[Hashable]) -> float:
    if len(set(tokens)) == len(tokens):
        return 0.0
    runs = list(zip(*(tokens[start:] for start in range(_RUN)), strict=False))
    return (len(runs) - len(set(runs))) / len(tokens)
