"""OpenDocument's styles: look up a property, and derive styles in the target's language."""

import re
from collections.abc import Iterator
from itertools import islice
from xml.sax.saxutils import quoteattr

from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, with_attributes
from nmt.formats.office.marks import directions
from nmt.text.languages import is_right_to_left, script_of

Named = dict[tuple[str, str], Element]  # by family and name; a family's default has no name

TABLE_PARTS = "table", "table-cell"  # LibreOffice orders columns by the direction of the cells

_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text"}
_NAMESPACES = {
    "xmlns:style": "urn:oasis:names:tc:opendocument:xmlns:style:1.0",
    "xmlns:fo": "urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0",
}
_COMPLEX_SCRIPTS = "Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Thai Laoo Khmr Mymr Tibt"
_EMPHASIS = "font-weight", "font-style", "font-size"
_MIRRORED = {"left": "right", "right": "left"}
_KINDS_OF_PROPERTIES = 5  # after which a style has only conditions
_MAX_ANCESTORS = 20  # of a style, whose chain may be a loop


def styles_in(root: Element, holder: str) -> Named:
    styles = (style for each in root.children(holder) for style in each.children())
    return {
        (style.attributes.get("style:family", ""), style.attributes.get("style:name", "")): style
        for style in styles
    }


def _attribute(name: str, language: str) -> str:
    """A text property has one attribute for each of three kinds of script."""
    script = script_of(language) or "Latn"
    if script in ("Hans", "Hant", "Jpan", "Kore"):
        return f"style:{name}-asian"
    if is_right_to_left(language) or script in _COMPLEX_SCRIPTS.split():
        return f"style:{name}-complex"
    return f"fo:{name}"


def _key(element: Element) -> tuple[str, str]:
    family = _FAMILIES.get(element.name, element.name)
    return family, element.attributes.get(f"{element.prefix}style-name", "")


class Styles:
    """Text that is kept may share a style, so none is changed: each gets a twin."""

    def __init__(self, source: Source, root: Element, named: Named) -> None:
        self._source, self._root, self._named = source, root, named
        self._automatic = styles_in(root, "automatic-styles")
        self._twins: dict[tuple[str, str], tuple[str, str]] = {}  # each one's name and XML
        self._language = _attribute("language", source.language or "en")

    def automatic(self, element: Element) -> Element | None:
        return self._automatic.get(_key(element))

    def find(self, element: Element, attribute: str) -> str:
        """Return a property that the element's style states or inherits."""
        family, name = _key(element)
        style = self.automatic(element) or (self._named.get((family, name)) if name else None)
        for _ in range(_MAX_ANCESTORS):
            if not style:
                break
            for properties in islice(style.children(), _KINDS_OF_PROPERTIES):
                if attribute in properties.attributes:
                    return properties.attributes[attribute]
            parent = style.attributes.get("style:parent-style-name")
            style = self._named.get((family, parent)) if parent else None
        return ""

    def language(self, element: Element) -> str:
        return self.find(element, self._language)

    @property
    def default_language(self) -> str:
        default = self._named.get(("paragraph", ""))
        properties = default and default.child("text-properties")
        return properties.attributes.get(self._language, "") if properties else ""

    def translated_tag(self, element: Element) -> str:
        """Return the start tag of a paragraph, a span or a table, with the twin of its style."""
        key = _key(element)
        if key not in self._twins:
            name = f"{key[1] or key[0]}-{self._source.target_tag}"
            while (key[0], name) in self._automatic or (key[0], name) in self._named:
                name += "_"
            self._twins[key] = name, self._twin(element, name)
        name, written = self._twins[key]
        renamed = with_attributes(element.tag, {f"{element.prefix}style-name": name})
        return renamed if written else element.tag

    def edits(self) -> Iterator[Edit]:
        """Add the twins that have been asked for."""
        if not (added := "".join(written for _, written in self._twins.values())):
            return
        holder, tag = self._root.child("automatic-styles"), f"{self._root.prefix}automatic-styles"
        if holder and holder.content:
            yield Edit.fixed(holder.inner_end, holder.inner_end, added)
        elif holder:
            yield Edit.fixed(holder.start, holder.end, f"<{tag}>{added}</{tag}>")
        else:
            place = next(self._root.children("master-styles", "body")).start
            yield Edit.fixed(place, place, f"<{tag}>{added}</{tag}>")

    def _twin(self, element: Element, name: str) -> str:
        """Return a style like the element's, or nothing if that needs no change."""
        (family, old_name), text = _key(element), self._source.text
        changes = {
            f"{family}-properties": self._direction(element),
            "text-properties": self._text_properties(element),
        }
        if not any(changes.values()):
            return ""
        old = self.automatic(element)
        parent = f" style:parent-style-name={quoteattr(old_name)}" if old_name else ""
        tag = old.tag if old else f'<style:style style:family="{family}"{parent}>'
        undeclared = {k: v for k, v in _NAMESPACES.items() if k not in self._root.attributes}
        tag = with_attributes(re.sub("/>$", ">", tag), {"style:name": name, **undeclared})
        children = list(old.children()) if old else []
        written = {each.name: text[each.start : each.end] for each in children}
        for kind, values in changes.items():
            if values:
                start = next((c.tag for c in children if c.name == kind), f"<style:{kind}/>")
                written[kind] = with_attributes(start, values) + written.get(kind, "")[len(start) :]
        order = sorted(written, key=lambda kind: (kind == "map", kind == "text-properties"))
        return f"{tag}{''.join(written[kind] for kind in order)}</style:style>"

    def _direction(self, element: Element) -> dict[str, str]:
        was_rtl, is_rtl = directions(self._source)
        mode = self.find(element, "style:writing-mode")[:2]
        if element.name == "span" or {"rl": True, "lr": False}.get(mode, was_rtl) == is_rtl:
            return {}
        if mode in ("tb", "bt") or (element.name == "table-cell" and not mode):
            return {}  # the text is vertical, or the cell follows its table
        values = {"style:writing-mode": "rl-tb" if is_rtl else "lr-tb"}
        if element.name not in TABLE_PARTS:
            # LibreOffice takes `start` for left and `end` for right, whatever the direction.
            alignment = self.find(element, "fo:text-align") or ("end" if was_rtl else "start")
            side = {"start": "left", "end": "right"}.get(alignment, alignment)
            values["fo:text-align"] = _MIRRORED.get(side, side)
        return values

    def _text_properties(self, element: Element) -> dict[str, str]:
        source, target = self._source.language or "en", self._source.target_tag
        if not target or element.name in TABLE_PARTS:
            return {}
        values = {}
        for name in _EMPHASIS:
            old, new = _attribute(name, source), _attribute(name, target)
            if (stated := self.find(element, old)) and not self.find(element, new):
                values[new] = stated
        if element.name != "span" or self.find(element, _attribute("language", target)):
            language, *rest = target.split("-")
            country = next((each.upper() for each in rest if len(each) == 2), None)
            values[_attribute("language", target)] = language
            values[_attribute("country", target)] = country or _usual_country(target)
        return values


def _usual_country(language: str) -> str:
    """LibreOffice finds a spelling dictionary by language and country."""
    from langcodes import Language, tag_is_valid

    country = Language.get(language).maximize().territory if tag_is_valid(language) else None
    return country if country and country.isalpha() else "none"
