"""The plain beam search on the plain model, in torch: the reference, and the engine for GPUs."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, final

import torch

from nmt.engines.interface import Engine
from nmt.engines.pytorch.batching import in_batches
from nmt.model.transformer import Transformer
from nmt.search.beam import beam_search
from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings, Vocabulary
from nmt.search.steps import Found
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.system.devices import choose_device
from nmt.system.threads import using_threads
from nmt.tokenization.tokenizer import Tokenizer, output_text

if TYPE_CHECKING:
    from nmt.store.families.pretrained.model import PretrainedModel

Searchable: TypeAlias = "Transformer | PretrainedModel"


@final
class TorchEngine(Engine):
    def __init__(self, model: Searchable, tokenizer: Tokenizer, threads: int | None = None) -> None:
        self.model, self.tokenizer, self._threads = model, tokenizer, threads
        symbols = list(tokenizer.placeholders.values())
        text = partial(output_text, tokenizer)
        self.vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, symbols, text)

    @classmethod
    def load(cls, folder: ModelFolder, device: str, threads: int | None) -> "TorchEngine":
        chosen, tokenizer = choose_device(device), folder.load_tokenizer()
        with using_threads(threads):
            if isinstance(folder, PretrainedFolder):
                return cls(folder.load_pretrained().to(chosen), tokenizer, threads)
            return cls(folder.load_model().to(chosen), tokenizer, threads)

    def with_tokenizer(self, tokenizer: Tokenizer) -> "TorchEngine":
        model = self.model
        if not isinstance(model, Transformer):
            model = model.with_forced(tokenizer.forced)
        return TorchEngine(model, tokenizer, self._threads)

    def search(
        self,
        requests: Sequence[SearchRequest],
        settings: SearchSettings,
        progress: OnBatchDone = None,
    ) -> Found:
        model, shape = self.model, self.model.architecture
        position_bytes = 8 * shape.decoder_layers * shape.width
        # Greedy search stays exact, and T5 overflows in fp16.
        in_fp16 = (
            isinstance(model, Transformer) and model.device.type == "cuda" and settings.beam > 1
        )
        if not isinstance(model, Transformer):
            requests = [request.limit_to(model.max_length) for request in requests]
            position_bytes //= 4  # so large a model needs larger batches to be efficient

        def search_batch(batch: list[SearchRequest]) -> Found:
            with torch.autocast("cuda", torch.float16) if in_fp16 else nullcontext():
                return beam_search(model, batch, self.vocabulary, settings)

        with using_threads(self._threads):
            return in_batches(
                search_batch, requests, settings.beam, model.device, position_bytes, progress
            )
