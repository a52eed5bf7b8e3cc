"""Word and PowerPoint files, whose paragraphs are both made of runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Format
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse, with_attributes
from nmt.formats.office import paragraphs
from nmt.formats.office.archive import Archive
from nmt.formats.office.paragraphs import Enclosed, Item, Kept, Run, Style, is_code_style
from nmt.spans.marked import Role
from nmt.system.encodings import XML_DECLARATION
from nmt.text.languages import is_right_to_left, script_of

_MAIN_PART = re.compile(r"(?:wordprocessingml|presentationml|ms-word|ms-powerpoint)\..*\.main\+xml")
_TEXT_PART = re.compile(
    r"(?:wordprocessingml|ms-word)\.(?:.*\.main|header|footer|footnotes|endnotes|comments)\+xml"
    r"|presentationml\.(?:slide|notesSlide)\+xml|drawingml\.(?:chart|diagramData|diagramDrawing)\+xml"
)
_CHARACTERS = {"noBreakHyphen": "\u2011", "softHyphen": ""}
_DROPPED = "proofErr", "lastRenderedPageBreak"  # Word works these out again
_ENCLOSING = "hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo"
_ROLES = {
    **dict.fromkeys(("br", "cr", "tab", "ptab"), Role.BREAK),
    **dict.fromkeys(("footnoteReference", "endnoteReference"), Role.CLOSE),
    **dict.fromkeys(
        ("fld", "fldSimple", "sym", "object", "oMath", "oMathPara", "pgNum"), Role.WORD
    ),
}
# What differs between runs that look the same: proofing, and the hint for ambiguous characters.
_UNSEEN = re.compile(
    r"""<(?:\w+:)?(?:lang|noProof)\b[^<>]*/>|<(?:\w+:)?rFonts (?:\w+:)?hint="\w+" ?/>"""
    r"""| (?:lang|altLang|dirty|err|noProof|smtClean|smtId|\w+:hint)="[^"]*\""""
)
_BARE_TAG = re.compile(r"</?(?:\w+:)?rPr ?/?>")
_AFTER_LANGUAGE = re.compile(
    r"<(?:(?:\w+:)?(?:eastAsianLayout|specVanish|oMath|rPrChange)\b|w14:)|</[\w:]+>$"
)


def parts(archive: Archive) -> Iterator[tuple[str, Format]]:
    names = {name.lower(): name for name in archive.names}
    listed = [each.attributes for each in archive.root("[Content_Types].xml").children("Override")]
    types = {each.get("PartName", ""): each.get("ContentType", "") for each in listed}
    if not any(_MAIN_PART.search(kind) for kind in types.values()):
        raise NmtError(f"{archive.name} is no file of Word's or PowerPoint's. Check its name.")
    for part, kind in types.items():
        name = unquote(part).lstrip("/").lower()
        if _TEXT_PART.search(kind) and name in names:
            yield names[name], _PART


def read(source: Source) -> Reading:
    root = parse(source)
    facts = paragraphs.facts(root, ("r", "rPr", "t", *_CHARACTERS, *_DROPPED))
    return Reading.of_prose(_Reader(source, root).edits(root), facts)


@dataclass(frozen=True)
class _Atom:
    """A child of a run, or anything else that a paragraph holds."""

    element: Element
    run: Element | None = None

    @property
    def field_mark(self) -> str:
        return _value(self.element, "fldCharType")


class _Reader:
    def __init__(self, source: Source, root: Element) -> None:
        self._text, self._language = source.text, source.target_tag
        declared = (
            name
            for name, uri in root.attributes.items()
            if uri.endswith("/main") and "wordprocessingml" in uri
        )
        self._word_prefixes = {"w:", *(f"{name[6:]}:".lstrip(":") for name in declared)}

    def edits(self, parent: Element) -> Iterator[Edit]:
        for child in parent.children():
            if child.name != "p":
                yield from self.edits(child)
                continue
            properties = child.child("pPr")
            style = properties and properties.child("pStyle")
            content = [each for each in child.children() if each.name not in ("pPr", "endParaRPr")]
            if content and not (style and is_code_style(_value(style))):
                places = content[0].start, content[-1].end
                yield from paragraphs.paragraph_edits(self._text, *places, self._items(content))

    def _items(self, content: list[Element]) -> list[Item]:
        atoms: list[_Atom] = []
        for element in content:
            if element.name == "r":
                atoms += (_Atom(each, element) for each in element.children() if each.name != "rPr")
            else:
                atoms.append(_Atom(element))
        return list(self._read([atom for atom in atoms if atom.element.name not in _DROPPED]))

    def _read(self, atoms: list[_Atom]) -> Iterator[Item]:
        index = 0
        while index < len(atoms):
            element, run, last = atoms[index].element, atoms[index].run, index
            if run and element.name in ("t", *_CHARACTERS):
                text = _CHARACTERS.get(element.name, "".join(element.texts()))
                yield Run(text.replace("\n", " "), self._style(run))
            elif atoms[index].field_mark == "begin":
                field, last = self._field(atoms, index)
                yield field
            elif element.name in _ENCLOSING or "HYPERLINK" in _value(element, "instr"):
                yield self._enclosed(element)
            else:
                # A note's own sign follows its reference.
                last += _value(element, "customMarkFollows") in ("1", "true") and index + 1 < len(
                    atoms
                )
                is_in_line = any(True for _ in element.descendants("inline", "oMath"))
                role = _ROLES.get(element.name, Role.WORD if is_in_line else Role.MARK)
                yield self._kept(atoms[index : last + 1], role)
            index = last + 1

    def _field(self, atoms: list[_Atom], first: int) -> tuple[Item, int]:
        """Return the field that begins at `first`, and its last atom. A link's text is open."""
        depth, result = 0, None
        for index in range(first, len(atoms)):
            mark = atoms[index].field_mark
            depth += (mark == "begin") - (mark == "end")
            if mark == "separate" and depth == 1:
                result = index + 1
            if depth:
                continue
            head = atoms[first : result or index]
            code = "".join(
                t for a in head if a.element.name == "instrText" for t in a.element.texts()
            )
            if result and code.strip().startswith("HYPERLINK"):
                inside = list(self._read(atoms[result:index]))
                return Enclosed(self._markup(head), inside, self._markup([atoms[index]])), index
            return self._kept(atoms[first : index + 1], Role.WORD if result else Role.MARK), index
        # It goes on in later paragraphs, as a table of contents does.
        return self._kept(atoms[first : result or len(atoms)], Role.BREAK), (
            result or len(atoms)
        ) - 1

    def _enclosed(self, element: Element) -> Item:
        holder = element.child("sdtContent") or element
        content = [each for each in holder.children() if not each.name.endswith("Pr")]
        if not content:
            return Kept(element.start, element.end, Role.MARK)
        opening = self._text[element.start : content[0].start]
        return Enclosed(opening, self._items(content), self._text[content[-1].end : element.end])

    def _kept(self, atoms: list[_Atom], role: Role) -> Kept:
        first, last = atoms[0], atoms[-1]
        before = self._head(first.run) if first.run else ""
        after = self._text[last.run.inner_end : last.run.end] if last.run else ""
        inner = [edit for atom in atoms for edit in self.edits(atom.element)]
        return Kept(first.element.start, last.element.end, role, before, after, inner)

    def _markup(self, atoms: list[_Atom]) -> str:
        kept = self._kept(atoms, Role.MARK)
        return kept.before + self._text[kept.start : kept.end] + kept.after

    def _head(self, run: Element) -> str:
        properties = run.child("rPr")
        return self._text[run.start : properties.end if properties else run.inner_start]

    def _style(self, run: Element) -> Style:
        properties = self._head(run)[len(run.tag) :].strip()
        return _style(run.prefix, run.prefix in self._word_prefixes, properties, self._language)


