"""What the reader of a format returns. Translating, checking, updating and corpora all use it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit, Fact
from nmt.formats.core.matches import Match
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node
from nmt.formats.core.units import Unit

Offers = Callable[[Iterable[tuple[int, Match]]], Iterable[Edit]]


@dataclass(frozen=True)
class Reading:
    """Give generators where you can: most uses need only one or two of these, and only once."""

    # The units, among the fixed edits that any translation of the file needs, such as its language.
    contents: Iterable[Unit | Edit]
    facts: Iterable[Fact] = ()  # what translating must not change; a tree's own are added
    tree: Node | None = None  # where a catalogue's units stand
    # Made before the file is read again to be translated, such as the target's plural forms.
    reshaping: Iterable[Edit] = ()
    offers: Offers | None = None  # writes each close match beside the unit at its place

    def units(self) -> Iterator[Unit]:
        return (each for each in self.contents if isinstance(each, Unit))

    @property
    def root(self) -> Node:
        assert self.tree, "only a catalogue has a tree"
        return self.tree

    @classmethod
    def of_prose(cls, edits: Iterable[Edit], facts: Iterable[Fact]) -> "Reading":
        """Each edit that has texts is a unit."""
        return cls(_units_of_prose(edits), facts)

    @classmethod
    def of_tree(cls, root: Node, edits: Iterable[Edit] = (), **more: Any) -> "Reading":
        """Each node that has a unit gives it its keys as an id."""

        def contents() -> Iterator[Unit | Edit]:
            yield from edits
            for path, node in root.walk():
                if node.unit:
                    node.unit.id = path
                    yield node.unit

        return cls(contents(), tree=root, **more)


def read_units(source: Source) -> Reading:
    assert source.format.read, "plain text and zip files have no reader"
    return source.format.read(source)


@contextmanager
def failing_cleanly(name: str) -> Iterator[None]:
    """A file that trips a reader or its library must not end the run for the other files."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError) as error:
        raise NmtError(
            f"{name} cannot be parsed ({error!r}). This is a fault in nmt: please report it, with "
            "the file."
        ) from error


def _units_of_prose(edits: Iterable[Edit]) -> Iterator[Unit | Edit]:
    seen: Counter[str] = Counter()

    def unit(edit: Edit) -> Unit:
        source = "\n".join(text.render() for text in edit.texts)
        seen[source] += 1
        return Unit(edit.start, source, "", lambda _: [edit], id=(source, seen[source]))

    return (unit(edit) if edit.texts else edit for edit in edits)
