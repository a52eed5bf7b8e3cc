"""Run a model in CTranslate2's int8. No torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nmt.engines.ctranslate2.cache import converted
from nmt.errors import NmtError, UsageError
from nmt.search.hypotheses import Finished, Hypothesis, OnBatchDone, SearchSettings
from nmt.store.families.marian import POSITIONS
from nmt.store.folder import ModelFolder
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import output_text

_CPU_BATCH, _GPU_BATCH = 32, 256
_BATCH_TOKENS = 64  # for each sentence of a full batch; longer ones go in smaller batches


class CTranslate2Engine:
    def __init__(self, folder: ModelFolder, device: str, threads: int | None) -> None:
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
        self._banned = [[PAD], *([tokenizer.pieces[token]] for token in tokenizer.banned)]
        self._batch = _GPU_BATCH if on_gpu else _CPU_BATCH
        path = converted(folder, ctranslate2.__version__)
        # In a thread of its own, because it lowers OpenMP's thread count for whichever creates it.
        with ThreadPoolExecutor(1) as other:
            loading = other.submit(
                ctranslate2.Translator,
                str(path),
                "cuda" if on_gpu else "cpu",
                compute_type="int8",
                inter_threads=1 if on_gpu else threads or _cores(),
                intra_threads=1,
                max_queued_batches=-1,
            )
        try:
            self._translator = loading.result()
        except (RuntimeError, ValueError) as error:
            raise NmtError(f"Cannot load {path}: {error}. Delete that folder.") from error

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        pieces, started, first = self.tokenizer.source_pieces, [], 0
        while first < len(order):
            longest = len(sources[order[first]])
            size = max(1, self._batch * _BATCH_TOKENS // max(longest, _BATCH_TOKENS))
            batch, first = order[first : first + size], first + size
            pending = self._translator.translate_batch(
                [[pieces[token] for token in sources[index]] for index in batch],
                asynchronous=True,
                beam_size=settings.beam,
                num_hypotheses=settings.beam,
                max_input_length=0,  # or it would truncate in silence
                max_decoding_length=min(settings.limit(longest) + 1, POSITIONS),
                no_repeat_ngram_size=settings.no_repeat,
                suppress_sequences=self._banned,
                return_scores=True,
            )
            started.append((batch, pending))
        results: dict[int, list[Hypothesis]] = {}
        for batch, pending in started:
            for index, each in zip(batch, pending, strict=True):
                results[index] = self._ranked(each.result(), len(sources[index]), settings)
            if progress:
                progress(len(batch))
        return [results[index] for index in range(len(sources))]

    def _ranked(self, result: Any, length: int, settings: SearchSettings) -> list[Hypothesis]:
        """By our own rule, and each within its own sentence's limit."""
        finished = Finished(length, settings)
        for pieces, mean in zip(result.hypotheses, result.scores, strict=True):
            tokens = [self._ids[piece] for piece in pieces[: finished.limit]]
            cut_off, blocked = len(tokens) == finished.limit, settings.no_repeat > 0
            text = output_text(self.tokenizer, tokens) if settings.n_best > 1 else tuple(tokens)
            finished.add(Hypothesis(tokens, mean * (len(tokens) + 1), cut_off, blocked), text)
        return finished.best_first()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
