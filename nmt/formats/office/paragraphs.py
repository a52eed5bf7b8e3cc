"""A paragraph of styled runs as one text with tags, and its translation as runs again.

An editor cuts a sentence into runs at every change of style, and at many places besides. Here,
runs that look alike are joined, the paragraph's usual style gets no tag, and any other gets a pair.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, groupby, islice
from operator import itemgetter
from xml.sax.saxutils import escape

import regex

from nmt.formats.core.edits import Edit, Fact, spliced
from nmt.formats.core.xml_tree import Element
from nmt.spans.marked import FOOTNOTE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.scripts import has_letters

_CODE_STYLE = re.compile(
    r"(?:html|inline|source|program|sample)?code(?:block|char|text|listing|sample|snippet|line"
    r"|span|inline|style|example|zchn)*|.*(?:verbatim|preformatted|sourcetext).*"
)
_WORD = re.compile(r"[^\W\d_]{3}")
_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"(\p{bc=L}(?:[^\p{bc=R}\p{bc=AL}]*[\p{bc=L}\d])?)")
_INITIAL = regex.compile(r"\W*+\X")  # with any quotation mark before it


@dataclass(frozen=True)
class Style:
    """The markup round a piece of text. Styles with the same `look` are equal."""

    look: Hashable
    opening: str = field(compare=False)
    closing: str = field(compare=False)
    is_raised: bool = False  # or lowered, as an exponent or an index is
    is_code: bool = False
    is_underlined: bool = False
    is_hidden: bool = False
    # In right-to-left text, Word needs runs of their own for words that go the other way.
    left_to_right_opening: str = field(default="", compare=False)


@dataclass(frozen=True)
class Run:
    text: str
    style: Style  # as its translation is to be written
    language: str = ""  # as it is marked
    written: Style | None = None  # its style as it stands, in case it is not translated


@dataclass(frozen=True)
class DropCap:
    """Word puts a large first letter in a paragraph of its own."""

    style: Style
    between: str  # the markup from there to the rest of the text


@dataclass(frozen=True)
class Kept:
    """Markup that keeps its bytes, such as a field, a picture or a footnote."""

    start: int
    end: int
    role: Role
    before: str = ""  # what it needs round it, once it is out of its run
    after: str = ""
    inner: Sequence[Edit] = ()  # of the paragraphs in it


@dataclass(frozen=True)
class Enclosed:
    """A link or the like, and what is in it."""

    opening: str
    items: "list[Item]"
    closing: str


Item = Run | Kept | Enclosed

_NO_STYLE = Style(None, "", "")


def is_code_style(name: str) -> bool:
    """Return whether a style is for programs, as "Source Code" is and "Postal Code" is not."""
    return bool(_CODE_STYLE.fullmatch(re.sub("[^a-z]", "", name.lower())))


def paragraph_edits(
    text: str,
    start: int,
    end: int,
    items: list[Item],
    encode: Callable[[str], str] = str,
    drop_cap: DropCap | None = None,
) -> Iterator[Edit]:
    """`items` stand for `text[start:end]`. `encode` is applied to a run's text, once escaped."""
    paragraph = Paragraph(text, encode, drop_cap)
    marked = protect(*paragraph.pieces(items, paragraph.whole))
    inner = paragraph.inner_edits
    if has_letters(marked.text):
        texts = [marked, *(text for edit in inner for text in edit.texts)]
        yield ParagraphEdit(start, end, texts, paragraph.written, paragraph=paragraph)
    else:
        yield from inner


def facts(root: Element, ignored: Iterable[str], restyled: Container[str] = ()) -> Iterator[Fact]:
    """Yield every element but the runs and the like, which translating joins and cuts.

    The elements named in `restyled` may get other attributes.
    """
    names = frozenset(ignored)

    def within(parent: Element, owner: str) -> Iterator[Fact]:
        for child in parent.children():
            if child.name not in names:
                tag = child.name if child.name in restyled else child.tag
                yield Fact(child.start, child.start, (owner, tag))
            if not (child.name in names and child.name.endswith("Pr")):  # a run's properties
                yield from within(child, owner if child.name in names else child.name)

    return within(root, "")


@dataclass
class Pair:
    """What a pair of tags stands for: its own markup, if any, and the style inside."""

    opening: str = ""
    style: Style = _NO_STYLE
    closing: str = ""


