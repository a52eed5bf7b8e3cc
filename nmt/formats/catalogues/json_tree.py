"""Parse JSON into nodes that know their place. Comments and trailing commas are allowed."""

import json
import re
from collections.abc import Hashable
from functools import partial

from nmt.errors import NmtError
from nmt.formats.core.density import MAX_DEPTH, too_deep
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.values import Value

_TOKEN = re.compile(r'(?:\s++|//.*+|/\*(?s:.*?)\*/)*+("(?:[^"\\\n]|\\.)*+"|[-+.\w]++|(?s:.)|\Z)')
_CLOSING = {"{": "}", "[": "]"}


def parse(source: Source) -> Node:
    if not source.text.strip():
        return Node.file(source.text, [])
    parser = _Parser(source)
    root = parser.node("", parser.token.start(1), 0)
    if parser.token[1]:
        raise parser.expected("the end of the file")
    return root


def members(node: Node | None) -> dict[Hashable, Node]:
    return {child.key: child for child in node.children or ()} if node else {}


class _Parser:
    def __init__(self, source: Source) -> None:
        self._source, self._tokens = source, _TOKEN.finditer(source.text)
        self._escapes_all = source.text.isascii() and "\\u" in source.text
        self.token = next(self._tokens)

    def expected(self, what: str) -> NmtError:
        found = repr(self.token[1][:20]) if self.token[1] else "the end of the file"
        message = f"not valid JSON: expected {what}, but found {found}. Mend it there."
        return self._source.error(self.token.start(1), message)

    def _take(self) -> re.Match[str]:
        taken, self.token = self.token, next(self._tokens, self.token)
        return taken

    def _scalar(self, what: str) -> object:
        try:
            return json.loads(self.token[1], strict=False)
        except ValueError:
            raise self.expected(what) from None

    def node(self, key: Hashable, start: int, depth: int) -> Node:
        if self.token[1] in _CLOSING:
            return self._group(key, start, depth)
        scalar, token = self._scalar("a value"), self._take()
        scalar = "" if scalar is None else scalar  # null is a message that is still empty
        if not isinstance(scalar, str):
            return Node(key, start, token.end())
        encode = partial(_encoded, self._escapes_all, "\\/" in token[1])
        return Node.message(key, start, token.end(), Value(*token.span(1), scalar, encode))

    def _group(self, key: Hashable, start: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise too_deep(self._source, start, "values")
        opening, children = self._take(), list[Node]()
        closing = _CLOSING[opening[1]]
        while self.token[1] != closing:
            place = self.token.start(1)
            name = self._key() if closing == "}" else len(children)
            children.append(self.node(name, place, depth + 1))
            if self.token[1] == ",":
                self._take()
            elif self.token[1] != closing:
                raise self.expected(f"a comma or {closing}")
        return Node(key, start, self._take().end(), children, opening.end(), ",", is_indented=True)

    def _key(self) -> str:
        if not isinstance(key := self._scalar("a key in quotes"), str):
            raise self.expected("a key in quotes")
        self._take()
        if self.token[1] != ":":
            raise self.expected("a colon")
        self._take()
        return key


def _encoded(escapes_all: bool, escapes_slash: bool, text: str) -> str:
    has_half_pair = re.search("[\ud800-\udfff]", text) is not None  # which UTF-8 cannot hold
    written = json.dumps(text, ensure_ascii=escapes_all or has_half_pair)
    return written.replace("/", "\\/") if escapes_slash else written
