"""An XLIFF unit's mark for review, and the notes that hold its draft's warnings."""

from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from nmt.formats.catalogues.xliff_segments import end_of_sides
from nmt.formats.core.edits import Edit
from nmt.formats.core.spacing import space_before
from nmt.formats.core.units import Remark
from nmt.formats.core.xml_tree import Element
from nmt.text.normalisation import tidy

REVIEW_1 = {"state": "needs-review-translation"}
REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}  # 2.0 has no state for it


def remark_edits(text: str, unit: Element, remark: Remark) -> Iterator[Edit]:
    """`unit` is a trans-unit of version 1, or a unit of version 2, in the file's `text`."""
    yield from _note_edits(text, unit, [*map(tidy, remark.warnings)])
    for each in unit.children("target", "segment") if remark.is_confirmed else ():
        tag = each.tag.replace(REVIEW_1["state"], "translated")
        tag = tag.replace(f' subState="{REVIEW_2["subState"]}"', "")
        yield Edit.fixed(each.start, each.inner_start, tag)


def _note_edits(text: str, unit: Element, warnings: Sequence[str]) -> Iterator[Edit]:
    author, group = "category" if unit.name == "unit" else "from", unit.child("notes")
    notes = list((group or unit).children("note"))
    old = [note for note in notes if note.attributes.get(author) == "nmt"]
    if warnings == ["".join(note.texts()) for note in old]:
        return
    name, inside = f"{unit.prefix}note", list((group or unit).children())
    space = space_before(text, inside[0].start) if inside else ""
    new = [f'<{name} {author}="nmt">{escape(warning)}</{name}>' for warning in warnings]
    if group and not new and old == notes:
        old = [group]  # which may not be empty
    elif group and inside:
        yield Edit.fixed(inside[-1].end, inside[-1].end, "".join(space + each for each in new))
    elif group:
        yield Edit.fixed(group.start, group.end, f"<{name}s>{''.join(new)}</{name}s>")
    elif unit.name == "unit":
        place = next(unit.children("originalData", "segment", "ignorable")).start
        yield Edit.fixed(place, place, f"<{name}s>{''.join(new)}</{name}s>{space}")
    else:
        place = end_of_sides(unit)
        yield Edit.fixed(place, place, "".join(space + each for each in new))
    for each in old:
        yield Edit.fixed(each.start - len(space_before(text, each.start)), each.end, "")
