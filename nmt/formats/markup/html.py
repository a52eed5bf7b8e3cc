"""HTML: each run of text and inline tags, and the attributes that people read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nmt.formats.core.density import limit_pieces
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.markup import html_text
from nmt.formats.markup.html_tokens import Token, attribute_values, tokens
from nmt.spans.marked import FOOTNOTE, Role, Span, TextOrSpan
from nmt.spans.protection import protect
from nmt.system.encodings import HTML_DECLARATION
from nmt.text.faults import FaultKind
from nmt.text.languages import is_code, is_right_to_left
from nmt.text.scripts import has_letters

_ENDS_PARAGRAPH = {
    *("address", "article", "aside", "blockquote", "center", "details", "dialog", "dir", "div"),
    *("dl", "dt", "dd", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "main", "menu", "nav", "ol", "p", "pre"),
    *("search", "section", "summary", "table", "td", "th", "tr", "tbody", "tfoot", "ul", "xmp"),
}
# Any other element may stand inside a sentence: one that we do not know, too.
BLOCKS = _ENDS_PARAGRAPH | {
    *("html", "head", "body", "title", "meta", "link", "base", "script", "style", "noscript"),
    *("template", "caption", "colgroup", "col", "thead", "legend", "select", "datalist", "option"),
    *("optgroup", "textarea", "iframe", "object", "video", "audio", "canvas", "source", "track"),
    *("map", "area", "frameset", "frame", "noframes"),
}
_STYLES = {
    *("abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i"),
    *("ins", "mark", "nobr", "q", "ruby", "s", "small", "span", "strike", "strong", "sub", "sup"),
    *("time", "u"),
}
VERBATIM_INLINE = {"code", "kbd", "samp", "var", "tt", "math", "svg"}
_TEXT_OF_DRAWING = "text", "title", "desc", "foreignobject"
_READINGS = "rt", "rp"  # how to say the word before, which is of no use for its translation
_VERBATIM = VERBATIM_INLINE | {"script", "style", "pre", "textarea", "xmp", *_READINGS}
_VOID_INLINE = {"img": Role.WORD, "input": Role.WORD, "wbr": Role.MARK, "br": Role.BREAK}
VOID = {*_VOID_INLINE, "area", "base", "col", "embed", "hr", "link", "meta", "source", "track"}
_SECTIONS = frozenset({"tbody", "tfoot"})
# An element whose end tag may be left out, and the start tags that end it.
_ENDED_BY = {
    "p": _ENDS_PARAGRAPH,
    "li": {"li"},
    "option": {"option", "optgroup"},
    "optgroup": {"optgroup"},
    "head": {"body"},
    "tr": {"tr", *_SECTIONS},
    "caption": {"colgroup", "thead", "tr", *_SECTIONS},
    "colgroup": {"thead", "tr", *_SECTIONS},
    **dict.fromkeys(("thead", "tbody", "tfoot"), _SECTIONS),
    **dict.fromkeys(_READINGS, frozenset(_READINGS)),
    **dict.fromkeys(("dt", "dd"), frozenset({"dt", "dd"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "tr", *_SECTIONS})),
}
_MAX_DEPTH = 50  # of translated elements inside kept ones, and of a search for an implied end
_WORD = re.compile(r"[^\W\d_]{3}")
_MARK_LENGTH = 300  # of a superscript with its tags, at most


def read(source: Source) -> Reading:
    _limit_tags(source)
    found = tokens(source.text)

    def edits() -> Iterator[Edit]:
        if source.format is HTML:  # a book's pages are XML, and so in UTF-8
            yield from _encoding_edit(source, found)
        yield from _Reader(source, source.text, 0).read(found)

    return Reading.of_prose(edits(), _facts(source.text, found, 0))


def _limit_tags(source: Source) -> None:
    """An end tag need not have a start tag, and then it is an element's worth of work."""
    ends = source.text.count("</")
    limit_pieces(source.name, max(source.text.count("<") - ends, ends), len(source.text), "tags")


