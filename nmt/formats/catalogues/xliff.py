"""XLIFF 1.2 and 2: give a target, marked for review, to each unit that has none."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from xml.sax.saxutils import escape, quoteattr

from nmt.errors import NmtError
from nmt.formats.catalogues.xliff_inline import Content, is_protected
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.format import Format, Holds, Languages
from nmt.formats.core.machine_values import is_for_machines
from nmt.formats.core.matches import Match
from nmt.formats.core.plurals import adapt_branches
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import State, Text, Unit, filling_edit
from nmt.formats.core.values import Value
from nmt.formats.core.xml_tree import Element, attribute_edit, parse_as, with_attributes
from nmt.spans.marked import HOLE, Marked, Span
from nmt.spans.protection import placeholders
from nmt.system.encodings import XML_DECLARATION
from nmt.text.faults import FaultKind
from nmt.text.languages import same_language
from nmt.text.normalisation import tidy

_REVIEW_1 = {"state": "needs-review-translation"}
_REVIEW_2 = {"state": "translated", "subState": "nmt:needs-review"}  # 2.0 has no state for it
# Until it is translated, a target that holds the text to translate is marked with one of these.
_ORIGINAL_1, _ORIGINAL_2 = (
    {"state": "x-nmt-original"},
    {"state": "initial", "subState": "nmt:original"},
)
_KEY = re.compile(
    r"[\w-]++(?:\.[\w-]++)++|[^\W_]++(?:_[^\W_]++)++"
)  # Symfony's sources may be keys
_NOT_BEGUN = "new", "needs-translation", "initial", _ORIGINAL_1["state"]
_UNFINISHED = "new", "needs-", "initial"  # how the states of a target that awaits a person begin
_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"
_CONTAINERS = "file", "body", "group", "unit", "trans-unit", "segment"


@dataclass(frozen=True)
class _Segment:
    """A trans-unit of version 1, or a segment of version 2."""

    source: Source
    element: Element
    attributes: dict[str, str]  # with those that it inherits
    original_data: dict[str, str]

    @cached_property
    def original(self) -> Element:
        is_marked = self.attributes.get("subState") == _ORIGINAL_2["subState"]
        if self.target and (is_marked or self.state == _ORIGINAL_1["state"]):
            return self.target
        found = self.element.child("seg-source") or self.element.child("source")
        if found is None:
            raise self.missing_source()
        return found

    def missing_source(self) -> NmtError:
        name = self.element.name
        return self.source.error(self.element.start, f"the {name} has no source. Add one.")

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

    @property
    def is_unmarked_copy(self) -> bool:
        """Return whether the target repeats the source, and nothing says that this is meant."""
        source, is_approved = self.element.child("source"), self.attributes.get("approved") == "yes"
        if not (source and self.target) or self.state or is_approved:
            return False
        return _words(self.target) == _words(source)

    @property
    def is_open(self) -> bool:
        return self.content.translate and not (self.content.locked or _is_locked(self.element))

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

    def value(self, element: Element) -> Value:
        start, end = element.inner_start, element.inner_end
        text = self.source.text[start:end]
        return _Inline(start, end, text, content=self.content, element=element)

    def sentences(self) -> dict[str, tuple[Element, Element | None]]:
        """Return each segment by its id, with its target if it has one; or else the whole unit."""
        targets = _segments(self.target) if self.target else {}
        pairs = {name: (each, targets.get(name)) for name, each in _segments(self.original).items()}
        whole_target = self.target and not targets and not _is_blank(self.target)
        return pairs if pairs and not whole_target else {"": (self.original, self.target)}


@dataclass(frozen=True)
class _Inline(Value):
    """A source or a target, or a sentence of one. Its `text` is its content as written."""

    content: Content = field(kw_only=True)
    element: Element = field(kw_only=True)

    @cached_property
    def marked(self) -> Marked:
        if is_for_machines(self.text):
            return Marked.of([Span(self.text, markup=True)])
        return self.content.marked(self.element)

    @cached_property
    def codes_marked(self) -> Marked:
        """The text with a span for each inline code, and for nothing else."""
        return Marked.of(self.content.pieces(self.element))

    def written(self, translation: Marked) -> str:
        return translation.render(lambda plain: escape(plain, {"\r": "&#13;"}))

    def placeholders(self, original: Value) -> Hashable:
        assert isinstance(original, _Inline)
        message, source = (side.codes_marked.text.replace(HOLE, " ") for side in (self, original))
        source = message if _KEY.fullmatch(source) else source
        codes = self.codes_marked.spans
        in_order = [span.text for span in codes if span.ordered]
        return *sorted(span.text for span in codes), *in_order, placeholders(message, source)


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
        reshaping=_reshaping_edits(source, root, reader.segments),
        offers=partial(_offers, root, reader.segments),
    )


def _languages(source: Source) -> Iterator[Languages]:
    if source.text.strip():
        root = _root(source)
        yield from (_stated(root.attributes | file.attributes) for file in root.children("file"))


def _stated(attributes: dict[str, str]) -> Languages:
    get = attributes.get
    return get("srcLang", get("source-language")), get("trgLang", get("target-language"))


def _reshaping_edits(source: Source, root: Element, segments: list[_Segment]) -> Iterator[Edit]:
    """Put the text to translate into a marked target, wherever it may differ from the source."""
    if not source.target_language:
        return
    is_version_2 = root.attributes.get("version", "").startswith("2")
    starts = [segment.element.start for segment in segments]
    for file in [root] if is_version_2 else root.children("file"):
        language, stated = _stated(file.attributes)
        language = language or source.language or "und"
        own = segments[bisect_left(starts, file.start) : bisect_left(starts, file.end)]
        own = [each for each in own if each.is_open and each.element.child("source")]
        filled = [each for each in own if each.target and not _is_blank(each.target)]
        is_template = False
        if not same_language(language, source.target_language):
            if is_template := bool(stated and same_language(stated, language)):
                name = "trgLang" if is_version_2 else "target-language"
                yield attribute_edit(file, {name: source.target_tag})
            elif all(each.is_unmarked_copy for each in filled):
                is_template = any(map(_is_phrase, filled))
        for each in own:
            yield from _original_edits(each, is_template)


def _original_edits(segment: _Segment, is_template: bool) -> Iterator[Edit]:
    """A template's target has the original text; and an ICU plural needs the target's forms."""
    source, target, original = segment.source, segment.target, segment.original
    is_blank = not target or _is_blank(target)
    in_target = target if is_template and not is_blank else None
    text = segment.value(in_target or original).text
    is_whole = original.name == "source" and (is_blank or is_template or not segment.is_begun)
    is_lacking = is_blank or in_target or (target and _words(target) == _words(original))
    adapted = adapt_branches(source, original.start, text) if is_whole and is_lacking else text
    if not in_target and adapted == text:
        return
    is_version_2 = segment.element.name == "segment"
    if is_version_2:
        yield attribute_edit(segment.element, _ORIGINAL_2)
    start, end, opening, closing = _target_place(
        segment, original, target, {} if is_version_2 else _ORIGINAL_1
    )
    yield Edit.fixed(start, end, opening + adapted + closing)


def _is_phrase(segment: _Segment) -> bool:
    """A name or a single word is often the same in two languages, but a phrase is not."""
    words = _words(segment.original)
    return len(words) > 2 and any(word.isalpha() and word.islower() for word in words)


def _language_edits(
    source: Source, root: Element, tree: Node, segments: list[_Segment]
) -> Iterator[Edit]:
    """Name the target language in each file that gets a translation."""
    for each in segments:
        if each.is_unmarked_copy and each.is_begun and each.is_open and _is_phrase(each):
            reason = 'its target repeats its source. To have it translated, give it state="new"'
            source.warn(each.element.start, FaultKind.LEFT_AS_IT_IS, reason)
    is_version_2 = root.attributes.get("version", "").startswith("2")
    files = zip(root.children(*_CONTAINERS), tree.children or (), strict=True)
    for file, group in [(root, tree)] if is_version_2 else files:
        texts = (text for _, node in group.walk() if node.unit for text in node.unit.texts)
        if not any(text.state is State.UNTRANSLATED for text in texts):
            continue
        language, target = _stated(file.attributes)
        source.expect_source(file.start, language or "")
        if target:
            source.expect_target(file.start, target)
        elif source.target_language or is_version_2:  # version 2 insists on one
            name = "trgLang" if is_version_2 else "target-language"
            yield attribute_edit(file, {name: source.target_tag or "und"})


def _facts(source: Source, segments: list[_Segment]) -> Iterator[Fact]:
    for element in (segment.element for segment in segments):
        parts = (source.text[e.start : e.end] for e in element.children() if e.name != "target")
        yield Fact(element.start, element.end - 1, (*parts,))


def _offers(
    root: Element, segments: list[_Segment], matches: Iterable[tuple[int, Match]]
) -> Iterator[Edit]:
    """Yield the matches as `alt-trans`, or in version 2 as translation candidates."""
    units = [segment.element for segment in segments]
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


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.segments: list[_Segment] = []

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
        segments = [_Segment(self._source, p, attributes | p.attributes, data) for p in parts]
        self.segments += segments
        texts = [_texts(segment, number) for number, segment in enumerate(segments)]

        def write(wanted: Sequence[Text]) -> Iterator[Edit]:
            names = {text.name for text in wanted}
            for segment, own in zip(segments, texts, strict=True):
                if not own:
                    raise segment.missing_source()
                if chosen := {name: text for name, text in own.items() if text.name in names}:
                    yield from _edits(segment, chosen, keys)

        source, target = (
            " ".join(_outline(side) for each in parts for side in each.children(name))
            for name in ("source", "target")
        )
        every_text = [text for own in texts for text in own.values()]
        languages = _stated(attributes)
        return Unit(element.start, source, target, write, every_text, (), keys, languages=languages)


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


def _texts(segment: _Segment, number: int) -> dict[str, Text]:
    """Return a text for each of the segment's sentences, by its id."""
    if not segment.element.child("source"):  # a corpus passes over it, and `write` refuses it
        return {}
    is_ours = segment.attributes.get("subState") == _REVIEW_2["subState"]
    state = State.of_target(is_ours or segment.state.startswith(_UNFINISHED))
    lacking, texts = _lacking(segment), {}
    for name, (original, target) in segment.sentences().items():
        value = segment.value(target) if target and not _is_blank(target) else None
        is_kept = not (value and segment.content.translate) or _is_blank(original)
        own_state = State.UNTRANSLATED if name in lacking else State.KEPT if is_kept else state
        # A target without the sentences' marks translates the source that has none.
        plain = None if name else segment.element.child("source")
        usual = segment.value(plain) if plain and plain is not original else None
        texts[name] = Text((number, name), segment.value(original), value, own_state, "", usual)
    return texts


