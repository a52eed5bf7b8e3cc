"""XLIFF 1.2 and 2: give a target, marked for review, to each unit that has none."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from xml.sax.saxutils import escape, quoteattr

from nmt.formats.catalogues.xliff_originals import reshaping_edits
from nmt.formats.catalogues.xliff_remarks import REVIEW_1, REVIEW_2, remark_edits
from nmt.formats.catalogues.xliff_segments import (
    NOT_BEGUN,
    Segment,
    end_of_sides,
    is_blank,
    is_locked,
    is_phrase,
    is_version_2,
    marked_sentences,
    name_target_language,
    stated_languages,
    target_place,
    words_of,
)
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.matches import Match
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import State, Text, Unit, filling_edit
from nmt.formats.core.xml_tree import Element, attribute_edit, parse_as, with_attributes
from nmt.system.encodings import XML_DECLARATION
from nmt.text.faults import FaultKind
from nmt.text.normalisation import tidy

_UNFINISHED = "new", "needs-", "initial"  # how the states of a target that awaits a person begin
_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"
_CONTAINERS = "file", "body", "group", "unit", "trans-unit", "segment"


def read(source: Source) -> Reading:
    if not source.text.strip():
        return Reading.of_tree(Node.file("", []))
    root = _root(source)
    reader = _Reader(source)
    tree = reader.node(root, "", {}, AccessKeys())
    return Reading.of_tree(
        tree,
        _language_edits(source, root, tree, reader.segments),
        facts=_facts(source, reader.segments),
        reshaping=reshaping_edits(source, root, reader.segments),
        offers=partial(_offers, root, reader.segments),
    )


def _languages(source: Source) -> Iterator[Languages]:
    if source.text.strip():
        root = _root(source)
        yield from (
            stated_languages(root.attributes | file.attributes) for file in root.children("file")
        )


def _language_edits(
    source: Source, root: Element, tree: Node, segments: list[Segment]
) -> Iterator[Edit]:
    """Name the target language in each file that gets a translation."""
    for each in segments:
        if each.is_unmarked_copy and each.is_begun and each.is_open and is_phrase(each):
            reason = 'its target repeats its source. To have it translated, give it state="new"'
            source.warn(each.element.start, FaultKind.LEFT_AS_IT_IS, reason)
    files = zip(root.children(*_CONTAINERS), tree.children or (), strict=True)
    for file, group in [(root, tree)] if is_version_2(root) else files:
        texts = (text for _, node in group.walk() if node.unit for text in node.unit.texts)
        if not any(text.state is State.UNTRANSLATED for text in texts):
            continue
        language, target = stated_languages(file.attributes)
        source.expect_source(file.start, language or "")
        if target:
            source.expect_target(file.start, target)
        elif source.target_language or is_version_2(root):  # version 2 insists on one
            yield name_target_language(file, source.target_tag or "und")


def _facts(source: Source, segments: list[Segment]) -> Iterator[Fact]:
    for element in (segment.element for segment in segments):
        parts = (source.text[e.start : e.end] for e in element.children() if e.name != "target")
        yield Fact(element.start, element.end - 1, (*parts,))


def _offers(
    root: Element, segments: list[Segment], matches: Iterable[tuple[int, Match]]
) -> Iterator[Edit]:
    """Yield the matches as `alt-trans`, or in version 2 as translation candidates.

    A draft that is made again may have some already. They stay, since another tool may have made
    them, and are not repeated.
    """
    units = [segment.element for segment in segments]
    by_unit: defaultdict[int, dict[Match, None]] = defaultdict(dict)
    for place, match in matches:
        by_unit[bisect_left(units, place, key=lambda unit: unit.end - 1)][match] = None
    parents = {s.start: unit for unit in root.descendants("unit") for s in unit.children("segment")}
    candidates: defaultdict[int, str] = defaultdict(str)
    for index, close in by_unit.items():
        unit = units[index]
        parent = parents.get(unit.start, unit)
        offered = {*map(_sides, [*unit.children("alt-trans"), *parent.descendants("match")])}
        found = [
            each for each in close if (tidy(each.source), tidy(each.translation)) not in offered
        ]
        if not found:
            continue
        if unit.name == "segment":
            name = unit.attributes.get("id", f"nmt{index}")
            if "id" not in unit.attributes:
                yield attribute_edit(unit, REVIEW_2 | {"id": name})
            about = f'ref={quoteattr("#" + name)} type="tm" similarity="{{}}"'
            written = _alternatives("mtc:match", about, unit, found)
            if (group := parent.child("matches")) and group.prefix == "mtc:":
                yield Edit.fixed(group.inner_end, group.inner_end, written)
            else:
                candidates[parent.inner_start] += written
        else:
            place = end_of_sides(unit)
            name = unit.prefix + "alt-trans"
            yield Edit.fixed(place, place, _alternatives(name, 'match-quality="{}%"', unit, found))
    for place, written in candidates.items():
        yield Edit.fixed(
            place, place, f'<mtc:matches xmlns:mtc="{_MATCHES}">{written}</mtc:matches>'
        )


def _sides(match: Element) -> tuple[str, ...]:
    return tuple("".join(side.texts()) for side in match.children("source", "target"))


def _alternatives(name: str, attributes: str, unit: Element, matches: Iterable[Match]) -> str:
    """The last {} in `attributes` stands for the percentage."""
    before, _, after = attributes.rpartition("{}")
    source, target = unit.prefix + "source", unit.prefix + "target"
    return "".join(
        f"<{name} {before}{match.percent}{after}><{source}>{escape(tidy(match.source))}</{source}>"
        f"<{target}>{escape(tidy(match.translation))}</{target}></{name}>"
        for match in matches
    )


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.segments: list[Segment] = []

    def node(
        self, element: Element, key: Hashable, inherited: dict[str, str], keys: AccessKeys
    ) -> Node:
        node, attributes = Node(key, element.start, element.end), inherited | element.attributes
        if element.name in ("unit", "trans-unit"):
            node.unit = self._unit(element, attributes, keys)
            rest = self._source.text[element.inner_start : element.end]
            node.rename = lambda name: with_attributes(element.tag, {"id": name}) + rest
            return node
        if element.name == "file":
            keys = AccessKeys("".join(each.texts()) for each in element.descendants("source"))
        inner, node.children = list(element.children(*_CONTAINERS)), []
        for child in inner:
            get = child.attributes.get
            name = get("id") or get("original") or get("resname", child.name)
            # A lone file is the same file, whatever path the export has given it.
            is_lone_file = len(inner) == 1 and child.name == "file"
            node.children.append(self.node(child, "" if is_lone_file else name, attributes, keys))
        before = (each.end for each in element.children() if inner and each.end <= inner[0].start)
        node.inner_start = max(before, default=element.inner_start)
        return node

    def _unit(self, element: Element, attributes: dict[str, str], keys: AccessKeys) -> Unit:
        stored = (data for each in element.children("originalData") for data in each.children())
        data = {each.attributes.get("id", ""): "".join(each.texts()) for each in stored}
        parts = list(element.children("segment")) if element.name == "unit" else [element]
        segments = [Segment(self._source, p, attributes | p.attributes, data) for p in parts]
        self.segments += segments
        texts = [_texts(segment, number) for number, segment in enumerate(segments)]

        def write(wanted: Sequence[Text]) -> Iterator[Edit]:
            names = {text.name for text in wanted}
            for segment, own in zip(segments, texts, strict=True):
                segment.require_source()
                if chosen := {name: text for name, text in own.items() if text.name in names}:
                    yield from _edits(segment, chosen, keys)

        source = " ".join(_outline(each.stated_source) for each in segments if each.stated_source)
        target = " ".join(_outline(each.target) for each in segments if each.target)
        in_target = (each.original for each in segments if each.has_original_in_target)
        original = " ".join(map(_outline, in_target))
        every_text = [text for own in texts for text in own.values()]
        if every_text and all(text.state is State.UNTRANSLATED for text in every_text):
            target = ""  # what is there is the text to translate, and nobody's translation
        unit = Unit(element.start, source, target, write, every_text, access_keys=keys)
        unit.remark = partial(remark_edits, self._source.text, element)
        unit.languages = stated_languages(attributes)
        unit.original = "" if original == source else original
        return unit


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


def _texts(segment: Segment, number: int) -> dict[str, Text]:
    """Return a text for each of the segment's sentences, by its id."""
    if not segment.stated_source:  # a corpus passes over it, and translating refuses it
        return {}
    is_ours = segment.attributes.get("subState") == REVIEW_2["subState"]
    state = State.of_target(is_ours or segment.state.startswith(_UNFINISHED))
    lacking, texts = _lacking(segment), {}
    for name, (original, target) in segment.sentences().items():
        value = segment.value(target) if target and not is_blank(target) else None
        is_kept = not (value and segment.content.translate) or is_blank(original)
        own_state = State.UNTRANSLATED if name in lacking else State.KEPT if is_kept else state
        # A target without the sentences' marks translates the source that has none.
        plain = None if name else segment.element.child("source")
        usual = segment.value(plain) if plain and plain is not original else None
        texts[name] = Text((number, name), segment.value(original), value, own_state, "", usual)
        if value and segment.element.name == "segment" and segment.is_unmarked_copy:
            texts[name].may_be_meant = not is_phrase(segment)
    return texts


