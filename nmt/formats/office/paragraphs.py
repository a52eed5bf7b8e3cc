"""A paragraph of styled runs as one text with tags, and its translation as runs again.

An editor cuts a sentence into runs at every change of style, and at many places besides. Here,
runs that look alike are joined, the paragraph's usual style gets no tag, and any other gets a pair.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from xml.sax.saxutils import escape

from nmt.formats.core.edits import Edit, Fact, spliced
from nmt.formats.core.xml_tree import Element
from nmt.spans.marked import FOOTNOTE, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.text.scripts import has_letters

_CODE_STYLE = re.compile(
    r"(?:html|inline|source|program|sample)?code(?:block|char|text|listing|sample|snippet|line"
    r"|span|inline|style|example|zchn)*|.*(?:verbatim|preformatted|sourcetext).*"
)
_TAG = re.compile(r"<(/?)([gx])(\d+)/?>")
_WORD = re.compile(r"[^\W\d_]{3}")


@dataclass(frozen=True)
class Style:
    """The markup round a piece of text. Styles with the same `look` are equal."""

    look: Hashable
    opening: str = field(compare=False)
    closing: str = field(compare=False)
    is_raised: bool = False  # or lowered, as an exponent or an index is
    is_code: bool = False
    is_underlined: bool = False


@dataclass(frozen=True)
class Text:
    text: str
    style: Style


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


Item = Text | Kept | Enclosed

_NO_STYLE = Style(None, "", "")


def is_code_style(name: str) -> bool:
    """Return whether a style is for programs, as "Source Code" is and "Postal Code" is not."""
    return bool(_CODE_STYLE.fullmatch(re.sub("[^a-z]", "", name.lower())))


def paragraph_edits(
    text: str, start: int, end: int, items: list[Item], encode: Callable[[str], str] = str
) -> Iterator[Edit]:
    """`items` stand for `text[start:end]`. `encode` is applied to a run's text, once escaped."""
    paragraph = _Paragraph(text, encode)
    marked = protect(*paragraph.pieces(items, 0))
    inner = [edit for kept in paragraph.kept for edit in kept.inner]
    if has_letters(marked.text):
        yield Edit(
            start, end, [marked, *(t for edit in inner for t in edit.texts)], paragraph.written
        )
    else:
        yield from inner


def facts(root: Element, ignored: Iterable[str]) -> Iterator[Fact]:
    """Yield every element but the runs and the like, which translating joins and cuts."""
    names = frozenset(ignored)

    def within(parent: Element, owner: str) -> Iterator[Fact]:
        for child in parent.children():
            if child.name not in names:
                yield Fact(child.start, child.start, (owner, child.tag))
            if not (child.name in names and child.name.endswith("Pr")):  # a run's properties
                yield from within(child, owner if child.name in names else child.name)

    return within(root, "")


class _Paragraph:
    """Tags are short and numbered, such as <g1> and <x2/>, so that `--json` can be read."""

    def __init__(self, text: str, encode: Callable[[str], str]) -> None:
        self._text, self._encode = text, encode
        self.kept: list[Kept] = []
        self._codes: list[Kept | Text] = []
        # For each pair of tags, its own markup and the style inside; 0 is the paragraph itself.
        self._pairs: list[tuple[str, Style, str]] = [("", _NO_STYLE, "")]

    def pieces(self, items: list[Item], pair: int) -> Iterator[TextOrSpan]:
        """Yield what is inside a pair of tags, and note the style that needs no tag there."""
        items = list(_joined(items))
        usual = _usual_style(items)
        self._pairs[pair] = self._pairs[pair][0], usual, self._pairs[pair][2]
        for style, group in groupby(zip(_styles(items, usual), items, strict=True), lambda p: p[0]):
            inside = (piece for _, item in group for piece in self._item(item))
            if style == usual:
                yield from inside
            else:
                yield from _between_tags(self._new_pair("", style, ""), inside)

    def _new_pair(self, opening: str, style: Style, closing: str) -> int:
        self._pairs.append((opening, style, closing))
        return len(self._pairs) - 1

    def _item(self, item: Item) -> Iterator[TextOrSpan]:
        if isinstance(item, Enclosed):
            pair = self._new_pair(item.opening, _NO_STYLE, item.closing)
            yield from _between_tags(pair, self.pieces(item.items, pair))
        elif isinstance(item, Text) and not _is_kept(item):
            yield item.text
        else:
            if isinstance(item, Kept):
                self.kept.append(item)
                role = item.role
            else:
                role = Role.CLOSE if item.style.is_raised else Role.WORD
            self._codes.append(item)
            name = FOOTNOTE if role is Role.CLOSE else ""
            yield Span(f"<x{len(self._codes)}/>", role, name, markup=True)

    def written(self, translation: Marked, *inner: Marked) -> str:
        supply = iter(inner)
        codes = [self._code(code, supply) for code in self._codes]
        parts, styles, result = _TAG.split(translation.render(escape)), [self._pairs[0][1]], []
        for text, closes, kind, number in zip(*[iter([*parts, "", "", "0"])] * 4, strict=True):
            result.append(self._run(text, styles[-1]))
            opening, style, closing = self._pairs[int(number) if kind == "g" else 0]
            if kind == "x":
                result.append(codes[int(number) - 1])
            elif closes:
                result.append(closing)
                styles.pop()
            else:
                result.append(opening)
                styles.append(style)
        return "".join(result)

    def _run(self, escaped: str, style: Style) -> str:
        return escaped and style.opening + self._encode(escaped) + style.closing

    def _code(self, code: Kept | Text, translations: Iterator[Marked]) -> str:
        if isinstance(code, Text):
            return self._run(escape(code.text), code.style)
        made = [
            (
                replace(e, start=e.start - code.start, end=e.end - code.start),
                [*islice(translations, len(e.texts))],
            )
            for e in code.inner
        ]
        return code.before + spliced(self._text[code.start : code.end], made).text + code.after


def _between_tags(pair: int, pieces: Iterable[TextOrSpan]) -> Iterator[TextOrSpan]:
    yield Span(f"<g{pair}>", Role.OPEN, f"g{pair}", markup=True)
    yield from pieces
    yield Span(f"</g{pair}>", Role.CLOSE, f"g{pair}", markup=True)


def _joined(items: list[Item]) -> Iterator[Item]:
    for style, group in groupby(items, lambda item: item.style if isinstance(item, Text) else None):
        if style is None:
            yield from group
        elif text := "".join(item.text for item in group if isinstance(item, Text)):
            yield Text(text, style)


def _is_kept(item: Text) -> bool:
    """Code, a form's blank to be filled in, and a mark such as an exponent stay as they are."""
    style, text = item.style, item.text
    is_blank = style.is_underlined and text.isspace() and len(text) > 2
    return style.is_code or is_blank or (style.is_raised and not _WORD.search(text))


def _usual_style(items: list[Item]) -> Style:
    """Return the style of most stretches, and then of most letters."""
    texts = [item for item in items if isinstance(item, Text)]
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
        item.style if isinstance(item, Text) and item.text != " " and not _is_kept(item) else None
        for item in items
    ]
    styles, before = [], None
    for is_text, indices in groupby(range(len(items)), lambda index: own[index] is not None):
        run = list(indices)
        after = own[run[-1] + 1] if run[-1] + 1 < len(items) else None
        styles += [own[index] or (before if before and before == after else usual) for index in run]
        before = own[run[-1]] if is_text else None
    return styles
