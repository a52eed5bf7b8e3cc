"""An XLIFF segment: its source, its target, and what the file says of their state."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from xml.sax.saxutils import escape

from nmt.formats.catalogues.xliff_inline import Content, is_protected
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Languages
from nmt.formats.core.machine_values import is_for_machines
from nmt.formats.core.source import Source
from nmt.formats.core.spacing import space_before
from nmt.formats.core.values import Value
from nmt.formats.core.xml_tree import Element, attribute_edit, with_attributes
from nmt.spans.marked import HOLE, Marked, Span
from nmt.spans.protection import placeholders

# Until it is translated, a target that holds the text to translate is marked with one of these.
ORIGINAL_1, ORIGINAL_2 = (
    {"state": "x-nmt-original"},
    {"state": "initial", "subState": "nmt:original"},
)
# Symfony's sources may be keys.
_KEY = re.compile(r"[\w-]++(?:\.[\w-]++)++|[^\W_]++(?:_[^\W_]++)++")
NOT_BEGUN = "new", "needs-translation", "initial", ORIGINAL_1["state"]


@dataclass(frozen=True)
class Segment:
    """A trans-unit of version 1, or a segment of version 2."""

    source: Source
    element: Element
    attributes: dict[str, str]  # with those that it inherits
    original_data: dict[str, str]

    @cached_property
    def original(self) -> Element:
        if self.target and self.has_original_in_target:
            return self.target
        return self.element.child("seg-source") or self.require_source()

    @property
    def has_original_in_target(self) -> bool:
        is_marked = self.attributes.get("subState") == ORIGINAL_2["subState"]
        return is_marked or self.state == ORIGINAL_1["state"]

    @property
    def stated_source(self) -> Element | None:
        return self.element.child("source") or self.element.child("seg-source")

    def require_source(self) -> Element:
        if found := self.stated_source:
            return found
        name = self.element.name
        raise self.source.error(self.element.start, f"the {name} has no source. Add one.")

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
            return (self.state or "initial") not in NOT_BEGUN
        trados = [seg.attributes for seg in self.element.descendants("seg")]
        is_copied = trados and all(s.get("origin") == "source" and "conf" not in s for s in trados)
        return not is_copied and self.element.attributes.get("mq:status") != "NotStarted"

    @property
    def is_unmarked_copy(self) -> bool:
        """Return whether the target repeats the source, and nothing says that this is meant."""
        source, is_approved = self.element.child("source"), self.attributes.get("approved") == "yes"
        if not (source and self.target) or self.state or is_approved:
            return False
        return words_of(self.target) == words_of(source)

    @property
    def is_open(self) -> bool:
        return self.content.translate and not (self.content.locked or is_locked(self.element))

    @cached_property
    def content(self) -> Content:
        space = (self.attributes | self.original.attributes).get("xml:space")
        # Trados locks a segment in a list of its own.
        locked = (
            seg.attributes.get("id", "")
            for seg in self.element.descendants("seg")
            if is_locked(seg)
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
        targets = marked_sentences(self.target) if self.target else {}
        pairs = {
            name: (each, targets.get(name))
            for name, each in marked_sentences(self.original).items()
        }
        whole_target = self.target and not targets and not is_blank(self.target)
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


def stated_languages(attributes: dict[str, str]) -> Languages:
    get = attributes.get
    return get("srcLang", get("source-language")), get("trgLang", get("target-language"))


def is_version_2(root: Element) -> bool:
    return root.attributes.get("version", "").startswith("2")


def name_target_language(file: Element, language: str) -> Edit:
    """`file` is the element that states languages: in version 2, the root."""
    return attribute_edit(
        file, {"trgLang" if file.name == "xliff" else "target-language": language}
    )


def end_of_sides(unit: Element) -> int:
    """Return where a trans-unit's notes and alternatives may begin."""
    return max(each.end for each in unit.children("source", "seg-source", "target"))


def is_phrase(segment: Segment) -> bool:
    """A name or a single word is often the same in two languages, but a phrase is not."""
    words = words_of(segment.original)
    return len(words) > 2 and any(word.isalpha() and word.islower() for word in words)


def marked_sentences(element: Element) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for child in element.children("mrk", "g"):
        key = child.attributes.get("mtype") == "seg" and child.attributes.get("mid")
        if not is_protected(child):
            found |= {key: child} if key else marked_sentences(child)
    return found


def is_locked(element: Element) -> bool:
    """Trados writes locked="true", memoQ mq:locked="locked" and Phrase m:locked="true"."""
    values = (v for name, v in element.attributes.items() if name.rpartition(":")[2] == "locked")
    return any(value.lower() in ("true", "locked", "yes", "1") for value in values)


def is_blank(element: Element) -> bool:
    return all(
        not item.strip() if isinstance(item, str) else item.name == "mrk" and is_blank(item)
        for item in element.content
    )


def words_of(element: Element) -> list[str]:
    return "".join(element.texts()).split()


def target_place(
    segment: Segment, original: Element, target: Element | None, marks: dict[str, str]
) -> tuple[int, int, str, str]:
    """Return the range that a new target replaces, and what goes before and after its text."""
    text, prefix = segment.source.text, original.prefix
    name = prefix + (target.name if target else "target")
    if target:
        start, end, lead, tag = target.start, target.end, "", re.sub(r"/>$", ">", target.tag)
    else:
        start = end = original.end
        lead, tag = space_before(text, original.start), f"<{name}>"
        marks = marks | {k: v for k, v in original.attributes.items() if k == "xml:space"}
    return start, end, lead + with_attributes(tag, marks), f"</{name}>"
