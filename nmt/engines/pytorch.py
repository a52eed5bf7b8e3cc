"""The default engine: our own Transformer and beam search."""

from collections.abc import Sequence
from functools import partial

from nmt.model.transformer import Transformer
from nmt.search.batching import search_all
from nmt.search.beam import Vocabulary
from nmt.search.hypotheses import Hypothesis, Progress, SearchSettings
from nmt.text.tokenizer import Tokenizer, output_text


class TorchEngine:
    def __init__(self, model: Transformer, tokenizer: Tokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer
        symbols = list(tokenizer.placeholders.values())
        text = partial(output_text, tokenizer)
        self._vocabulary = Vocabulary(tokenizer.end, tokenizer.banned, symbols, text)

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: Progress = None
    ) -> list[list[Hypothesis]]:
        return search_all(self.model, sources, self._vocabulary, settings, progress)
