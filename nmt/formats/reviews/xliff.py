"""A review as XLIFF 1.2, with a unit for each sentence and an inline code for each span."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse_as
from nmt.formats.reviews.marks import MARK, tidy_cell, with_marks
from nmt.formats.reviews.rows import REVIEWER, Cells, Draft
from nmt.spans.marked import HOLE, Marked, Span
from nmt.text.scripts import joins_closely

TOOL = "nmt-review"

_QUALIFIERS = {"model": "mt-suggestion", "memory": "tm-suggestion", "mixed": "mt-suggestion"}
_APPROVED = "signed-off", "final"  # some tools call every unit that has a target "translated"


def write(drafts: Sequence[Draft]) -> bytes:
    source, target = ((code or "und").replace("_", "-") for code in drafts[0].languages)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">',
    ]
    for name, own in groupby(drafts, lambda draft: draft.file):
        lines += [
            f'<file original={quoteattr(tidy_cell(name))} datatype="plaintext" '
            f"source-language={quoteattr(source)} target-language={quoteattr(target)}>",
            f'<header><tool tool-id="{TOOL}" tool-name="nmt"/></header>',
            "<body>",
            *(line for draft in own for line in _unit(draft)),
            "</body>",
            "</file>",
        ]
    return "\n".join([*lines, "</xliff>", ""]).encode()


def _unit(draft: Draft) -> Iterator[str]:
    state = 'state="translated"' if draft.origin == REVIEWER else 'state="needs-review-translation"'
    if qualifier := _QUALIFIERS.get(draft.origin):
        state += f' state-qualifier="{qualifier}"'
    sure = "" if draft.confidence is None else f", confidence {draft.confidence:.2f}"
    place = quoteattr(tidy_cell(draft.place))
    yield f'<trans-unit id="{draft.number}" resname={place} extradata="{draft.packed()}">'
    source = with_marks(draft.source)
    yield f"  <source>{_inline(source, source)}</source>"
    yield f"  <target {state}>{_inline(with_marks(draft.source, draft.target), source)}</target>"
    for note in f"Priority {draft.priority}, origin {draft.origin}{sure}", *draft.warnings():
        yield f'  <note from="nmt" priority="{draft.priority}">{escape(note)}</note>'
    if match := draft.match:
        sides = (escape(tidy_cell(side)) for side in (match.source, match.translation))
        pair = "<source>{}</source><target>{}</target>".format(*sides)
        yield f'  <alt-trans match-quality="{match.percent}%">{pair}</alt-trans>'
    yield "</trans-unit>"


def _inline(text: Marked, source: Marked) -> str:
    """A placeholder has the same id in a target as in its source."""
    seen, open_pairs = Counter[str](), list[str]()
    is_nested = True
    for span in (span for span in text.spans if span.markup and not span.text.endswith("/>")):
        if span.text.startswith("</"):
            is_nested &= bool(open_pairs) and open_pairs.pop() == span.text[2:]
        else:
            open_pairs.append(span.text[1:])

    def code(span: Span) -> str:
        if mark := span.markup and MARK.fullmatch(span.text):
            closes, number, is_single = mark.groups()
            if is_single:
                return f'<x id="{number}"/>'
            if is_nested and not open_pairs:
                return "</g>" if closes else f'<g id="{number}">'
            return f'<ex id="e{number}" rid="{number}"/>' if closes else f'<bx id="{number}"/>'
        alike = [at for at, each in enumerate(source.spans, 1) if each.text == span.text]
        seen[span.text] += 1
        written = escape(tidy_cell(span.text))
        is_known = seen[span.text] <= len(alike)
        return f'<ph id="p{alike[seen[span.text] - 1]}">{written}</ph>' if is_known else written

    codes = map(code, text.spans)
    return re.sub(HOLE, lambda _: next(codes), escape(tidy_cell(text.text, keeps_holes=True)))


def read(source: Source) -> Iterator[Cells]:
    for unit in parse_as(source, "xliff", "XLIFF").descendants("trans-unit"):
        get, line = unit.attributes.get, source.line(unit.start)
        original, target = unit.child("source"), unit.child("target")
        state = target.attributes.get("state") if target else ""
        codes = original.descendants("ph") if original else ()
        placeholders = {each.attributes.get("id", ""): "".join(each.texts()) for each in codes}
        yield Cells(
            f"{source.name}, line {line}, unit {get('id')}",
            line,
            get("id", ""),
            get("extradata", ""),
            _cell(original, placeholders) if original else "",
            _cell(target, placeholders) if target else "",
            get("approved") == "yes" or state in _APPROVED,
        )


def _cell(element: Element, placeholders: dict[str, str]) -> str:
    """Return the text with marks, in whichever of XLIFF's ways a tool has written their codes."""
    text, was_segment = "", False
    for item in element.content:
        if isinstance(item, str):
            text, was_segment = text + item, False
            continue
        name, kind = item.attributes.get("id", ""), item.attributes.get("mtype", "")
        number = item.attributes.get("rid", name)
        if item.name in ("bx", "bpt", "ex", "ept"):
            written = f"<{number}>" if item.name.startswith("b") else f"</{number}>"
        elif item.name in ("x", "ph", "it"):
            own = "".join(item.texts())
            written = f"<{name}/>" if name.isdecimal() else own or placeholders.get(name, "")
        else:
            written = "" if kind.endswith("deleted") else _cell(item, placeholders)
            if item.name == "g" and name.isdecimal():
                written = f"<{name}>{written}</{name}>"
        needs_space = was_segment and kind == "seg" and not joins_closely(text, written)
        text, was_segment = text + " " * needs_space + written, kind == "seg"
    return text
