"""Copy what a catalogue lacks into it from its source, still untranslated.

The output's own text is edited, so its order, comments and layout stay.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from nmt.formats.core.edits import Edit, splice_fixed
from nmt.formats.core.source import Source
from nmt.formats.core.spacing import indent_at
from nmt.formats.core.tree import Node, Siblings
from nmt.formats.core.units import Unit, UnitId
from nmt.text.faults import FaultKind

_NAMESPACE = re.compile(r"""xmlns:([\w.-]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')""")
_ALIAS = re.compile(r": \*\S++$")


class Meeting(NamedTuple):
    """A node of the output, and the node of the source that it stands for."""

    old: Node
    new: Node
    path: UnitId
    earlier_path: UnitId  # that it had when it was written, which differs if a list has changed

    @property
    def units(self) -> tuple[Unit, Unit]:
        """The two sides of a message."""
        assert self.old.unit
        assert self.new.unit
        return self.old.unit, self.new.unit

    def inner(self, old: Node, new: Node, earlier_key: object) -> "Meeting":
        return Meeting(old, new, (*self.path, new.key), (*self.earlier_path, earlier_key))


class Item(NamedTuple):
    """Where an item of a list is in the output, and where it was when it was written."""

    now: int
    earlier: int | None


class Judge(Protocol):
    """Knows what the two files do not show: what has changed since the output was written."""

    def is_outdated(self, message: Meeting) -> bool: ...

    def is_constant_outdated(self, constant: Meeting) -> bool: ...

    def note_replaced(self, message: Meeting) -> None:
        """The file itself shows that the message's source has changed."""

    def arrange(self, lists: Meeting) -> Sequence[Item | None] | None:
        """Return the output's item for each of the source's; or None to leave the list alone."""


class Merge:
    def __init__(
        self, old: Source, new: Source, elsewhere: Collection[UnitId], judge: Judge
    ) -> None:
        """`elsewhere` has the keys that other files supply, as in an Android folder."""
        self._old, self._new, self._elsewhere, self._judge = old, new, elsewhere, judge
        self.copied: set[UnitId] = set()  # the nodes that come from the source
        self.outdated: set[UnitId] = set()  # those that stay, but need another translation

    def edits(self, old: Node, new: Node) -> Iterator[Edit]:
        """Yield the edits of the output, given the roots of the two files."""
        self._is_indented = new.is_indented
        current = {(path, stated_source(node)) for path, node in new.walk()}
        # Some tools number their units, so that a new one changes the keys of all after it.
        self._moved = {
            source: node
            for path, node in old.walk()
            if (source := stated_source(node)) and node.rename and not node.is_blank
            if (path, source) not in current
        }
        self._wanted = {source for _, source in current}
        if old.is_blank and old.start == len(self._old.text) and not self._old.text.endswith("\n"):
            yield Edit.fixed(old.start, old.start, "\n")
        edits = sorted(self._merge(Meeting(old, new, (), ())), key=lambda edit: edit.start)
        yield from self._namespaces(old, new, "".join(edit.write() for edit in edits))
        yield from edits

    def _namespaces(self, old: Node, new: Node, added: str) -> Iterator[Edit]:
        """Declare each XML prefix that the new messages use, such as that of `xliff:g`."""
        tag = self._old.text[old.start : old.inner_start]
        for declared in _NAMESPACE.finditer(self._new.text, new.start, new.inner_start):
            if old.children and f"{declared[1]}:" in added and f"xmlns:{declared[1]}" not in tag:
                yield Edit.fixed(old.inner_start - 1, old.inner_start - 1, f" {declared[0]}")

    def _merge(self, meeting: Meeting) -> Iterator[Edit]:
        old, new, path, _ = meeting
        if old.children and new.children:
            is_list = isinstance(old.children[0].key, int) and isinstance(new.children[0].key, int)
            yield from self._merge_list(meeting) if is_list else self._merge_group(meeting)
        elif stated_source(old) != stated_source(new) or (old.is_blank and not new.is_blank):
            has_moved = stated_source(old) in self._moved and stated_source(old) in self._wanted
            if old.unit and new.unit and not (old.is_blank or has_moved):
                self._judge.note_replaced(meeting)
            yield Edit.fixed(old.start, old.end, self._copy(new, path, old))
        elif old.revived:
            yield Edit.fixed(old.start, old.end, old.revived)
        elif self._is_other_kind(old, new) and not new.is_blank:
            self._old.warn(old.start, FaultKind.OTHER_KIND)
        elif (old.is_blank and new.unit and new.unit.original) or (
            not (old.unit or new.unit) and self._judge.is_constant_outdated(meeting)
        ):
            yield Edit.fixed(old.start, old.end, self._copy(new, path, old))
        elif old.unit and new.unit and not old.is_blank and self._judge.is_outdated(meeting):
            if old.value or new.unit.original:  # the output lacks the text to translate
                yield Edit.fixed(old.start, old.end, self._copy(new, path, old))
            else:
                self.outdated.add(path)

    def _is_other_kind(self, old: Node, new: Node) -> bool:
        """A text may have become a group, a number, or a reference to another."""
        if (old.children is None) != (new.children is None):
            return True
        if not old.value or new.value:
            return False
        return (
            self._old.text[old.value.start : old.value.end]
            not in self._new.text[new.start : new.end]
        )

    def _merge_group(self, meeting: Meeting) -> Iterator[Edit]:
        have, want = Siblings(self._old.text, meeting.old), Siblings(self._new.text, meeting.new)
        # Where a key is both obsolete and in use, the one in use counts.
        by_need = sorted(enumerate(have.nodes), key=lambda each: not each[1].is_optional)
        indices = {node.key: index for index, node in by_need}
        previous, added = None, defaultdict(list)
        for index, node in enumerate(want.nodes):
            path = (*meeting.path, node.key)
            if node.key in indices:
                previous = indices[node.key]
                if not node.is_optional:
                    yield from self._merge(meeting.inner(have.nodes[previous], node, node.key))
            elif node.is_optional or node.key in meeting.old.inherited or path in self._elsewhere:
                continue
            elif previous is None:
                yield have.inserted_before(0, self._copy_whole(want, index, path, have.nodes[0]))
            else:
                written = self._copy_whole(want, index, path, have.nodes[previous])
                added[previous].append(_space(have, previous, want, index) + written)
        for index, texts in added.items():
            yield from have.inserted_after(index, texts)

    def _merge_list(self, meeting: Meeting) -> Iterator[Edit]:
        """Write the items into the list's own places, in the source's order."""
        have, want = Siblings(self._old.text, meeting.old), Siblings(self._new.text, meeting.new)
        if (items := self._judge.arrange(meeting)) is None:
            return
        last, added = len(have.nodes) - 1, []
        for index, (node, item) in enumerate(zip(want.nodes, items, strict=True)):
            if item is None:
                written = self._copy_whole(want, index, (*meeting.path, index), have.nodes[0])
            else:
                inner = meeting.inner(have.nodes[item.now], node, item.earlier)
                start, end = have.lead(item.now), have.tail(item.now)
                edits = (edit.relative_to(start) for edit in self._merge(inner))
                written = splice_fixed(have.text[start:end], edits).text
            if index <= last:
                yield Edit.fixed(have.lead(index), have.tail(index), written)
            else:
                added.append(_space(have, last, want, index) + written)
        if added:
            yield from have.inserted_after(last, added)
        elif len(items) <= last:
            yield Edit.fixed(have.tail(len(items) - 1), have.tail(last), "")

    def _copy_whole(self, want: Siblings, index: int, path: UnitId, beside: Node) -> str:
        """Return a node of the source with its comments."""
        node = want.nodes[index]
        indents = indent_at(want.text, node.start), indent_at(self._old.text, beside.start)
        comments = _reindented(want.text[want.lead(index) : node.start], *indents)
        return comments + self._copy(node, path, beside) + want.text[node.end : want.tail(index)]

    def _copy(self, node: Node, path: UnitId, beside: Node) -> str:
        """Return the source's node, as it should be written at the place of `beside`."""
        moved = self._moved.get(stated_source(node) or "")
        if moved and moved.rename and node.is_blank:
            return moved.rename(str(node.key))
        self.copied.add(path)
        written = self._new.text[node.start : node.end]
        if self._is_indented:
            indents = indent_at(self._new.text, node.start), indent_at(self._old.text, beside.start)
            return _reindented(written, *indents)
        return written


def stated_source(node: Node) -> str | None:
    """Return a message's source, if its file has that beside its translation."""
    return node.unit.source if node.unit and not node.value else None


def constant_in(source: Source, node: Node) -> str:
    """Return a value that is no text, such as a number or Chrome's placeholders; or nothing."""
    if node.unit or node.children is not None or node.is_optional or node.rename:
        return ""
    written = " ".join(source.text[node.start : node.end].split())
    # A list's items are matched by their texts, and an alias means what its own file's anchor does.
    return "" if isinstance(node.key, int) or _ALIAS.search(written) else written


def _space(have: Siblings, previous: int, want: Siblings, index: int) -> str:
    """Return the space before a new node: the source's blank lines, and the output's indent."""
    space, blank_lines = have.space_before(previous), want.space_before(index).rpartition("\n")[0]
    return (
        f"{blank_lines}\n{indent_at(have.text, have.nodes[previous].start)}"
        if "\n" in space
        else space
    )


def _reindented(written: str, old: str, new: str) -> str:
    return re.sub(f"\n{old}(?!\n)", f"\n{new}", written)
