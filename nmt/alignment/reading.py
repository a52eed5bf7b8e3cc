"""Read any document as sentences, each spelled as `translate` would look it up in a memory."""

import html
import re
import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from pathlib import Path

from nmt.alignment.paragraphs import Paragraph, prose_format, read_paragraphs
from nmt.alignment.sentences import Sentence
from nmt.spans.marked import HOLE, Marked, Role, Span
from nmt.spans.protection import protect
from nmt.spans.segments import Segmenter
from nmt.text.normalisation import tidy
from nmt.text.scripts import joins_closely

_TAG = re.compile(r"</?[a-zA-Z][\w:-]*(?:\s[^<>]*)?/?>")
_SECTION_NUMBER = re.compile(r"\w+(?:\.\d+)+")
# The marks that `Segmenter` takes off a sentence's two ends, and leaves in the gaps beside it.
_OPENING, _CLOSING = re.compile(r'["“„«(\[「]?\Z'), re.compile(r'\A["”“»)\]」]?')
_LAST_BRACKET = re.compile(r"\)(?=[.!?]?\Z)")
_UNNAMED = HOLE  # a picture or a field, until the pair that it is in gives it a number
_FARTHEST_WORD = 2000  # characters of markup between two words of a sentence


@dataclass(frozen=True)
class PlacedSentence:
    sentence: Sentence
    lines: range  # counting from 1; in an office file or a book, its paragraph's number
    gap: str | None = None  # what parts it from the sentence before, in the same paragraph
    number: str = ""  # of its section, as it stands before the sentence: "2.1. "
    opening: str = ""  # a bracket or quotation mark before it
    closing: str = ""


def read_document(
    path: Path, language: str | None, encoding: str, split: bool = True
) -> list[PlacedSentence]:
    """Without `split`, each line of a text file is a sentence, and each paragraph of any other."""
    paragraphs = read_paragraphs(path, encoding, joins_lines=split)
    if split or prose_format(path):
        segment = Segmenter(language, split, sys.maxsize, lambda texts: [])
        return [each for paragraph in paragraphs for each in _sentences(paragraph, segment)]
    lines = list(paragraphs)
    opens = [True, *(line.line > before.line + 1 for before, line in pairwise(lines))]
    return [
        PlacedSentence(Sentence(tidy(line.written), is_first), range(line.line, line.line + 1))
        for line, is_first in zip(lines, opens, strict=False)
    ]


def text_of(sentences: Sequence[PlacedSentence]) -> str:
    """Return sentences that follow each other as one text, with {1} for a picture or a field."""
    text = ""
    for each in sentences:
        own = each.sentence.text
        space = "" if joins_closely(text[-2:], own[:2]) else " "
        text += (space if each.gap is None else each.gap) + own if text else own
    numbers = count(1)
    return tidy(re.sub(_UNNAMED, lambda _: f"{{{next(numbers)}}}", text))


def texts_of_pair(
    sources: Sequence[PlacedSentence], targets: Sequence[PlacedSentence]
) -> tuple[str, str]:
    """Return both texts, so that the target lacks just what the source lacks.

    `translate` looks a sentence up without its section's number and its outer brackets, and puts
    the source's round the match. The target must neither lose its own by that, nor have them twice.
    """
    source, target = text_of(sources), text_of(targets)
    if not (sources and targets):
        return source, target
    opening, closing = sources[0].opening, sources[-1].closing
    if len(sources) > 1:  # the other half of a mark may be between the sentences
        source, opening, closing = opening + source + closing, "", ""
    if not opening:
        target = targets[0].opening + target
    elif opening == "(" and not targets[0].opening:
        target = target.removeprefix("(")
    if not closing:
        target += targets[-1].closing
    elif closing == ")" and not targets[-1].closing and target.count(")") > target.count("("):
        target = _LAST_BRACKET.sub("", target)
    if sources[0].number:
        target = target.removeprefix(sources[0].number)
    elif source.startswith(targets[0].number):
        target = targets[0].number + target
    return source, target


def _sentences(paragraph: Paragraph, segment: Segmenter) -> Iterator[PlacedSentence]:
    parts, gaps, _ = segment(paragraph.text)
    texts = [_spelled(part, paragraph.codes).strip() for part in parts]
    places = zip(_lines(paragraph, texts), _times(paragraph, texts), strict=True)
    for index, (text, (lines, time)) in enumerate(zip(texts, places, strict=True)):
        gap = _spelled(gaps[index], paragraph.codes)
        number = None if index else _SECTION_NUMBER.search(gap)
        sentence = Sentence(text, not index, paragraph.kind, number[0] if number else "", time)
        yield PlacedSentence(
            sentence,
            lines,
            gap if index else None,
            number=f"{gap[number.start() :].split()[0]} " if number else "",
            opening="".join(_OPENING.findall(gap)),
            closing="".join(_CLOSING.findall(_spelled(gaps[index + 1], paragraph.codes))),
        )


def _spelled(text: Marked, codes: Mapping[str, str]) -> str:
    """Return the text without its document's markup. Tags are no part of a memory's look-up."""
    pieces = text.smallest_pieces()
    return "".join(each if isinstance(each, str) else _spelled_span(each, codes) for each in pieces)


def _spelled_span(span: Span, codes: Mapping[str, str]) -> str:
    """Markup that stands for a word must stay a span in plain text, so code gets backticks."""
    if span.role is Role.BREAK and span.markup:
        return " "
    if not span.markup or span.text.startswith("`"):
        return span.text
    if span.hidden:
        return ""
    written = codes.get(span.text, html.unescape(_TAG.sub("", span.text)))
    shown, (before, after) = tidy(written), (" " * written[at:][:1].isspace() for at in (0, -1))
    is_element = span.text in codes or _TAG.search(span.text)
    spellings = [f"`{shown}`", f"``{shown}``"] if is_element else [shown, f"`{shown}`"]
    usable = (each for each in spellings if shown and protect(each).text == HOLE)
    return before + next(usable, _UNNAMED) + after


def _lines(paragraph: Paragraph, texts: list[str]) -> Iterator[range]:
    """Yield the lines of each sentence, by finding its words in the paragraph as it is written."""
    written, reached = paragraph.written, 0
    ends = [found.start() for found in re.finditer("\n", written)]
    for text in texts:
        places = []
        for word in re.findall(r"\w{1,4}", text) if ends else ():
            if (at := written.find(word, reached, reached + _FARTHEST_WORD)) >= 0:
                places.append(at)
                reached = at + len(word)
        first, last = (bisect_left(ends, at) for at in (places[:1] + places[-1:] or [reached] * 2))
        yield range(paragraph.line + first, paragraph.line + last + 1)


def _times(paragraph: Paragraph, texts: list[str]) -> list[tuple[float, float] | None]:
    """Give each sentence a share of its cues' time, by its length."""
    if not (paragraph.time and texts):
        return [None] * len(texts)
    start, end = paragraph.time
    edges = [0, *accumulate(map(len, texts))]
    return [*pairwise(start + (end - start) * edge / max(edges[-1], 1) for edge in edges)]
