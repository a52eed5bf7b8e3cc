"""The content of an XLIFF source or target, as text with a span for each inline code."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from xml.sax.saxutils import escape

from nmt.formats.core.wrapping import unwrapped
from nmt.formats.core.xml_tree import Element
from nmt.spans.marked import PLACEHOLDER, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import BLOCK_TAGS, protect

_ROLES = {
    **dict.fromkeys(("bx", "bpt", "sc", "sm"), Role.OPEN),
    **dict.fromkeys(("ex", "ept", "ec", "em"), Role.CLOSE),
    "it": Role.MARK,
}
_ANGULAR_PAIR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_BLOCK_TYPE = re.compile(rf"lb|pb|xlf:[lp]b|x-(?:html-)?(?:{'|'.join(BLOCK_TAGS)})")
_NEW_LINE = re.compile(r"""<mq:ch val=["']\s""")  # memoQ's code for a line break or a tab


@dataclass(frozen=True)
class Content:
    """Reads the inline elements of one unit."""

    text: str  # of the whole file
    preserve_space: bool
    original_data: Mapping[str, str]  # version 2 keeps each code's original markup apart, by id
    locked: frozenset[str] = frozenset()  # the ids of the segments that must not be touched
    translate: bool = True  # if not, only what is inside a translate="yes" is text

    def marked(self, element: Element) -> Marked:
        return protect(*self._merged(self.pieces(element)))

    def pieces(self, element: Element) -> Iterator[TextOrSpan]:
        items = iter(element.content)
        for item in items:
            if isinstance(item, str):
                yield item if self.translate else Span(escape(item), Role.BREAK, markup=True)
                continue
            get = item.attributes.get
            kept = is_protected(item) or (get("mtype") == "seg" and get("mid") in self.locked)
            if item.name in ("g", "pc", "mrk") and item.content and not kept:
                yield from self._enclosing(item)
            elif kept and item.name == "sm":  # a marker whose other half comes later, or never
                ends = (e.end for e in items if isinstance(e, Element) and _id(e) == _id(item))
                yield Span(self.text[item.start : next(ends, element.inner_end)], markup=True)
            else:
                yield self._code(item)

    def _enclosing(self, item: Element) -> Iterator[TextOrSpan]:
        get = item.attributes.get
        opening = Span(item.tag, Role.OPEN, item.name, markup=True, ordered=_is_fixed(item))
        closing = replace(opening, text=self.text[item.inner_end : item.end], role=Role.CLOSE)
        if get("mtype") == "seg" or self._breaks(item):
            opening, closing = (replace(tag, role=Role.BREAK) for tag in (opening, closing))
        inside = replace(self, translate=True) if get("translate") == "yes" else self
        yield from (opening, *inside.pieces(item), closing)

    def _code(self, item: Element) -> Span:
        """Return the span of an element that holds no text to translate."""
        get, native = item.attributes.get, protect(self._native(item).strip()).spans
        ordered = _is_fixed(item) or any(span.ordered for span in native)
        span = Span(self.text[item.start : item.end], markup=True, ordered=ordered)
        if self._breaks(item) or get("mtype") == "seg":
            return replace(span, role=Role.BREAK)
        if item.name in _ROLES:
            return replace(span, role=_ROLES[item.name], name=f"#{_id(item)}")
        # Some tools write each tag of a pair as a code by itself.
        if pair := _ANGULAR_PAIR.fullmatch(get("equiv") or get("id", "")):
            return replace(span, role=Role.OPEN if pair[1] == "START" else Role.CLOSE, name=pair[2])
        if len(native) == 1 and native[0].hidden:
            return replace(span, role=native[0].role, name=native[0].name)
        return replace(span, name=PLACEHOLDER)

    def _native(self, code: Element) -> str:
        """Return the markup of the original document that a code stands for, if the file has it."""
        get = code.attributes.get
        own = "" if code.name in ("g", "pc", "mrk") else "".join(code.texts())
        stored = self.original_data.get(get("dataRef") or get("dataRefStart", ""))
        return own or stored or get("equiv-text") or get("disp") or get("dispStart", "")

    def _breaks(self, code: Element) -> bool:
        """Return whether the code is a line break, or the edge of a block such as a heading."""
        native, get = self._native(code), code.attributes.get
        if _BLOCK_TYPE.fullmatch(get("ctype") or get("subType", "")) or _NEW_LINE.match(native):
            return True
        is_space = native.isspace() and native.strip(" \xa0")
        return bool(is_space) or any(span.role is Role.BREAK for span in protect(native).spans)

    def _merged(self, pieces: Iterator[TextOrSpan]) -> Iterator[TextOrSpan]:
        """Yield the pieces with adjacent texts joined, and their wrapped lines unwrapped.

        Line ends become breaks instead at the edge of a text, at a blank line, or if space is to be
        preserved.
        """
        ends = r"([\r\n]++)" if self.preserve_space else r"(\A\n++|\n++\Z|\n{2,}+)"
        for is_text, group in groupby(pieces, key=lambda piece: isinstance(piece, str)):
            if not is_text:
                yield from group
                continue
            for index, part in enumerate(re.split(ends, "".join(map(str, group)))):
                yield Span(part, Role.BREAK) if index % 2 else unwrapped(part)


def is_protected(element: Element) -> bool:
    get = element.attributes.get
    return get("translate") == "no" or get("mtype") == "protected"


def _is_fixed(code: Element) -> bool:
    return code.attributes.get("canReorder", "yes") != "yes"


def _id(code: Element) -> str:
    get = code.attributes.get
    return get("startRef") or get("rid") or get("id", "")
