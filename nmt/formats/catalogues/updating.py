"""Bring an existing output up to date with its source, and keep the translations that it has.

The output's own text is edited, so its order, comments and layout stay. What it lacks is first
copied into it from the source, untranslated; and then only that is translated.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from rapidfuzz.fuzz import ratio

from nmt.errors import NmtError
from nmt.formats.core.document import Document
from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Holds
from nmt.formats.core.matches import Match
from nmt.formats.core.reading import failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node, Siblings
from nmt.formats.core.units import State, Unit, UnitId
from nmt.formats.core.values import Value
from nmt.spans.protection import placeholders
from nmt.text.faults import FaultKind

_NAMESPACE = re.compile(r"""xmlns:([\w.-]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')""")


def updated(output: Document, original: Document, beside: Sequence[Source] = ()) -> Document:
    """Return the output with edits for the messages that it lacks. Neither has been read yet.

    `beside` has the files that share the output's keys, as those of an Android folder do.
    """
    if not output.source.text.strip():
        return original.read()
    original, _ = original.in_target_shape()
    elsewhere = {path for other in beside for path, _ in _tree(other).walk()}
    merge = _Merge(output.source, original.source, elsewhere)
    merged = output.changed(list(merge.edits()), keeps_line_numbers=False)
    try:
        nodes = dict(_tree(merged.source).walk())
    except NmtError:
        nodes = {}
    if not nodes or not merge.fresh <= nodes.keys():
        raise NmtError(
            f"The new messages of {original.source.name} do not fit the layout of "
            f"{output.source.name}, which is left as it was. Lay the two out alike."
        )
    earlier = [(nodes[path].start, match) for path, match in merge.earlier.items()]
    is_copied = output.source.format.holds is Holds.ONE_LANGUAGE  # and so must be translated
    return replace(merged.read(merge.fresh if is_copied else merge.outdated), earlier=earlier)


def loses_translations(old: Source, new: Source) -> bool:
    """Return whether `old` holds a translation that `new` lacks, or cannot be told not to."""

    def translations(source: Source) -> set[tuple[Hashable, str | None]]:
        return {
            (_original(node) or path, text)
            for path, node in _tree(source).walk()
            if node.unit
            for text in (None if node.is_blank else node.unit.target, *node.unit.other_targets)
            if text
        }

    try:
        return bool(old.text.strip() and translations(old) - translations(new))
    except NmtError:
        return True


def _tree(source: Source) -> Node:
    with failing_cleanly(source.name):
        return read_units(replace(source, faults=[])).root


def _original(node: Node) -> str | None:
    """Return a message's source, if its file has that beside its translation."""
    return node.unit.source if node.unit and not node.value else None


class _Merge:
    def __init__(self, old: Source, new: Source, elsewhere: set[UnitId]) -> None:
        self._old, self._new, self._elsewhere = old, new, elsewhere
        self.fresh: set[UnitId] = set()  # the nodes that come from the source
        self.outdated: set[UnitId] = set()  # those that the file says are of another source
        self.earlier: dict[UnitId, Match] = {}  # translations of what a message used to say

    def edits(self) -> Iterator[Edit]:
        old, new = _tree(self._old), _tree(self._new)
        self._is_indented = new.is_indented
        current = {(path, _original(node)) for path, node in new.walk()}
        # Some tools number their units, so that a new one changes the keys of all after it.
        self._moved = {
            _original(node): node
            for path, node in old.walk()
            if _original(node) and node.rename and not node.is_blank
            if (path, _original(node)) not in current
        }
        if old.is_blank and old.start == len(self._old.text) and not self._old.text.endswith("\n"):
            yield Edit.fixed(old.start, old.start, "\n")
        edits = sorted(self._merged(old, new, ()), key=lambda edit: edit.start)
        yield from self._namespaces(old, new, "".join(edit.write() for edit in edits))
        yield from edits

    def _namespaces(self, old: Node, new: Node, added: str) -> Iterator[Edit]:
        """Declare each XML prefix that the new messages use, such as that of `xliff:g`."""
        tag = self._old.text[old.start : old.inner_start]
        for declared in _NAMESPACE.finditer(self._new.text, new.start, new.inner_start):
            if old.children and f"{declared[1]}:" in added and f"xmlns:{declared[1]}" not in tag:
                yield Edit.fixed(old.inner_start - 1, old.inner_start - 1, f" {declared[0]}")

    def _merged(self, old: Node, new: Node, path: UnitId) -> Iterator[Edit]:
        if old.children and new.children:
            yield from self._children(old, new, path)
        elif _original(old) != _original(new) or (old.is_blank and not new.is_blank):
            if _original(new) not in self._moved:
                self._offer(path, _original(old), old, new)
            yield Edit.fixed(old.start, old.end, self._copied(new, path, old))
        elif old.revived:
            yield Edit.fixed(old.start, old.end, old.revived)
        elif old.unit and new.unit and _is_outdated(old.unit, new.unit):
            self._offer(path, old.unit.earlier_source, old, new)
            self.outdated.add(path)
        elif (old.children is None) != (new.children is None) and not new.is_blank:
            self._old.warn(old.start, FaultKind.OTHER_KIND)
        elif old.value and new.value and not (old.form or _same_placeholders(old.value, new.value)):
            self._old.warn(old.start, FaultKind.OTHER_PLACEHOLDERS)

    def _children(self, old: Node, new: Node, path: UnitId) -> Iterator[Edit]:
        have, want = Siblings(self._old.text, old), Siblings(self._new.text, new)
        # Where a key is both obsolete and in use, the one in use counts.
        by_need = sorted(enumerate(have.nodes), key=lambda each: not each[1].is_optional)
        indices = {node.key: index for index, node in by_need}
        if isinstance(want.nodes[0].key, int) and len(have.nodes) != len(want.nodes):
            self._old.warn(old.start, FaultKind.OTHER_LENGTH)
        previous, added = None, defaultdict(list)
        for index, node in enumerate(want.nodes):
            if node.is_optional:
                previous = indices.get(node.key, previous)
                continue
            if node.key in indices:
                previous = indices[node.key]
                yield from self._merged(have.nodes[previous], node, (*path, node.key))
                continue
            if node.key in old.inherited or (*path, node.key) in self._elsewhere:
                continue
            neighbour = have.nodes[previous or 0]
            old_indent, new_indent = _indent(have.text, neighbour), _indent(want.text, node)
            comments = _reindented(want.text[want.lead(index) : node.start], new_indent, old_indent)
            written = comments + self._copied(node, (*path, node.key), neighbour)
            written += want.text[node.end : want.tail(index)]
            if previous is None:
                yield have.inserted_before(0, written)
            else:
                lines = want.space_before(index).rpartition("\n")
                space = have.space_before(previous)
                space = lines[0] + "\n" + old_indent if "\n" in space else space
                added[previous].append(space + written)
        for index, texts in added.items():
            yield from have.inserted_after(index, texts)

    def _copied(self, node: Node, path: UnitId, beside: Node) -> str:
        """Return the source's node, as it should be written at the place of `beside`."""
        moved = self._moved.get(_original(node) or "")
        if moved and moved.rename and node.is_blank:
            return moved.rename(str(node.key))
        self.fresh.add(path)
        written = self._new.text[node.start : node.end]
        if self._is_indented:
            indents = _indent(self._new.text, node), _indent(self._old.text, beside)
            return _reindented(written, *indents)
        return written

    def _offer(self, path: UnitId, original: str | None, old: Node, new: Node) -> None:
        """Offer the old node's translation of `original` beside the new one's."""
        if original and old.unit and not old.is_blank:
            percent = min(int(ratio(original, _original(new) or "")), 99)
            self.earlier[path] = Match(original, old.unit.target, percent)


def _is_outdated(old: Unit, new: Unit) -> bool:
    """A note of an earlier source that came from the template says nothing of the translation."""
    is_templates_note = old.earlier_source == new.earlier_source and not new.target.strip()
    is_fuzzy = any(text.state is State.FUZZY for text in old.texts)
    return bool(old.earlier_source) and is_fuzzy and not is_templates_note


def _same_placeholders(old: Value, new: Value) -> bool:
    """Tags and the branches of a plural may differ between languages."""
    found = (placeholders(each.text, new.text, new.syntax) for each in (old, new))
    named = [{each for each in side if re.match(r"[%{$](?!.*[{,]$)", each)} for side in found]
    return named[0] == named[1]


def _indent(text: str, node: Node) -> str:
    line = text[max(node.start - 999, 0) : node.start].rpartition("\n")[2]
    return line.removesuffix(line.lstrip())


def _reindented(written: str, old: str, new: str) -> str:
    return re.sub(f"\n{old}(?!\n)", f"\n{new}", written)
