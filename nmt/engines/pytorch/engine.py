"""Search in torch: fast for our own Transformer, and plainly for a model of transformers'."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import torch

from nmt.engines.pytorch.batching import in_batches, search_all
from nmt.engines.pytorch.decoder import FastDecoder
from nmt.model.transformer import Transformer
from nmt.search.beam import beam_search
from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings, Vocabulary
from nmt.store.families.pretrained.folder import PretrainedFolder
from nmt.store.folder import ModelFolder
from nmt.system.devices import choose_device
from nmt.system.threads import using_threads
from nmt.tokenization.tokenizer import Tokenizer, output_text

if TYPE_CHECKING:
    from nmt.store.families.pretrained.model import PretrainedModel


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


class TransformersEngine:
    """The plain beam search over one of transformers' models, in fp32: T5 overflows in fp16."""

    def __init__(
        self, model: "PretrainedModel", tokenizer: Tokenizer, threads: int | None = None
    ) -> None:
        self.model, self.tokenizer, self._threads = model, tokenizer, threads
        text = partial(output_text, tokenizer)
        self.vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, text=text)

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: OnBatchDone = None
    ) -> list[list[Hypothesis]]:
        model, shape = self.model, self.model.architecture
        settings = replace(settings, max_length=min(settings.max_length, model.max_length))
        search = partial(beam_search, model, vocabulary=self.vocabulary, settings=settings)
        # A quarter of the true size, since so large a model needs larger batches to be efficient.
        position_bytes = 2 * shape.decoder_layers * shape.width
        with using_threads(self._threads):
            return in_batches(search, sources, settings, model.device, position_bytes, progress)


def engine_for(
    model: "Transformer | PretrainedModel", tokenizer: Tokenizer, threads: int | None = None
) -> TorchEngine | TransformersEngine:
    if isinstance(model, Transformer):
        return TorchEngine(model, tokenizer, threads)
    return TransformersEngine(model, tokenizer, threads)


def load_engine(
    folder: ModelFolder, device: str, threads: int | None
) -> TorchEngine | TransformersEngine:
    chosen, tokenizer = choose_device(device), folder.load_tokenizer()
    with using_threads(threads):
        if isinstance(folder, PretrainedFolder):
            return TransformersEngine(folder.load_pretrained().to(chosen), tokenizer, threads)
        return TorchEngine(folder.load_model().to(chosen), tokenizer, threads)
