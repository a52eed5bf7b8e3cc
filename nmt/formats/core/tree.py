"""A catalogue as a tree of keyed nodes, each with its place in the text.

Plural forms, pairing by key and `--update` work on this tree, and so are the same for every format.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from nmt.formats.core.edits import Edit
from nmt.formats.core.units import Unit, UnitId
from nmt.formats.core.values import Value

_COMMENT_AFTER = re.compile(
    r"(?m)[ \t]*+(?P<comma>,?)[ \t]*+(?:#.*|//.*|/\*.*\*/|<!--.*-->)[ \t]*+$"
)
_UP_TO_BLANK_LINE = re.compile(r"(?s).*\n[ \t]*+\n")
_SPACE = re.compile(r"[\s,]*+")


@dataclass(frozen=True)
class PluralForm:
    group: Hashable  # the same for all forms of one message, among their siblings
    category: str  # Unicode's name, such as `few`
    is_ordinal: bool = False


@dataclass(slots=True)
class Node:
    """A message or a group of them, from the start of its key to the end of its value."""

    key: Hashable
    start: int
    end: int
    # Of a group.
    children: "list[Node] | None" = None
    inner_start: int = 0  # where the comments above the first child may begin
    separator: str = ""  # between two children
    is_indented: bool = False  # a node's inner lines move with it, since no text holds their indent
    inherited: frozenset[Hashable] = frozenset()  # the keys that YAML's `<<` brings in
    # Of a message.
    value: Value | None = None  # in a file of one language; `keyed.py` makes a unit of it
    unit: Unit | None = None
    form: PluralForm | None = None
    rename: Callable[[str], str] | None = None  # writes the node under another key or category
    revived: str | None = None  # how an obsolete message is written when it is needed again
    is_optional: bool = False  # an output that lacks the node does not need it

    @classmethod
    def message(cls, key: Hashable, start: int, end: int, value: Value) -> "Node":
        return cls(key, start, end, value=value)

    @classmethod
    def file(cls, text: str, children: "list[Node]") -> "Node":
        """Return the root of a format that has no brackets round its messages."""
        return cls("", 0 if children else len(text), len(text), children)

    @property
    def is_blank(self) -> bool:
        """In an app's file, a lone space is the usual way to translate a message as nothing."""
        if self.value:
            return not self.value.text
        return not self.unit.target.strip() if self.unit else self.children == []

    def walk(self, path: UnitId = ()) -> Iterator[tuple[UnitId, "Node"]]:
        yield path, self
        for child in self.children or ():
            yield from child.walk((*path, child.key))


@dataclass(frozen=True)
class Siblings:
    """The children of one node, with the comments and the space that belong to each."""

    text: str
    parent: Node

    @property
    def nodes(self) -> list[Node]:
        return self.parent.children or []

    def lead(self, index: int) -> int:
        """Return where the comments above a child begin. A file's own heading is not among them."""
        start, end = self.parent.inner_start, self.nodes[index].start
        if index:
            comment = self.comment_after(index - 1)
            start = comment.end() if comment else self.nodes[index - 1].end
        elif heading := _UP_TO_BLANK_LINE.match(self.text, start, end):
            start = heading.end()
        space = _SPACE.match(self.text, start, end)
        return space.end() if space else end

    def comment_after(self, index: int) -> re.Match[str] | None:
        """Find a comment on the rest of a child's line, with any comma before it."""
        return _COMMENT_AFTER.match(self.text, self.nodes[index].end)

    def tail(self, index: int) -> int:
        """Return where a child ends, with its comment, unless a separator may lie between them."""
        comment = None if self.parent.separator else self.comment_after(index)
        return comment.end() if comment else self.nodes[index].end

    def space_before(self, index: int) -> str:
        start = lead = self.lead(index)
        while start and self.text[start - 1].isspace():
            start -= 1
        if not start:
            return "\n" + self.text[:lead].rpartition("\n")[2]
        return self.text[start:lead]

    def inserted_before(self, index: int, written: str) -> Edit:
        place = self.lead(index)
        _, new_line, indent = self.space_before(index).rpartition("\n")
        return Edit.fixed(place, place, written + self.parent.separator + new_line + indent)

    def inserted_after(self, index: int, written: list[str]) -> Iterator[Edit]:
        """Each of `written` begins with the space before it. The child keeps its comment."""
        end, separator = self.nodes[index].end, self.parent.separator
        comment, added = self.comment_after(index), separator.join(written)
        place = comment.end() if comment else end
        if comment and comment["comma"]:
            yield Edit.fixed(place, place, added + separator)
        else:
            yield Edit.fixed(end, end, separator)
            yield Edit.fixed(place, place, added)

    def removed(self, index: int) -> Edit:
        if index + 1 < len(self.nodes):
            return Edit.fixed(self.lead(index), self.lead(index + 1), "")
        return Edit.fixed(self.tail(index - 1), self.tail(index), "")
