"""Read a document, and write it back in the shape that it had."""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.core.checking import Facts, facts_of, splice_without_damage
from nmt.formats.core.edits import Edit, Spliced, splice_fixed, spliced
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.matches import Match
from nmt.formats.core.reading import Offers, Reading, failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.core.units import Remark, Unit, UnitId
from nmt.spans.marked import Marked
from nmt.system.encodings import BYTE_ORDER_MARKS, binary_file_error, declarations, decode
from nmt.system.lines import MAX_LINE_CHARACTERS, open_bytes
from nmt.text.faults import Fault

MAX_DOCUMENT_BYTES = 50_000_000

_LINE_END = re.compile(r"\r\r?\n|\r|\n")


@dataclass(frozen=True)
class Written:
    """A translated document."""

    content: bytes
    places: list[str]  # of each text's translation, such as "line 3"
    rejected: set[int]  # the texts whose translations would have damaged the file
    parts: dict[str, Spliced]  # its text; or in a zip file, that of each part by its name


@dataclass(frozen=True)
class Document:
    """`open_document` gives one with no edits, and `read` finds them."""

    source: Source
    line_ends: list[str]  # of each line of the source; or just one, if they are all alike
    mark: str  # the byte order mark, which some players need to recognise UTF-8
    edits: list[Edit] = field(default_factory=list)
    filled: Sequence[tuple[Unit, list[Edit]]] = ()  # the units that get a translation
    only_ascii: bool = False  # its programs would misread UTF-8
    facts: Facts = lambda _: ()
    offer: Offers | None = None
    earlier: list[tuple[int, Match]] = field(default_factory=list)  # to offer, each at its place

    @property
    def texts(self) -> list[Marked]:
        return [text for edit in self.edits for text in edit.texts]

    @property
    def faults(self) -> list[Fault]:
        return list(dict.fromkeys(self.source.faults))  # a file may be parsed more than once

    @property
    def takes_matches(self) -> bool:
        return self.offer is not None

    def read(
        self,
        again: Collection[UnitId] = (),
        wording: Callable[[Unit], Unit | None] | None = None,
        reading: Reading | None = None,
    ) -> "Document":
        """Return the document with the edits that translate what it lacks.

        `again` has the ids of units, or of groups of them, to translate whatever they hold.
        `wording` may give a unit another, whose translation then serves for it. `reading` saves
        parsing a document that is in the target's shape already.
        """
        document, reading = (self, reading) if reading else self.in_target_shape()
        source, edits, filled = document.source, list[Edit](), list[tuple[Unit, list[Edit]]]()
        with failing_cleanly(source.name):
            for unit in reading.contents:
                if isinstance(unit, Edit):
                    edits.append(unit)
                    continue
                groups = (unit.id[:depth] for depth in range(len(unit.id) + 1))
                is_renewed = bool(again) and any(each in again for each in groups)
                if found := unit.edits(is_renewed):
                    if model := wording and wording(unit):
                        found = unit.edits(is_renewed, model)
                    filled.append((unit, found))
                    edits += found
        edits.sort(key=lambda edit: edit.start)
        for edit in edits:
            if any(len(text.text) > MAX_LINE_CHARACTERS for text in edit.texts):
                raise source.error(
                    edit.start,
                    f"a text is over the limit of {MAX_LINE_CHARACTERS:,} characters. Break it up.",
                )
        is_own_original = source.format.holds is Holds.ONE_LANGUAGE
        originals = {
            unit.id: unit.texts[0].source if is_own_original else None
            for unit, found in filled
            if any(edit.texts for edit in found)
        }
        facts = partial(facts_of, originals)
        return replace(document, edits=edits, filled=filled, facts=facts, offer=reading.offers)

    def in_target_shape(self) -> tuple["Document", Reading]:
        """Return the file with the target's language and plural forms, and its reading."""
        with failing_cleanly(self.source.name):
            reading = read_units(self.source)
            if self.source.is_output or not (edits := list(reading.reshaping)):
                return self, reading
            document = self.changed(edits)
            return document, read_units(document.source)

    def changed(self, edits: list[Edit], keeps_line_numbers: bool = True) -> "Document":
        """Return the document with these fixed edits made."""
        if not edits:
            return self
        result = splice_fixed(self.source.text, edits)
        starts = [0, *(found.end() for found in re.finditer("\n", result.text))]
        lines = [self.source.line(result.origin(start)[0]) for start in starts]
        source = replace(self.source, text=result.text)
        source = replace(source, line_numbers=lines if keeps_line_numbers else ())
        return replace(self, source=source, line_ends=self._line_ends_of(result))

    def write(
        self, translations: Iterable[Marked], matches: Sequence[Sequence[Match]] = ()
    ) -> Written:
        """A text whose translation would damage the file keeps its source.

        `matches` has, for each text, the close matches to offer beside its translation.
        """
        with failing_cleanly(self.source.name):
            edits, supply = self._edits_with_offers(matches), iter(translations)
            texts = [tuple(islice(supply, len(edit.texts))) for edit in edits]
            output, undone = splice_without_damage(self.source, edits, [*texts], self.facts)
        owners = [index for index, edit in enumerate(edits) for _ in edit.texts]
        result = replace(self.source, text=output.text, line_numbers=())
        starts = (output.destination(edits[index].start, self.source.text) for index in owners)
        return Written(
            self.encode(output.text, self._line_ends_of(output)),
            [f"line {result.line(start)}" for start in starts],
            {number for number, index in enumerate(owners) if index in undone},
            {"": output},
        )

    def with_remarks(
        self, written: Written, remark: Callable[[UnitId, Unit], Remark | None]
    ) -> Written:
        """Return what `write` gave for a catalogue, with a remark on each unit that gets one."""
        version = written.parts[""]
        source = replace(self.source, text=version.text, faults=[], line_numbers=(), is_output=True)
        with failing_cleanly(source.name):
            units = [(path, n.unit) for path, n in read_units(source).root.walk() if n.unit]
            remarks = ((unit, remark(path, unit)) for path, unit in units)
            edits = [edit for unit, said in remarks if said for edit in unit.remark(said)]
        if not edits:
            return written
        output = replace(self, source=source, line_ends=self._line_ends_of(version)).changed(edits)
        lines = {f"line {old}": new for new, old in enumerate(output.source.line_numbers, 1)}
        return replace(
            written,
            content=self.encode(output.source.text, output.line_ends),
            places=[f"line {lines[each]}" if each in lines else each for each in written.places],
            parts={"": spliced(output.source.text, ())},
        )

    def encode(self, text: str, line_ends: list[str]) -> bytes:
        ends = cycle(line_ends)
        text = self.mark + (
            text if line_ends == ["\n"] else re.sub("\n", lambda _: next(ends), text)
        )
        escape = self.source.format.escape_to_ascii
        return (escape(text) if escape and self.only_ascii else text).encode()

    def _edits_with_offers(self, matches: Sequence[Sequence[Match]]) -> list[Edit]:
        starts = (edit.start for edit in self.edits for _ in edit.texts)
        offers = [(at, m) for at, close in zip(starts, matches, strict=False) for m in close]
        if not (self.offer and (offers := self.earlier + offers)):
            return self.edits
        added = list(self.offer(offers))
        replaced = {(edit.start, edit.end) for edit in added if edit.end > edit.start}
        kept = [edit for edit in self.edits if (edit.start, edit.end) not in replaced]
        return sorted([*kept, *added], key=lambda edit: (edit.start, edit.end))

    def _line_ends_of(self, version: Spliced) -> list[str]:
        if len(self.line_ends) == 1:
            return self.line_ends
        places = (version.model_of_line_end(end.start()) for end in re.finditer("\n", version.text))
        lines = (bisect_right(self.source.line_starts, place) for place in places)
        return [self.line_ends[min(line, len(self.line_ends)) - 1] for line in lines] or ["\n"]


