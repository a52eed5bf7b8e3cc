"""XLIFF 1.2 and 2: give a target, marked for review, to each unit that has none."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from xml.sax.saxutils import escape, quoteattr

from nmt.formats.catalogues.tree import Node
from nmt.formats.catalogues.xliff_inline import Content, is_protected
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact, Source
from nmt.formats.core.messages import Catalogue, Match, Message
from nmt.formats.core.xml_tree import Element, attribute_edit, parse_as, with_attributes
from nmt.spans.marked import HOLE, NOTHING, Marked
from nmt.spans.protection import placeholders
from nmt.text.normalisation import tidy

_REVIEW_1 = {"state": "needs-review-translation"}
_REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}  # 2.0 has no state for it
_NOT_BEGUN = "new", "needs-translation", "initial"
_UNFINISHED = "new", "needs-", "initial"  # how the states of a target that awaits a person begin
_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"
_CONTAINERS = "file", "body", "group", "unit", "trans-unit", "segment"


@dataclass(frozen=True)
class _Unit:
    """A trans-unit of version 1, or a segment of version 2."""

    source: Source
    element: Element
    attributes: dict[str, str]  # with those that it inherits
    path: tuple[str, ...]  # its id, after those of the elements around it
    original_data: dict[str, str]

    @cached_property
    def original(self) -> Element:
        found = self.element.child("seg-source") or self.element.child("source")
        if found is None:
            raise self.source.fault(
                self.element.start, f"the {self.element.name} has no source. Add one."
            )
        return found

    @cached_property
    def target(self) -> Element | None:
        return self.element.child("target")

    @property
    def state(self) -> str:
        return (self.attributes | (self.target.attributes if self.target else {})).get("state", "")

    @property
    def is_begun(self) -> bool:
        """Return whether anyone has worked on the unit, by the standard's marks or a tool's own."""
        if self.state or self.element.name == "segment":
            return (self.state or "initial") not in _NOT_BEGUN
        trados = [seg.attributes for seg in self.element.descendants("seg")]
        is_copied = trados and all(s.get("origin") == "source" and "conf" not in s for s in trados)
        return not is_copied and self.element.attributes.get("mq:status") != "NotStarted"

    @cached_property
    def content(self) -> Content:
        space = (self.attributes | self.original.attributes).get("xml:space")
        # Trados locks a segment in a list of its own.
        locked = (
            seg.attributes.get("id", "")
            for seg in self.element.descendants("seg")
            if _is_locked(seg)
        )
        translate = self.attributes.get("translate") != "no"
        return Content(
            self.source.text, space == "preserve", self.original_data, frozenset(locked), translate
        )

    def sentences(self) -> dict[str, tuple[Element, Element | None]]:
        """Return each segment by its id, with its target if it has one; or else the whole unit."""
        targets = _segments(self.target) if self.target else {}
        pairs = {name: (each, targets.get(name)) for name, each in _segments(self.original).items()}
        whole_target = self.target and not targets and not _is_blank(self.target)
        return pairs if pairs and not whole_target else {"": (self.original, self.target)}


def edits(source: Source) -> Iterator[Edit]:
    if not source.text.strip():
        return
    root = _root(source)
    is_version_2 = root.attributes.get("version", "").startswith("2")
    keys = ("srcLang", "trgLang") if is_version_2 else ("source-language", "target-language")
    for file in [root] if is_version_2 else root.children("file"):
        units = list(_units(source, file, root.attributes))
        access_keys = AccessKeys("".join(unit.original.texts()) for unit in units)
        found = [edit for unit in units for edit in _edits(unit, access_keys)]
        yield from found
        if not found:
            continue
        source.expect_source(file.start, file.attributes.get(keys[0], ""))
        if file.attributes.get(keys[1]):
            source.expect_target(file.start, file.attributes[keys[1]])
        elif source.target_language or is_version_2:  # version 2 insists on one
            language = source.target_tag or "und"
            yield attribute_edit(file, {keys[1]: language})


def facts(source: Source) -> Iterator[Fact]:
    """Yield each unit's parts, and the codes and placeholders of its target, or else source."""
    if not source.text.strip():
        return
    for unit in _units(source, _root(source), {}):
        element, text = unit.element, source.text
        parts = (text[e.start : e.end] for e in element.children() if e.name != "target")
        codes = (_codes(unit, *pair) for pair in unit.sentences().values())
        yield Fact(element.start, element.end - 1, (unit.path, *parts, *codes))


def catalogues(source: Source) -> Iterator[Catalogue]:
    if not source.text.strip():
        return
    root = _root(source)
    for file in root.children("file"):
        get = (root.attributes | file.attributes).get
        languages = get("srcLang", get("source-language")), get("trgLang", get("target-language"))
        yield Catalogue(*languages, _messages(source, _units(source, file, root.attributes)))


