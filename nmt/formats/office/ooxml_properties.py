"""The properties of Word's and PowerPoint's runs and paragraphs: style, language and direction."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from nmt.formats.core.edits import Edit
from nmt.formats.core.xml_tree import Element, attribute_edit, with_attributes
from nmt.formats.office.paragraphs import Style, is_code_style
from nmt.text.languages import is_right_to_left, script_of
from nmt.text.scripts import CJK

# What differs between runs that look the same: proofing, direction, and the hint for ambiguous
# characters.
_UNSEEN = re.compile(
    r"""<(?:\w+:)?(?:lang|noProof|rtl)\b[^<>]*/>|<(?:\w+:)?rFonts (?:\w+:)?hint="\w+" ?/>"""
    r"""| (?:lang|altLang|dirty|err|noProof|smtClean|smtId|\w+:hint)="[^"]*\""""
)
_BARE_TAG = re.compile(r"</?(?:\w+:)?rPr ?/?>")
_AFTER_LANGUAGE = r"<(?:(?:\w+:)?(?:eastAsianLayout|specVanish|oMath|rPrChange)\b|w14:)|</[\w:]+>$"
_AFTER_DIRECTION = rf"<(?:\w+:)?(?:cs|em|lang)\b|{_AFTER_LANGUAGE}"
# Word has three language marks for a run, and the script of each letter chooses among them.
_SCRIPTS = {
    "val": regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Armenian}\p{Georgian}]|^\P{L}*+$"),
    "eastAsia": regex.compile(rf"[{CJK}\p{{Hangul}}]"),
    "bidi": regex.compile(r"[\p{bc=R}\p{bc=AL}\u0900-\u0eff]"),
}
# The schema fixes the order of properties. These may come after the one for direction.
_LATER = {
    "p": "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc "
    "textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange",
    "tbl": "tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd tblBorders shd "
    "tblLayout tblCellMar tblLook tblCaption tblDescription tblPrChange",
    "sectPr": "rtlGutter docGrid printerSettings sectPrChange",
}
_MIRRORED = {"l": "r", "r": "l"}
_MAX_ANCESTORS = 20  # of a style, whose chain may be a loop


def value(element: Element | None, name: str = "val") -> str:
    return element.attributes.get(element.prefix + name, "") if element else ""


def is_on(switch: Element) -> bool:
    return value(switch) not in ("0", "false", "off")


def properties_of(element: Element) -> Element | None:
    first = next(element.children(), None)
    return first if first and first.name == f"{element.name}Pr" else None


class Styles:
    """What a Word file's named styles say of their text."""

    def __init__(self, root: Element | None = None) -> None:
        self._properties: dict[str, dict[str, Element]] = {}
        self._parents: dict[str, str] = {}
        self.default_language: Element | None = None
        for style in root.children("docDefaults", "style") if root else ():
            if style.name == "docDefaults" or value(style, "default") in ("1", "true"):
                self.default_language = next(style.descendants("lang"), self.default_language)
            else:
                stated = (each for holder in style.children("rPr") for each in holder.children())
                self._properties[value(style, "styleId")] = {each.name: each for each in stated}
                self._parents[value(style, "styleId")] = value(style.child("basedOn"))

    def find(self, run: Element, name: str, paragraph_style: str = "") -> Element | None:
        """Return a run's property, whether it is its own or a style's."""
        properties = properties_of(run)
        if properties and (own := properties.child(name)):
            return own
        for style in value(properties and properties.child("rStyle")), paragraph_style:
            for _ in range(_MAX_ANCESTORS):
                if style not in self._properties:
                    break
                if name in self._properties[style]:
                    return self._properties[style][name]
                style = self._parents[style]
        return None


def language_for(text: str, mark: Element | None) -> str:
    """Return the language that Word's mark gives `text`, or nothing if it has several scripts."""
    names = [name for name, script in _SCRIPTS.items() if script.search(text)] if mark else []
    return value(mark, names[0]) if len(names) == 1 else ""


