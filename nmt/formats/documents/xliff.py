"""XLIFF 1.2 and 2: give a target, marked for review, to each unit that has none."""

import re
from collections.abc import Iterator
from itertools import groupby
from xml.sax.saxutils import escape

from nmt.formats.documents.edits import Edit, Source
from nmt.formats.documents.messages import Catalogue, Message
from nmt.formats.documents.wrapping import unwrapped
from nmt.formats.documents.xml_tree import Element, parse, with_attributes
from nmt.spans.marked import NOTHING, Marked, Role, Span, TextOrSpan
from nmt.spans.protection import protect

_REVIEW_1 = {"state": "needs-review-translation"}
_REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}  # 2.0 has no state for it
_UNFINISHED = "new", "needs-", "initial"  # how the states of a target that awaits a person begin
_CONTAINERS = "file", "body", "group", "unit", "trans-unit", "segment"
_ROLES = {
    **dict.fromkeys(("bx", "bpt", "sc", "sm"), Role.OPEN),
    **dict.fromkeys(("ex", "ept", "ec", "em"), Role.CLOSE),
    "it": Role.MARK,
}


def edits(source: Source) -> Iterator[Edit]:
    if not source.text.strip():
        return
    root = _root(source)
    is_version_2 = root.attributes.get("version", "").startswith("2")
    key = "trgLang" if is_version_2 else "target-language"
    for file in [root] if is_version_2 else root.children("file"):
        found = list(_within(source, file, root.attributes))
        yield from found
        if found and file.attributes.get(key):
            source.expect_target(file.start, file.attributes[key])
        elif found and (source.target_language or is_version_2):  # version 2 insists on one
            language = (source.target_language or "und").replace("_", "-")
            yield _attribute_edit(file, {key: language})


def catalogues(source: Source) -> Iterator[Catalogue]:
    if not source.text.strip():
        return
    root = _root(source)
    for file in root.children("file"):
        get = (root.attributes | file.attributes).get
        languages = get("srcLang", get("source-language")), get("trgLang", get("target-language"))
        yield Catalogue(*languages, _messages(source.text, file, root.attributes, ()))


def _root(source: Source) -> Element:
    root = parse(source)
    if root.name != "xliff":
        raise source.fault(root.start, f"this is <{root.name}>, not XLIFF. Export it as XLIFF.")
    return root


def _messages(
    text: str, element: Element, inherited: dict[str, str], path: tuple[str, ...]
) -> Iterator[Message]:
    """Yield a message for each unit or sentence. `path` has the ids of the elements around it."""
    attributes = inherited | element.attributes
    if element.name not in ("trans-unit", "segment"):
        for number, child in enumerate(element.children(*_CONTAINERS)):
            name = child.attributes.get("id", str(number))
            yield from _messages(text, child, attributes, (*path, name))
        return
    whole, target = element.child("source"), element.child("target")
    if whole is None or attributes.get("translate") == "no" or _is_blank(whole):
        return
    state = (attributes | (target.attributes if target else {})).get("state", "")
    fuzzy = state.startswith(_UNFINISHED) or attributes.get("subState") == _REVIEW_2["subState"]
    sentences = _segments(element.child("seg-source") or whole)
    translations = _segments(target) if target else {}
    pairs = {name: (sentence, translations.get(name)) for name, sentence in sentences.items()}
    preserve_space = (attributes | whole.attributes).get("xml:space") == "preserve"
    for name, pair in (pairs if pairs and translations else {"": (whole, target)}).items():
        sides = (_marked(text, side, preserve_space) if side else NOTHING for side in pair)
        yield Message.of((*path, name), next(sides), next(sides), fuzzy)


def _marked(text: str, element: Element, preserve_space: bool) -> Marked:
    return protect(*_merged(_pieces(text, element), preserve_space))


def _within(source: Source, element: Element, inherited: dict[str, str]) -> Iterator[Edit]:
    attributes = inherited | element.attributes
    if element.name not in ("trans-unit", "segment"):
        for child in element.children(*_CONTAINERS):
            yield from _within(source, child, attributes)
        return
    original, target = (
        element.child("seg-source") or element.child("source"),
        element.child("target"),
    )
    if original is None:
        raise source.fault(element.start, f"the {element.name} has no source. Add one.")
    if attributes.get("translate") == "no" or _is_blank(original):
        return
    preserve_space = (attributes | original.attributes).get("xml:space") == "preserve"
    marks = {} if element.name == "segment" else _REVIEW_1
    state = target and target.attributes.get("state")
    if target and not _is_blank(target):
        if state in ("new", "needs-translation"):
            source.warn(target.start, "a target that needs translation has text, so it is kept")
        # In a finished unit, a blank segment is deliberate: its neighbour translates both.
        finished = state in ("final", "signed-off") or element.attributes.get("approved") == "yes"
        if finished or not (gaps := _blank_segments(original, target)):
            return
        yield _attribute_edit(target, marks)
        yield from (_target_edit(source.text, *gap, {}, preserve_space) for gap in gaps)
    else:
        yield _target_edit(source.text, original, target, marks, preserve_space)
    if not marks:
        yield _attribute_edit(element, _REVIEW_2)
    elif element.attributes.get("approved") == "yes":
        yield _attribute_edit(element, {"approved": "no"})


