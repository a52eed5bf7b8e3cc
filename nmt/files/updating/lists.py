"""Match the items of a translated list with its source's. They have no keys but their places."""

from collections.abc import Sequence
from itertools import count, pairwise

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import cdist

from nmt.files.drafter import Drafter
from nmt.files.records import Entry, Record, digest, key_of
from nmt.files.updating.matching import Partners, gaps, match
from nmt.formats.catalogues.merging import Item, Meeting
from nmt.formats.core.tree import Node
from nmt.formats.core.units import UnitId
from nmt.formats.core.values import Value

_ALIKE = 70  # per cent: a person's translation and the model's are then of the same source
_CLEARLY_MORE = 25
_MOST_COMPARED = 2_000  # items

Arrangement = list[Item | None]


def recorded_items(lists: Meeting, record: Record) -> list[list[Entry]]:
    """Return the entries of each item that the list had when it was written."""
    nodes = [*(lists.old.children or ()), *(lists.new.children or ())]
    shapes = dict.fromkeys(path for node in nodes for path, _ in _values(node))
    items = []
    for index in count():
        keys = (key_of((*lists.earlier_path, index, *path)) for path in shapes)
        items.append([entry for key in keys if (entry := record.find(key))])
        if not items[-1] and index >= len(lists.old.children or ()):
            break
    while items and not items[-1]:
        items.pop()
    return items


def arrange_by_record(lists: Meeting, recorded: list[list[Entry]]) -> Arrangement | None:
    """Return None if the output has items whose place in the source cannot be told."""
    old, new = lists.old.children or [], lists.new.children or []
    # An item with no string, such as a number, has no entry.
    recorded = recorded + [[] for node in old[len(recorded) :] if not _values(node)]
    sources, targets = (
        [frozenset(getattr(e, side) for e in item) for item in recorded]
        for side in ("source", "target")
    )
    now_at = {earlier: index for index, earlier in match(_signatures(old), targets).items()}
    was_at = match(_signatures(new), sources)
    is_whole = len(now_at) == len(old) == len(new)
    if (
        is_whole
        and _signatures(new) == sources
        and sorted(now_at.items()) != [(i, i) for i in range(len(old))]
    ):
        return []  # a person has put them in an order that suits the language
    items = [
        Item(now_at[was_at[index]], was_at[index]) if was_at.get(index) in now_at else None
        for index in range(len(new))
    ]
    if unknown := sorted({*range(len(old))} - {*now_at.values()}):
        # A person has added items. If those are just what the source has gained, all is well.
        if len(old) != len(new) or items.count(None) != len(unknown):
            return None
        items = [item or Item(unknown.pop(0), None) for item in items]
    return items


def arrange_by_meaning(lists: Meeting, drafter: Drafter) -> tuple[Arrangement | None, set[int]]:
    """With no record, compare the items with the model's translations of the source's.

    Nothing is moved or removed. Return too the items that seem to be in the wrong place.
    """
    old, new = lists.old.children or [], lists.new.children or []
    partners = _clear_matches(old, new, drafter) if len(new) <= _MOST_COMPARED else {}
    if len(old) == len(new):
        misplaced = {index for wanted, index in partners.items() if wanted != index}
        return [Item(index, None) for index in range(len(old))], misplaced
    if any(one > other for one, other in pairwise(partners.values())):
        return None, set()
    for new_gap, old_gap in gaps(partners, len(new), len(old)):
        if old_gap and len(old_gap) != len(new_gap):
            return None, set()
        partners.update(zip(new_gap, old_gap, strict=False))
    return [Item(partners[i], None) if i in partners else None for i in range(len(new))], set()


def _clear_matches(old: Sequence[Node], new: Sequence[Node], drafter: Drafter) -> Partners:
    sources = [[value.marked for _, value in _values(node)] for node in new]
    results = iter(drafter.translate_texts([text for texts in sources for text in texts]))
    drafts = [" ".join(next(results).translation for _ in texts) for texts in sources]
    theirs = [" ".join(value.text for _, value in _values(node)) for node in old]
    scores, partners = cdist(drafts, theirs, scorer=ratio, processor=str.casefold), {}
    for index, row in enumerate(scores):
        best = int(row.argmax())
        # In a list of the same length, an item counts as misplaced only if that is clear.
        staying = scores[best, best] if len(old) == len(new) and best != index else 0
        is_mutual = scores[:, best].argmax() == index
        if drafts[index] and is_mutual and row[best] >= max(_ALIKE, staying + _CLEARLY_MORE):
            partners[index] = best
    return partners


def _values(node: Node) -> list[tuple[UnitId, Value]]:
    return [(path, each.value) for path, each in node.walk() if each.value and each.value.text]


def _signatures(nodes: Sequence[Node]) -> list[frozenset[str]]:
    return [frozenset(digest(value.text) for _, value in _values(node)) for node in nodes]
