"""Read a document, and write it back in the shape that it had."""

import codecs
import re
import sys
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from types import ModuleType

import webencodings

from nmt.errors import NmtError
from nmt.formats.catalogues import keyed
from nmt.formats.catalogues.tree import KeyPath
from nmt.formats.catalogues.values import escaped
from nmt.formats.core.checking import Facts, checked
from nmt.formats.core.edits import Edit, Source, Spliced, spliced
from nmt.formats.core.messages import Match
from nmt.formats.kinds import FORMATS, KEYED, PARTS
from nmt.spans.marked import Marked
from nmt.system.lines import (
    MAX_LINE_CHARACTERS,
    DefaultEncoding,
    binary_file_error,
    decode,
    open_bytes,
    refuse_if_binary,
    undecodable,
)

MAX_DOCUMENT_BYTES = 50_000_000

_XML = r"""\A\s*<\?xml[^>]{0,99}encoding\s*=\s*["']"""
_BEFORE_ENCODING = {
    "po": r'"Content-Type:[^"]{0,99}charset=',
    **dict.fromkeys(("xliff", "android", "qt", *PARTS), _XML),
    **dict.fromkeys(("html", "xhtml"), rf"""{_XML}|<meta\s[^<>]{{0,99}}charset\s*=\s*["']?"""),
}
_XML_COMMENT = r"<!--(?s:.*?)(?:-->|\Z)"
_HEAD_SIZE = 1 << 16  # how far into a file to look for an encoding declaration
_BYTE_ORDER_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_WITHOUT_MARK = "po", "properties"  # gettext refuses one, and Java reads it as part of a key
_LINE_END = re.compile(r"\r\r?\n|\r|\n")


@dataclass(frozen=True)
class Document:
    """`open_document` gives one with no edits, and `read` finds them."""

    source: Source
    line_ends: list[str]  # of each line of the source; or just one, if they are all alike
    mark: str  # the byte order mark, which some players need to recognise UTF-8
    edits: list[Edit] = field(default_factory=list)
    only_ascii: bool = False  # it is written with Java's escapes
    facts: Facts = lambda _: ()
    offers: list[tuple[int, Match]] = field(default_factory=list)  # each with its message's place

    @property
    def texts(self) -> list[Marked]:
        return [text for edit in self.edits for text in edit.texts]

    @property
    def places(self) -> list[str]:
        """Return where each of `texts` begins, for a warning."""
        lines = (self.source.line(edit.start) for edit in self.edits for _ in edit.texts)
        return [f"{self.source.name}, line {line}" for line in lines]

    @property
    def warnings(self) -> list[tuple[str, str]]:
        found = dict.fromkeys(self.source.warnings)  # a file may be parsed more than once
        return [(f"{self.source.name}, line {line}", warning) for line, warning in found]

    @property
    def takes_matches(self) -> bool:
        return hasattr(reader_of(self.source.format), "offers")

    def read(self, only: Collection[KeyPath] | None = None) -> "Document":
        """Return the document with its edits. In a keyed file, `only` limits them to some keys."""
        reader = reader_of(self.source.format)
        source = (document := self if only is not None else self.in_target_shape()).source
        with failing_cleanly(source.name):
            if source.format in KEYED:
                root = reader.tree(source)
                originals = {path: node.value for path, node in root.walk() if node.value}
                found = keyed.edits(source, root, only)
                facts: Facts = partial(keyed.facts, reader.tree, originals)
            else:
                found, facts = reader.edits(source), reader.facts
            edits = sorted(found, key=lambda edit: edit.start)
        for edit in edits:
            if any(len(text.text) > MAX_LINE_CHARACTERS for text in edit.texts):
                raise source.fault(
                    edit.start,
                    f"a text is over the limit of {MAX_LINE_CHARACTERS:,} characters. Break it up.",
                )
        return replace(document, edits=edits, facts=facts)

    def in_target_shape(self) -> "Document":
        """Return the file with the target's language and plural forms, still untranslated."""
        source, reader = self.source, reader_of(self.source.format)
        with failing_cleanly(source.name):
            if source.format in KEYED:
                return self.changed(list(keyed.target_shape(source, reader.tree(source))))
            if hasattr(reader, "as_template"):
                return self.changed(list(reader.as_template(source)))
        return self

    def changed(self, edits: list[Edit], keeps_line_numbers: bool = True) -> "Document":
        """Return the document with these fixed edits made."""
        if not edits:
            return self
        result = spliced(self.source.text, ((edit, ()) for edit in edits))
        starts = [0, *(found.end() for found in re.finditer("\n", result.text))]
        lines = [self.source.line(result.origin(start)[0]) for start in starts]
        source = replace(self.source, text=result.text)
        source = replace(source, line_numbers=lines if keeps_line_numbers else ())
        return replace(self, source=source, line_ends=self._line_ends_of(result))

    def translated(
        self, translations: Iterable[Marked], matches: Sequence[Sequence[Match]] = ()
    ) -> bytes:
        """Return the file's bytes. A text that would damage it is not used, with a warning.

        `matches` has, for each text, the close matches to offer beside its translation.
        """
        with failing_cleanly(self.source.name):
            edits, supply = self._edits_with_offers(matches), iter(translations)
            texts = [tuple(islice(supply, len(edit.texts))) for edit in edits]
            output = checked(self.source, edits, [*texts], self.facts)
        ends = cycle(self._line_ends_of(output))
        text = self.mark + re.sub("\n", lambda _: next(ends), output.text)
        if self.only_ascii:
            text = re.sub(r"[^\0-\x7f]+", lambda found: escaped(found[0], only_ascii=True), text)
        return text.encode()

    def _edits_with_offers(self, matches: Sequence[Sequence[Match]]) -> list[Edit]:
        starts = (edit.start for edit in self.edits for _ in edit.texts)
        offers = [(at, m) for at, close in zip(starts, matches, strict=False) for m in close]
        if not (self.takes_matches and (offers := self.offers + offers)):
            return self.edits
        added = list(reader_of(self.source.format).offers(self.source, offers))
        replaced = {(edit.start, edit.end) for edit in added if edit.end > edit.start}
        kept = [edit for edit in self.edits if (edit.start, edit.end) not in replaced]
        return sorted([*kept, *added], key=lambda edit: (edit.start, edit.end))

    def _line_ends_of(self, version: Spliced) -> list[str]:
        if len(self.line_ends) == 1:
            return self.line_ends
        places = (version.origin(found.start())[0] for found in re.finditer("\n", version.text))
        lines = (bisect_right(self.source.line_starts, place) for place in places)
        return [self.line_ends[min(line, len(self.line_ends)) - 1] for line in lines] or ["\n"]


