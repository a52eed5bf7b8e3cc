"""Show a model the memory's pairs as translation would, and keep the states that it then has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from random import Random
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.spans.marked import Marked
from nmt.spans.masking import mask
from nmt.text.normalisation import normalise_target, tidy
from nmt.text.scripts import is_spaced_letter
from nmt.tokenization.tokenizer import encode_for_search
from nmt.translating.links import Linker
from nmt.translating.memory.entries import stem_places
from nmt.translating.memory.recall import remove_tags

Shown = tuple[str, str]  # a source and its target, as a model sees them

WORD_START = -1

_MOST_BYTES = 200_000_000  # of the states that are kept
_MOST_TOKENS = 128  # of one side
_TRACED_AT_ONCE = 100  # pairs, whose attention is large until its heads are summed
_BACKGROUND_PAIRS, _BACKGROUND_TOKENS = 8, 7


class Example(NamedTuple):
    shown: Shown
    tokens: list[int]  # of the target, with its end
    before: list[int]  # for each, the one before it in its word, or WORD_START
    scores: list[float]  # the log-probability of each
    states: NDArray[np.float16]  # (tokens, width): in which the model is to write each token
    links: NDArray[np.float32]  # (tokens without the end, source words): where each came from


def show_pair(source: Marked, target: Marked, style: Sequence[str] | str) -> Shown | None:
    """Return None if a span of the source, which was marked for translation, has no counterpart."""
    masked, target = mask(source, style, show_examples=True), remove_tags(target)
    text, waiting = target.render(), defaultdict[str, list[str]](list)
    for index, stand_in in masked.stand_ins.items():
        waiting[source.spans[index].text].append(stand_in)
    if waiting:
        spans = re.compile("|".join(map(re.escape, sorted(waiting, key=len, reverse=True))))
        if Counter(spans.findall(text)) != {span: len(each) for span, each in waiting.items()}:
            return None
        text = spans.sub(lambda span: waiting[span[0]].pop(0), text)
    return masked.text, tidy(normalise_target(text))


class ExampleReader:
    """Has a model read pairs when they are first needed. Threads may share it."""

    def __init__(self, linker: Linker) -> None:
        self._engine, self._linker, self._lock = linker.engine, linker, Lock()
        self._kept: dict[Shown, Example] = {}  # the least recently used first

    def read(self, pairs: Sequence[Shown]) -> dict[Shown, Example]:
        """Return an example for each pair that is not too long."""
        with self._lock:
            found = {pair: self._kept[pair] for pair in pairs if pair in self._kept}
        new = [pair for pair in dict.fromkeys(pairs) if pair not in found]
        found |= {example.shown: example for example in self._trace(new)}
        with self._lock:
            self._keep(found)
        return found

    def _keep(self, used: dict[Shown, Example]) -> None:
        """The size is counted afresh, since the server may stop a thread at any line."""
        for pair, example in used.items():
            self._kept.pop(pair, None)
            self._kept[pair] = example
        size = sum(example.states.nbytes for example in self._kept.values())
        while size > _MOST_BYTES:
            size -= self._kept.pop(next(iter(self._kept))).states.nbytes

    @cached_property
    def background(self) -> NDArray[np.float32]:
        """States of random tokens, which serve as well as those of real text, in any language."""
        tokenizer, random = self._engine.tokenizer, Random(0)
        usable = sorted({*range(tokenizer.size)} - {*tokenizer.banned, tokenizer.end})
        readable = range(tokenizer.source_size) or usable
        sources, targets = [], []
        for _ in range(_BACKGROUND_PAIRS):
            source = random.choices(readable, k=_BACKGROUND_TOKENS)
            sources.append([*tokenizer.prefix, *source, tokenizer.end])
            targets.append([*random.choices(usable, k=_BACKGROUND_TOKENS), tokenizer.end])
        traces = self._engine.trace(sources, targets, scores=False, states=True)
        return np.concatenate([np.asarray(trace.states) for trace in traces])

    def _trace(self, pairs: Sequence[Shown]) -> Iterator[Example]:
        tokenizer = self._engine.tokenizer
        sources = encode_for_search(tokenizer, [source for source, _ in pairs])
        targets = tokenizer.encode_targets([target for _, target in pairs])
        fitting = [
            (pair, source, [*target, tokenizer.end])
            for pair, source, target in zip(pairs, sources, targets, strict=True)
            if target and max(len(source), len(target)) < _MOST_TOKENS
        ]
        fitting.sort(key=lambda each: len(each[2]))
        for start in range(0, len(fitting), _TRACED_AT_ONCE):
            pairs, sources, targets = map(
                list, zip(*fitting[start : start + _TRACED_AT_ONCE], strict=True)
            )
            traces = self._engine.trace(sources, targets, states=True, attention=True)
            for pair, source, target, trace in zip(pairs, sources, targets, traces, strict=True):
                links = self._linker.words_behind(trace, pair[0], source, stem_places(pair[0]))
                states = np.asarray(trace.states, np.float16)
                yield Example(pair, target, self._before(target), trace.scores or [], states, links)

    def _before(self, tokens: list[int]) -> list[int]:
        pieces = self._engine.tokenizer.pieces
        inner = (
            token if is_spaced_letter(pieces[following][0]) else WORD_START
            for token, following in pairwise(tokens)
        )
        return [WORD_START, *inner]
