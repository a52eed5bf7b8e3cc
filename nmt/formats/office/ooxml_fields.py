"""Find Word's fields, such as page numbers and citations, which begin and end inside runs."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from nmt.formats.core.xml_tree import Element
from nmt.formats.office.ooxml_properties import (
    value,
)

# The fields and content controls of Word's own bibliography, and of reference managers.
REFERENCES = re.compile(r"(?i)\s*(?:BIBLIOGRAPHY|ADDIN)\b|(?:mendeley|citavi|endnote|zotero)")


@dataclass(frozen=True)
class Atom:
    """A child of a run, or anything else that a paragraph holds."""

    element: Element
    run: Element | None = None

    @property
    def field_mark(self) -> str:
        return value(self.element, "fldCharType") if self.element.name == "fldChar" else ""


def find_fields(atoms: list[Atom]) -> dict[int, list[int | None]]:
    """For each atom that begins a field, return the first atom of its result, and its last atom."""
    fields: dict[int, list[int | None]] = {}
    unfinished: list[list[int | None]] = []
    for index, atom in enumerate(atoms):
        if atom.field_mark == "begin":
            unfinished.append(fields.setdefault(index, [None, None]))
        elif unfinished and atom.field_mark == "separate":
            unfinished[-1][0] = index + 1
        elif unfinished and atom.field_mark == "end":
            unfinished.pop()[1] = index
    return fields


def find_reference_fields(root: Element) -> list[int]:
    """Return where each field of references starts and ends. One may run over many paragraphs."""
    places: list[int] = []
    open_fields: list[tuple[int, list[str]]] = []
    for element in root.descendants("fldChar", "instrText"):
        mark = value(element, "fldCharType")
        if mark == "begin":
            open_fields.append((element.start, []))
        elif open_fields and mark == "end":
            start, code = open_fields.pop()
            if REFERENCES.match("".join(code)):
                del places[bisect_right(places, start) :]  # those inside it
                places += start, element.end
        elif open_fields and not mark:
            open_fields[-1][1].extend(element.texts())
    return places
