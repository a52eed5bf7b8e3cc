"""OpenDocument's texts and presentations, as LibreOffice writes them."""

import re
from collections.abc import Iterator

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.formats.office.paragraphs import Enclosed, Item, Kept, Run, Style, is_code_style
from nmt.spans.marked import Role
from nmt.system.encodings import XML_DECLARATION

_ROLES = {"tab": Role.BREAK, "line-break": Role.BREAK, "note": Role.CLOSE}
_MARKS = re.compile(r".*(?:mark|change|annotation)(?:-start|-end)?|soft-page-break")
_UNSEEN = re.compile(r".*:(?:rsid|(?:language|country)(?:-asian|-complex)?)")
_PLAIN = Style(frozenset(), "", "")


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    if any(archive.root("META-INF/manifest.xml").descendants("encryption-data")):
        raise NmtError(f"{archive.name} has a password. Save it without one.")
    yield "content.xml", _PART
    if "styles.xml" in archive.names:  # which has the headers and footers
        yield "styles.xml", _PART


def read(source: Source) -> Reading:
    root = parse(source)
    facts = paragraphs.facts(root, ("span", "s"))
    return Reading.of_prose(_Reader(source.text, root).edits(root), facts)


class _Reader:
    def __init__(self, text: str, root: Element) -> None:
        self._text = text
        styles = (style for each in root.children("automatic-styles") for style in each.children())
        self._automatic = {style.attributes.get("style:name"): style for style in styles}

    def edits(self, parent: Element) -> Iterator[Edit]:
        for child in parent.children():
            if child.name in ("p", "h"):
                if not self._style(_PLAIN, child).is_code:
                    places, items = (
                        (child.inner_start, child.inner_end),
                        list(self._items(child, _PLAIN)),
                    )
                    yield from paragraphs.paragraph_edits(self._text, *places, items, _with_spaces)
            elif child.name != "tracked-changes" and not _holds_value(child):
                yield from self.edits(child)

    def _items(self, parent: Element, style: Style) -> Iterator[Item]:
        for item in parent.content:
            if isinstance(item, str):
                yield Run(re.sub(r"[ \t\n]+", " ", item), style)
            elif item.name == "s":
                count = item.attributes.get("text:c", "1")
                yield Run(" " * min(int(count) if count.isdecimal() else 1, 999), style)
            elif item.name == "span":
                yield from self._items(item, self._style(style, item))
            elif item.tag.startswith(("<text:a ", "<text:meta ")) and item.content:
                inside = list(self._items(item, style))
                yield Enclosed(item.tag, inside, self._text[item.inner_end : item.end])
            else:
                floats = item.attributes.get("text:anchor-type", "as-char") != "as-char"
                role = _ROLES.get(
                    item.name, Role.MARK if floats or _MARKS.fullmatch(item.name) else Role.WORD
                )
                inner = list(self.edits(item))
                yield Kept(item.start, item.end, role, style.opening, style.closing, inner)

    def _style(self, outer: Style, span: Element) -> Style:
        """An editor makes up a style for each session's typing, so only the properties count."""
        name = span.attributes.get("text:style-name", "")
        look = {"name": name}
        if automatic := self._automatic.get(name):
            look = {"name": automatic.attributes.get("style:parent-style-name", "")}
            for properties in automatic.children("text-properties"):
                look |= {k: v for k, v in properties.attributes.items() if not _UNSEEN.fullmatch(k)}
        assert isinstance(outer.look, frozenset)
        return Style(
            outer.look | {each for each in look.items() if each[1]},
            outer.opening + span.tag,
            self._text[span.inner_end : span.end] + outer.closing,
            outer.is_raised or not look.get("style:text-position", "0").startswith("0"),
            outer.is_code or is_code_style(look["name"]),
            outer.is_underlined or "style:text-underline-style" in look,
        )


def _with_spaces(text: str) -> str:
    """A reader takes several spaces as one."""
    return re.sub("(?<= ) +", lambda more: f'<text:s text:c="{len(more[0])}"/>', text)


def _holds_value(cell: Element) -> bool:
    """The text of a cell with a number or a date is made from that."""
    return cell.attributes.get("office:value-type", "string") != "string"


_PART = Format("odf", "", read, declaration=XML_DECLARATION)
ODT = Format("odt", "odt odp", parts=parts)
