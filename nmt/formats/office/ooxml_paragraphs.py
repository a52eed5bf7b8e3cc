"""Read the paragraphs of Word and of PowerPoint, which are both made of runs."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from nmt.formats.core.edits import Edit, splice_fixed
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, parse, with_attributes
from nmt.formats.office import paragraphs
from nmt.formats.office.marks import LanguageMarks, directions, warn
from nmt.formats.office.ooxml_fields import REFERENCES, Atom, find_fields, find_reference_fields
from nmt.formats.office.ooxml_properties import (
    Styles,
    is_on,
    language_for,
    properties_of,
    run_style,
    slide_direction_edits,
    value,
    word_direction_edits,
)
from nmt.formats.office.paragraphs import (
    DropCap,
    Enclosed,
    Item,
    Kept,
    Run,
    is_code_style,
)
from nmt.spans.marked import Role
from nmt.spans.protection import protect
from nmt.text.faults import FaultKind
from nmt.text.scripts import has_letters

_MAX_REPEATS = 10  # of a part's size, in the properties that are written for its runs
LEVEL = re.compile(r"lvl\dpPr")
_CHOICES = {"listItem": "displayText", "listEntry": "val"}  # and the attribute that is shown
BOUND_PROPERTY = r"coreProperties(?:\[1\])?/\w+:(title|subject|description|keywords|category)\b"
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


def read_paragraphs(styles: Styles, source: Source) -> Reading:
    root = parse(source)

    def edits() -> Iterator[Edit]:
        yield from _Reader(source, root, styles).edits(root)

    ignored = "r", "rPr", "t", "pPr", "tblPr", "sectPr", *_CHARACTERS, *_DROPPED
    return Reading.of_prose(edits(), paragraphs.facts(root, ignored, _CHOICES))


class _Reader:
    def __init__(self, source: Source, root: Element, styles: Styles) -> None:
        self._source, self._text, self._styles = source, source.text, styles
        self._was_rtl, self._is_rtl = directions(source)
        declared = (
            name
            for name, uri in root.attributes.items()
            if uri.endswith("/main") and "wordprocessingml" in uri
        )
        self._word_prefixes = {"w:", *(f"{name[6:]}:".lstrip(":") for name in declared)}
        self._references = find_reference_fields(root)
        self._repeated = 0  # characters of properties, which each piece of a run needs again
        self._paragraph_styles = {
            run.start: style
            for paragraph in root.descendants("p")
            if (style := _style_of(paragraph))
            for run in paragraph.descendants("r")
        }
        runs = root.descendants("r")
        texts = [("".join(t for each in r.children("t") for t in each.texts()), r) for r in runs]
        texts = [(text, run) for text, run in texts if has_letters(text)]
        default = language_for("".join(t for t, _ in texts[:1]), styles.default_language)
        self._marks = LanguageMarks(source, ((t, self._language(r, t)) for t, r in texts), default)

    def edits(self, parent: Element) -> Iterator[Edit]:
        children, taken = list(parent.children()), None
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child is taken or (child.name == "sdt" and self._is_kept_control(child)):
                continue
            if child.name == "p" and following and _is_drop_cap(child, following):
                taken = following
                yield from self._with_cap(child, following)
            elif child.name == "p":
                yield from self._paragraph(child)
            elif child.name in _CHOICES:
                yield from _choice_edits(child)
            else:
                is_layout = child.name in ("tbl", "sectPr") or LEVEL.fullmatch(child.name)
                if is_layout and self._was_rtl != self._is_rtl:
                    yield from self._direction(child)
                yield from self.edits(child)

    def _paragraph(self, paragraph: Element) -> Iterator[Edit]:
        content, turns = _content(paragraph), self._was_rtl != self._is_rtl
        if content and not is_code_style(_style_of(paragraph)):
            edits = self._text_edits(content)
            is_translated = any(edit.start == content[0].start for edit in edits)
            if is_translated or (turns and not has_letters("".join(paragraph.texts()))):
                yield from self._direction(paragraph)
            yield from edits
        if turns and (properties := properties_of(paragraph)):
            yield from self.edits(properties)  # the last paragraph of a section describes it

    def _text_edits(self, content: list[Element]) -> list[Edit]:
        items = self._marks.set_foreign_apart(self._items(content))
        return [*paragraphs.paragraph_edits(self._text, content[0].start, content[-1].end, items)]

    def _with_cap(self, cap: Element, paragraph: Element) -> Iterator[Edit]:
        """A drop cap and the paragraph after it are one text."""
        head, body = _content(cap), _content(paragraph)
        letters, rest = self._items(head), self._items(body)
        initial = next((item for item in letters if isinstance(item, Run)), None)
        usual = next((item for item in rest if isinstance(item, Run)), initial)
        if not (initial and usual):  # they are part of a field
            return
        items = [replace(usual, text=i.text) if isinstance(i, Run) else i for i in letters] + rest
        start = head[-1].end
        turning = (edit.relative_to(start) for edit in self._direction(paragraph))
        between = splice_fixed(self._text[start : body[0].start], turning).text
        drop_cap = DropCap(initial.style, between)
        places, items = (head[0].start, body[-1].end), self._marks.set_foreign_apart(items)
        edits = [*paragraphs.paragraph_edits(self._text, *places, items, drop_cap=drop_cap)]
        if edits and edits[0].start == places[0]:
            yield from self._direction(cap)
        yield from edits

    def _direction(self, element: Element) -> Iterator[Edit]:
        is_word = element.prefix in self._word_prefixes
        if self._source.target_tag and (element.content or element.name.endswith("Pr")):
            edits = word_direction_edits if is_word else slide_direction_edits
            yield from edits(element, self._was_rtl, self._is_rtl)

    def _is_kept_control(self, control: Element) -> bool:
        """A citation keeps its bytes, and so does text that Word would fill in again."""
        settings = _settings(control)
        if {"bibliography", "citation"} & {*settings} or REFERENCES.match(
            value(settings.get("tag"))
        ):
            return True
        path = value(settings.get("dataBinding"), "xpath")
        is_filled = path and "text" in settings and "showingPlcHdr" not in settings
        if not is_filled or re.search(BOUND_PROPERTY, path):
            return False
        if has_letters(text := "".join(control.texts())):
            warn(self._source, text, FaultKind.LEFT_AS_IT_IS, "Word fills it in from stored data")
        return True

    def _is_reference(self, atom: Atom) -> bool:
        return bisect_right(self._references, atom.element.start) % 2 == 1

    def _items(self, content: list[Element]) -> list[Item]:
        atoms: list[Atom] = []
        for element in content:
            if element.name == "r":
                atoms += (Atom(each, element) for each in element.children() if each.name != "rPr")
            else:
                atoms.append(Atom(element))
        return list(self._read([atom for atom in atoms if atom.element.name not in _DROPPED]))

    def _read(self, atoms: list[Atom]) -> Iterator[Item]:
        index, fields = 0, find_fields(atoms)
        while index < len(atoms):
            element, run, last = atoms[index].element, atoms[index].run, index
            if atoms[index].field_mark == "begin":
                field, last = self._field(atoms, index, *fields[index])
                yield field
            elif self._is_reference(atoms[index]):
                rest = (atoms[later] for later in range(index, len(atoms)))
                entry = list(takewhile(self._is_reference, rest))
                last += len(entry) - 1
                yield self._kept(entry, Role.BREAK)
            elif run and element.name in ("t", *_CHARACTERS):
                text = _CHARACTERS.get(element.name, "".join(element.texts()))
                yield self._run(run, text.replace("\n", " "))
            elif element.name in _ENCLOSING or "HYPERLINK" in value(element, "instr"):
                yield self._enclosed(element)
            else:
                # A note's own sign follows its reference.
                has_own_sign = value(element, "customMarkFollows") in ("1", "true")
                last += has_own_sign and index + 1 < len(atoms)
                is_in_line = any(True for _ in element.descendants("inline", "oMath"))
                role = _ROLES.get(element.name, Role.WORD if is_in_line else Role.MARK)
                is_hidden = run and self._is_hidden(run)
                yield self._kept(atoms[index : last + 1], Role.MARK if is_hidden else role)
            index = last + 1

    def _field(
        self, atoms: list[Atom], first: int, result: int | None, end: int | None
    ) -> tuple[Item, int]:
        """Return the field that begins at `first`, and its last atom. A link's text is open."""
        head = atoms[first : result or end]
        if end is None:  # it goes on in later paragraphs, as a table of contents does
            return self._kept(head, Role.BREAK), first + len(head) - 1
        code = "".join(t for a in head if a.element.name == "instrText" for t in a.element.texts())
        if result and code.strip().startswith("HYPERLINK"):
            inside = list(self._read(atoms[result:end]))
            return Enclosed(self._markup(head), inside, self._markup([atoms[end]])), end
        return self._kept(atoms[first : end + 1], Role.WORD if result else Role.MARK), end

    def _enclosed(self, element: Element) -> Item:
        holder = element.child("sdtContent") or element
        content = [each for each in holder.children() if not each.name.endswith("Pr")]
        if not content:
            return Kept(element.start, element.end, Role.MARK)
        if element.name == "sdt" and self._is_kept_control(element):
            return Kept(element.start, element.end, Role.WORD)
        if {"dropDownList", "comboBox", "dataBinding"} & {*_settings(element)}:
            # Its text is translated by itself, so that it equals its choice's or its property's.
            choices = [e for each in element.children("sdtPr") for e in self.edits(each)]
            inner = choices + self._text_edits(content)
            return Kept(element.start, element.end, Role.WORD, inner=inner)
        opening = self._text[element.start : content[0].start]
        return Enclosed(opening, self._items(content), self._text[content[-1].end : element.end])

    def _kept(self, atoms: list[Atom], role: Role) -> Kept:
        first, last = atoms[0], atoms[-1]
        before = self._head(first.run) if first.run else ""
        after = self._text[last.run.inner_end : last.run.end] if last.run else ""
        inner = [edit for atom in atoms for edit in self.edits(atom.element)]
        return Kept(first.element.start, last.element.end, role, before, after, inner)

    def _markup(self, atoms: list[Atom]) -> str:
        kept = self._kept(atoms, Role.MARK)
        return kept.before + self._text[kept.start : kept.end] + kept.after

    def _head(self, run: Element) -> str:
        properties = properties_of(run)
        end = properties.end if properties else run.inner_start
        self._repeated += end - run.start
        if self._repeated > _MAX_REPEATS * len(self._text):
            raise self._source.error(run.start, "the text has too much formatting. Clear some.")
        return self._text[run.start : end]

    def _run(self, run: Element, text: str) -> Run:
        properties = self._head(run)[len(run.tag) :].strip()
        style = partial(run_style, run.prefix, run.prefix in self._word_prefixes, properties)
        is_hidden, turns = self._is_hidden(run), self._was_rtl != self._is_rtl
        translated = style(self._source.target_tag, turns, is_hidden)
        return Run(text, translated, self._language(run, text), style("", False, is_hidden))

    def _property(self, run: Element, name: str) -> Element | None:
        return self._styles.find(run, name, self._paragraph_styles.get(run.start, ""))

    def _is_hidden(self, run: Element) -> bool:
        switch = self._property(run, "vanish")
        return bool(switch and is_on(switch))

    def _language(self, run: Element, text: str) -> str:
        properties = properties_of(run)
        of_slide = properties.attributes.get("lang", "") if properties else ""
        return of_slide or language_for(text, self._property(run, "lang"))


def _content(paragraph: Element) -> list[Element]:
    return [each for each in paragraph.children() if each.name not in ("pPr", "endParaRPr")]


def _is_drop_cap(cap: Element, following: Element) -> bool:
    properties = properties_of(cap)
    return (
        value(properties and properties.child("framePr"), "dropCap") in ("drop", "margin")
        and following.name == "p"
        and any(run.child("t") for run in cap.children("r"))
        and bool(_content(following))
    )


def _style_of(paragraph: Element) -> str:
    properties = properties_of(paragraph)
    return value(properties and properties.child("pStyle"))


def _settings(control: Element) -> dict[str, Element]:
    properties = properties_of(control)
    return {each.name: each for each in properties.children()} if properties else {}


def _choice_edits(choice: Element) -> Iterator[Edit]:
    """A drop-down's choice keeps the value that it stores, and shows its translation."""
    name = _CHOICES[choice.name]
    text = protect(value(choice, name) or value(choice, "value"))
    if has_letters(text.text):
        yield Edit(
            choice.start,
            choice.inner_start,
            [text],
            lambda new: with_attributes(choice.tag, {choice.prefix + name: new.render()}),
        )
