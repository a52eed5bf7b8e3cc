"""Bring a page, a subtitle file or an office file up to date, and keep what a person has edited.

The new source is translated where it has changed, and all else is taken from the old output.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nmt.files.drafter import Drafter, Pair
from nmt.files.records import COPIED, NONE, WHOLE_FILE, Entry, Record, key_of
from nmt.files.review.merging import FileReview, Listed
from nmt.files.updating.office import OfficePart
from nmt.files.updating.pages import PagePart
from nmt.files.updating.parts import Part
from nmt.files.updating.passages import line_digest, lines_of, outermost
from nmt.files.updating.revision import Outcome, Revision
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit
from nmt.formats.office.package import Package, parts_of, replace_parts
from nmt.formats.office.paragraphs import ParagraphEdit
from nmt.text.faults import Fault, FaultKind
from nmt.translating.results import Translation


class ProseRevision(Revision):
    def __init__(
        self,
        original: Document | Package,
        drafter: Drafter,
        review: FileReview,
        output: Document | Package | None = None,
        record: Record | None = None,
        has_same_rest: bool = True,
        is_edited_zip: bool = False,
    ) -> None:
        """The documents have been read. Raises `Unmatched`.

        Without `has_same_rest`, a zip file has changed in some way, if only in a picture. Writing
        an edited one would undo a person's layout, so its drafts wait until its source changes.
        """
        super().__init__(drafter, review)
        self._original = original
        self.review.locate(self._listed(original))
        old_parts = parts_of(output) if output else {}
        is_recorded = bool(record and record.by_key.keys() - {WHOLE_FILE})
        self._parts: dict[str, Part] = {}
        for name, part in parts_of(original).items():
            has_paragraphs = any(isinstance(edit, ParagraphEdit) for edit in part.edits)
            key = key_of(name) if name else NONE
            revised = self._parts[name] = (OfficePart if has_paragraphs else PagePart)(
                self, part, key
            )
            if (old := old_parts.get(name)) and not is_recorded:
                revised.compare(old, revised.adopt(old))
            elif old and record and (entries := record.by_key.get(key)):
                revised.compare(old, entries)
        parts, is_same = self._parts.values(), bool(output) and has_same_rest
        drafts_wait = is_edited_zip and is_same and all(each.is_current for each in parts)
        drafts_wait &= not self.review.has_corrections
        for compared in parts:
            if not drafts_wait:
                compared.renew_drafts()
            compared.note_needs()
        self.is_current = is_same and all(each.is_current for each in parts)
        if output and not (self.is_current or self.needs or self.redrafts):
            self.needs.append(Fault(FaultKind.STALE, "its layout or its order"))
        documents = {
            name: replace(parts_of(original)[name], edits=[])
            if self.is_current
            else part.to_translate()
            for name, part in self._parts.items()
        }
        self.document = replace_parts(original, documents)

    def listed_texts(self) -> Iterator[Listed]:
        return self._listed(self.document)

    def _listed(self, document: Document | Package) -> Iterator[Listed]:
        """A text belongs to the outermost edit round it, as a picture's does to its paragraph."""
        for name, part in parts_of(document).items():
            tops = list(
                outermost([edit for edit in parts_of(self._original)[name].edits if edit.texts])
            )
            for edit in (edit for edit in part.edits if edit.texts):
                top = tops[bisect_right(tops, edit.start, key=lambda each: each.start) - 1]
                yield from (Listed(id(top), text) for text in edit.texts)

    def own_pairs(self) -> list[Pair]:
        return [pair for part in self._parts.values() for pair in part.own_pairs()]

    def finish(self, results: Sequence[Translation]) -> Outcome:
        if self.is_current:
            kept = [entry for part in self._parts.values() for entry in part.kept_entries()]
            return Outcome.unchanged(kept)
        written = self.write(results)

        def maker(edits: Sequence[Edit]) -> str:
            return self.maker_of(edits, map(id, edits), results, written) if edits else COPIED

        entries, faults, contents, places = list[Entry](), list[Fault](), {}, list[str]()
        for name, document in parts_of(self.document).items():
            part = self._parts[name].finish(document, written.parts[name], maker)
            entries += part.entries
            faults += part.faults
            places += part.places
            if part.content is not None:
                contents[name] = part.content
        if isinstance(self._original, Package) and contents:
            whole = {
                name: p.encode(written.parts[name].text, p.line_ends[:1])
                for name, p in parts_of(self.document).items()
                if p.edits
            }
            written = replace(written, content=self._original.archive.with_parts(whole | contents))
        elif contents:
            written = replace(written, content=contents[""], places=places)
        return Outcome(written, entries, faults, loses_work=bool(faults))


def is_as_written(output: Document, record: Record) -> bool:
    entries = record.by_key.get(NONE, [])
    written = [
        each for entry in entries if entry.target != NONE for each in entry.target.split(",")
    ]
    lines = list(map(line_digest, lines_of(output.source.text)))
    return written == lines and not any(entry.is_persons for entry in entries)
