"""HTML's text and attribute values, as texts to translate and back again."""

import html
import re
from collections.abc import Iterator

from nmt.formats.core.edits import Edit
from nmt.formats.core.source import Source
from nmt.formats.core.wrapping import unwrapped
from nmt.formats.markup.html_tokens import STATEMENT, Token, attribute_values
from nmt.spans.marked import Marked, Role, Span, TextOrSpan
from nmt.spans.patterns import TEMPLATE
from nmt.spans.protection import protect

CODE = re.compile(rf"{STATEMENT}|{TEMPLATE}|<\?[^<]*\?>|<%[^<]*%>")
# A sign such as { or @ is written as a reference to hide it from a template engine or a robot.
_BRACES = "&(?:#123|#x7b|lbrace|lcub);", "&(?:#125|#x7d|rbrace|rcub);"
_HIDDEN_SIGN = (
    r"&#(?:3[5-7]|42|64|9[156]|12[3-5]|x(?:2[3-5a]|40|5[bf]|60|7[b-d]));|&(?:commat|dollar|percnt);"
)
_VERBATIM = re.compile(
    rf"({CODE.pattern}|(?i:(?:{_BRACES[0]})++(?:[^<>&]{{0,200}}+(?:{_BRACES[1]})++)?"
    rf"|(?<![\w.-])[\w.-]*+(?:{_HIDDEN_SIGN}|{_BRACES[1]})(?:[\w.-]*\w)?))"
)
_DESCRIPTIONS = {
    *("alt", "title", "placeholder", "aria-label", "aria-description", "aria-placeholder"),
    *("aria-roledescription", "aria-valuetext"),
}
_DESCRIPTIONS_OF = {"optgroup": "label", "option": "label", "track": "label", "th": "abbr"}
_SUMMARIES = re.compile(r"(?i)(?:og:|twitter:)?(?:description|title|image:alt)|keywords")
_ICON_CLASS = re.compile(r"material-(?:icons|symbols)|google-symbols")
_ICONS = "mat-icon", "md-icon", "v-icon", "q-icon", "ion-icon"


def is_icon(tag: Token) -> bool:
    """Return whether the element's text names a picture in an icon font."""
    return tag.name in _ICONS or bool(_ICON_CLASS.search(tag.attributes.get("class") or ""))


def is_note_reference(tag: Token) -> bool:
    return any("noteref" in (tag.attributes.get(name) or "") for name in ("epub:type", "role"))


def is_kept(tag: Token, source: Source) -> bool:
    """Return whether the element asks not to be translated, or is in another language."""
    get = tag.attributes.get
    if (get("translate") or "").lower() == "no" or "notranslate" in (get("class") or "").split():
        return True
    return is_icon(tag) or (
        tag.name not in ("html", "body") and source.is_foreign(language_of(tag))
    )


def language_of(tag: Token) -> str:
    return tag.attributes.get("lang") or tag.attributes.get("xml:lang") or ""


def is_text_attribute(tag: Token, name: str) -> bool:
    get = tag.attributes.get
    if tag.name == "meta":
        return name == "content" and bool(
            _SUMMARIES.fullmatch(get("name") or get("property") or "")
        )
    if tag.name == "input" and name == "value":
        kind = (get("type") or "").lower()
        # The label of a button that has a name is what the form submits.
        return kind in ("button", "reset") or (kind == "submit" and not get("name"))
    is_style_sheet = tag.name in ("link", "style")  # whose title is its name
    return (name in _DESCRIPTIONS and not is_style_sheet) or name == _DESCRIPTIONS_OF.get(tag.name)


def attribute_edits(text: str, tag: Token, offset: int) -> Iterator[Edit]:
    for name, start, end in attribute_values(text, tag):
        if is_text_attribute(tag, name):
            quote = text[start] if text[start] in "\"'" else ""
            value = text[start + len(quote) : end - len(quote)]
            yield _attribute(offset + start, offset + end, value, quote or '"')


def _attribute(start: int, end: int, value: str, quote: str) -> Edit:
    def write(translation: Marked) -> str:
        written = translation.render(lambda text: escaped(text).replace(quote, html.escape(quote)))
        return quote + written + quote

    value = re.sub(r"&(?=\w++=)", "&amp;", value)  # in an attribute, &copy=2 is no reference
    return Edit(start, end, [protect(*pieces(value))], write)


def pieces(text: str) -> Iterator[TextOrSpan]:
    for index, part in enumerate(_VERBATIM.split(text)):
        if index % 2:
            is_comment = part.startswith(("{#", "{{!"))
            role = Role.MARK if is_comment else Role.WORD
            yield Span(part, Role.BREAK if part.startswith("{%") else role, markup=True)
        else:
            yield html.unescape(unwrapped(part.replace("\t", " ")))


def escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\xa0", "&#160;")  # XHTML has no &nbsp;
