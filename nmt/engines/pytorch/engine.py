"""The plain beam search on the plain model, in torch: the reference, and the engine for GPUs."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import final

import torch

from nmt.engines.interface import Engine, Trace
from nmt.engines.pairs import trace_in_batches
from nmt.engines.pytorch.batching import in_batches
from nmt.engines.pytorch.tracing import trace_batch
from nmt.search.beam import beam_search
from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings, Vocabulary
from nmt.search.steps import Found
from nmt.store.folder import ModelFolder, TorchModel
from nmt.system.devices import choose_device, enough_memory
from nmt.system.threads import using_threads
from nmt.tokenization.tokenizer import Tokenizer, output_text

_TRACED_TOKENS = 2048  # in a batch


@final
class TorchEngine(Engine):
    can_trace = can_steer = True

    def __init__(self, model: TorchModel, tokenizer: Tokenizer, threads: int | None = None) -> None:
        self.model, self.tokenizer, self._threads = model, tokenizer, threads
        symbols = list(tokenizer.placeholders.values())
        text = partial(output_text, tokenizer)
        self.vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, symbols, text)

    @classmethod
    def load(cls, folder: ModelFolder, device: str, threads: int | None) -> "TorchEngine":
        chosen, tokenizer = choose_device(device), folder.load_tokenizer()
        with using_threads(threads):
            return cls(folder.load_in_torch().to(chosen), tokenizer, threads)

    def with_tokenizer(self, tokenizer: Tokenizer) -> "TorchEngine":
        return TorchEngine(self.model.with_forced(tokenizer.forced), tokenizer, self._threads)

    def trace(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        *,
        scores: bool = True,
        states: bool = False,
        attention: bool = False,
    ) -> list[Trace]:
        pairs = list(zip(sources, targets, strict=True))
        one = partial(trace_batch, self.model, scores=scores, states=states, attention=attention)
        with using_threads(self._threads), enough_memory("Free some, or use another --device."):
            return trace_in_batches(partial(map, one), pairs, _TRACED_TOKENS)

    def search(
        self,
        requests: Sequence[SearchRequest],
        settings: SearchSettings,
        progress: OnBatchDone = None,
    ) -> Found:
        model, shape = self.model, self.model.architecture
        requests = [request.limit_to(model.max_length) for request in requests]
        # Greedy search stays exact.
        in_fp16 = model.allows_half_precision and model.device.type == "cuda" and settings.beam > 1
        position_bytes = 8 * shape.decoder_layers * shape.width
        if not shape.follows_paper:
            position_bytes //= 4  # transformers needs larger batches to be efficient

        def search_batch(batch: list[SearchRequest]) -> Found:
            with torch.autocast("cuda", torch.float16) if in_fp16 else nullcontext():
                return beam_search(model, batch, self.vocabulary, settings)

        with using_threads(self._threads):
            return in_batches(
                search_batch, requests, settings.beam, model.device, position_bytes, progress
            )