def open_document(content: bytes, blank: Source, encoding: str) -> Document:
    """`blank` has the document's name, format and languages, and no text yet."""
    text = _decoded(content, blank.name, blank.format, encoding)
    source = replace(blank, text=_LINE_END.sub("\n", text), warnings=[])
    ends = [end[-2:] for end in _LINE_END.findall(text)] if "\r" in text else ["\n"]
    keep_mark = content.startswith(_BYTE_ORDER_MARKS) and blank.format not in _WITHOUT_MARK
    # Whatever reads such a file takes it for Latin-1, and so would misread UTF-8.
    only_ascii = blank.format == "properties" and not content.endswith(text.encode())
    line_ends = ends if len({*ends}) > 1 else ends[:1]
    return Document(source, line_ends, "\ufeff" if keep_mark else "", only_ascii=only_ascii)


def read_source(path: Path, format: str, encoding: str) -> Source:
    """Read a document's text, for a reader that will not write it back."""
    return open_document(read_content(path), Source("", str(path), format=format), encoding).source


def read_content(path: Path | None, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read a whole file, or stdin for None."""
    with open_bytes(path) if path else nullcontext(sys.stdin.buffer) as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise NmtError(
            f"{path or 'stdin'} is over a document's limit of {limit // 10**6} MB. Split it."
        )
    return content


def reader_of(format: str) -> ModuleType:
    """Each is imported only when a file needs it. `kinds.py` says what functions it has."""
    return import_module(
        f"nmt.formats.{(FORMATS[format][0] if format in FORMATS else PARTS[format])}"
    )


@contextmanager
def failing_cleanly(name: str) -> Iterator[None]:
    """A file that trips a reader or its library must not end the run for the other files."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError) as error:
        raise NmtError(
            f"{name} cannot be parsed ({error!r}). This is a fault in nmt: please report it, with "
            "the file."
        ) from error


def _decoded(content: bytes, name: str, format: str, encoding: str) -> str:
    """Decode a document in the encoding that it declares, and change the declaration to UTF-8."""
    refuse_if_binary(content, name)
    found = next(_declarations(content[:_HEAD_SIZE].decode("latin-1"), format), None)
    declared = found and webencodings.lookup(found[1])
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    if (
        declared
        and isinstance(encoding, DefaultEncoding)
        and not declared.name.startswith("utf-16")
    ):
        encoding = declared.name
    try:
        text = "".join(decode([content], encoding)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise undecodable(name, line, encoding, error) from error
    if "\0" in text:
        raise binary_file_error(name, 1 + len(_LINE_END.findall(text, 0, text.index("\0"))))
    for found in reversed(list(islice(_declarations(text[:_HEAD_SIZE], format), 2))):
        if found[1].lower() != "utf-8":
            text = f"{text[: found.start(1)]}UTF-8{text[found.end(1) :]}"
    return text


def _declarations(head: str, format: str) -> Iterator[re.Match[str]]:
    """Yield each match whose first group is the name of an encoding."""
    if format in _BEFORE_ENCODING:
        comment = "^#.*" if format == "po" else _XML_COMMENT  # one inside these does not count
        pattern = rf"(?im){comment}|(?:{_BEFORE_ENCODING[format]})([\w-]+)"
        yield from (found for found in re.finditer(pattern, head) if found[1])
