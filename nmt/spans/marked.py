"""Text with protected spans, which pass through untranslated. A hole marks where each stands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from itertools import islice, pairwise
from typing import Final

HOLE = "\ufffc"  # marks the position of a span in the text
_HOLE = re.compile(HOLE)

# Values of `Span.name` for spans that need special handling.
LINK = "link"  # a URL or address: text that touched its end would become part of it
FOREIGN = "foreign"  # text that the model's vocabulary does not cover
RARE_WORD = "rare word"  # that the model has not learned; `text` is what to write for it
PLACEHOLDER = "placeholder"  # a program will fill it in
IDENTIFIER = "identifier"  # such as max_size
ASIDE = "aside"  # a bracket of the prose, hidden like a tag
CODE = "code"  # neither a word nor an amount, and of no syntax that we know
FOOTNOTE = "footnote"  # a mark that belongs to the word before it
ATTACHED = "attached"  # a pair round a word: one tag is a span that touches it, the other is empty


class Role(IntEnum):
    WORD = auto()  # a part of the sentence; the model sees a stand-in, and says where it goes
    TERM = auto()  # a word from the glossary: `text` is the target term, and `name` the source's
    EMOJI = auto()  # treated as a word inside a sentence, but kept out of it at either end
    OPEN = auto()  # an opening tag; OPEN, CLOSE and MARK are hidden from the model
    CLOSE = auto()
    MARK = auto()  # a tag that encloses nothing, such as a comment
    BREAK = auto()  # no sentence runs across it


@dataclass(frozen=True)
class Span:
    text: str
    role: Role = Role.WORD
    name: str = ""  # an OPEN and its CLOSE have the same name
    markup: bool = False  # in a document's own syntax, so never escaped
    start: int | None = None  # its document offset, if it may hold text to translate, like `alt`
    ordered: bool = False  # filled in by position, like %s, so such spans must keep their order
    example: str = ""  # a number for the model to see in its place, so that it inflects for that
    is_inflected: bool = False  # a TERM whose source is in another form than the glossary's
    # Where a document's markup is joined with what touches it, the pieces that make up the text.
    parts: "tuple[TextOrSpan, ...]" = field(default=(), compare=False)

    @property
    def hidden(self) -> bool:
        return self.role in (Role.OPEN, Role.CLOSE, Role.MARK)


TextOrSpan = str | Span


@dataclass(frozen=True)
class Syntax:
    """The rules of one kind of message, such as C's format strings."""

    directives: str = ""  # a regular expression; `syntaxes.py` explains its groups
    escape: Callable[[str], str] = str  # of the text between spans; a second call changes nothing
    unescape: Callable[[str], str] = str

    def escaped(self, text: "Marked") -> "Marked":
        """Return a translation in which nothing but the source's spans counts as syntax."""
        text = text.flatten_terms()
        return replace(text, text=self.escape(text.text))