def edits_within(source: Source, text: str, offset: int) -> list[Edit]:
    """Return the edits for the HTML `text`, which starts at `offset` in the source.

    Where `text` has spaces, the source may have Markdown's quote and list markers.
    """
    return _Reader(source, text, offset).read(tokens(text))


def facts_within(text: str, offset: int) -> Iterator[Fact]:
    return _facts(text, tokens(text), offset)


def _facts(text: str, found: list[Token], offset: int) -> Iterator[Fact]:
    """Yield every tag with the inline element round it, every comment, and all template code."""
    inline = [""]
    for token in found:
        start = offset + token.start
        if token.kind == "text":
            codes = html_text.CODE.finditer(text, token.start, token.end)
            yield from (Fact(offset + c.start(), offset + c.start(), c[0]) for c in codes)
            continue
        if token.name in BLOCKS:
            inline = [""]
        elif token.kind == "end" and inline[-1] == token.name:
            inline.pop()
        yield Fact(start, start, (inline[-1], tag_fact(token) or text[token.start : token.end]))
        if token.kind == "start" and token.name in _STYLES | {"a"}:
            inline.append(token.name)


def tag_fact(tag: Token) -> tuple[object, ...]:
    """Return a tag's kind, name and attributes, without the values that are translated."""
    values = (
        (k, None if html_text.is_text_attribute(tag, k) else v) for k, v in tag.attributes.items()
    )
    return (tag.kind, tag.name, *values) if tag.name else ()


def is_mark(text: str, name: str, start: int) -> bool:
    """Return whether the element whose content is at `start` is a mark, such as an exponent."""
    if name not in ("sup", "sub"):
        return name in _READINGS
    content, closed, _ = text[start : start + _MARK_LENGTH].lower().partition(f"</{name}")
    return bool(closed) and not _WORD.search(re.sub(r"<[^<>]*>|&\w+;", "", content))


def _encoding_edit(source: Source, found: list[Token]) -> Iterator[Edit]:
    """Declare UTF-8 in a whole page that declares nothing, or browsers would assume Latin-1."""
    for token in found:
        declared = "charset" in token.attributes or "charset" in (
            token.attributes.get("content") or ""
        )
        if token.name == "meta" and declared:
            return
    openings = [t for t in found if t.kind == "start" and t.name in ("html", "head")][:2]
    doctype = [t for t in found[:9] if source.text[t.start : t.start + 9].lower() == "<!doctype"]
    if (places := openings or doctype) and not source.text.lstrip().startswith("<?xml"):
        ending = " />" if "xmlns" in places[0].attributes else ">"
        yield Edit.fixed(places[-1].end, places[-1].end, f'<meta charset="utf-8"{ending}')


@dataclass
class _Run:
    """The text and inline tags since the last edge of a block."""

    items: list[tuple[int, int, Span | None]] = field(default_factory=list)  # None is text
    controls: int = 0  # the number of links, buttons and the like that are open
    prose: bool = False  # whether the run has words outside those


@dataclass(frozen=True)
class _Element:
    tag: Token
    run: _Run | None  # the run that its content joins; None where nothing is translated
    depth: int = 0  # how many times translating has begun again inside a kept element
    role: Role = Role.WORD  # of the whole element, if it is kept
    is_drawing: bool = False  # it is SVG, of which only some elements hold text


