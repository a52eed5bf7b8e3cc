"""Java's .properties files."""

import re
from functools import partial

from nmt.formats.catalogues.tree import Node
from nmt.formats.catalogues.values import Value, escaped, unescaped
from nmt.formats.core.edits import Source
from nmt.spans.syntaxes import JAVA

_BLANK = r"(?:[ \t\f]|\\\n)*+"
_LINE = re.compile(
    rf"(?m)^[ \t\f]*+(?:[#!].*|(?P<key>(?:[^\s=:\\]|\\\n[ \t\f]*+|\\.)++){_BLANK}[=:]?{_BLANK}"
    r"(?P<value>(?:[^\\\n]|\\(?s:.))*+))"
)
_CONTINUATION = re.compile(r"(\\.)|\\\n[ \t\f]*+")


def tree(source: Source) -> Node:
    # Before version 9, Java reads Latin-1, so only escapes are safe in a file that has no UTF-8.
    only_ascii, nodes = source.text.isascii(), []
    for line in _LINE.finditer(source.text):
        if line["key"]:
            text = _decoded(line["value"])
            signs = "".join(sign for sign in ":=#!" if f"\\{sign}" in line["value"])
            syntax = JAVA if re.search(r"\{\d", text) else None
            value = Value(*line.span("value"), text, partial(_encoded, signs, only_ascii), syntax)
            nodes.append(Node.message(_decoded(line["key"]), line.start("key"), line.end(), value))
    return Node.file(source.text, nodes)


def _decoded(written: str) -> str:
    return unescaped(_CONTINUATION.sub(lambda found: found[1] or "", written))


def _encoded(signs: str, only_ascii: bool, text: str) -> str:
    return re.sub(r"\A[ =:]", r"\\\g<0>", escaped(text, signs, only_ascii))