# Several are made for each line, and `frozen` would make that four times as slow.
@dataclass(slots=True, unsafe_hash=True)
class Marked:
    text: Final[str]  # with one HOLE for each span
    spans: Final[tuple[Span, ...]] = ()
    syntax: Final[Syntax | None] = field(default=None, compare=False)  # of a whole message only

    @classmethod
    def of(cls, pieces: Iterable[TextOrSpan]) -> "Marked":
        pieces = list(pieces)
        text = "".join(piece if isinstance(piece, str) else HOLE for piece in pieces)
        return cls(text, tuple(piece for piece in pieces if isinstance(piece, Span)))

    def pieces(self) -> Iterator[TextOrSpan]:
        first, *rest = self.text.split(HOLE)
        yield first
        for span, text in zip(self.spans, rest, strict=True):
            yield span
            yield text

    def smallest_pieces(self) -> Iterator[TextOrSpan]:
        """Like `pieces`, but with each joined span taken apart again."""
        for piece in self.pieces():
            if isinstance(piece, Span) and piece.parts:
                yield from Marked.of(piece.parts).smallest_pieces()
            else:
                yield piece

    def render(self, escape: Callable[[str], str] = str) -> str:
        """Return the text with its spans filled in. All but markup goes through `escape`."""
        if not self.spans:
            return escape(self.text)
        texts = (
            escape(p) if isinstance(p, str) else p.text if p.markup else escape(p.text)
            for p in self.pieces()
        )
        return "".join(texts)

    def replaced(self, change: Callable[[Span], TextOrSpan]) -> "Marked":
        if not self.spans:
            return self
        pieces = (p if isinstance(p, str) else change(p) for p in self.pieces())
        return replace(Marked.of(pieces), syntax=self.syntax)

    def protecting(
        self, stretches: Iterable[Sequence[int]], name: str = "", role: Role = Role.WORD
    ) -> "Marked":
        """Return a copy in which each (start, end) range of the text has become a span.

        The ranges must be in order and contain no hole.
        """
        places = [place for stretch in stretches for place in stretch]
        if not places:
            return self
        parts = self.cut(places)
        parts[1::2] = [Marked(HOLE, (Span(part.text, role, name),)) for part in parts[1::2]]
        return replace(joined(parts), syntax=self.syntax)

    def flatten_terms(self) -> "Marked":
        """Return a copy in which each glossary term's translation is ordinary text."""
        return self.replaced(lambda span: span.text if span.role is Role.TERM else span)

    def revert_terms(self) -> "Marked":
        """Return a copy with each glossary term turned back into the source's own words."""
        if not self.spans:
            return self
        return self.replaced(lambda span: span.name if span.role is Role.TERM else span)

    def without_syntax(self) -> "Marked":
        """Return a copy that can be stored, which a syntax's functions cannot."""
        return Marked(self.text, self.spans)

    def holes(self) -> list[int]:
        return holes(self.text) if self.spans else []

    def cut(self, places: Sequence[int]) -> list["Marked"]:
        spans = iter(self.spans)
        texts = (self.text[start:end] for start, end in pairwise([0, *places, len(self.text)]))
        return [Marked(text, tuple(islice(spans, text.count(HOLE)))) for text in texts]

    def cut_around(self, start: int, end: int) -> list["Marked"]:
        """Return what is before, in and after a range, which takes in the partners of its tags."""
        if not self.spans:
            return [
                Marked(self.text[:start]),
                Marked(self.text[start:end]),
                Marked(self.text[end:]),
            ]
        places = self.holes()
        reached = [places[b] for a, b in partners(self.spans).items() if start <= places[a] < end]
        return self.cut([min([start, *reached]), max([end, *(at + 1 for at in reached)])])

    def visible(self) -> tuple[str, Sequence[int]]:
        """Return the text without hidden spans, and each character's offset in `self.text`.

        To cut before character n, cut at `places[n - 1] + 1`: a tag between them goes with n.
        """
        if not (self.spans and any(span.hidden for span in self.spans)):
            return self.text, range(len(self.text))
        hidden = {at for at, span in zip(self.holes(), self.spans, strict=True) if span.hidden}
        places = [at for at in range(len(self.text)) if at not in hidden]
        return "".join(self.text[at] for at in places), places


NOTHING = Marked("")


def holes(text: str) -> list[int]:
    return [found.start() for found in _HOLE.finditer(text)]


def joined(texts: Sequence[Marked]) -> Marked:
    spans = tuple(span for text in texts for span in text.spans)
    return Marked("".join(text.text for text in texts), spans)


def partners(spans: Sequence[Span]) -> dict[int, int]:
    """Return a map from the index of each well-nested tag to the index of its matching tag."""
    found: dict[int, int] = {}
    stack: list[int] = []
    waiting: Counter[str] = Counter()
    for index, span in enumerate(spans):
        if span.role is Role.OPEN:
            stack.append(index)
            waiting[span.name] += 1
        elif span.role is Role.CLOSE and waiting[span.name]:
            while index not in found:
                opening = stack.pop()
                waiting[spans[opening].name] -= 1
                if spans[opening].name == span.name:
                    found[opening], found[index] = index, opening
    return found
