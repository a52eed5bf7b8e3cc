"""Hand the compiled search its sentences, and share them among threads."""

import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from nmt.engines.native import _core
from nmt.errors import NmtError, UsageError
from nmt.model.architecture import ACTIVATIONS, Architecture
from nmt.search.hypotheses import (
    DEFAULT_BEAM,
    FinishedHypotheses,
    Hypothesis,
    OnBatchDone,
    SearchSettings,
)
from nmt.store.config import RESTORE
from nmt.store.folder import ModelFolder
from nmt.store.tensors import StoredTensor, require_shapes
from nmt.system.cores import usable_cores
from nmt.tokenization.tokenizer import Tokenizer, output_text

if TYPE_CHECKING:
    from concurrent.futures import Future

# A hypothesis this many nats behind its sentence's best is dropped. A wider beam allows more.
MARGIN = 1.75
KERNELS_VARIABLE = "NMT_KERNELS"

_BANNED, _ONLY_COPIED = 1, 2  # as in output.h
_MAX_SOURCE_LENGTH, _MAX_TARGET_LENGTH = 1 << 14, 1 << 16  # as in search.h
_FEWEST_SENTENCES, _MOST_ROWS = 6, 192  # of one thread's batch
_CACHE_BYTES = 400e6  # of its keys and values, if every hypothesis ran to its length limit
_LARGE_MODEL = 10e6  # weights
_WORTH_A_THREAD = 30e6  # weights times source tokens; less takes under a millisecond
_SECONDS_OF_WAITING = 0.1  # at a time, since on Windows Ctrl-C does not end a wait
_OVERFLOWED = -1e9  # if a model's numbers overflow, it gives a blank with this log-probability
_OUT_OF_MEMORY = "Out of memory. Free some, or use a smaller --beam or fewer --threads."