def offers(source: Source, matches: Iterable[tuple[int, Match]]) -> Iterator[Edit]:
    """Yield the matches as `alt-trans`, or in version 2 as translation candidates."""
    root = _root(source)
    units = [unit.element for unit in _units(source, root, {})]
    by_unit: defaultdict[int, dict[Match, None]] = defaultdict(dict)
    for place, match in matches:
        by_unit[bisect_left(units, place, key=lambda unit: unit.end - 1)][match] = None
    parents = {s.start: unit for unit in root.descendants("unit") for s in unit.children("segment")}
    candidates: defaultdict[int, str] = defaultdict(str)
    for index, found in by_unit.items():
        unit = units[index]
        if unit.name == "segment":
            name = unit.attributes.get("id", f"nmt{index}")
            if "id" not in unit.attributes:
                yield attribute_edit(unit, _REVIEW_2 | {"id": name})
            about = f'ref={quoteattr("#" + name)} type="tm" similarity="{{}}"'
            candidates[parents[unit.start].inner_start] += _alternatives(
                "mtc:match", about, unit, found
            )
        else:
            place = max(each.end for each in unit.children("source", "seg-source", "target"))
            name = unit.prefix + "alt-trans"
            yield Edit.fixed(place, place, _alternatives(name, 'match-quality="{}%"', unit, found))
    for place, written in candidates.items():
        yield Edit.fixed(
            place, place, f'<mtc:matches xmlns:mtc="{_MATCHES}">{written}</mtc:matches>'
        )


def _alternatives(name: str, attributes: str, unit: Element, matches: Iterable[Match]) -> str:
    """The last {} in `attributes` stands for the percentage."""
    before, _, after = attributes.rpartition("{}")
    source, target = unit.prefix + "source", unit.prefix + "target"
    return "".join(
        f"<{name} {before}{match.percent}{after}><{source}>{escape(tidy(match.source))}</{source}>"
        f"<{target}>{escape(tidy(match.translation))}</{target}></{name}>"
        for match in matches
    )


def tree(source: Source) -> Node:
    return _node(source.text, _root(source), "") if source.text.strip() else Node.file("", [])


def _node(text: str, element: Element, key: Hashable) -> Node:
    node = Node(key, element.start, element.end)
    if element.name in ("unit", "trans-unit"):
        segments = list(element.children("segment")) or [element]
        node.original, node.translation = (
            " ".join(_outline(side) for each in segments for side in each.children(name))
            for name in ("source", "target")
        )
        rest = text[element.inner_start : element.end]
        node.rename = lambda name: with_attributes(element.tag, {"id": name}) + rest
        return node
    inner = list(element.children(*_CONTAINERS))
    # A lone file is the same file, whatever path the export has given it.
    keys = [
        ""
        if len(inner) == 1 and each.name == "file"
        else each.attributes.get("id")
        or each.attributes.get("original")
        or each.attributes.get("resname", each.name)
        for each in inner
    ]
    node.children = [_node(text, each, name) for each, name in zip(inner, keys, strict=True)]
    before = (each.end for each in element.children() if inner and each.end <= inner[0].start)
    node.inner_start = max(before, default=element.inner_start)
    return node


def _outline(element: Element) -> str:
    """Return the text with a mark for each code, so that it is the same however a tool saves it."""
    parts = (
        item
        if isinstance(item, str)
        else _outline(item)
        if item.name in ("g", "pc", "mrk")
        else "{}"
        for item in element.content
    )
    return " ".join("".join(parts).split())


def _root(source: Source) -> Element:
    return parse_as(source, "xliff", "XLIFF")


def _units(
    source: Source, element: Element, inherited: dict[str, str], path: tuple[str, ...] = ()
) -> Iterator[_Unit]:
    attributes, stored = inherited | element.attributes, element.child("originalData")
    data = (
        {e.attributes.get("id", ""): "".join(e.texts()) for e in stored.children()}
        if stored
        else {}
    )
    for number, child in enumerate(element.children(*_CONTAINERS)):
        inner = (*path, child.attributes.get("id", str(number)))
        if child.name in ("trans-unit", "segment"):
            yield _Unit(source, child, attributes | child.attributes, inner, data)
        else:
            yield from _units(source, child, attributes, inner)


