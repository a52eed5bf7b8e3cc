"""Update a page or a subtitle file. The lines that stay are taken as they are from the output."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise

from nmt.files.records import quoted
from nmt.files.updating.parts import Finished, Maker, Part
from nmt.files.updating.passages import Passage, line_digest, lines_of, outermost, passages_of
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit, Spliced
from nmt.text.faults import Fault, FaultKind


class PagePart(Part):
    def _passages_of(self, document: Document) -> list[Passage]:
        return passages_of(document)

    def _digests(self, output: Document, start: int = 0, end: int | None = None) -> list[str]:
        return list(map(line_digest, lines_of(output.source.text[start:end])))

    @cached_property
    def _old_lines(self) -> list[str]:
        return lines_of(self._old.source.text) if self._old else []

    @cached_property
    def _old_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._old_lines))]

    def _text_and_place(self, lines: Sequence[int]) -> tuple[str, str]:
        assert self._old
        place = self._old.source.where(self._old_starts[lines[0]] if lines else 0)
        return self._text(lines), place

    def _old_edits(self) -> Iterator[tuple[Edit, Iterable[int]]]:
        assert self._old
        for edit in (edit for edit in outermost(self._old.edits) if edit.texts):
            ranges = edit.rewritten_ranges()
            yield edit, [line for start, end in ranges for line in self._lines_in(start, end)]

    def _lines_in(self, start: int, end: int) -> range:
        starts = self._old_starts
        return range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))

    def _text(self, lines: Iterable[int]) -> str:
        return "".join(self._old_lines[line] for line in lines)

    def to_translate(self) -> Document:
        if not self._kept:
            return self._original
        needed = [e for i, p in enumerate(self._passages) if i not in self._kept for e in p.edits]
        starts = [edit.start for edit in needed]

        def is_needed(edit: Edit) -> bool:
            index = bisect_right(starts, edit.start) - 1
            return not edit.texts or (index >= 0 and edit.end <= needed[index].end)

        return replace(self._original, edits=list(filter(is_needed, self._original.edits)))

    def finish(self, document: Document, written: Spliced, maker: Maker) -> Finished:
        source, additions = self._original.source.text, self._additions()
        cuts = [written.destination(passage.start, source) for passage in self._passages]
        texts, entries = [self._text(self._opening) + additions[-1]], []
        for index, (start, end) in enumerate(pairwise([*cuts, len(written.text)])):
            text, passage = written.text[start:end], self._passages[index]
            if index in self._kept:
                entries.append(self._kept_entry(index))
                theirs = self._text(self._held[self._kept[index]].lines)
                is_tangled = self._held[self._kept[index]].is_tangled
                text = (
                    theirs
                    if is_tangled and theirs.endswith("\n\n")
                    else theirs and _with_ending(theirs, text)
                )
            else:
                entries.append(
                    self._entry(passage, map(line_digest, lines_of(text)), maker(passage.edits))
                )
            texts.append(_followed_by(text, additions[index]))
        if not self._old:
            return Finished(entries, [])
        result = replace(self._old.source, text="".join(texts), line_numbers=())
        starts, origins = list(accumulate(map(len, texts))), [p.start for p in self._passages]
        lines = [f"line {result.line(start)}" for start in starts]
        places = [
            lines[bisect_right(origins, edit.start) - 1]
            for edit in document.edits
            for _ in edit.texts
        ]
        faults = [
            Fault(FaultKind.EDIT_REPLACED, quoted(text), lines[at]) for at, text in self._losses()
        ]
        return Finished(
            entries, faults, self._old.encode(result.text, self._old.line_ends[:1]), places
        )

    def _additions(self) -> defaultdict[int, str]:
        """Return what a person has added after each passage, with the line ends before it."""
        kept = {index: passage for passage, index in self._kept.items()}
        olds, news = sorted(self._in_order.values()), [*sorted(self._in_order), len(self._passages)]
        additions = defaultdict[int, str](str)
        for index, held in enumerate(self._held):
            if held.added:
                before = self._old_lines[held.added[0] - 1]
                # After a passage that is replaced, it goes after whatever replaces that.
                passage = kept.get(index, news[bisect_right(olds, index)] - 1)
                additions[passage] += before[len(before.rstrip("\n")) :] + self._text(
                    held.added
                ).rstrip("\n")
        return additions


def _followed_by(text: str, addition: str) -> str:
    return _with_ending(text.rstrip("\n") + addition, text) if addition else text


def _with_ending(text: str, model: str) -> str:
    """Return the text with the line ends and blank lines that `model` ends in."""
    return text.rstrip("\n") + model[len(model.rstrip("\n")) :]