class NativeEngine:
    """Searches with its own 8-bit copy of the weights, which all its threads share."""

    def __init__(
        self,
        architecture: Architecture,
        tensors: Mapping[str, StoredTensor],
        tokenizer: Tokenizer,
        threads: int | None = None,
        name: object = "The model",
    ) -> None:
        """`name` says where the tensors came from, for errors."""
        self.architecture, self.tokenizer = architecture, tokenizer
        self.kernels, self.threads = _chosen_kernels(), threads or usable_cores()
        # Small chunks overlap better with Python's work. Beside a large model's, that is little.
        self.chunk_size = self.threads * (64 if architecture.parameters < _LARGE_MODEL else 256)
        self._model = _load(architecture, tensors, self.kernels, name)
        rules = bytearray(architecture.vocabulary)
        for tokens, rule in (
            (tokenizer.placeholders.values(), _ONLY_COPIED),
            (tokenizer.banned, _BANNED),
        ):
            for token in tokens:
                rules[token] = rule
        self._rules = bytes(rules)
        # The thread that asks for a result works too, so it needs one helper fewer.
        self._helpers = ThreadPoolExecutor(max(self.threads - 1, 1), "nmt-search")

    @classmethod
    def load(cls, folder: ModelFolder, threads: int | None) -> "NativeEngine":
        tokenizer, tensors = folder.load_tokenizer(), folder.load_tensors()
        return cls(folder.config.architecture, tensors, tokenizer, threads, folder.weights_file())

    def with_tokenizer(self, tokenizer: Tokenizer) -> "NativeEngine":
        view = copy(self)
        view.tokenizer = tokenizer
        return view

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        return self.start(sources, settings).result(progress)

    def start(self, sources: Sequence[list[int]], settings: SearchSettings) -> "StartedSearch":
        """Set the helper threads to work on these sources, and return at once."""
        # Longest first, so that the threads end together on short sentences.
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        longest = len(sources[order[0]]) if order else 1
        if longest > _MAX_SOURCE_LENGTH:
            raise NmtError(
                f"A sentence has {longest:,} tokens, and the limit is {_MAX_SOURCE_LENGTH:,}. "
                "Lower max_source_length in the model's config.json."
            )
        limits = [min(settings.limit(len(sources[index])), _MAX_TARGET_LENGTH) for index in order]
        tokens = sum(map(len, sources))
        work = self.architecture.parameters * tokens
        threads = max(1, min(self.threads, len(sources), int(work / _WORTH_A_THREAD)))
        batch = self._batch_size(settings, tokens // len(sources) if tokens else 1, longest)
        batch = min(batch, math.ceil(len(sources) / threads) or 1)
        margin = MARGIN + max(0, math.log(settings.beam / DEFAULT_BEAM))
        if settings.is_exact and settings.beam > 1:  # no margin can change greedy search
            margin = math.inf
        search = _core.new_search(
            self._model,
            [sources[index] for index in order],
            limits,
            (
                self.tokenizer.end,
                self._rules,
                settings.no_repeat,
                margin,
            ),
            (settings.beam, settings.n_best, settings.length_ratio, settings.length_penalty, batch),
        )
        try:
            helpers = [self._helpers.submit(_core.work, search, None) for _ in range(threads - 1)]
        except BaseException:
            _core.cancel(search)
            raise
        return StartedSearch(self, search, helpers, sources, settings, order, limits)

    def _batch_size(self, settings: SearchSettings, length: int, longest: int) -> int:
        """Return how many sentences of about this length a thread should work on at once.

        A step reads the decoder's weights once, and each sentence's keys and values. More sentences
        share the first cost, but push each other out of the processor's cache.
        """
        shape, beam = self.architecture, settings.beam
        layer_weights = shape.width * (6 * shape.width + 2 * shape.feed_forward)
        weights = shape.decoder_layers * layer_weights + shape.vocabulary * shape.width
        position_bytes = 8 * shape.width * shape.decoder_layers
        balanced = max(_FEWEST_SENTENCES, 2 * weights // ((1 + beam) * length * position_bytes))
        most_bytes = (2 * longest + beam * settings.limit(longest)) * position_bytes
        return max(1, min(balanced, _MOST_ROWS // beam, int(_CACHE_BYTES / most_bytes)))


class StartedSearch:
    def __init__(
        self,
        engine: NativeEngine,
        search: "_core.Search",
        helpers: list["Future[None]"],
        sources: Sequence[list[int]],
        settings: SearchSettings,
        order: list[int],
        limits: list[int],
    ) -> None:
        """`order` has the index in `sources` of each of the search's sentences."""
        self._engine, self._search, self._helpers = engine, search, helpers
        self._sources, self._settings, self._order, self._limits = sources, settings, order, limits

    def result(self, progress: OnBatchDone = None) -> list[list[Hypothesis]]:
        """Join in the work, and return each source's hypotheses once it is all done."""
        results = self._hypotheses(progress)
        if self._settings.n_best > 1:
            return list(map(self._distinct, self._sources, results))
        return results

    def _hypotheses(self, progress: OnBatchDone = None) -> list[list[Hypothesis]]:
        self._finish(progress)
        results: list[list[Hypothesis]] = [[]] * len(self._order)
        blocked = self._settings.no_repeat > 0
        for index, limit, found in zip(
            self._order, self._limits, _core.results(self._search), strict=True
        ):
            hypotheses = [
                Hypothesis(ids, total, len(ids) == limit, blocked) for ids, total in found
            ]
            results[index] = hypotheses or [Hypothesis([], _OVERFLOWED)]
        return results

    def cancel(self) -> None:
        _core.cancel(self._search)

    def _finish(self, progress: OnBatchDone) -> None:
        reported = 0

        def report(finished: int) -> None:
            nonlocal reported
            if progress and finished > reported:
                progress(finished - reported)
            reported = finished

        try:
            _core.work(self._search, report)
            for helper in self._helpers:
                if not helper.cancel():  # it may still be waiting behind another search
                    while wait([helper], _SECONDS_OF_WAITING).not_done:
                        pass
                    helper.result()
        except BaseException as error:
            self.cancel()
            if isinstance(error, MemoryError):
                raise NmtError(_OUT_OF_MEMORY) from error
            raise
        report(len(self._order))

    def _distinct(self, source: list[int], hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """Keep one of the hypotheses that spell the same text. If too few are left, search on."""
        settings, engine = self._settings, self._engine
        asked = settings.n_best
        while True:
            finished = FinishedHypotheses(len(source), settings)
            for hypothesis in hypotheses:
                finished.add(hypothesis, output_text(engine.tokenizer, hypothesis.tokens))
            if len(finished.ranked) >= settings.n_best or len(hypotheses) < asked:
                return finished.best_first()
            asked = len(hypotheses) + settings.n_best - len(finished.ranked)
            (hypotheses,) = engine.start([source], replace(settings, n_best=asked))._hypotheses()


def _chosen_kernels() -> str:
    usable, asked = _core.kernels(), os.environ.get(KERNELS_VARIABLE)
    if asked and asked not in usable:
        raise UsageError(
            f"{KERNELS_VARIABLE} is {asked}, but this processor runs: {', '.join(usable)}."
        )
    return asked or usable[0]


def _load(
    shape: Architecture, tensors: Mapping[str, StoredTensor], kernels: str, name: object
) -> "_core.Model":
    require_shapes(tensors, shape, name)
    fields = (
        shape.vocabulary,
        shape.source_vocabulary,
        shape.encoder_layers,
        shape.decoder_layers,
        shape.width,
        shape.feed_forward,
        shape.heads,
        ACTIVATIONS.index(shape.activation),
        shape.sinusoids == "halves",
        shape.start_vector,
    )
    try:
        return _core.load_model(fields, tensors, kernels)
    except ValueError as error:
        raise NmtError(f"{name} cannot be used: {error}. {RESTORE}") from error
    except MemoryError as error:
        raise NmtError(_OUT_OF_MEMORY) from error