def _messages(source: Source, units: Iterator[_Unit]) -> Iterator[Message]:
    usable = [
        u for u in units if u.element.child("source") and u.attributes.get("translate") != "no"
    ]
    keys = AccessKeys("".join(unit.original.texts()) for unit in usable)
    for unit in (unit for unit in usable if not _is_blank(unit.original)):
        marked_by_nmt = unit.attributes.get("subState") == _REVIEW_2["subState"]
        fuzzy = unit.state.startswith(_UNFINISHED) or marked_by_nmt
        for name, pair in unit.sentences().items():
            if not name:  # without the segments' marks, which the target lacks
                pair = unit.element.child("source") or pair[0], pair[1]
            sides = (unit.content.marked(side) if side else NOTHING for side in pair)
            place = source.name, source.line(unit.element.start)
            yield Message.of((*unit.path, name), *keys.pair_without_keys(*sides), fuzzy, *place)


def _codes(unit: _Unit, original: Element, target: Element | None) -> Hashable:
    translated = target if target and not _is_blank(target) else original
    sides = [Marked.of(unit.content.pieces(side)) for side in (translated, original)]
    message, source = (side.text.replace(HOLE, " ") for side in sides)
    codes = sorted(span.text for span in sides[0].spans)
    return (
        *codes,
        *(span.text for span in sides[0].spans if span.ordered),
        placeholders(message, source),
    )


def _edits(unit: _Unit, keys: AccessKeys) -> Iterator[Edit]:
    element, original, target, locked = (
        unit.element,
        unit.original,
        unit.target,
        unit.content.locked,
    )
    wanted = unit.content.translate or any(
        mark.attributes.get("translate") == "yes" for mark in original.descendants("mrk")
    )
    all_locked = _is_locked(element) or (locked and locked >= _segments(original).keys())
    if not wanted or all_locked or _is_blank(original):
        return
    marks = {} if element.name == "segment" else _REVIEW_1
    # Some tools begin every target as a copy of its source.
    is_copy = target and not unit.is_begun and _words(target) == _words(original)
    if not target or (not locked and (is_copy or _is_blank(target))) or not target.content:
        yield _target_edit(unit, original, target, marks, keys)
    else:
        gaps = [
            (sentence, place)
            for name, (sentence, place) in unit.sentences().items()
            if place
            and name not in locked
            and (is_copy or _is_blank(place))
            and not _is_blank(sentence)
        ]
        if unit.state in _NOT_BEGUN and not gaps:
            unit.source.warn(
                target.start, "a target that needs translation has text, so it is kept"
            )
        # In a finished unit, a blank segment is deliberate: its neighbour translates both.
        if (
            not gaps
            or unit.state in ("final", "signed-off")
            or element.attributes.get("approved") == "yes"
        ):
            return
        yield attribute_edit(target, marks)
        yield from (_target_edit(unit, *gap, {}, keys) for gap in gaps)
    if not marks:
        yield attribute_edit(element, _REVIEW_2)
    elif element.attributes.get("approved") == "yes":
        yield attribute_edit(element, {"approved": "no"})


def _segments(element: Element) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for child in element.children("mrk", "g"):
        key = child.attributes.get("mtype") == "seg" and child.attributes.get("mid")
        if not is_protected(child):
            found |= {key: child} if key else _segments(child)
    return found


def _is_locked(element: Element) -> bool:
    """Trados writes locked="true", memoQ mq:locked="locked" and Phrase m:locked="true"."""
    values = (v for name, v in element.attributes.items() if name.rpartition(":")[2] == "locked")
    return any(value.lower() in ("true", "locked", "yes", "1") for value in values)


def _is_blank(element: Element) -> bool:
    return all(
        not item.strip() if isinstance(item, str) else item.name == "mrk" and _is_blank(item)
        for item in element.content
    )


def _words(element: Element) -> list[str]:
    return "".join(element.texts()).split()


def _target_edit(
    unit: _Unit, original: Element, target: Element | None, marks: dict[str, str], keys: AccessKeys
) -> Edit:
    text, prefix = unit.source.text, original.prefix
    name = prefix + (target.name if target else "target")
    if target:
        start, end, lead, tag = target.start, target.end, "", re.sub(r"/>$", ">", target.tag)
    else:
        start = end = original.end
        before = text[max(original.start - 200, 0) : original.start]
        lead, tag = before[len(before.rstrip()) :], f"<{name}>"
        marks = marks | {k: v for k, v in original.attributes.items() if k == "xml:space"}
    marked, key = keys.split(unit.content.marked(original))

    def write(translation: Marked) -> str:
        inner = text[original.inner_start : original.inner_end]
        if translation != marked:
            translation = key.put_into(translation) if key else translation
            inner = translation.render(lambda plain: escape(plain, {"\r": "&#13;"}))
        return f"{lead}{with_attributes(tag, marks)}{inner}</{name}>"

    return Edit(start, end, [marked], write, adds=True)
