"""Show a model the memory's pairs as translation would, and keep the states that it then has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from nmt.engines.interface import Engine
from nmt.spans.marked import Marked
from nmt.spans.masking import mask
from nmt.text.normalisation import normalise_target, tidy
from nmt.tokenization.tokenizer import encode_for_search
from nmt.translating.memory.recall import remove_tags

Shown = tuple[str, str]  # a source and its target, as a model sees them

_MOST_BYTES = 200_000_000  # of the states that are kept
_MOST_TOKENS = 128  # of one side
_BACKGROUND_PAIRS, _BACKGROUND_TOKENS = 8, 7


class Example(NamedTuple):
    shown: Shown
    tokens: list[int]  # of the target, with its end
    scores: list[float]  # the log-probability of each
    states: NDArray[np.float16]  # (tokens, width): in which the model is to write each token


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

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, Lock()
        self._kept: LRUCache[Shown, Example] = LRUCache(_MOST_BYTES, lambda e: e.states.nbytes)

    def read(self, pairs: Sequence[Shown]) -> dict[Shown, Example]:
        """Return an example for each pair that is not too long."""
        with self._lock:
            found = {pair: self._kept[pair] for pair in pairs if pair in self._kept}
        new = {
            each.shown: each
            for each in self._trace([p for p in dict.fromkeys(pairs) if p not in found])
        }
        with self._lock:
            self._kept.update(new)
        return found | new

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
        if not fitting:
            return
        pairs, sources, targets = map(list, zip(*fitting, strict=True))
        traces = self._engine.trace(sources, targets, states=True)
        for pair, target, trace in zip(pairs, targets, traces, strict=True):
            yield Example(pair, target, trace.scores or [], np.asarray(trace.states, np.float16))
