"""Detect a translation that repeats itself, and search again with repeated n-grams blocked."""

from collections.abc import Hashable, Sequence

from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings
from nmt.search.steps import Found, Search, Steps

_NGRAM = 3  # tokens
_ALLOWED_REPEATS = 0.1  # the share of n-grams that may be repeats, beyond what the source explains


def search_without_loops(
    requests: Sequence[SearchRequest], settings: SearchSettings, progress: OnBatchDone = None
) -> Steps[Found]:
    """Search, and search again with repeats blocked for each translation that loops."""
    found = yield Search(requests, settings, progress)
    if settings.beam == 1:  # greedy search stays exact
        return found
    looping = [
        index
        for index, request in enumerate(requests)
        if is_loop(found[index][0].tokens, request.tokens)
    ]
    if looping:
        blocked = [requests[index]._replace(no_repeat=_NGRAM) for index in looping]
        for index, hypotheses in zip(looping, (yield Search(blocked, settings)), strict=True):
            found[index] = hypotheses
    return found


def is_loop(translation: Sequence[Hashable], source: Sequence[Hashable]) -> bool:
    """Return whether the translation repeats n-grams far more than its source does."""
    repeats = _repeat_share(translation)
    return repeats > _ALLOWED_REPEATS and repeats > _ALLOWED_REPEATS + 2 * _repeat_share(source)


def _repeat_share(tokens: Sequence[Hashable]) -> float:
    if len(set(tokens)) + _NGRAM > len(tokens) + 1:  # too few tokens come twice for a run to do so
        return 0.0
    runs = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return (len(tokens) - _NGRAM + 1 - len(runs)) / len(tokens)
