"""OpenDocument's texts and presentations, as LibreOffice writes them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.formats.office.marks import LanguageMarks
from nmt.formats.office.opendocument_styles import TABLE_PARTS, Named, Styles, styles_in
from nmt.formats.office.paragraphs import Enclosed, Item, Kept, Run, Style, is_code_style
from nmt.spans.marked import Role
from nmt.system.encodings import XML_DECLARATION
from nmt.text.scripts import has_letters

_ROLES = {"tab": Role.BREAK, "line-break": Role.BREAK, "note": Role.CLOSE}
_MARKS = re.compile(r".*(?:mark|change|annotation)(?:-start|-end)?|soft-page-break|hidden-.*")
_REFERENCES = re.compile(r"(?i)ZOTERO_|CSL_(?:BIBL|CITATION)|Mendeley|JR_(?:bib|cite)|JABREF_")
_MAX_SPACES = 20  # more are a gap in the layout, as a tab is
_UNSEEN = re.compile(r".*:(?:rsid|(?:language|country)(?:-asian|-complex)?)")
_PLAIN = Style(frozenset(), "", "")


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    if any(archive.root("META-INF/manifest.xml").descendants("encryption-data")):
        raise NmtError(f"{archive.name} has a password. Save it without one.")
    names = ["content.xml", *({"styles.xml"} & archive.names)]  # which has headers and footers
    named = styles_in(archive.root("styles.xml"), "styles") if "styles.xml" in names else {}
    for name in names:
        yield name, replace(_PART, read=partial(_read, named))


def _read(named: Named, source: Source) -> Reading:
    root = parse(source)

    def edits() -> Iterator[Edit]:
        styles = Styles(source, root, named)
        yield from _Reader(source, root, styles).edits(root)
        yield from styles.edits()

    return Reading.of_prose(
        edits(), paragraphs.facts(root, ("span", "s"), ("p", "h", *TABLE_PARTS))
    )


class _Reader:
    def __init__(self, source: Source, root: Element, styles: Styles) -> None:
        self._text, self._styles = source.text, styles
        self._marks = LanguageMarks(source, self._marked_texts(root, ""), styles.default_language)

    def _marked_texts(self, parent: Element, language: str) -> Iterator[tuple[str, str]]:
        if parent.name in ("p", "h", "span"):
            language = self._styles.language(parent) or language
        for item in parent.content:
            if isinstance(item, str):
                yield item.strip(), language
            elif item.name != "binary-data":
                yield from self._marked_texts(item, language)

    def edits(self, parent: Element) -> Iterator[Edit]:
        for child in parent.children():
            if child.name in TABLE_PARTS:
                yield from self._restyled(child)
            if child.name in ("p", "h"):
                yield from self._paragraph(child)
            elif child.name == "bibliography":
                for title in child.descendants("index-title"):
                    yield from self.edits(title)
            elif not (child.name == "tracked-changes" or _holds_value(child) or _cites(child)):
                yield from self.edits(child)

    def _paragraph(self, paragraph: Element) -> Iterator[Edit]:
        if not paragraph.content or self._style(_PLAIN, paragraph, "").is_code:
            return
        plain = replace(_PLAIN, is_hidden=self._styles.find(paragraph, "text:display") == "none")
        outer = Run("", plain, self._styles.language(paragraph), plain)
        items = self._marks.set_foreign_apart(list(self._items(paragraph, outer)))
        places = paragraph.inner_start, paragraph.inner_end
        edits = list(paragraphs.paragraph_edits(self._text, *places, items, _with_spaces))
        is_translated = any(edit.start == paragraph.inner_start for edit in edits)
        if is_translated or not has_letters("".join(paragraph.texts())):
            yield from self._restyled(paragraph)
        yield from edits

    def _restyled(self, element: Element) -> Iterator[Edit]:
        if (tag := self._styles.translated_tag(element)) != element.tag:
            yield Edit.fixed(element.start, element.inner_start, tag)

    def _items(self, parent: Element, outer: Run) -> Iterator[Item]:
        """`outer` has the style and language of the text that stands directly in `parent`."""
        style = outer.written or outer.style
        kept = partial(Kept, before=style.opening, after=style.closing)
        ends = {_name(each): each for each in parent.children("reference-mark-end")}
        citation_end = None
        for item in parent.content:
            if citation_end:
                citation_end = None if item is citation_end else citation_end
            elif isinstance(item, str):
                yield replace(outer, text=re.sub(r"[ \t\n]+", " ", item))
            elif item.name == "s":
                stated = item.attributes.get("text:c", "1")
                if (count := int(stated[:9]) if stated.isdecimal() else 1) <= _MAX_SPACES:
                    yield replace(outer, text=" " * count)
                else:
                    yield kept(
                        item.start, item.end, Role.WORD if style.is_underlined else Role.BREAK
                    )
            elif item.name == "span":
                translated = self._style(outer.style, item, self._styles.translated_tag(item))
                language = self._styles.language(item) or outer.language
                written = self._style(style, item, item.tag)
                yield from self._items(item, Run("", translated, language, written))
            elif _cites(item) and (end := ends.get(_name(item))) and end.start > item.start:
                citation_end = end
                yield kept(item.start, end.end, Role.WORD)
            elif item.tag.startswith(("<text:a ", "<text:meta ")) and item.content:
                inside = list(self._items(item, outer))
                yield Enclosed(item.tag, inside, self._text[item.inner_end : item.end])
            else:
                floats = item.attributes.get("text:anchor-type", "as-char") != "as-char"
                is_mark = floats or _MARKS.fullmatch(item.name)
                role = _ROLES.get(item.name, Role.MARK if is_mark else Role.WORD)
                role = Role.MARK if style.is_hidden else role
                yield kept(item.start, item.end, role, inner=list(self.edits(item)))

    def _style(self, outer: Style, span: Element, tag: str) -> Style:
        """An editor makes up a style for each session's typing, so only the properties count."""
        look = {"name": span.attributes.get("text:style-name", "")}
        if automatic := self._styles.automatic(span):
            look = {"name": automatic.attributes.get("style:parent-style-name", "")}
            if properties := automatic.child("text-properties"):
                look |= {k: v for k, v in properties.attributes.items() if not _UNSEEN.fullmatch(k)}
        display = self._styles.find(span, "text:display")
        assert isinstance(outer.look, frozenset)
        return Style(
            outer.look | {each for each in look.items() if each[1]},
            outer.opening + tag,
            self._text[span.inner_end : span.end] + outer.closing,
            outer.is_raised or not look.get("style:text-position", "0").startswith("0"),
            outer.is_code or is_code_style(look["name"]),
            outer.is_underlined or "style:text-underline-style" in look,
            display == "none" if display else outer.is_hidden,
        )


def _name(element: Element) -> str:
    return element.attributes.get("text:name", "")


def _cites(element: Element) -> bool:
    """A reference manager names the section of its bibliography, and the mark of each citation."""
    is_holder = element.name in ("section", "reference-mark-start")
    return is_holder and bool(_REFERENCES.search(_name(element)))


def _with_spaces(text: str) -> str:
    """A reader takes several spaces as one."""
    return re.sub("(?<= ) +", lambda more: f'<text:s text:c="{len(more[0])}"/>', text)


def _holds_value(cell: Element) -> bool:
    """The text of a cell with a number or a date is made from that."""
    return cell.attributes.get("office:value-type", "string") != "string"


_PART = Format("odf", "", declaration=XML_DECLARATION)
ODT = Format("odt", "odt odp", parts=parts)