def _lacking(segment: _Segment) -> set[str]:
    """Return the ids of the sentences to translate."""
    original, target, locked = segment.original, segment.target, segment.content.locked
    is_wanted = segment.content.translate or any(
        mark.attributes.get("translate") == "yes" for mark in original.descendants("mrk")
    )
    all_locked = _is_locked(segment.element) or (locked and locked >= _segments(original).keys())
    if not is_wanted or all_locked or _is_blank(original):
        return set()
    # Some tools begin every target as a copy of its source.
    is_copy = target and not segment.is_begun and _words(target) == _words(original)
    if not (target and target.content) or (not locked and (is_copy or _is_blank(target))):
        return set(segment.sentences())
    gaps = {
        name
        for name, (sentence, place) in segment.sentences().items()
        if place and name not in locked and (is_copy or _is_blank(place))
        if not _is_blank(sentence)
    }
    if segment.state in _NOT_BEGUN and not gaps:
        segment.source.warn(target.start, FaultKind.TARGET_HAS_TEXT)
    # In a finished unit, a blank sentence is deliberate: its neighbour translates both.
    is_approved = segment.element.attributes.get("approved") == "yes"
    return set() if is_approved or segment.state in ("final", "signed-off") else gaps


def _edits(segment: _Segment, texts: dict[str, Text], keys: AccessKeys) -> Iterator[Edit]:
    element, target, sentences = segment.element, segment.target, segment.sentences()
    marks = {} if element.name == "segment" else _REVIEW_1
    if target and texts.keys() != sentences.keys():
        yield attribute_edit(target, marks)
        yield from (_target_edit(segment, *sentences[name], {}, keys) for name in texts)
    else:
        yield _target_edit(segment, segment.original, target, marks, keys)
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
    segment: _Segment,
    original: Element,
    target: Element | None,
    marks: dict[str, str],
    keys: AccessKeys,
) -> Edit:
    start, end, opening, closing = _target_place(segment, original, target, marks)
    whole = Text("", segment.value(original), None, State.UNTRANSLATED)
    language = segment.source.target_language
    return filling_edit(
        start, end, [whole], lambda new: opening + new[""] + closing, keys, language
    )


def _target_place(
    segment: _Segment, original: Element, target: Element | None, marks: dict[str, str]
) -> tuple[int, int, str, str]:
    """Return the range that a new target replaces, and what goes before and after its text."""
    text, prefix = segment.source.text, original.prefix
    name = prefix + (target.name if target else "target")
    if target:
        start, end, lead, tag = target.start, target.end, "", re.sub(r"/>$", ">", target.tag)
    else:
        start = end = original.end
        before = text[max(original.start - 200, 0) : original.start]
        lead, tag = before[len(before.rstrip()) :], f"<{name}>"
        marks = marks | {k: v for k, v in original.attributes.items() if k == "xml:space"}
    return start, end, lead + with_attributes(tag, marks), f"</{name}>"


XLIFF = Format(
    "xliff",
    "xlf xliff sdlxliff mqxliff mxliff",
    read,
    Holds.BOTH_LANGUAGES,
    languages=_languages,
    declaration=XML_DECLARATION,
)