@lru_cache(4096)
def _style(prefix: str, is_word: bool, properties: str, language: str) -> Style:
    look = _BARE_TAG.sub("", re.sub(r">\s+<", "><", _UNSEEN.sub("", properties)))
    if language:  # or the spelling checker underlines every word
        properties = _in_language(prefix, is_word, properties or f"<{prefix}rPr/>", language)
    space = ' xml:space="preserve"' if is_word else ""
    named = re.search(r'rStyle \S*val="([^"]*)', look)
    return Style(
        look,
        f"<{prefix}r>{properties}<{prefix}t{space}>",
        f"</{prefix}t></{prefix}r>",
        is_raised=bool(re.search(r'"(?:super|sub)script"|baseline="-?[1-9]', look)),
        is_code=bool(named and is_code_style(named[1])),
        is_underlined=bool(re.search(r"[<:]u | u=", look)),
    )


def _in_language(prefix: str, is_word: bool, properties: str, language: str) -> str:
    tag, _, rest = properties.partition(">")
    if not is_word:
        return with_attributes(tag + ">", {"lang": language}) + rest
    is_east_asian = script_of(language) in ("Hans", "Hant", "Jpan", "Kore")
    name = "bidi" if is_right_to_left(language) else "eastAsia" if is_east_asian else "val"
    properties = (
        re.sub(rf"<{prefix}lang\b[^<>]*/>", "", properties)
        if rest
        else f"<{prefix}rPr></{prefix}rPr>"
    )
    place = _AFTER_LANGUAGE.search(properties)
    assert place, "the properties have an end tag"
    added = f'<{prefix}lang {prefix}{name}="{language}"/>'
    return properties[: place.start()] + added + properties[place.start() :]


def _value(element: Element, name: str = "val") -> str:
    return element.attributes.get(element.prefix + name, "")


_PART = Format("ooxml", "", read, declaration=XML_DECLARATION)
DOCX = Format("docx", "docx", parts=parts)
PPTX = Format("pptx", "pptx", parts=parts)
