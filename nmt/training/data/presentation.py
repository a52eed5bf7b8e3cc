"""Show training its pairs as translation will show the model its sentences."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nmt.formats.corpora.pairs import MarkedPair, Pair
from nmt.spans.foreign import protect_foreign_words
from nmt.spans.marked import Marked, Role, Span
from nmt.spans.masking import mask, stand_in_styles
from nmt.spans.protection import protect
from nmt.spans.segments import Segmenter
from nmt.text.normalisation import tidy
from nmt.tokenization.tokenizer import PLACEHOLDERS

_SYMBOL = re.compile(f"({'|'.join(PLACEHOLDERS)})")
_PLAIN_LABEL = re.compile(r"[^\W\d_][\w ,'’/-]*+(?:[.?!:…]|\.\.\.)?")
_ARGUMENT_NUMBER = re.compile(r"%(\d+)\$")
# Into sentences; and, failing that, only at line breaks. Nothing here is too long for either.
_SEGMENTERS = [Segmenter(None, split, sys.maxsize, lambda texts: []) for split in (True, False)]


def message_pairs(message: MarkedPair) -> Iterator[Pair]:
    """Yield a catalogue's message sentence by sentence, with symbols for its placeholders."""
    if _is_plain_label(message.source) and _is_plain_label(message.target):
        yield message.source.text, message.target.text  # most messages, at a tenth of the cost
        return
    if syntax := message.source.syntax:
        source, target = (
            replace(side, text=syntax.unescape(side.text))
            for side in (message.source, message.target)
        )
        message = replace(message, source=source, target=target)
    for segment in () if message.is_aligned else _SEGMENTERS:
        sources, targets = segment(message.source).parts, segment(message.target).parts
        if len(sources) == len(targets):
            break
    else:
        sources, targets = [_unbroken(message.source)], [_unbroken(message.target)]
    for source, target in zip(sources, targets, strict=True):
        yield masked_pair(source, target, PLACEHOLDERS)


def insert_stand_ins(pair: Pair, knows: Callable[[str], bool] | None = None) -> Pair:
    """Return the pair for a model that has no placeholder symbols, and is shown XY and YZ.

    With `knows`, text that the model lacks is hidden too, if both sides have it.
    """
    source, target = map(_protected, pair)
    if knows:
        hidden = protect_foreign_words(source, knows), protect_foreign_words(target, knows)
        if _words(hidden[0]) == _words(hidden[1]):
            source, target = hidden
    return masked_pair(_unbroken(source), _unbroken(target), stand_in_styles([])[0])


def masked_pair(source: Marked, target: Marked, style: Sequence[str] | str) -> Pair:
    """Return both sides with the same stand-in for the same span, and with no tags.

    If their spans do not match, the pair is returned as it is written.
    """
    if not (source.spans or target.spans):
        return source.text, target.text
    shown = mask(source, style)
    order = _source_indices(source.spans, [span for span in target.spans if not span.hidden])
    if order is None:
        return tidy(source.render()), tidy(target.render())
    return shown.text, mask(target, [shown.stand_ins[index] for index in order]).text


def _source_indices(spans: Sequence[Span], translated: list[Span]) -> list[int] | None:
    """Return, for each span of a translation, the index of the source's span that it stands for."""
    shown = [index for index, span in enumerate(spans) if not span.hidden]
    if len(shown) != len(translated):
        return None
    positional = dict(enumerate((i for i in shown if spans[i].ordered), 1))
    waiting = defaultdict(list)
    for index in shown:
        waiting[spans[index].text].append(index)
    found: list[int | None] = []
    for span in translated:
        # A translator who changes the order of `%s %d` writes `%2$d %1$s`.
        number = _ARGUMENT_NUMBER.match(span.text)
        by_number = positional.get(int(number[1])) if number else None
        found.append(waiting[span.text].pop(0) if waiting[span.text] else by_number)
    # What is left was itself translated, as <file> or an address may be.
    rest = iter(index for index in shown if index not in found)
    return [next(rest) if index is None else index for index in found]


def _is_plain_label(text: Marked) -> bool:
    return bool(_PLAIN_LABEL.fullmatch(text.text))


def _protected(text: str) -> Marked:
    """Like `protect`, but quick for a catalogue's pairs, whose spans are symbols already."""
    pieces = _SYMBOL.split(text)
    return protect(*(Span(piece) if index % 2 else piece for index, piece in enumerate(pieces)))


def _words(text: Marked) -> list[str]:
    return sorted(span.text for span in text.spans if not span.hidden)


def _unbroken(text: Marked) -> Marked:
    return text.replaced(lambda span: " " if span.role is Role.BREAK else span)
