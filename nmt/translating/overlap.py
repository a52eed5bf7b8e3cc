"""Prepare and check one chunk of sentences while the engine searches for another.

The work on a chunk is a generator, which yields each search that it needs and is sent the result.
All Python runs in the caller's thread, so nothing competes for the GIL, and Ctrl-C is simple.
"""

from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import TypeVar

from nmt.engines.engine import Engine, PendingSearch
from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings

_CHUNKS_AT_ONCE = 3
_TEXTS_WITHOUT_OVERLAP = 20_000  # other engines need many, to make batches of similar length


@dataclass(frozen=True)
class Request:
    sources: list[list[int]]
    settings: SearchSettings
    progress: OnBatchDone = None


Outcome = TypeVar("Outcome")
Found = list[list[Hypothesis]]
Steps = Generator[Request, Found, Outcome]


def chunk_size(engine: Engine) -> int:
    return int(getattr(engine, "chunk_size", _TEXTS_WITHOUT_OVERLAP))


def run_chunks(engine: Engine, chunks: Iterable[Steps[list[Outcome]]]) -> list[Outcome]:
    """Run each chunk to its end, and return all their outcomes, in order."""
    start = getattr(engine, "start", None)
    outcomes: dict[int, list[Outcome]] = {}
    waiting: deque[tuple[int, Steps[list[Outcome]], Request, PendingSearch | None]] = deque()

    def advance(number: int, steps: Steps[list[Outcome]], found: Found | None) -> None:
        try:
            request = next(steps) if found is None else steps.send(found)
        except StopIteration as ending:
            outcomes[number] = ending.value
        else:
            waiting.append(
                (number, steps, request, start and start(request.sources, request.settings))
            )

    def finish_oldest() -> None:
        number, steps, request, pending = waiting.popleft()
        if pending:
            advance(number, steps, pending.result(request.progress))
        else:
            advance(
                number, steps, engine.search(request.sources, request.settings, request.progress)
            )

    try:
        for number, steps in enumerate(chunks):
            advance(number, steps, None)
            while len(waiting) >= (_CHUNKS_AT_ONCE if start else 1):
                finish_oldest()
        while waiting:
            finish_oldest()
    finally:
        for *_, pending in waiting:
            if pending:
                pending.cancel()
    return [outcome for number in sorted(outcomes) for outcome in outcomes[number]]
