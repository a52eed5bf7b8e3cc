"""Parse XML into elements that know their place in the text, which lxml's do not.

expat fetches nothing, and a file that declares an entity is refused, so none is ever expanded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from sys import intern
from typing import NoReturn
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from nmt.errors import NmtError
from nmt.formats.core.density import MAX_DEPTH, limit_tags, too_deep
from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source

_TAG = re.compile(r"""<(?:"[^"]*+"|'[^']*+'|[^>])*+>""")
_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')""")


@dataclass(slots=True)
class Element:
    name: str  # without a prefix
    attributes: dict[str, str]
    tag: str  # the start tag, as written
    start: int
    inner_end: int
    end: int
    content: list["str | Element"] = field(default_factory=list)

    @property
    def prefix(self) -> str:
        """With its colon, if there is one."""
        return re.split(r"[\s/>]", self.tag, maxsplit=1)[0][1:].removesuffix(self.name)

    @property
    def inner_start(self) -> int:
        return self.start + len(self.tag)

    def children(self, *names: str) -> Iterator["Element"]:
        elements = (item for item in self.content if isinstance(item, Element))
        return (element for element in elements if not names or element.name in names)

    def descendants(self, *names: str) -> Iterator["Element"]:
        for child in self.children():
            if not names or child.name in names:
                yield child
            yield from child.descendants(*names)

    def texts(self) -> Iterator[str]:
        for item in self.content:
            yield from [item] if isinstance(item, str) else item.texts()

    def child(self, name: str) -> "Element | None":
        return next(self.children(name), None)


def with_attributes(tag: str, values: dict[str, str]) -> str:
    """Return the start tag with these attributes set, and its others as they were written."""
    right = {found[1] for found in _ATTRIBUTE.finditer(tag) if _has_value(found, values)}
    values = {name: value for name, value in values.items() if name not in right}
    kept = _ATTRIBUTE.sub(lambda found: "" if found[1] in values else found[0], tag)
    ending = "/>" if tag.endswith("/>") else ">"
    added = "".join(f" {name}={quoteattr(value)}" for name, value in values.items())
    return kept.removesuffix(ending).rstrip() + added + ending


def _has_value(attribute: re.Match[str], values: dict[str, str]) -> bool:
    return attribute[1] in values and attribute[0].endswith("=" + quoteattr(values[attribute[1]]))


def attribute_edit(element: Element, attributes: dict[str, str]) -> Edit:
    return Edit.fixed(element.start, element.inner_start, with_attributes(element.tag, attributes))


def parse_as(source: Source, root_name: str, kind: str) -> Element:
    root = parse(source)
    if root.name != root_name:
        raise source.error(root.start, f"this is <{root.name}>, not {kind}. Export it as {kind}.")
    return root


def parse(source: Source) -> Element:
    text = source.text
    limit_tags(source.name, text)
    place = len(text) - len(text.lstrip())  # editors leave blank lines before the declaration
    content, reached = text[place:].encode(), 0
    stack = [Element("", {}, "", 0, 0, 0)]
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True

    def here() -> int:
        nonlocal place, reached
        place += len(content[reached : parser.CurrentByteIndex].decode(errors="ignore"))
        reached = parser.CurrentByteIndex
        return place

    def begin(name: str, attributes: dict[str, str]) -> None:
        tag = _TAG.match(text, here())
        if not tag or len(stack) > MAX_DEPTH:
            raise too_deep(source, place, "elements")
        end = tag.end()
        element = Element(
            intern(name.rpartition(":")[2]), attributes, intern(tag[0]), place, end, end
        )
        stack[-1].content.append(element)
        stack.append(element)

    def finish(_: str) -> None:
        element = stack.pop()
        if not element.tag.endswith("/>"):
            element.inner_end, element.end = here(), text.index(">", place) + 1

    def refuse(name: str, *_: object) -> NoReturn:
        raise source.error(
            here(), f"the entity {name} is not expanded. Write its text in its place."
        )

    parser.StartElementHandler, parser.EndElementHandler = begin, finish
    parser.CharacterDataHandler = lambda data: stack[-1].content.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    skipped = source.line(place) - 1
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise NmtError(
            f"{source.name}, line {error.lineno + skipped}: not well-formed XML "
            f"({expat.ErrorString(error.code)}). Mend it there, or export the file again."
        ) from error
    return next(stack[0].children())
