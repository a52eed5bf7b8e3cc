"""Compare a run's directions with each other and with a base model's."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.store.config import Direction, ModelConfig
from nmt.text.languages import closest_language, same_language, same_variety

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


def has_direction(model: ModelConfig, direction: Direction) -> bool:
    if model.directions:
        return bool(model.matching_directions(direction.source, direction.target))
    sides = (direction.source, model.source_languages), (direction.target, model.target_languages)
    return all(not (code and codes) or closest_language(code, codes) for code, codes in sides)


def own_directions(model: ModelConfig) -> list[Direction]:
    """A published model of many languages has none: it was not trained for just a few of them."""
    is_general = max(len(model.source_languages), len(model.target_languages)) > 1
    return [] if is_general and not model.directions else model.each_direction


def closest_direction(direction: Direction, known: Sequence[Direction]) -> Direction | None:
    """Return the one known direction between these languages. A side with no name fits any."""
    for side in "target", "source":
        codes = [code for each in known if (code := getattr(each, side))]
        if codes and (asked := getattr(direction, side)):
            closest = closest_language(asked, codes)
            known = [each for each in known if getattr(each, side) == closest]
    return known[0] if len(known) == 1 else None


def adopt_codes(directions: list[Direction], base: ModelConfig) -> list[Direction]:
    """Call the languages as the base does, so that `de-DE` is not a new target beside its `de`."""
    own = own_directions(base)
    if len(own) == 1 and all(closest_direction(each, own) for each in directions):
        return directions  # nothing is inherited, so no second name comes with it
    known = [*base.target_languages, *base.source_languages] if own else []
    given = {code for each in directions for code in (each.source, each.target) if code}

    def adopted(code: str | None) -> str | None:
        if not code or sum(same_language(code, other) for other in given) > 1:
            return code  # varieties that the corpus tells apart
        return closest_language(code, known) or code

    return [
        Direction(adopted(each.source) or same.source, adopted(each.target) or same.target)
        for each in directions
        for same in [closest_direction(each, own) or each]
    ]
