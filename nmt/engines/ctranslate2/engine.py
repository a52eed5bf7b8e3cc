"""Run a model in CTranslate2's int8. No torch."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from nmt.engines.interface import Engine, Trace
from nmt.errors import NmtError, UsageError
from nmt.search.hypotheses import (
    FinishedHypotheses,
    Hypothesis,
    OnBatchDone,
    SearchRequest,
    SearchSettings,
)
from nmt.search.steps import Found
from nmt.store.cache import cached
from nmt.store.config import NOTES
from nmt.store.families.pretrained.vocabulary import require_libraries
from nmt.store.folder import ModelFolder
from nmt.system.cores import usable_cores
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END, output_text

log = logging.getLogger(__name__)

_CPU_BATCH, _GPU_BATCH = 32, 256
_GPU_BATCHES = 2  # one runs while the next is made ready
_BATCH_TOKENS = 64  # for each sentence of a full batch; longer ones go in smaller batches
_OTHER_ENGINES = "Use --engine native or --engine torch for that."


class CTranslate2Engine(Engine):
    can_trace = True

    def __init__(
        self,
        folder: ModelFolder,
        device: str,
        threads: int | None,
        open_other: Callable[[], Engine],
    ) -> None:
        """`open_other` gives an engine for states and attention, which CTranslate2 keeps hidden."""
        self._other = cache(open_other)
        if folder.in_transformers:
            require_libraries("ctranslate2", "transformers")
        try:
            import ctranslate2
        except ImportError as error:
            raise NmtError("This engine needs its library. Run: pip install ctranslate2") from error
        if device not in ("auto", "cpu", "cuda"):
            raise UsageError(f"CTranslate2 has no device {device!r}. Choose auto, cpu or cuda.")
        on_gpu = device != "cpu" and ctranslate2.get_cuda_device_count() > 0
        if device == "cuda" and not on_gpu:
            raise NmtError("CTranslate2 finds no cuda device here. Use --device cpu.")
        self.tokenizer = tokenizer = folder.load_tokenizer()
        self._ids = {piece: index for index, piece in enumerate(tokenizer.pieces)}
        self._banned = [[tokenizer.pieces[token]] for token in tokenizer.banned]
        if not folder.in_transformers:
            self._banned.append([PAD])  # which the conversion adds
        self._warn_once = cache(log.warning)
        self._positions = folder.config.architecture.table_positions
        path = converted(folder, ctranslate2.__version__)
        self._translator: Any = self._on_gpu(path, insist=device == "cuda") if on_gpu else None
        self._batch = _GPU_BATCH if self._translator else _CPU_BATCH
        self._batches_at_once = _GPU_BATCHES if self._translator else threads or usable_cores()
        if not self._translator:
            try:
                # With a worker to spare, one thread's sentence never waits for another's document.
                self._translator = _load(path, "cpu", self._batches_at_once + 1)
            except (RuntimeError, ValueError) as error:
                raise NmtError(f"Cannot load {path}: {error}. Delete that folder.") from error

    @property
    def _forced(self) -> list[str]:
        return [self.tokenizer.pieces[token] for token in self.tokenizer.forced]

    def _on_gpu(self, path: Path, insist: bool) -> Any:
        """Return the model on the GPU, or None if it cannot run there.

        CTranslate2 counts a GPU even if it lacks the CUDA libraries for it, which it loads only
        for the first translation.
        """
        try:
            translator = _load(path, "cuda", workers=1)
            translator.translate_batch([[END]], max_decoding_length=1)
        except (RuntimeError, ValueError) as error:
            problem = f"CTranslate2 cannot use the GPU ({error})"
            if insist:
                raise NmtError(f"{problem}. Use --engine torch, or --device cpu.") from error
            log.info(f"{problem}, so it runs on the CPU. --engine torch can use the GPU.")
            return None
        return translator

    def search(
        self,
        requests: Sequence[SearchRequest],
        settings: SearchSettings,
        progress: OnBatchDone = None,
    ) -> Found:
        if any(request.steering for request in requests):
            self._warn_once(
                f"CTranslate2 cannot steer its search, so it goes on unsteered. {_OTHER_ENGINES}"
            )
        max_length = self._positions - len(self._forced) - 1
        requests = [request.limit_to(max_length) for request in requests]
        batches = list(self._batches(requests))
        results: dict[int, list[Hypothesis]] = {}
        threads = ThreadPoolExecutor(self._batches_at_once)
        try:
            batched = ([requests[index] for index in batch] for batch in batches)
            searched = threads.map(partial(self._search_batch, settings=settings), batched)
            for batch, found in zip(batches, searched, strict=True):
                for index, each in zip(batch, found, strict=True):
                    results[index] = self._ranked(each, requests[index], settings)
                if progress:
                    progress(len(batch))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return [results[index] for index in range(len(requests))]

    def trace(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        *,
        scores: bool = True,
        states: bool = False,
        attention: bool = False,
    ) -> list[Trace]:
        if states or attention:
            other = self._other().with_tokenizer(self.tokenizer)
            return other.trace(sources, targets, scores=scores, states=states, attention=attention)
        tokenizer, forced = self.tokenizer, self._forced
        results = self._translator.score_batch(
            [[tokenizer.source_pieces[token] for token in ids] for ids in sources],
            # CTranslate2 adds the target's end token itself.
            [forced + [tokenizer.pieces[token] for token in ids[:-1]] for ids in targets],
            max_batch_size=self._batch,
            max_input_length=0,
        )
        return [Trace(result.log_probs[len(forced) :] if scores else None) for result in results]

    def _batches(self, requests: Sequence[SearchRequest]) -> Iterator[list[int]]:
        """Yield indices of requests of like length and equal rules, since a batch has one set."""
        by_rules = defaultdict(list)
        for index in sorted(range(len(requests)), key=lambda index: -len(requests[index].tokens)):
            by_rules[requests[index].allowed, requests[index].no_repeat].append(index)
        for order in by_rules.values():
            first = 0
            while first < len(order):
                longest = len(requests[order[first]].tokens)
                size = max(1, self._batch * _BATCH_TOKENS // max(longest, _BATCH_TOKENS))
                yield order[first : first + size]
                first += size

    def _search_batch(self, batch: list[SearchRequest], settings: SearchSettings) -> Any:
        pieces, forced = self.tokenizer.source_pieces, self._forced
        symbols = self.tokenizer.placeholders.items()
        not_allowed = [[symbol] for symbol, token in symbols if token not in batch[0].allowed]
        return self._translator.translate_batch(
            [[pieces[token] for token in request.tokens] for request in batch],
            target_prefix=[forced] * len(batch) if forced else None,
            beam_size=settings.beam,
            num_hypotheses=settings.beam,
            max_input_length=0,  # or it would truncate in silence
            min_decoding_length=len(forced) + 1,
            max_decoding_length=len(forced) + max(request.limit for request in batch) + 1,
            no_repeat_ngram_size=batch[0].no_repeat,
            suppress_sequences=self._banned + not_allowed,
            return_scores=True,
        )

    def _ranked(
        self, result: Any, request: SearchRequest, settings: SearchSettings
    ) -> list[Hypothesis]:
        """By our own rule, and each within its own sentence's limit."""
        finished = FinishedHypotheses(request, settings)
        for pieces, mean in zip(result.hypotheses, result.scores, strict=True):
            tokens = [self._ids[piece] for piece in pieces[len(self._forced) :][: request.limit]]
            text = output_text(self.tokenizer, tokens) if settings.n_best > 1 else tuple(tokens)
            total = mean * (len(self._forced) + len(tokens) + 1)  # a forced token counts as certain
            finished.add(tokens, total, text)
        return finished.best_first()


def converted(folder: ModelFolder, version: str) -> Path:
    """Return the model in CTranslate2's format. Only a conversion imports torch."""

    def convert_into(path: Path) -> None:
        from nmt.engines.ctranslate2.conversion import convert

        name = folder.hub_name or folder.path
        log.info(f"Converting {name} for CTranslate2, once, into {path.parents[1]}.")
        convert(folder, path, "int8")

    folder.weight_files()  # downloads them, if they are still on the hub
    files = [path for path in folder.files() if path.name != NOTES]
    return cached("ctranslate2", folder.path.resolve(), files, version, convert_into)


def _load(path: Path, device: str, workers: int) -> Any:
    import ctranslate2

    # In a thread of its own, because it lowers OpenMP's thread count for whichever creates it.
    with ThreadPoolExecutor(1) as other:
        return other.submit(
            ctranslate2.Translator,
            str(path),
            device,
            compute_type="int8",
            inter_threads=workers,
            intra_threads=1,
            max_queued_batches=-1,
        ).result()
