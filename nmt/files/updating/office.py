"""Update an office file. Its layout comes from the source, and a person's wording is carried in."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from nmt.files.records import COPIED, NONE, PERSON, Entry, digest, quoted, words_of
from nmt.files.updating.parts import Finished, Maker, Part
from nmt.files.updating.passages import Passage, exact_spans, outermost, target_of
from nmt.files.updating.revision import Unmatched
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit, Spliced
from nmt.formats.office.carrying import CannotCarry, carry
from nmt.formats.office.package import place_by_words
from nmt.text.faults import Fault, FaultKind

_REARRANGED = "it has gained or lost paragraphs, links, comments or tracked changes"


class OfficePart(Part):
    def _passages_of(self, document: Document) -> list[Passage]:
        edits = outermost([edit for edit in document.edits if edit.texts])
        return [
            Passage(edit.start, edit.end, [edit], digest(text), digest(words))
            for edit in edits
            for text in ["\n".join(each.render() for each in edit.texts)]
            for words in ["\0".join([words_of(text), *exact_spans(edit)])]
        ]

    @cached_property
    def _old_paragraphs(self) -> list[Passage]:
        return self._passages_of(self._old) if self._old else []

    def _digests(self, output: Document, start: int = 0, end: int | None = None) -> list[str]:
        return [each.source for each in _within(self._old_paragraphs, start, end)]

    def _text_and_place(self, lines: Sequence[int]) -> tuple[str, str]:
        text = self._old_paragraphs[lines[0]].edits[0].texts[0]
        words = text.replaced(lambda span: "" if span.markup else span).render()
        return words, place_by_words(text)

    def _old_edits(self) -> Iterator[tuple[Edit, Iterable[int]]]:
        return ((each.edits[0], [index]) for index, each in enumerate(self._old_paragraphs))

    def to_translate(self) -> Document:
        if self._opening or any(held.added or held.is_tangled for held in self._held):
            raise Unmatched(_REARRANGED)
        carried = {}
        for passage, index in list(self._kept.items()):
            (edit,), lines = self._passages[passage].edits, self._held[index].lines
            try:
                if len(lines) != 1:
                    raise CannotCarry
                texts = carry(self._old_paragraphs[lines[0]].edits[0], edit)
                carried[id(edit)] = Edit.fixed(edit.start, edit.end, edit.write(*texts))
            except CannotCarry:
                if self._is_persons(index):
                    raise Unmatched(_REARRANGED) from None
                del self._kept[passage]
        return replace(self._original, edits=[carried.get(id(e), e) for e in self._original.edits])

    def finish(self, document: Document, written: Spliced, maker: Maker) -> Finished:
        source = self._original.source
        blank = replace(source, text=written.text, language=None, faults=[], is_output=True)
        paragraphs = self._passages_of(replace(self._original, source=blank).read())
        entries, reached = [], 0
        for index, passage in enumerate([*self._passages, None]):
            edges = (passage.start, passage.end) if passage else (len(source.text),) * 2
            start, end = (written.destination(place, source.text) for place in edges)
            # A paragraph that was not translated, such as one in another language.
            others = [each.source for each in _within(paragraphs, reached, start)]
            entries += [Entry(self._key, NONE, NONE, target_of(others), COPIED)] if others else []
            if passage:
                kept = self._kept.get(index)
                if kept is None:
                    made_by = maker(passage.edits)
                else:
                    made_by = PERSON if self._held[kept].is_edited else self._entries[kept].maker
                own = (each.source for each in _within(paragraphs, start, end))
                entry = self._entry(passage, own, made_by)
                if kept is not None and entry.is_settled and not self._held[kept].is_edited:
                    entry = entry._replace(lead=self._entries[kept].lead)
                entries.append(entry)
            reached = end
        faults = [Fault(FaultKind.EDIT_REPLACED, quoted(text)) for _, text in self._losses()]
        return Finished(entries, faults)


def _within(paragraphs: list[Passage], start: int, end: int | None) -> list[Passage]:
    def index(place: int) -> int:
        return bisect_left(paragraphs, place, key=lambda paragraph: paragraph.start)

    return paragraphs[index(start) : None if end is None else index(end)]
