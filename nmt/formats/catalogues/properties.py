"""Java's .properties files."""

import re
from functools import partial

from nmt.formats.catalogues import keyed
from nmt.formats.core.format import Format, Holds
from nmt.formats.core.reading import Reading
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.values import Value, escaped, unescaped
from nmt.spans.platforms import JAVA_FORMATTER
from nmt.spans.syntaxes import JAVA

_BLANK = r"(?:[ \t\f]|\\\n)*+"
_LINE = re.compile(
    rf"(?m)^[ \t\f]*+(?:[#!].*|(?P<key>(?:[^\s=:\\]|\\\n[ \t\f]*+|\\.)++){_BLANK}[=:]?{_BLANK}"
    r"(?P<value>(?:[^\\\n]|\\(?s:.))*+))"
)
_CONTINUATION = re.compile(r"(\\.)|\\\n[ \t\f]*+")


def read(source: Source) -> Reading:
    # Before version 9, Java reads Latin-1, so only escapes are safe in a file that has no UTF-8.
    only_ascii, nodes = source.text.isascii(), []
    for line in _LINE.finditer(source.text):
        if line["key"]:
            text = _decoded(line["value"])
            signs = "".join(sign for sign in ":=#!" if f"\\{sign}" in line["value"])
            syntax = JAVA if re.search(r"\{\d", text) else None
            value = Value(*line.span("value"), text, partial(_encoded, signs, only_ascii), syntax)
            nodes.append(Node.message(_decoded(line["key"]), line.start("key"), line.end(), value))
    return keyed.reading(source, Node.file(source.text, nodes), lambda *_: [JAVA_FORMATTER])


def _decoded(written: str) -> str:
    return unescaped(_CONTINUATION.sub(lambda found: found[1] or "", written))


def _encoded(signs: str, only_ascii: bool, text: str) -> str:
    return re.sub(r"\A[ =:]", r"\\\g<0>", escaped(text, signs, only_ascii))


def _escape_to_ascii(text: str) -> str:
    return re.sub(r"[^\0-\x7f]+", lambda found: escaped(found[0], only_ascii=True), text)


PROPERTIES = Format(
    "properties",
    "properties",
    read,
    Holds.ONE_LANGUAGE,
    may_hold_settings=True,
    allows_byte_order_mark=False,  # Java would read it as part of the first key
    escape_to_ascii=_escape_to_ascii,
)
