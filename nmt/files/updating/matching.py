"""Find which item of one sequence has become which item of another."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence

from rapidfuzz.distance import Indel

Partners = dict[int, int]  # from an index of the new sequence to one of the old


def match_in_order(new: Sequence[Hashable], old: Sequence[Hashable]) -> Partners:
    """Match the longest common subsequence."""
    numbers: dict[Hashable, int] = {}
    sides = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (new, old))
    blocks = Indel.editops(*sides).as_matching_blocks()
    return {block.a + n: block.b + n for block in blocks for n in range(block.size)}


def match_moved(new: Sequence[Hashable], old: Sequence[Hashable], partners: Partners) -> Partners:
    """Match what is equal among the items that `partners` leaves over. None matches nothing."""
    taken, free = {*partners.values()}, defaultdict[Hashable, deque[int]](deque)
    for index, item in enumerate(old):
        if index not in taken and item is not None:
            free[item].append(index)
    waiting = (index for index in range(len(new)) if index not in partners)
    return {index: free[new[index]].popleft() for index in waiting if free[new[index]]}


def gaps(partners: Partners, new_count: int, old_count: int) -> list[tuple[range, range]]:
    """Return the new and the old indices between each two matches, which must be in order."""
    found, new_start, old_start = [], 0, 0
    for new_end, old_end in [*sorted(partners.items()), (new_count, old_count)]:
        if new_end > new_start or old_end > old_start:
            found.append((range(new_start, new_end), range(old_start, old_end)))
        new_start, old_start = new_end + 1, old_end + 1
    return found


def match(new: Sequence[Hashable], old: Sequence[Hashable]) -> Partners:
    """Match equal items; and then changed ones, where as many lie between the same neighbours."""
    in_order = match_in_order(new, old)
    partners = in_order | match_moved(new, old, in_order)
    taken = {*partners.values()}
    for new_gap, old_gap in gaps(in_order, len(new), len(old)):
        left = [i for i in new_gap if i not in partners], [i for i in old_gap if i not in taken]
        if len(left[0]) == len(left[1]):
            partners.update(zip(*left, strict=True))
    return partners