def _lacking(segment: Segment) -> set[str]:
    """Return the ids of the sentences to translate."""
    original, target, locked = segment.original, segment.target, segment.content.locked
    is_wanted = segment.content.translate or any(
        mark.attributes.get("translate") == "yes" for mark in original.descendants("mrk")
    )
    all_locked = is_locked(segment.element) or (
        locked and locked >= marked_sentences(original).keys()
    )
    if not is_wanted or all_locked or is_blank(original):
        return set()
    # Some tools begin every target as a copy of its source.
    is_copy = target and not segment.is_begun and words_of(target) == words_of(original)
    if not (target and target.content) or (not locked and (is_copy or is_blank(target))):
        return set(segment.sentences())
    gaps = {
        name
        for name, (sentence, place) in segment.sentences().items()
        if place and name not in locked and (is_copy or is_blank(place))
        if not is_blank(sentence)
    }
    if segment.state in NOT_BEGUN and not gaps:
        segment.source.warn(target.start, FaultKind.TARGET_HAS_TEXT)
    # In a finished unit, a blank sentence is deliberate: its neighbour translates both.
    is_approved = segment.element.attributes.get("approved") == "yes"
    return set() if is_approved or segment.state in ("final", "signed-off") else gaps


def _edits(segment: Segment, texts: dict[str, Text], keys: AccessKeys) -> Iterator[Edit]:
    element, target, sentences = segment.element, segment.target, segment.sentences()
    marks = {} if element.name == "segment" else REVIEW_1
    has_places = all(name and place for name, (_, place) in sentences.items())
    # A target may have codes of its own between the sentences.
    if target and (texts.keys() != sentences.keys() or (has_places and not is_blank(target))):
        yield attribute_edit(target, marks)
        yield from (_target_edit(segment, *sentences[name], {}, keys) for name in texts)
    else:
        yield _target_edit(segment, segment.original, target, marks, keys)
    if not marks:
        yield attribute_edit(element, REVIEW_2)
    elif element.attributes.get("approved") == "yes":
        yield attribute_edit(element, {"approved": "no"})


def _target_edit(
    segment: Segment,
    original: Element,
    target: Element | None,
    marks: dict[str, str],
    keys: AccessKeys,
) -> Edit:
    start, end, opening, closing = target_place(segment, original, target, marks)
    whole = Text("", segment.value(original), None, State.UNTRANSLATED)
    language = segment.source.target_language
    return filling_edit(
        start, end, [whole], lambda new: opening + new[""] + closing, keys, language
    )


XLIFF = Format(
    "xliff",
    "xlf xliff sdlxliff mqxliff mxliff",
    read,
    Holds.BOTH_LANGUAGES,
    languages=_languages,
    declaration=XML_DECLARATION,
)
