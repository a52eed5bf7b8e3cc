"""The text that a base model was trained and scored on, as far as its folder still has it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import regex

from nmt.formats.corpora.pairs import Pair
from nmt.store.config import Direction
from nmt.training.data.languages import closest_direction, reverse_of

_NOT_WORDING = regex.compile(r"[\W_\p{Lm}]+")


class Sentences:
    """A set that ignores case, spaces and punctuation, since a tokenizer may change them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._keys = set(map(_key, texts))

    def __contains__(self, text: str) -> bool:
        return _key(text) in self._keys

    def __len__(self) -> int:
        return len(self._keys)

    def share_one_with(self, pair: Pair) -> bool:
        return pair[0] in self or pair[1] in self


def _key(text: str) -> int:
    return hash(_NOT_WORDING.sub("", text.casefold()) or text)


@dataclass
class BaseDirection:
    """Its pairs are written as the model was shown them."""

    direction: Direction
    dev: list[Pair] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)  # that it was trained on
    entries: list[Pair] = field(default_factory=list)  # of its dictionary


@dataclass(frozen=True)
class BaseText:
    directions: list[BaseDirection]  # its `own_directions`
    is_complete: bool  # whether it was trained on no other pairs than these
    present: Callable[[Pair], Pair]  # writes a pair as the base would be shown it

    def matching(self, direction: Direction) -> BaseDirection | None:
        closest = closest_direction(direction, [each.direction for each in self.directions])
        return next((each for each in self.directions if each.direction is closest), None)

    def trained_on(self, direction: Direction) -> Sentences:
        """Return the sentences that it has seen between these languages, in either direction."""
        both = filter(None, map(self.matching, (direction, reverse_of(direction))))
        return Sentences(side for each in both for pair in each.pairs for side in pair)
