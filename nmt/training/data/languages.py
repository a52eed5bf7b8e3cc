"""Compare and reverse a run's directions, whose languages may be unknown."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.store.config import Direction
from nmt.text.languages import same_variety

UNNAMED = "und"  # the code for a language that is not known


def reverse_of(direction: Direction) -> Direction:
    """The reverse needs a tag of its own, even if the source language has no code of its own."""
    ratio = 1 / direction.decoding.length_ratio
    decoding = replace(direction.decoding, length_ratio=min(ratio, 100))
    source = direction.source if direction.source != direction.target else None
    return Direction(direction.target, source or UNNAMED, decoding)


def is_same(one: Direction, other: Direction) -> bool:
    sides = (one.source, other.source), (one.target, other.target)
    return all(same_variety(left or "", right or "") for left, right in sides)


def is_reverse(one: Direction, other: Direction) -> bool:
    return is_same(one, reverse_of(other))


def has_reverse(directions: Sequence[Direction], direction: Direction) -> bool:
    return any(is_reverse(each, direction) for each in directions)
