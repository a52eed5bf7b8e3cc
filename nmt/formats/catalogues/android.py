"""Android's string resources: strings, plurals and arrays."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from xml.sax.saxutils import escape

from nmt.formats.catalogues import keyed
from nmt.formats.catalogues.names import is_keyed
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.machine_values import is_setting
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node, PluralForm
from nmt.formats.core.values import Value, escaped, unescaped
from nmt.formats.core.xml_tree import Element, parse_as
from nmt.spans.marked import PLACEHOLDER, Marked, Role, Span, TextOrSpan
from nmt.spans.platforms import JAVA_FORMATTER
from nmt.spans.protection import BLOCK_TAGS, protect
from nmt.system.encodings import XML_DECLARATION
from nmt.text.scripts import has_letters

_CDATA = re.compile(r"(?s)(\s*+<!\[CDATA\[)((?:(?!\]\]>).)*+)(\]\]>\s*+)")
_QUOTED = re.compile(r'(?s)\s*+"(?:[^"\\]|\\.)*+"\s*+')
_HTML_TAG = re.compile(r"<[a-zA-Z][^<>]*+>")
# An escape or a tag, whose quotes stay; a stretch in quotes, whose spaces stay; other spaces; or a
# quote whose other half is beyond an element.
_LAYOUT = re.compile(rf'(?s)(\\.|{_HTML_TAG.pattern})|"((?:[^"\\]|\\.)*+)"|(?P<spaces>[ \t\n]++)|"')
_ARRAYS = "string-array", "array"
_STORED_VALUES = re.compile(r"(?i).*(?:values|keys)")  # the array behind a list of choices


@dataclass(frozen=True)
class _StyledValue(Value):
    """A string with elements in it. `encode` takes its markup."""

    pieces: tuple[TextOrSpan, ...] = ()

    @property
    def marked(self) -> Marked:
        return protect(*self.pieces, syntax=self.syntax)

    def written(self, translation: Marked) -> str:
        return self.encode(translation.render(lambda text: escape(escaped(text, "'\""))))


def read(source: Source) -> Reading:
    if not source.text.strip():
        return keyed.reading(source, Node.file(source.text, []))
    root = parse_as(source, "resources", "Android's resources")
    is_kept = PurePath(source.name).name.startswith("donottranslate") or _is_kept(root)
    children = [_resource(source.text, each, is_kept or _is_kept(each)) for each in root.children()]
    tree = Node("", root.start, root.end, children, root.inner_start)
    return keyed.reading(source, tree, lambda *_: [JAVA_FORMATTER])


def _is_kept(element: Element) -> bool:
    return "false" in (element.attributes.get(name) for name in ("translatable", "translate"))


def _resource(text: str, element: Element, is_kept: bool) -> Node:
    get, items = element.attributes.get, list(element.children("item"))
    kind = get("type") if element.name == "item" else element.name
    key = kind, get("name"), get("product", "default")
    contents = ["".join(item.texts()).strip() for item in items]
    if kind in _ARRAYS and _STORED_VALUES.fullmatch(get("name", "")):
        is_kept |= all(re.fullmatch(r"\S+", content) for content in contents)
    if kind == "array":  # which may as well hold pictures, colours or sizes
        is_kept |= not any(map(_is_text, contents))
    if is_kept or kind not in ("string", "plurals", *_ARRAYS):
        return Node(key, element.start, element.end, is_optional=True)
    if kind == "string":
        return _string(text, key, element)
    children = []
    for index, item in enumerate(items):
        category = item.attributes.get("quantity")
        children.append(node := _string(text, category or index, item))
        if category:
            written = text[item.start : item.end]
            node.form, node.rename = PluralForm("", category), partial(_as_form, written, category)
    return Node(key, element.start, element.end, children, element.inner_start)


def _is_text(content: str) -> bool:
    is_reference = content.startswith(("@", "?"))
    return has_letters(content) and not (is_reference or is_setting(content, [0]))


def _as_form(written: str, old: str, category: str) -> str:
    return written.replace(old, category, 1)


def _string(text: str, key: Hashable, element: Element) -> Node:
    start, end = element.inner_start, element.inner_end
    content = "".join(element.texts())
    if content.lstrip().startswith(("@", "?")) or _is_kept(element):  # it names another resource
        return Node(key, element.start, element.end)
    if any(element.children()):
        pieces = list(_pieces(text, element))
        pieces[0] = pieces[0].lstrip(" ") if isinstance(pieces[0], str) else pieces[0]
        pieces[-1] = pieces[-1].rstrip(" ") if isinstance(pieces[-1], str) else pieces[-1]
        shown = Marked.of(pieces).render()
        value: Value = _StyledValue(start, end, shown, _with_edges_escaped, pieces=(*pieces,))
    else:
        decoded = _decoded(content.strip(" \t\n"))
        value = Value(start, end, decoded, partial(_encoded, text[start:end], content))
    return Node.message(key, element.start, element.end, value)


def _pieces(text: str, element: Element) -> Iterator[TextOrSpan]:
    for item in element.content:
        if isinstance(item, str):
            for index, part in enumerate(re.split(r"([\r\n]+)", _decoded(item))):
                yield Span(part, Role.BREAK) if index % 2 else part
        elif item.name in ("style", "script"):
            yield Span(text[item.start : item.end], Role.BREAK, markup=True)
        elif item.name == "g" or not item.content:  # xliff:g marks what must not be translated
            role = Role.BREAK if item.name in BLOCK_TAGS else Role.WORD
            yield Span(text[item.start : item.end], role, PLACEHOLDER, markup=True)
        else:
            is_block = item.name in BLOCK_TAGS
            yield Span(item.tag, Role.BREAK if is_block else Role.OPEN, item.name, markup=True)
            yield from _pieces(text, item)
            closing = text[item.inner_end : item.end]
            yield Span(closing, Role.BREAK if is_block else Role.CLOSE, item.name, markup=True)


def _decoded(content: str) -> str:
    return unescaped(_LAYOUT.sub(lambda m: " " if m["spaces"] else m[1] or m[2] or "", content))


def _encoded(written: str, content: str, text: str) -> str:
    """Return the text in the manner of `written`, whose text as XML reads it is `content`."""
    if _QUOTED.fullmatch(content):
        text = '"' + escaped(text, "'\"" if "\\'" in content else '"') + '"'
    else:
        text = _with_edges_escaped(escaped(text, "'\""))
    if '="' in content:
        text = _HTML_TAG.sub(lambda tag: tag[0].replace('\\"', '"'), text)
    if section := _CDATA.fullmatch(written):
        return section[1] + text.replace("]]>", "]]\\u003e") + section[3]
    return escape(text)


def _with_edges_escaped(written: str) -> str:
    """Android drops outer and repeated spaces, and takes a leading @ or ? for a reference."""
    spaced = re.sub(r"\A | \Z|(?<= ) (?![^<>]{0,300}+>)", r"\\u0020", written)
    return re.sub(r"\A[@?]", r"\\\g<0>", spaced)


def _files_beside(path: Path) -> Iterator[Path]:
    """Android joins the files of one `values` folder, so a string may be in any of them."""
    if path.absolute().parent.name.startswith("values"):
        others = (each for each in path.parent.glob("*.xml") if not each.samefile(path))
        yield from filter(is_keyed, others)


ANDROID = Format(
    "android",
    "xml",
    read,
    Holds.ONE_LANGUAGE,
    signatures={"xml": r"<resources\b"},
    shares_keys_with=_files_beside,
    declaration=XML_DECLARATION,
)