class _Reader:
    def __init__(self, source: Source, text: str, offset: int) -> None:
        self._source, self._text, self._offset = source, text, offset
        self._stack = [_Element(Token("", 0), _Run())]
        self._open: Counter[str] = Counter()
        self._edits: list[Edit] = []
        self._foreign: list[tuple[Token, int]] = []  # elements in another language, with sizes

    def read(self, found: list[Token]) -> list[Edit]:
        for token in found:
            self._read(token)
        self._close(0, len(self._text), len(self._text))
        translated = sum(len(text.text) for edit in self._edits for text in edit.texts)
        # A quotation is rightly kept. So much text in another language suggests a wrong mark.
        if sum(size for _, size in self._foreign) > translated:
            tag = self._foreign[0][0]
            reason = f"it is marked as {html_text.language_of(tag)}"
            self._source.warn(self._offset + tag.start, FaultKind.LEFT_AS_IT_IS, reason)
        return self._edits

    def _note_foreign(self, text: Token) -> None:
        if size := len(self._text[text.start : text.end].strip()):
            tag = next((e.tag for e in self._stack[-_MAX_DEPTH:] if not e.run), text)
            if self._source.is_foreign(html_text.language_of(tag)):
                self._foreign.append((tag, size))

    def _read(self, token: Token) -> None:
        run = self._stack[-1].run
        if token.kind in ("start", "empty"):
            self._begin(token)
        elif token.kind == "end" and self._open[token.name]:
            depth = len(self._stack) - 1
            while self._stack[depth].tag.name != token.name:
                depth -= 1
            self._close(depth, token.start, token.end)
        elif token.kind == "unfinished":
            self._source.warn(self._offset + token.start, FaultKind.UNCLOSED_TAG)
        elif run and token.kind == "text":
            run.items.append((token.start, token.end, None))
            run.prose |= not run.controls and has_letters(self._text[token.start : token.end])
            self._keep_submitted_value(self._stack[-1].tag, token)
        elif token.kind == "text":
            self._note_foreign(token)
        elif token.kind == "end" and token.name in BLOCKS:
            self._flush(run)
        else:
            role = {"code": Role.WORD, "end": Role.CLOSE}.get(token.kind, Role.MARK)
            self._add(run, token.start, token.end, role)

    def _close(self, depth: int, start: int, end: int) -> None:
        """End the elements from `depth` down. The outermost has the end tag `text[start:end]`."""
        while len(self._stack) > depth:
            element = self._stack.pop()
            name, outer = element.tag.name, self._stack[-1].run if self._stack else None
            self._open[name] -= 1
            stop = end if len(self._stack) == depth else start
            if element.run is not outer:
                self._flush(element.run)
                if outer and stop == start and name not in _ENDED_BY:
                    self._warn_if_text_is_lost(element.tag, stop)
                if name not in BLOCKS:
                    kind = FOOTNOTE if element.role is Role.CLOSE else ""
                    self._add(outer, element.tag.start, stop, element.role, kind)
            elif name in BLOCKS:
                self._flush(outer)
            elif outer:
                if stop > start:
                    self._add(outer, start, stop, Role.CLOSE, name)
                outer.controls = max(outer.controls - (name not in _STYLES), 0)

    def _begin(self, tag: Token) -> None:
        self._close_implied(tag)
        outer, depth = self._stack[-1].run, self._stack[-1].depth
        run, language = outer, html_text.language_of(tag)
        is_native = is_code(language) and not self._source.is_foreign(language)
        in_drawing = self._stack[-1].is_drawing
        if not outer and (
            tag.attributes.get("translate") in ("yes", "")
            or self._returns(is_native)
            or (in_drawing and tag.name in _TEXT_OF_DRAWING)
        ):
            run, depth = _Run(), depth + 1
            if depth > _MAX_DEPTH:
                message = f"kept and translated elements nest over {_MAX_DEPTH} deep. Flatten them."
                raise self._source.error(self._offset + tag.start, message)
        kept = html_text.is_kept(tag, self._source)
        marks = html_text.is_note_reference(tag) or is_mark(self._text, tag.name, tag.end)
        if run and not (kept or marks):
            self._edits += html_text.attribute_edits(self._text, tag, self._offset)
            self._edits += self._language_edits(tag)
        is_drawing = not kept and (tag.name == "svg" if run else in_drawing)
        if kept or marks or tag.name in _VERBATIM:
            run = None
        inline = tag.name not in BLOCKS
        is_control = inline and tag.name not in _STYLES | _VERBATIM | VOID
        # Links or buttons with nothing between them are a menu, not a sentence.
        if not inline or (is_control and run and outer and not (outer.prose or outer.controls)):
            self._flush(outer)
        if tag.kind == "empty" or tag.name in VOID:
            if inline:
                role = _VOID_INLINE.get(tag.name, Role.WORD if is_control else Role.MARK)
                self._add(outer, tag.start, tag.end, role)
            return
        if inline and run and run is outer:
            self._add(run, tag.start, tag.end, Role.OPEN, tag.name)
            run.controls += is_control
        role = Role.CLOSE if marks else Role.MARK if html_text.is_icon(tag) else Role.WORD
        self._stack.append(_Element(tag, run, depth, role, is_drawing))
        self._open[tag.name] += 1

    def _returns(self, is_native: bool) -> bool:
        """Return whether an element is in the source language again, inside one that is not."""
        languages = (html_text.language_of(each.tag) for each in self._stack[-_MAX_DEPTH:])
        return is_native and any(map(self._source.is_foreign, languages))

    def _close_implied(self, tag: Token) -> None:
        """End each element that `tag` ends, with the inline elements still open inside it."""
        for depth in range(len(self._stack) - 1, max(len(self._stack) - _MAX_DEPTH, 0), -1):
            name = self._stack[depth].tag.name
            if tag.name in _ENDED_BY.get(name, ()):
                self._close(depth, tag.start, tag.start)
            elif name in BLOCKS and name != "p":
                return

    def _language_edits(self, tag: Token) -> Iterator[Edit]:
        """Set `lang` to the target language, and `dir` to the way in which its script runs."""
        source, target = self._source, self._source.target_tag
        if tag.name in ("html", "body"):
            source.expect_source(self._offset + tag.start, html_text.language_of(tag))
        if not target:
            return
        direction = "rtl" if is_right_to_left(target) else "ltr"
        turns = is_right_to_left(source.language or "") != is_right_to_left(target)
        is_marked = is_code(html_text.language_of(tag))
        values = {"lang": target, "xml:lang": target} if is_marked else {}
        if is_marked or turns:
            values["dir"] = direction
        for name, start, end in attribute_values(self._text, tag):
            if name in values and tag.attributes.get(name) not in ("auto", values[name]):
                yield Edit.fixed(self._offset + start, self._offset + end, f'"{values[name]}"')
        needs_direction = (is_marked or tag.name == "html") and tag.name not in ("svg", "text")
        if direction == "rtl" and needs_direction and "dir" not in tag.attributes:
            place = self._offset + tag.end - (2 if tag.kind == "empty" else 1)
            yield Edit.fixed(place, place, ' dir="rtl"')

    def _keep_submitted_value(self, tag: Token, text: Token) -> None:
        """An option without a value submits its text, so the original text becomes its value."""
        value = " ".join(self._text[text.start : text.end].split())
        if (
            tag.name == "option"
            and "value" not in tag.attributes
            and text.start == tag.end
            and has_letters(value)
        ):
            place, value = self._offset + tag.end - 1, value.replace('"', "&quot;")
            self._edits.append(Edit.fixed(place, place, f' value="{value}"'))

    def _warn_if_text_is_lost(self, tag: Token, end: int) -> None:
        # In Markdown, the end tag may be in a later block.
        if self._source.format in (HTML, XHTML) and has_letters(self._text[tag.end : end]):
            self._source.warn(self._offset + tag.start, FaultKind.UNCLOSED_ELEMENT, f"<{tag.name}>")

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
            pieces += (
                [span] if span else html_text.pieces(self._text[max(first, start) : min(last, end)])
            )
        text = protect(*pieces)
        if has_letters(text.text):
            places = self._offset + start, self._offset + end
            self._edits.append(Edit(*places, [text], lambda new: new.render(html_text.escaped)))


HTML = Format("html", "html htm xhtml", read, declaration=HTML_DECLARATION)
XHTML = replace(HTML, name="xhtml", extensions="")  # a page inside a book
