"""Hand the compiled search its sentences, and share them among threads."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from nmt.engines.interface import Engine, PendingSearch, Trace
from nmt.engines.native import _core, tracing
from nmt.engines.native.weights import OUT_OF_MEMORY, model_of
from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.search.hypotheses import (
    DEFAULT_BEAM,
    IMPOSSIBLE,
    FinishedHypotheses,
    Hypothesis,
    OnBatchDone,
    SearchRequest,
    SearchSettings,
)
from nmt.search.steering import Steer, Steering, steers_of
from nmt.search.steps import Found
from nmt.store.folder import ModelFolder
from nmt.system.cores import usable_cores
from nmt.tokenization.tokenizer import Tokenizer, output_text

# A hypothesis this many nats behind its sentence's best is dropped. A wider beam allows more.
MARGIN = 1.75

_ALLOWED, _BANNED, _ONLY_COPIED = range(3)  # as in output.h
_MAX_SOURCE_LENGTH, _MAX_TARGET_LENGTH = 1 << 14, 1 << 16  # as in search.h
_FEWEST_SENTENCES, _MOST_ROWS = 6, 192  # of one thread's batch
_CACHE_BYTES = 400e6  # of its keys and values, if every hypothesis ran to its length limit
_LARGE_MODEL = 10e6  # weights
_WORTH_A_THREAD = 30e6  # weights times source tokens; less takes under a millisecond
_SECONDS_OF_WAITING = 0.1  # at a time, since on Windows Ctrl-C does not end a wait


class _Job(NamedTuple):
    """One compiled search, of requests that share their rules."""

    search: "_core.Search"
    helpers: list[Future[None]]
    requests: dict[int, SearchRequest]  # by their index in the call, in the search's order


class NativeEngine(Engine):
    """Searches with an 8-bit copy of the weights, which all its threads share."""

    chunks_at_once = 3
    can_trace = can_steer = True

    def __init__(
        self,
        architecture: Architecture,
        model: "_core.Model",
        tokenizer: Tokenizer,
        threads: int | None = None,
    ) -> None:
        self.architecture, self._model, self.tokenizer = architecture, model, tokenizer
        self.threads = threads or usable_cores()
        # Small chunks overlap better with Python's work. Beside a large model's, that is little.
        self.chunk_size = self.threads * (64 if architecture.parameters < _LARGE_MODEL else 256)
        self._symbols = frozenset(tokenizer.placeholders.values())
        self._usual_rules = self._token_rules(dict.fromkeys(self._symbols, _ONLY_COPIED))
        # The thread that asks for a result works too, so it needs one helper fewer.
        self._helpers = ThreadPoolExecutor(max(self.threads - 1, 1), "nmt-search")

    @classmethod
    def load(cls, folder: ModelFolder, threads: int | None) -> "NativeEngine":
        tokenizer = folder.load_tokenizer()
        return cls(folder.config.architecture, model_of(folder), tokenizer, threads)

    @property
    def _max_length(self) -> int:
        if self.architecture.follows_paper:
            return _MAX_TARGET_LENGTH
        return self.architecture.table_positions - 1 - len(self.tokenizer.forced)

    def search(
        self,
        requests: Sequence[SearchRequest],
        settings: SearchSettings,
        progress: OnBatchDone = None,
    ) -> Found:
        return self.start(requests, settings).result(progress)

    def trace(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        *,
        scores: bool = True,
        states: bool = False,
        attention: bool = False,
    ) -> list[Trace]:
        model, shape, forced = self._model, self.architecture, self.tokenizer.forced
        wanted = {"scores": scores, "states": states, "attention": attention}
        return tracing.trace(model, shape, forced, sources, targets, self.threads, **wanted)

    def start(self, requests: Sequence[SearchRequest], settings: SearchSettings) -> PendingSearch:
        """Set the helper threads to work on these requests, and return at once."""
        pending = self._start(requests, settings)
        if settings.n_best == 1:
            return pending

        def result(progress: OnBatchDone) -> Found:
            pairs = zip(requests, pending.result(progress), strict=True)
            return [self._distinct(request, found, settings) for request, found in pairs]

        return PendingSearch(result, pending.cancel)

    def _start(self, requests: Sequence[SearchRequest], settings: SearchSettings) -> PendingSearch:
        # One compiled search has one table of allowed tokens, in which a symbol may be allowed
        # "where the source has it". Usually that covers every request, so there is one job.
        by_rules: defaultdict[tuple[bytes, int], dict[int, SearchRequest]] = defaultdict(dict)
        max_length = self._max_length
        # Longest first, so that the threads end together on short sentences.
        for index in sorted(range(len(requests)), key=lambda index: -len(requests[index].tokens)):
            request, rules = requests[index].limit_to(max_length), self._usual_rules
            if request.allowed != self._symbols.intersection(request.tokens):
                rules = self._token_rules(dict.fromkeys(self._symbols - request.allowed, _BANNED))
            by_rules[rules, request.no_repeat][index] = request
        jobs: list[_Job] = []
        try:
            for (rules, no_repeat), alike in by_rules.items():
                self._add_job(jobs, alike, rules, no_repeat, settings)
        except BaseException:
            _cancel(jobs)
            raise
        return PendingSearch(partial(_results, jobs), partial(_cancel, jobs))

    def _token_rules(self, for_symbols: dict[int, int]) -> bytes:
        rules = bytearray([_ALLOWED]) * self.architecture.vocabulary
        for token, rule in (for_symbols | dict.fromkeys(self.tokenizer.banned, _BANNED)).items():
            rules[token] = rule
        return bytes(rules)

    def _add_job(
        self,
        jobs: list[_Job],
        longest_first: dict[int, SearchRequest],
        rules: bytes,
        no_repeat: int,
        settings: SearchSettings,
    ) -> None:
        sources = [request.tokens for request in longest_first.values()]
        limits = [request.limit for request in longest_first.values()]
        longest = len(sources[0])
        if longest > _MAX_SOURCE_LENGTH:
            raise NmtError(
                f"A sentence has {longest:,} tokens, and the limit is {_MAX_SOURCE_LENGTH:,}. "
                "Lower max_source_length in the model's config.json."
            )
        tokens = sum(map(len, sources))
        work = self.architecture.parameters * tokens
        threads = max(1, min(self.threads, len(sources), int(work / _WORTH_A_THREAD)))
        batch = self._batch_size(settings.beam, tokens // len(sources), longest, max(limits))
        batch = min(batch, math.ceil(len(sources) / threads))
        margin = MARGIN + max(0, math.log(settings.beam / DEFAULT_BEAM))
        if settings.is_exact and settings.beam > 1:  # no margin can change greedy search
            margin = math.inf
        search = _core.new_search(
            self._model,
            sources,
            limits,
            tuple(_taking_bytes(request.steering) for request in longest_first.values()),
            list(self.tokenizer.forced),
            (self.tokenizer.end, rules, no_repeat, margin),
            (settings.beam, settings.n_best, settings.length_ratio, settings.length_penalty, batch),
        )
        jobs.append(job := _Job(search, [], longest_first))
        job.helpers.extend(
            self._helpers.submit(_core.work, search, None) for _ in range(threads - 1)
        )

    def _batch_size(self, beam: int, length: int, longest: int, limit: int) -> int:
        """Return how many sentences of about this length a thread should work on at once.

        A step reads the decoder's weights once, and each sentence's keys and values. More sentences
        share the first cost, but push each other out of the processor's cache.
        """
        shape, decoder = self.architecture, self.architecture.stack("decoder")
        all_heads = decoder.heads * decoder.head_size
        layer_rows = 6 * all_heads + (2 + shape.variant.gated) * decoder.feed_forward
        weights = (decoder.layers * layer_rows + shape.vocabulary) * shape.width
        position_bytes = 4 * all_heads * decoder.layers  # a key and a value, in 16 bits
        balanced = max(_FEWEST_SENTENCES, 2 * weights // ((1 + beam) * length * position_bytes))
        most_bytes = (2 * longest + beam * limit) * position_bytes
        return max(1, min(balanced, _MOST_ROWS // beam, int(_CACHE_BYTES / most_bytes)))

    def _distinct(
        self, request: SearchRequest, found: list[Hypothesis], settings: SearchSettings
    ) -> list[Hypothesis]:
        """Keep one of the hypotheses that spell the same text. If too few are left, search on."""
        asked = settings.n_best
        while True:
            finished = FinishedHypotheses(request.limit_to(self._max_length), settings)
            for each in found:
                text = output_text(self.tokenizer, each.tokens)
                finished.add(each.tokens, each.log_probability, text)
            if len(finished.ranked) >= settings.n_best or len(found) < asked:
                return finished.best_first()
            asked = len(found) + settings.n_best - len(finished.ranked)
            (found,) = self._start([request], replace(settings, n_best=asked)).result(None)


def _taking_bytes(steering: Steering | None) -> Callable[[list[int], bytes], list[Steer]] | None:
    """Return the steering as the compiled search calls it."""
    if steering is None:
        return None
    return lambda tokens, state: steers_of(steering, tokens, tracing.as_array(state, -1))


def _results(jobs: list[_Job], progress: OnBatchDone) -> Found:
    """Join in the work, and return each request's hypotheses once it is all done."""
    try:
        for job in jobs:
            _finish(job, progress)
    except BaseException as error:
        _cancel(jobs)
        if isinstance(error, MemoryError):
            raise NmtError(OUT_OF_MEMORY) from error
        raise
    results: Found = [[]] * sum(len(job.requests) for job in jobs)
    for search, _, requests in jobs:
        for (index, request), found in zip(requests.items(), _core.results(search), strict=True):
            limit, blocked = request.limit, request.no_repeat > 0
            hypotheses = [
                Hypothesis(ids, total, len(ids) == limit, blocked) for ids, total in found
            ]
            results[index] = hypotheses or [Hypothesis([], IMPOSSIBLE)]
    return results


def _finish(job: _Job, progress: OnBatchDone) -> None:
    reported = 0

    def report(finished: int) -> None:
        nonlocal reported
        if progress and finished > reported:
            progress(finished - reported)
        reported = finished

    _core.work(job.search, report)
    for helper in job.helpers:
        if not helper.cancel():  # it may still be waiting behind another search
            while wait([helper], _SECONDS_OF_WAITING).not_done:
                pass
            helper.result()
    report(len(job.requests))


def _cancel(jobs: list[_Job]) -> None:
    for job in jobs:
        _core.cancel(job.search)
