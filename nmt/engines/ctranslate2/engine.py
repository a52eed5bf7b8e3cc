"""Run a model in CTranslate2's int8. No torch."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nmt.errors import NmtError, UsageError
from nmt.search.hypotheses import FinishedHypotheses, Hypothesis, OnBatchDone, SearchSettings
from nmt.store.cache import cached
from nmt.store.config import NOTES
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.families.pretrained.vocabulary import require_libraries
from nmt.store.folder import ModelFolder
from nmt.system.cores import usable_cores
from nmt.tokenization.marian import PAD
from nmt.tokenization.tokenizer import END, Tokenizer, output_text

log = logging.getLogger(__name__)

_CPU_BATCH, _GPU_BATCH = 32, 256
_GPU_BATCHES = 2  # one runs while the next is made ready
_BATCH_TOKENS = 64  # for each sentence of a full batch; longer ones go in smaller batches


class CTranslate2Engine:
    def __init__(self, folder: ModelFolder, device: str, threads: int | None) -> None:
        if isinstance(folder, PretrainedFolder):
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
        if not isinstance(folder, PretrainedFolder):
            self._banned.append([PAD])  # which the conversion adds
        self._positions = folder.positions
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

    def with_tokenizer(self, tokenizer: Tokenizer) -> "CTranslate2Engine":
        view = copy(self)
        view.tokenizer = tokenizer
        return view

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
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        max_length = self._positions - len(self._forced) - 1
        settings = replace(settings, max_length=min(settings.max_length, max_length))
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        batches, first = [], 0
        while first < len(order):
            longest = len(sources[order[first]])
            size = max(1, self._batch * _BATCH_TOKENS // max(longest, _BATCH_TOKENS))
            batches.append(order[first : first + size])
            first += size
        results: dict[int, list[Hypothesis]] = {}
        threads = ThreadPoolExecutor(self._batches_at_once)
        try:
            batched = ([sources[index] for index in batch] for batch in batches)
            searched = threads.map(partial(self._search_batch, settings=settings), batched)
            for batch, found in zip(batches, searched, strict=True):
                for index, each in zip(batch, found, strict=True):
                    results[index] = self._ranked(each, len(sources[index]), settings)
                if progress:
                    progress(len(batch))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return [results[index] for index in range(len(sources))]

    def _search_batch(self, longest_first: list[list[int]], settings: SearchSettings) -> Any:
        pieces, forced = self.tokenizer.source_pieces, self._forced
        return self._translator.translate_batch(
            [[pieces[token] for token in source] for source in longest_first],
            target_prefix=[forced] * len(longest_first) if forced else None,
            beam_size=settings.beam,
            num_hypotheses=settings.beam,
            max_input_length=0,  # or it would truncate in silence
            min_decoding_length=len(forced) + 1,
            max_decoding_length=len(forced) + settings.limit(len(longest_first[0])) + 1,
            no_repeat_ngram_size=settings.no_repeat,
            suppress_sequences=self._banned,
            return_scores=True,
        )

    def _ranked(self, result: Any, length: int, settings: SearchSettings) -> list[Hypothesis]:
        """By our own rule, and each within its own sentence's limit."""
        finished = FinishedHypotheses(length, settings)
        for pieces, mean in zip(result.hypotheses, result.scores, strict=True):
            tokens = [self._ids[piece] for piece in pieces[len(self._forced) :][: finished.limit]]
            cut_off, blocked = len(tokens) == finished.limit, settings.no_repeat > 0
            text = output_text(self.tokenizer, tokens) if settings.n_best > 1 else tuple(tokens)
            total = mean * (len(self._forced) + len(tokens) + 1)  # a forced token counts as certain
            finished.add(Hypothesis(tokens, total, cut_off, blocked), text)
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
    return cached("ctranslate2", folder.path, files, version, convert_into)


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
