"""The default engine: our own Transformer and beam search."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Self

import torch

from nmt.engines.pytorch.batching import search_all
from nmt.engines.pytorch.decoder import FastDecoder
from nmt.model.transformer import Transformer
from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings, Vocabulary
from nmt.store.folder import ModelFolder
from nmt.system.devices import choose_device
from nmt.system.threads import using_threads
from nmt.tokenization.tokenizer import Tokenizer, output_text


class TorchEngine:
    """Searches with a copy of the model's weights. After training changes them, make another."""

    def __init__(
        self, model: Transformer, tokenizer: Tokenizer, threads: int | None = None
    ) -> None:
        self.model, self.tokenizer, self._threads = model, tokenizer, threads
        symbols = list(tokenizer.placeholders.values())
        text = partial(output_text, tokenizer)
        self.vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, symbols, text)
        self._decoders: dict[torch.dtype, FastDecoder] = {}
        self._building = threading.Lock()

    @classmethod
    def load(cls, folder: ModelFolder, device: str, threads: int | None) -> Self:
        with using_threads(threads):
            checkpoint = folder.load(choose_device(device))
        return cls(checkpoint.model, checkpoint.tokenizer, threads)

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        half = self.model.device.type == "cuda" and settings.beam > 1  # greedy search stays exact
        dtype = torch.float16 if half else torch.float32
        with using_threads(self._threads):
            with self._building:
                if dtype not in self._decoders:
                    self._decoders[dtype] = FastDecoder(self.model, dtype)
            return search_all(self._decoders[dtype], sources, self.vocabulary, settings, progress)
