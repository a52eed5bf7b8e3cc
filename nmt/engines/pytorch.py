"""The default engine: our own Transformer and beam search."""

from collections.abc import Sequence
from functools import partial

import torch

from nmt.model.fast.decoder import FastDecoder
from nmt.model.transformer import Transformer
from nmt.search.batching import search_all
from nmt.search.hypotheses import Hypothesis, Progress, SearchSettings, Vocabulary
from nmt.text.tokenizer import Tokenizer, output_text


class TorchEngine:
    """For the weights as they are now: after training changes them, make another."""

    def __init__(self, model: Transformer, tokenizer: Tokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer
        symbols = list(tokenizer.placeholders.values())
        text = partial(output_text, tokenizer)
        self.vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, symbols, text)
        self._decoders: dict[torch.dtype, FastDecoder] = {}

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: Progress = None
    ) -> list[list[Hypothesis]]:
        half = self.model.device.type == "cuda" and settings.beam > 1  # greedy search stays exact
        dtype = torch.float16 if half else torch.float32
        if dtype not in self._decoders:
            self._decoders[dtype] = FastDecoder(self.model, dtype)
        return search_all(self._decoders[dtype], sources, self.vocabulary, settings, progress)
