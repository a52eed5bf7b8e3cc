"""The user's translation memory, whose exact and near matches are used in place of the model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.formats.core.matches import Match
from nmt.formats.corpora.pairs import CorpusOptions, Pair, Purpose
from nmt.spans.marked import Marked, Role, Span, partners
from nmt.spans.protection import protect
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import normalise_source, tidy
from nmt.text.scripts import has_letters
from nmt.translating.near_matches import NearMatches
from nmt.translating.results import SentencePair

if TYPE_CHECKING:
    from nmt.translating.close_matches import SentenceIndex

Shape = tuple[str, tuple[Role, ...]]  # a text's words, and the kind of each of its spans


class TranslationMemory:
    """Finds exact matches, whatever their spacing, invisible characters or kind of markup.

    Of several translations of one source, the commonest wins, and in a tie the latest.
    """

    def __init__(self, paths: list[Path], options: CorpusOptions) -> None:
        from nmt.formats.corpora.corpus import read_corpus  # slow to import, and seldom needed

        self.paths, options = paths, replace(options, purpose=Purpose.MEMORY)
        languages = options.source_language, options.target_language
        pairs = (pair for path in paths for pair in read_corpus(path, replace(options)))
        self._targets: dict[str, str] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for source, target in ((_key(source), tidy(target)) for source, target in pairs):
            counts[source, target] += 1
            leader = self._targets.get(source, target)
            if target and counts[source, target] >= counts[source, leader]:
                self._targets[source] = target
        self._targets = dict(_remove_access_keys(self._targets.items())) | self._targets
        self._sources_by_shape = {_shape(protect(source)): source for source in self._targets}
        self._near = NearMatches((text for text, _ in self._sources_by_shape), languages)

    def recall(self, text: Marked) -> SentencePair | None:
        """Return the stored translation of `text`, or None if there is no usable one."""
        source, shape = _key(text.render()), _shape(text)
        if source and source in self._targets:
            return _use_exact_match(text, source, self._targets[source])
        if text.spans and (source := self._sources_by_shape.get(shape, "")):
            return _substitute_spans(text, protect(source), protect(self._targets[source]))
        for outline, carry_over in self._near.adapted(shape[0]) if has_letters(text.text) else ():
            if not (source := self._sources_by_shape.get((outline, shape[1]), "")):
                continue
            found = _substitute_spans(text, protect(source), protect(self._targets[source]))
            if found and (changed := carry_over(found.target.text)):
                target, note = (
                    Marked(changed, found.target.spans),
                    Fault(FaultKind.NEAR_MATCH, source),
                )
                return found._replace(target=target, repaired=(note,))
        return None

    def matches(self, text: Marked) -> list[Match]:
        """Return the stored pairs whose sources are closest to `text`, if any is close."""
        close = self._index.closest(_key(text.render()))
        return [Match(source, self._targets[source], percent) for source, percent in close]

    @cached_property
    def _index(self) -> "SentenceIndex":
        from nmt.translating.close_matches import SentenceIndex  # which plain output never needs

        return SentenceIndex(list(self._targets))


def _key(source: str) -> str:
    return tidy(normalise_source(source))


def _shape(text: Marked) -> Shape:
    return _key(text.text), tuple(span.role for span in text.spans)


def _remove_access_keys(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Yield the pairs that have an access key as a catalogue will ask for them: without it."""
    from nmt.formats.core.access_keys import AccessKeys

    keys = AccessKeys()
    for source, target in pairs:
        if "_" in source or "&" in source:
            plain = keys.pair_without_keys(protect(source), protect(target))
            yield plain[0].render(), plain[1].render()


def _use_exact_match(text: Marked, source: str, target: str) -> SentencePair | None:
    found, own = (protect(side, syntax=text.syntax) for side in (target, source))
    alike = sorted(s.text for s in found.spans if s.text) == sorted(
        s.text for s in own.spans if s.text
    )
    if markup := {span.text: span for span in text.spans if span.markup}:
        # A document's markup must not be lost, nor lose its nesting.
        found = found.replaced(lambda span: markup.get(span.text, span))
        kept = sum(span.markup for span in found.spans) == sum(s.markup for s in text.spans)
        if not (alike and kept and len(partners(found.spans)) == len(partners(text.spans))):
            return None
    faults = () if alike else (Fault(FaultKind.PLACEHOLDERS),)
    return _remembered(text, found.text, found.spans)._replace(faults=faults)


def _substitute_spans(text: Marked, source: Marked, target: Marked) -> SentencePair | None:
    """Return `target` with the spans of `text`, which has the same shape as `source`."""
    if sorted(span.text for span in source.spans) != sorted(span.text for span in target.spans):
        return None
    indices = defaultdict(list)
    for index, span in enumerate(source.spans):
        indices[span.text].append(index)
    order = [indices[span.text].pop(0) for span in target.spans]
    spans = tuple(text.spans[index] for index in order)
    positional = [index for index in order if text.spans[index].ordered]
    if positional != sorted(positional) or len(partners(spans)) != len(partners(text.spans)):
        return None
    return _remembered(text, target.text, spans)


def _remembered(source: Marked, target: str, spans: tuple[Span, ...]) -> SentencePair:
    return SentencePair(Marked(source.text, source.spans), Marked(target, spans), "memory")
