"""Put a sentence's spans into its translation, with each tag at the words that it belongs to."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from nmt.spans.marked import Marked, Role
from nmt.spans.masking import mask, stand_in_styles
from nmt.spans.placement import place
from nmt.spans.projection import Words
from nmt.text.normalisation import is_in_capitals
from nmt.tokenization.places import Place
from nmt.translating.links import Linker, Weights

_MOST_TOKENS = 500  # attention takes memory by the square of this, and many models end at 512
_SPACES = re.compile(r"\s+")


class SpanPlacer:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker

    def place(self, source: Marked, text: str, order: Sequence[int]) -> tuple[Marked, bool]:
        """Return the translation with all spans in it, and whether any had to be reordered.

        `text` is anyone's translation without tags, with a hole for each span index in `order`.
        """
        return place(source, text, order, partial(self._attention, source))

    def _attention(self, marked: Marked, source: Words, target: Words) -> "Weights | None":
        if not self._linker.engine.can_trace:
            return None
        tokenizer = self._linker.engine.tokenizer
        style = stand_in_styles(list(tokenizer.placeholders), tokenizer.knows)[0]
        stand_ins = mask(marked, style, show_examples=True).stand_ins
        terms = {index: span for index, span in enumerate(marked.spans) if span.role is Role.TERM}
        read, sources = _show(source, stand_ins | {i: term.name for i, term in terms.items()})
        written, targets = _show(target, stand_ins | {i: term.text for i, term in terms.items()})
        encoded = *tokenizer.encode_sources([read]), *tokenizer.encode_targets([written])
        if max(map(len, encoded)) > _MOST_TOKENS:
            return None
        return self._linker.link_words(read, written, sources, targets).weights


def _show(text: Words, stand_ins: Mapping[int, str]) -> tuple[str, list[Place]]:
    """Return a text as a model knows such texts, and the places of its words in that."""
    recase = str.lower if is_in_capitals(text.text) else str
    shown, places = text.gaps[0].lstrip(), []
    for word, gap in zip(text.words, text.gaps[1:], strict=True):
        written = stand_ins[word] if isinstance(word, int) else recase(word)
        places.append((len(shown), len(shown) + len(written)))
        shown += written + _SPACES.sub(" ", gap)
    return shown.rstrip(), places