@lru_cache(4096)
def run_style(
    prefix: str, is_word: bool, properties: str, language: str, turns: bool, is_hidden: bool
) -> Style:
    """`turns` says that `language` runs the other way than the source's."""
    look = _BARE_TAG.sub("", re.sub(r">\s+<", "><", _UNSEEN.sub("", properties)))
    space = ' xml:space="preserve"' if is_word else ""

    def opening(properties: str) -> str:
        return f"<{prefix}r>{properties}<{prefix}t{space}>"

    left_to_right = ""
    if language:  # or the spelling checker underlines every word
        properties = _in_language(prefix, is_word, properties or f"<{prefix}rPr/>", language)
        properties = re.sub(rf"<{prefix}rtl\b[^<>]*/>", "", properties)
    if language and is_word and turns:
        properties = _for_both_scripts(prefix, properties)
    if language and is_word and is_right_to_left(language):
        left_to_right = opening(properties)
        properties = _inserted(f"<{prefix}rtl/>", _AFTER_DIRECTION, properties)
    named = re.search(r'rStyle \S*val="([^"]*)', look)
    return Style(
        look,
        opening(properties),
        f"</{prefix}t></{prefix}r>",
        is_raised=bool(re.search(r'"(?:super|sub)script"|baseline="-?[1-9]', look)),
        is_code=bool(named and is_code_style(named[1])),
        is_underlined=bool(re.search(r"[<:]u | u=", look)),
        is_hidden=is_hidden,
        left_to_right_opening=left_to_right,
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
    return _inserted(f'<{prefix}lang {prefix}{name}="{language}"/>', _AFTER_LANGUAGE, properties)


def _inserted(added: str, later: str, properties: str) -> str:
    place = re.search(later, properties)
    assert place, "the properties have an end tag"
    return properties[: place.start()] + added + properties[place.start() :]


def _for_both_scripts(prefix: str, properties: str) -> str:
    """Right-to-left text has a bold, an italic and a size of its own, and ignores the others."""
    for name in "b", "i", "sz":
        found = list(re.finditer(rf"<{prefix}{name}(?:Cs)?\b([^<>]*/>)", properties))
        if len(found) == 1:
            both = f"<{prefix}{name}{found[0][1]}<{prefix}{name}Cs{found[0][1]}"
            properties = properties.replace(found[0][0], both)
    return properties


def word_direction_edits(element: Element, was_rtl: bool, is_rtl: bool) -> Iterator[Edit]:
    """Turn a paragraph, a table or a section. Word then mirrors its alignment and indents."""
    prefix, name = element.prefix, "bidiVisual" if element.name == "tbl" else "bidi"
    properties = element if element.name == "sectPr" else properties_of(element)
    stated = properties and properties.child(name)
    if is_on(stated) == is_rtl if stated else not (was_rtl or is_rtl):
        return
    switch = f"<{prefix}{name}/>" if is_rtl else f'<{prefix}{name} {prefix}val="0"/>'
    if stated:
        yield Edit.fixed(stated.start, stated.end, switch)
    elif not properties:
        tag = f"{prefix}{element.name}Pr"
        yield Edit.fixed(element.inner_start, element.inner_start, f"<{tag}>{switch}</{tag}>")
    elif properties.tag.endswith("/>"):
        filled = f"{properties.tag[:-2]}>{switch}</{prefix}{properties.name}>"
        yield Edit.fixed(properties.start, properties.end, filled)
    else:
        later = next(properties.children(*_LATER[element.name].split()), None)
        place = later.start if later else properties.inner_end
        yield Edit.fixed(place, place, switch)


def slide_direction_edits(element: Element, was_rtl: bool, is_rtl: bool) -> Iterator[Edit]:
    """Turn a paragraph, a table, or a master's level of text. Here `l` always means left."""
    properties = element if element.name.endswith("Pr") else properties_of(element)
    stated = properties.attributes if properties else {}
    if (stated["rtl"] in ("1", "true") if "rtl" in stated else was_rtl) == is_rtl:
        return
    values = {"rtl": str(int(is_rtl))}
    if stated.get("algn") in _MIRRORED:
        values["algn"] = _MIRRORED[stated["algn"]]
    if properties:
        yield attribute_edit(properties, values)
    else:
        added = with_attributes(f"<{element.prefix}{element.name}Pr/>", values)
        yield Edit.fixed(element.inner_start, element.inner_start, added)
