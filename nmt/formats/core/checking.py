"""Read a translated document again, and keep the source text wherever translating changed more."""

from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

from nmt.errors import NmtError
from nmt.formats.core.edits import Edit, Fact, Spliced, splice_fixed, spliced
from nmt.formats.core.reading import read_units
from nmt.formats.core.source import Source
from nmt.formats.core.units import UnitId
from nmt.formats.core.values import Value
from nmt.spans.marked import Marked

Facts = Callable[[Source], Iterable[Fact]]

# One bad text can hide the faults after it, as an unclosed comment does. So the document is read
# again after each round of undoing, and after this many rounds all is undone.
_ROUNDS = 4
_MOST_HALVINGS = 50  # each reads the document twice; the groups that are left are undone whole


def splice_without_damage(
    source: Source, edits: Sequence[Edit], translations: list[Sequence[Marked]], facts: Facts
) -> tuple[Spliced, set[int]]:
    """Return the translated document, which has the same `facts` as its source.

    `edits` are in the order of their starts, and `translations` has the texts for each. Those that
    would change a fact are not used, and their indices are returned too.
    """
    translating = _Edits(edits)
    fixed = splice_fixed(source.text, (edit for edit in edits if not edit.texts))
    expected = list(translating.located(source, fixed, facts))

    def version(used: Collection[int]) -> Spliced:
        texts = (translations[i] if i in used else edit.texts for i, edit in enumerate(edits))
        return spliced(source.text, zip(edits, texts, strict=True))

    def facts_in(output: Spliced) -> list[Fact] | None:
        with suppress(NmtError):
            return list(translating.located(source, output, facts))
        return None

    changed = {index for index, edit in enumerate(edits) if [*translations[index]] != [*edit.texts]}
    used = {*changed}
    for attempt in range(_ROUNDS + 2):
        output = version(used)
        found = expected if output.text == fixed.text else facts_in(output)
        if found is None:
            suspects = _culprits(sorted(used), lambda some: facts_in(version({*some})) is None)
        else:
            added, lost = _surplus(found, expected), _surplus(expected, found)
            if not (added or lost):
                return output, changed - used
            suspects = translating.touching(added) & used or translating.touching(lost) & used
        used = used - suspects if suspects and attempt < _ROUNDS else set()
    raise NmtError(
        f"{source.name} cannot be written back without damage. This is a fault in nmt: please "
        "report it, with the file."
    )


def _culprits(indices: list[int], is_unreadable: Callable[[list[int]], bool]) -> set[int]:
    """Find the translations that make a document unreadable, by trying halves of them."""
    groups, found = deque([indices]), set[int]()
    for _ in range(_MOST_HALVINGS):
        if not groups:
            break
        group = groups.popleft()
        if len(group) < 2:
            found.update(group)
        else:
            groups += filter(is_unreadable, (group[: len(group) // 2], group[len(group) // 2 :]))
    return found.union(*groups)


def facts_of(filled: Mapping[UnitId, Value | None], source: Source) -> Iterator[Fact]:
    """Yield what translating must not change in a version of a document.

    `filled` has the units that are translated; in a file of one language, with their originals.
    """
    reading = read_units(source)
    yield from reading.facts
    for path, node in reading.tree.walk() if reading.tree else ():
        if node.unit and path in filled:
            original = filled[path]
            stated = None if original else node.unit.source
            found = (
                (text.name, (text.target or text.source).placeholders(original or text.source))
                for text in node.unit.texts
            )
            yield Fact(node.start, node.end - 1, (path, stated, *found))
        else:
            whole = source.text[node.start : node.end] if node.children is None else None
            yield Fact(node.start, node.start, (path, whole))


class _Edits:
    """The edits that translate something, by their places in the source."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._indices = [index for index, edit in enumerate(edits) if edit.texts]
        self._starts = [edits[index].start for index in self._indices]
        # An edit within another counts as reaching to that one's end.
        self._ends = list(accumulate((edits[index].end for index in self._indices), max))

    def located(self, source: Source, version: Spliced, facts: Facts) -> Iterator[Fact]:
        """Yield the facts of a version of the document, with their places in the source.

        A fact may move within its unit, so there it gets the unit's own start.
        """
        seen = set()
        for fact in facts(replace(source, text=version.text, faults=[], line_numbers=())):
            start, end = version.origin(fact.start)[0], version.origin(fact.end)[1]
            unit = bisect_right(self._ends, start)
            if unit < len(self._starts) and self._starts[unit] <= start:
                start = self._starts[unit]
            if fact.may_repeat:
                if (start, fact.value) in seen:
                    continue
                seen.add((start, fact.value))
            yield Fact(start, end, fact.value)

    def touching(self, facts: Iterable[Fact]) -> set[int]:
        ranges = {
            (bisect_left(self._ends, fact.start), bisect_right(self._starts, fact.end))
            for fact in facts
        }
        return {index for first, last in ranges for index in self._indices[first:last]}


def _surplus(facts: list[Fact], others: list[Fact]) -> list[Fact]:
    def counts(each: list[Fact]) -> Counter[tuple[int, Hashable]]:
        return Counter((fact.start, fact.value) for fact in each)

    extra = counts(facts) - counts(others)
    return [fact for fact in facts if (fact.start, fact.value) in extra] if extra else []
