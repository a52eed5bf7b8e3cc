"""Put a sentence's spans into its translation, with each pair of tags round the right words."""

from collections.abc import Sequence

from nmt.search.hypotheses import SearchSettings
from nmt.spans.marked import Marked
from nmt.spans.placement import place
from nmt.spans.projection import enclosed_phrases
from nmt.tokenization.tokenizer import encode_for_search, output_texts
from nmt.translating.links import Linker


class SpanPlacer:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker

    def place(self, source: Marked, text: str, order: Sequence[int]) -> tuple[Marked, bool]:
        """Return the translation with all spans in it, and whether any had to be reordered.

        `text` is the translation without tags, with a hole for each span index in `order`.
        """
        engine, phrases, greedy = self._linker.engine, enclosed_phrases(source), SearchSettings(1)
        requests = engine.make_requests(encode_for_search(engine.tokenizer, phrases), greedy)
        found = engine.search(requests, greedy) if requests else []
        hints = output_texts(engine.tokenizer, [each[0].tokens for each in found])
        return place(source, text, order, dict(zip(phrases, hints, strict=True)))
