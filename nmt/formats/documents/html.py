"""HTML: each run of text and inline tags, and the `alt` and `title` attributes."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.html_tokens import Token, attribute_values, tokens
from nmt.formats.documents.wrapping import unwrapped
from nmt.spans.marked import Marked, Role, Span, TextOrSpan
from nmt.spans.protection import TEMPLATE, protect
from nmt.text.scripts import has_letters

INLINE = {
    *("a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em"),
    *("font", "i", "ins", "mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub"),
    *("sup", "time", "u"),
}
VERBATIM_INLINE = {"code", "kbd", "samp", "var", "tt", "math", "svg"}
_VERBATIM = VERBATIM_INLINE | {"script", "style", "pre", "textarea", "xmp"}
_VOID_INLINE = {"img": Role.WORD, "input": Role.WORD, "wbr": Role.MARK, "br": Role.BREAK}
VOID = {*_VOID_INLINE, "area", "base", "col", "embed", "hr", "link", "meta", "source", "track"}
_AFTER_PARAGRAPH = {
    *("p", "div", "ul", "ol", "dl", "li", "dt", "dd", "table", "tr", "td", "th", "pre", "hr"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "section", "article", "aside", "nav"),
    *("header", "footer", "main", "form", "figure"),
}
# An element whose end tag may be left out, and the start tags that end it.
_ENDED_BY = {
    "p": _AFTER_PARAGRAPH,
    "li": {"li"},
    "option": {"option", "optgroup"},
    "head": {"body"},
    "tr": {"tr"},
    **dict.fromkeys(("dt", "dd"), frozenset({"dt", "dd"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "tr"})),
}
_TEMPLATE = re.compile(rf"({TEMPLATE}|<\?[^<]*\?>|<%[^<]*%>)")


def edits(source: Source) -> list[Edit]:
    return edits_within(source, source.text, 0)


def edits_within(source: Source, text: str, offset: int) -> list[Edit]:
    """Return the edits for the HTML `text`, which starts at `offset` in the source.

    Where `text` has spaces, the source may have Markdown's quote and list markers.
    """
    reader = _Reader(source, text, offset)
    for token in tokens(text):
        reader.read(token)
    reader.close(0, len(text), len(text))
    return reader.edits


def is_kept(tag: Token) -> bool:
    """Return whether the element asks not to be translated."""
    classes = (tag.attributes.get("class") or "").split()
    return (tag.attributes.get("translate") or "").lower() == "no" or "notranslate" in classes


def attribute_edits(text: str, tag: Token, offset: int) -> Iterator[Edit]:
    if tag.name in ("link", "style"):  # whose titles name a style sheet
        return
    for name, start, end in attribute_values(text, tag):
        if name in ("alt", "title"):
            quote = text[start] if text[start] in "\"'" else ""
            value = text[start + len(quote) : end - len(quote)]
            yield _attribute(offset + start, offset + end, value, quote or '"')


def _attribute(start: int, end: int, value: str, quote: str) -> Edit:
    def write(translation: Marked) -> str:
        escaped = translation.render(lambda text: _escaped(text).replace(quote, html.escape(quote)))
        return quote + escaped + quote

    return Edit(start, end, [protect(*_pieces(value))], write)


def _pieces(text: str) -> Iterator[TextOrSpan]:
    for index, part in enumerate(_TEMPLATE.split(text)):
        if index % 2:
            yield Span(part, Role.BREAK if part.startswith("{%") else Role.WORD, markup=True)
        else:
            yield html.unescape(unwrapped(part.replace("\t", " ")))


def _escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\xa0", "&#160;")  # XHTML has no &nbsp;


@dataclass
class _Run:
    """The text and inline tags since the last edge of a block."""

    items: list[tuple[int, int, Span | None]] = field(default_factory=list)  # None is text
    links: int = 0  # the number of <a> elements that are open
    prose: bool = False  # whether the run has words outside links


@dataclass(frozen=True)
class _Element:
    name: str
    start: int
    run: _Run | None  # the run that its content joins; None where nothing is translated


class _Reader:
    def __init__(self, source: Source, text: str, offset: int) -> None:
        self._source, self._text, self._offset = source, text, offset
        self._stack = [_Element("", 0, _Run())]
        self._open: Counter[str] = Counter()
        self.edits: list[Edit] = []

    def read(self, token: Token) -> None:
        run = self._stack[-1].run
        if token.kind in ("start", "empty"):
            self._begin(token)
        elif token.kind == "end" and self._open[token.name]:
            depth = len(self._stack) - 1
            while self._stack[depth].name != token.name:
                depth -= 1
            self.close(depth, token.start, token.end)
        elif token.kind == "unfinished":
            message = "a tag or comment is never closed, so the rest is left as it is"
            self._source.warn(self._offset + token.start, message)
        elif run and token.kind == "text":
            run.items.append((token.start, token.end, None))
            run.prose |= not run.links and has_letters(self._text[token.start : token.end])
        elif token.kind == "end" and token.name not in INLINE:
            self._flush(run)
        else:
            role = {"code": Role.WORD, "end": Role.CLOSE}.get(token.kind, Role.MARK)
            self._add(run, token.start, token.end, role)

    def close(self, depth: int, start: int, end: int) -> None:
        """End the elements from `depth` down. The outermost has the end tag `text[start:end]`."""
        while len(self._stack) > depth:
            element = self._stack.pop()
            self._open[element.name] -= 1
            outer = self._stack[-1].run if self._stack else None
            stop = end if len(self._stack) == depth else start
            if element.run is not outer:
                self._flush(element.run)
                if element.name in INLINE | VERBATIM_INLINE:
                    self._add(outer, element.start, stop, Role.WORD)
            elif element.name not in INLINE:
                self._flush(outer)
            elif outer and stop > start:
                self._add(outer, start, stop, Role.CLOSE, element.name)
                outer.links = max(outer.links - (element.name == "a"), 0)

    def _begin(self, tag: Token) -> None:
        while tag.name in _ENDED_BY.get(self._stack[-1].name, ()):
            self.close(len(self._stack) - 1, tag.start, tag.start)
        outer = self._stack[-1].run
        run = _Run() if not outer and tag.attributes.get("translate") in ("yes", "") else outer
        if run and not is_kept(tag):
            self.edits += attribute_edits(self._text, tag, self._offset)
        if is_kept(tag) or tag.name in _VERBATIM:
            run = None
        inline = tag.name in INLINE | VERBATIM_INLINE or tag.name in _VOID_INLINE
        # Links with nothing between them are a menu, not a sentence.
        if not inline or (tag.name == "a" and outer and not (outer.prose or outer.links)):
            self._flush(outer)
        if tag.kind == "empty" or tag.name in VOID:
            if inline:
                self._add(outer, tag.start, tag.end, _VOID_INLINE.get(tag.name, Role.MARK))
            return
        if inline and run and run is outer:
            self._add(run, tag.start, tag.end, Role.OPEN, tag.name)
            run.links += tag.name == "a"
        self._stack.append(_Element(tag.name, tag.start, run))
        self._open[tag.name] += 1

    def _add(self, run: _Run | None, start: int, end: int, role: Role, name: str = "") -> None:
        if run:
            place = self._offset + start
            written = self._source.text[place : self._offset + end]
            run.items.append((start, end, Span(written, role, name, markup=True, start=place)))

    def _flush(self, run: _Run | None) -> None:
        if not (run and run.items):
            return
        items, run.items, run.prose = run.items, [], False
        whole = self._text[items[0][0] : items[-1][1]]
        start = items[-1][1] - len(whole.lstrip(" \t\n"))
        end = start + len(whole.strip(" \t\n"))
        pieces: list[TextOrSpan] = []
        for first, last, span in items:
            pieces += [span] if span else _pieces(self._text[max(first, start) : min(last, end)])
        text = protect(*pieces)
        if has_letters(text.text):
            places = self._offset + start, self._offset + end
            self.edits.append(Edit(*places, [text], lambda new: new.render(_escaped)))
