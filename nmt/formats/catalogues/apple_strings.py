"""Apple's .strings files: `"key" = "value";`."""

import re

from nmt.formats.catalogues import keyed
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.values import Value, escaped, unescaped
from nmt.spans.platforms import APPLE

_SKIPPED = r"(?:\s++|//.*+|/\*(?s:.*?)\*/)*+"
_STRING = r'"(?:[^"\\]|\\(?s:.))*+"|[\w.$:/-]++'
_ENTRY = re.compile(
    rf"{_SKIPPED}(?:(?P<key>{_STRING}){_SKIPPED}(?:={_SKIPPED}(?P<value>{_STRING}){_SKIPPED})?;"
    r"|(?P<other>(?s:.))|\Z)"
)


def read(source: Source) -> Reading:
    nodes = []
    for entry in _ENTRY.finditer(source.text):
        if entry["other"]:
            raise source.error(
                entry.start("other"), 'not "key" = "value"; Check its quotes and its semicolon.'
            )
        if entry["value"]:
            value = Value(*entry.span("value"), _decoded(entry["value"]), _encoded)
        elif entry["key"]:  # a key by itself is its own value
            end = entry.end("key")
            value = Value(end, end, _decoded(entry["key"]), lambda text: f" = {_encoded(text)}")
        else:
            continue
        nodes.append(Node.message(_decoded(entry["key"]), entry.start("key"), entry.end(), value))
    return keyed.reading(source, Node.file(source.text, nodes), lambda *_: [APPLE])


def _decoded(written: str) -> str:
    return unescaped(written[1:-1]) if written.startswith('"') else written


def _encoded(text: str) -> str:
    return '"' + re.sub(r"(\\\\)|\\u", lambda m: m[1] or "\\U", escaped(text, '"')) + '"'


STRINGS = Format("strings", "strings", read, Holds.ONE_LANGUAGE)