def _blank_segments(original: Element, target: Element) -> list[tuple[Element, Element]]:
    """Return the (source, target) elements of each untranslated sentence in a unit."""
    sentences, places = _segments(original), _segments(target)
    return [
        (sentence, places[key])
        for key, sentence in sentences.items()
        if key in places and _is_blank(places[key]) and not _is_blank(sentence)
    ]


def _segments(element: Element) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for child in element.children("mrk", "g"):
        key = child.attributes.get("mtype") == "seg" and child.attributes.get("mid")
        if not _is_protected(child):
            found |= {key: child} if key else _segments(child)
    return found


def _is_protected(element: Element) -> bool:
    get = element.attributes.get
    return get("translate") == "no" or get("mtype") == "protected"


def _is_blank(element: Element) -> bool:
    return all(
        not item.strip() if isinstance(item, str) else item.name == "mrk" and _is_blank(item)
        for item in element.content
    )


def _attribute_edit(element: Element, attributes: dict[str, str]) -> Edit:
    return Edit.fixed(element.start, element.inner_start, with_attributes(element.tag, attributes))


def _target_edit(
    text: str,
    original: Element,
    target: Element | None,
    marks: dict[str, str],
    preserve_space: bool,
) -> Edit:
    prefix = original.tag[1 : original.tag.index(original.name)]
    name = prefix + (target.name if target else "target")
    if target:
        start, end, lead, tag = target.start, target.end, "", re.sub(r"/>$", ">", target.tag)
    else:
        start = end = original.end
        before = text[max(original.start - 200, 0) : original.start]
        lead, tag = before[len(before.rstrip()) :], f"<{name}>"
        marks = marks | {k: v for k, v in original.attributes.items() if k == "xml:space"}
    marked = _marked(text, original, preserve_space)

    def write(translation: Marked) -> str:
        inner = text[original.inner_start : original.inner_end]
        if translation != marked:
            inner = translation.render(lambda plain: escape(plain, {"\r": "&#13;"}))
        return f"{lead}{with_attributes(tag, marks)}{inner}</{name}>"

    return Edit(start, end, [marked], write, adds=True)


def _pieces(text: str, element: Element) -> Iterator[TextOrSpan]:
    items = iter(element.content)
    for item in items:
        if isinstance(item, str):
            yield item
            continue
        get, end = item.attributes.get, item.end
        kept = _is_protected(item)
        if item.name in ("g", "pc", "mrk") and item.content and not kept:
            roles = (Role.BREAK,) * 2 if get("mtype") == "seg" else (Role.OPEN, Role.CLOSE)
            yield Span(item.tag, roles[0], item.name, markup=True)
            yield from _pieces(text, item)
            yield Span(text[item.inner_end : end], roles[1], item.name, markup=True)
        elif kept and item.name == "sm":  # a marker whose other half comes later, or never
            ends = (
                e.end for e in items if isinstance(e, Element) and _pair_id(e) == _pair_id(item)
            )
            yield Span(text[item.start : next(ends, element.inner_end)], markup=True)
        else:
            breaks = get("ctype") == "lb" or get("subType") == "xlf:lb"
            role = Role.BREAK if breaks else _ROLES.get(item.name, Role.WORD)
            yield Span(text[item.start : end], role, f"#{_pair_id(item)}", markup=True)


def _pair_id(code: Element) -> str:
    get = code.attributes.get
    return get("startRef") or get("rid") or get("id", "")


def _merged(pieces: Iterator[TextOrSpan], preserve_space: bool) -> Iterator[TextOrSpan]:
    """Yield the pieces with adjacent texts joined, and their wrapped lines unwrapped.

    Line ends become breaks instead at the edge of a text, at a blank line, or if space is to be
    preserved.
    """
    for is_text, group in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        if not is_text:
            yield from group
            continue
        ends = r"([\r\n]++)" if preserve_space else r"(\A\n++|\n++\Z|\n{2,}+)"
        for index, part in enumerate(re.split(ends, "".join(map(str, group)))):
            yield Span(part, Role.BREAK) if index % 2 else unwrapped(part)