class Paragraph:
    """Tags are short and numbered, such as <g1> and <x2/>, so that `--json` can be read."""

    def __init__(
        self, text: str, encode: Callable[[str], str], drop_cap: DropCap | None = None
    ) -> None:
        self.text, self._encode, self._drop_cap = text, encode, drop_cap
        self.whole = Pair()  # has the paragraph's usual style
        # What each tag stands for, by the text of its span.
        self.openings: dict[str, Pair] = {}
        self.closings: dict[str, Pair] = {}
        self.codes: dict[str, Kept | Run] = {}

    @property
    def inner_edits(self) -> list[Edit]:
        return [e for code in self.codes.values() if isinstance(code, Kept) for e in code.inner]

    def pieces(self, items: list[Item], pair: Pair) -> Iterator[TextOrSpan]:
        """Yield what is inside a pair of tags, and note the style that needs no tag there."""
        items = list(_joined(items))
        pair.style = _usual_style(items)
        styled = zip(_styles(items, pair.style), items, strict=True)
        for style, group in groupby(styled, itemgetter(0)):
            inside = (piece for _, item in group for piece in self._item(item))
            yield from inside if style == pair.style else self._tagged(Pair(style=style), inside)

    def _tagged(self, pair: Pair, inside: Iterable[TextOrSpan]) -> Iterator[TextOrSpan]:
        name = f"g{len(self.openings) + 1}"
        self.openings[f"<{name}>"] = self.closings[f"</{name}>"] = pair
        yield Span(f"<{name}>", Role.OPEN, name, markup=True)
        yield from inside
        yield Span(f"</{name}>", Role.CLOSE, name, markup=True)

    def _item(self, item: Item) -> Iterator[TextOrSpan]:
        if isinstance(item, Enclosed):
            pair = Pair(item.opening, closing=item.closing)
            yield from self._tagged(pair, self.pieces(item.items, pair))
        elif isinstance(item, Run) and not _is_kept(item):
            yield item.text
        else:
            if isinstance(item, Kept):
                role = item.role
            elif item.style.is_hidden:
                role = Role.MARK
            else:
                role = Role.CLOSE if item.style.is_raised else Role.WORD
            tag = f"<x{len(self.codes) + 1}/>"
            self.codes[tag] = item
            yield Span(tag, role, FOOTNOTE if role is Role.CLOSE else "", markup=True)

    def is_tag(self, piece: TextOrSpan) -> bool:
        """A user may have typed <g1> too, but that is no markup."""
        tables = self.openings, self.closings, self.codes
        return isinstance(piece, Span) and piece.markup and any(piece.text in t for t in tables)

    def written(self, translation: Marked, *inner: Marked) -> str:
        """`inner` has the translations of `inner_edits`."""
        supply = iter(inner)
        is_rtl = bool(_RIGHT_TO_LEFT.search(translation.text))
        codes = {tag: self._code(code, supply, is_rtl) for tag, code in self.codes.items()}
        styles, result = [self.whole.style], []
        if cap := self._drop_cap:
            initial, translation = _without_initial(translation)
            result += [self._run(initial, cap.style, is_rtl), cap.between]
        for is_tag, group in groupby(translation.smallest_pieces(), self.is_tag):
            texts = [piece if isinstance(piece, str) else piece.text for piece in group]
            if not is_tag:
                result.append(self._run("".join(texts), styles[-1], is_rtl))
                continue
            for tag in texts:
                if pair := self.openings.get(tag):
                    result.append(pair.opening)
                    styles.append(pair.style)
                elif pair := self.closings.get(tag):
                    result.append(pair.closing)
                    styles.pop()
                else:
                    result.append(codes[tag])
        return "".join(result)

    def _run(self, text: str, style: Style, is_rtl: bool) -> str:
        parts = _LEFT_TO_RIGHT.split(text) if is_rtl and style.left_to_right_opening else [text]
        openings = cycle((style.opening, style.left_to_right_opening))
        return "".join(
            opening + self._encode(escape(part)) + style.closing
            for part, opening in zip(parts, openings, strict=False)
            if part
        )

    def _code(self, code: Kept | Run, translations: Iterator[Marked], is_rtl: bool) -> str:
        if isinstance(code, Run):
            return self._run(code.text, code.style, is_rtl)
        made = [
            (
                replace(edit, start=edit.start - code.start, end=edit.end - code.start),
                [*islice(translations, len(edit.texts))],
            )
            for edit in code.inner
        ]
        return code.before + spliced(self.text[code.start : code.end], made).text + code.after


@dataclass(frozen=True)
class ParagraphEdit(Edit):
    """`carrying.py` needs to know what the tags of a paragraph stand for."""

    paragraph: Paragraph = field(kw_only=True)


def _without_initial(translation: Marked) -> tuple[str, Marked]:
    """Return the first letter and the rest. A text that begins with a field has no such letter."""
    pieces = list(translation.smallest_pieces())
    for index, piece in enumerate(pieces):
        if isinstance(piece, Span) and piece.markup:
            if piece.hidden:
                continue
            break
        text = piece if isinstance(piece, str) else piece.text
        if initial := _INITIAL.match(text):
            pieces[index] = text[initial.end() :]
            return initial[0], Marked.of(pieces)
        if text:
            break
    return "", translation


def _joined(items: list[Item]) -> Iterator[Item]:
    for style, group in groupby(items, lambda item: item.style if isinstance(item, Run) else None):
        if style is None:
            yield from group
        elif text := "".join(item.text for item in group if isinstance(item, Run)):
            yield Run(text, style)


def _is_kept(item: Run) -> bool:
    """Code, a form's blank to be filled in, and a mark such as an exponent stay as they are."""
    style, text = item.style, item.text
    is_blank = style.is_underlined and text.isspace() and len(text) > 2
    is_mark = style.is_raised and not _WORD.search(text)
    return style.is_code or style.is_hidden or is_blank or is_mark


def _usual_style(items: list[Item]) -> Style:
    """Return the style of most stretches, and then of most letters."""
    texts = [item for item in items if isinstance(item, Run)]
    prose = [item for item in texts if item.text.strip() and not _is_kept(item)] or texts
    stretches = Counter(style for style, _ in groupby(item.style for item in prose))
    letters = Counter[Style]()
    for item in prose:
        letters[item.style] += len(item.text)
    if not prose:  # a translation may still put a space between two links
        inner = (_usual_style(item.items) for item in items if isinstance(item, Enclosed))
        return next(inner, _NO_STYLE)
    return max(stretches, key=lambda style: (stretches[style], letters[style]))


def _styles(items: list[Item], usual: Style) -> list[Style]:
    """Return each item's style. A mark or a single space takes that of the text round it."""
    own = [
        item.style if isinstance(item, Run) and item.text != " " and not _is_kept(item) else None
        for item in items
    ]
    styles, before = [], None
    for is_text, indices in groupby(range(len(items)), lambda index: own[index] is not None):
        run = list(indices)
        after = own[run[-1] + 1] if run[-1] + 1 < len(items) else None
        styles += [own[index] or (before if before and before == after else usual) for index in run]
        before = own[run[-1]] if is_text else None
    return styles
