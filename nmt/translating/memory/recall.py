"""Use a stored translation in place of the model's, where the stored source is the same text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from nmt.formats.core.format import Languages
from nmt.spans.marked import Marked, Span, partners
from nmt.spans.protection import protect
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import normalise_source, tidy
from nmt.text.scripts import has_letters
from nmt.translating.memory.entries import (
    Entry,
    exact_key,
    exact_text,
    outline_key,
    wording,
    wording_key,
)
from nmt.translating.memory.indexes import Index
from nmt.translating.memory.near_matches import NearMatches, outline
from nmt.translating.results import SentencePair

# As `SpanPlacer.place`: puts the tags of a source into a translation that has none.
PlaceTags = Callable[[Marked, str, Sequence[int]], tuple[Marked, bool]]

_MOST_TRIED = 8  # entries under one key


def listed(index: Index, key: Callable[[Marked], str], text: Marked) -> Iterator[Entry]:
    """Yield the latest entries whose source has the same key as `text`."""
    wanted = key(text)
    entries = map(index.entry, map(int, reversed(index.listed_under(wanted)[-_MOST_TRIED:])))
    return (entry for entry in entries if key(entry.source) == wanted)


def recall(
    indexes: Sequence[Index], text: Marked, languages: Languages, place_tags: PlaceTags
) -> SentencePair | None:
    """Return the stored translation of `text`, or None if there is no usable one."""
    for index in indexes:
        for entry in listed(index, exact_key, text):
            if found := _use_exact_match(text, entry):
                return found
        for entry in listed(index, wording_key, text) if text.text.strip() else ():
            if found := _carry_spans(text, entry, place_tags):
                return found
    near = NearMatches(languages)
    for index in indexes if has_letters(text.text) else ():
        for entry in listed(index, outline_key, text):
            changed = near.adapt(wording(entry.source), wording(text), entry.target.text)
            adapted = changed and Entry(entry.source, Marked(changed, _restore_code(entry)))
            if adapted and (found := _carry_spans(text, adapted, place_tags)):
                note = Fault(FaultKind.NEAR_MATCH, exact_text(entry.source))
                return found._replace(repaired=(note,))
    return None


def _restore_code(entry: Entry) -> tuple[Span, ...]:
    """Return the target's spans, with the source's code for one that the translator reworded.

    A document's code is never translated, so `debian/Paket` cannot be written for `debian/package`.
    The words round it can be. Of two such changes, we could not tell which is which.
    """
    own, written = entry.source.spans, entry.target.spans
    lost = {span for span in own if span.text not in _span_texts(entry.target)}
    added = {span for span in written if span.text not in _span_texts(entry.source)}
    if len(lost) == len(added) == 1 and all(span.text.startswith("`") for span in lost | added):
        (code,) = lost
        return tuple(code if span in added else span for span in written)
    return written


def _use_exact_match(text: Marked, entry: Entry) -> SentencePair | None:
    sides = entry.target.render(), exact_text(entry.source)
    found, own = (protect(side, syntax=text.syntax) for side in sides)
    alike = _span_texts(found) == _span_texts(own)
    if markup := {span.text: span for span in text.spans if span.markup}:
        # A document's markup must not be lost, nor lose its nesting.
        found = found.replaced(lambda span: markup.get(span.text, span))
        kept = sum(span.markup for span in found.spans) == sum(s.markup for s in text.spans)
        if not (alike and kept and len(partners(found.spans)) == len(partners(text.spans))):
            return None
    faults = () if alike else (Fault(FaultKind.PLACEHOLDERS),)
    return _remembered(text, found)._replace(faults=faults)


def _carry_spans(text: Marked, entry: Entry, place_tags: PlaceTags) -> SentencePair | None:
    """Return the entry's target with the spans of `text`. Their tags may stand anywhere."""
    if _shape(entry.source) == _shape(text):
        order = _order_in_target(entry, text.spans)
        spans = tuple(text.spans[index] for index in order or ())
        if order is not None and len(partners(spans)) == len(partners(text.spans)):
            return _remembered(text, Marked(entry.target.text, spans))
    source, target, plain = map(remove_tags, (entry.source, entry.target, text))
    order = _order_in_target(Entry(source, target), plain.spans)
    if order is None or not has_letters(target.text):
        return None
    if plain == text:
        return _remembered(text, Marked(target.text, tuple(text.spans[index] for index in order)))
    shown = [index for index, span in enumerate(text.spans) if not span.hidden]
    placed, is_reordered = place_tags(text, target.text, [shown[index] for index in order])
    return None if is_reordered else _remembered(text, placed)


def remove_tags(text: Marked) -> Marked:
    plain = text.replaced(lambda span: "" if span.hidden else span)
    return text if plain == text else Marked(tidy(plain.text), plain.spans, plain.syntax)


def _shape(text: Marked) -> str:
    """Of two texts with the same wording, tell whether their tags stand in the same places."""
    return outline(tidy(normalise_source(text.text))).lower()


def _order_in_target(entry: Entry, spans: Sequence[Span]) -> list[int] | None:
    """Return the source's index of each span of the target, if `spans` can take their places."""
    own, written = ([span.text for span in side.spans] for side in (entry.source, entry.target))
    roles = ([span.role for span in each] for each in (entry.source.spans, spans))
    if sorted(own) != sorted(written) or next(roles) != next(roles):
        return None
    indices = defaultdict(list)
    for index, each in enumerate(own):
        indices[each].append(index)
    order = [indices[each].pop(0) for each in written]
    positional = [index for index in order if spans[index].ordered]
    return order if positional == sorted(positional) else None


def _span_texts(text: Marked) -> list[str]:
    return sorted(span.text for span in text.spans if span.text)


def _remembered(source: Marked, target: Marked) -> SentencePair:
    return SentencePair(
        Marked(source.text, source.spans), Marked(target.text, target.spans), "memory"
    )