def open_document(content: bytes, blank: Source, encoding: str) -> Document:
    """`blank` has the document's name, format and languages, and no text yet."""
    text = _decode(content, blank.name, blank.format, encoding)
    source = replace(blank, text=_LINE_END.sub("\n", text), faults=[])
    ends = [end[-2:] for end in _LINE_END.findall(text)] if "\r" in text else ["\n"]
    keep_mark = content.startswith(BYTE_ORDER_MARKS) and blank.format.allows_byte_order_mark
    only_ascii = bool(blank.format.escape_to_ascii) and not content.endswith(text.encode())
    line_ends = ends if len({*ends}) > 1 else ends[:1]
    return Document(source, line_ends, "\ufeff" if keep_mark else "", only_ascii=only_ascii)


def read_source(path: Path, format: Format, encoding: str) -> Source:
    """Read a document's text, for a reader that will not write it back."""
    return open_document(read_content(path), Source("", str(path), format), encoding).source


def read_content(path: Path | None, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read a whole file, or stdin for None."""
    with open_bytes(path) if path else nullcontext(sys.stdin.buffer) as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise NmtError(
            f"{path or 'stdin'} is over a document's limit of {limit // 10**6} MB. Split it."
        )
    return content


def _decode(content: bytes, name: str, format: Format, encoding: str) -> str:
    """Return a document's text, in which any declaration of its encoding now says UTF-8."""
    text = "".join(decode(iter([content]), name, encoding, format.declaration)).lstrip("\ufeff")
    if "\0" in text:
        raise binary_file_error(name, 1 + len(_LINE_END.findall(text, 0, text.index("\0"))))
    for found in reversed(declarations(text, format.declaration)[:2]):
        if found[1].lower() != "utf-8":
            text = f"{text[: found.start(1)]}UTF-8{text[found.end(1) :]}"
    return text
