"""What every engine offers."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings
from nmt.search.steps import Found, Outcome, Steps
from nmt.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Trace(NamedTuple):
    """What the model computes as it predicts each token of a target; None unless asked for.

    Row i belongs to the step that predicts token i, and so reads token i - 1. Forced tokens have
    no rows.
    """

    scores: list[float] | None = None  # log-probabilities
    states: "NDArray[np.float32] | None" = None  # (target, width), as the output layer reads them
    attention: "NDArray[np.float32] | None" = None  # (target, layers, heads, source)


class PendingSearch(NamedTuple):
    result: Callable[[OnBatchDone], Found]
    cancel: Callable[[], None]


class Engine(ABC):
    """Requests in, hypotheses out. `tests/engines/test_every_*.py` are the contract."""

    tokenizer: Tokenizer
    chunk_size = 20_000  # lines to ask for at a time; many, to make batches of similar length
    chunks_at_once = 1  # more if `start` searches in the background
    can_trace = False  # whether it has `trace`
    can_steer = False  # whether a search heeds its `steering`

    @abstractmethod
    def search(
        self,
        requests: Sequence[SearchRequest],
        settings: SearchSettings,
        progress: OnBatchDone = None,
    ) -> Found:
        """Return at least one hypothesis for each request, best first. Safe in several threads."""

    def trace(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        *,
        scores: bool = True,
        states: bool = False,
        attention: bool = False,
    ) -> list[Trace]:
        """Run the model over given pairs. Both sides close with the end token.

        To trace a translation that a search found, pass it back as a target.
        """
        raise NotImplementedError(f"{type(self).__name__} cannot trace.")

    def score(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]]
    ) -> list[list[float]]:
        """Return the log-probability of each target token. Both sides close with the end token."""
        return [trace.scores or [] for trace in self.trace(sources, targets)]

    def start(self, requests: Sequence[SearchRequest], settings: SearchSettings) -> PendingSearch:
        """Return at once. Unless an engine overrides this, the search runs in `result`."""
        return PendingSearch(partial(self.search, requests, settings), cancel=lambda: None)

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        """Return an engine that shares these weights, for another of the model's directions."""
        view = copy(self)
        view.tokenizer = tokenizer
        return view

    def make_requests(
        self, sources: Iterable[list[int]], settings: SearchSettings
    ) -> list[SearchRequest]:
        """Give each source the usual rules: twice its expected length, and only its own symbols."""
        symbols = frozenset(self.tokenizer.placeholders.values())
        stretch = 2 * max(settings.length_ratio, 1.0)
        return [
            SearchRequest(tokens, int(stretch * len(tokens)) + 10, symbols.intersection(tokens))
            for tokens in sources
        ]

    def run(self, *chunks: Steps[list[Outcome]]) -> list[Outcome]:
        """Make the searches that each chunk of work asks for, and return all outcomes, in order.

        One chunk is prepared or checked while the engine searches for another. All Python runs in
        the caller's thread, so nothing competes for the GIL, and Ctrl-C is simple.
        """
        outcomes: list[list[Outcome]] = [[] for _ in chunks]
        waiting: deque[tuple[int, PendingSearch, OnBatchDone]] = deque()

        def advance(number: int, found: Found | None) -> None:
            try:
                search = next(chunks[number]) if found is None else chunks[number].send(found)
            except StopIteration as ending:
                outcomes[number] = ending.value
            else:
                pending = self.start(search.requests, search.settings)
                waiting.append((number, pending, search.progress))

        def finish_until(left: int) -> None:
            while len(waiting) > left:
                number, pending, progress = waiting.popleft()
                advance(number, pending.result(progress))

        try:
            for number in range(len(chunks)):
                advance(number, None)
                finish_until(self.chunks_at_once - 1)
            finish_until(0)
        finally:
            for _, pending, _ in waiting:
                pending.cancel()
        return [outcome for chunk in outcomes for outcome in chunk]
