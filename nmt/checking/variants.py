"""Learn how a corpus spells its two languages, and count the variants of its letters."""

import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from nmt.checking.entries import Direction
from nmt.formats.corpora.pairs import Pair, PlacedPair, placed
from nmt.spans.protection import protect
from nmt.spans.respelling import Spellings, read_marked, read_text, variants_in
from nmt.store.config import SIDES
from nmt.text.look_alikes import SIGN_APOSTROPHES
from nmt.text.normalisation import composed
from nmt.text.spelling import Spelling
from nmt.text.spelling_learning import learn_spelling


@dataclass(frozen=True)
class Variant:
    """A form of a letter that training replaces, with a pair that has it."""

    file: str
    line: int
    source: str
    target: str
    reason: str  # all that follows, in words
    side: str  # "source" or "target"
    variant: str
    usual: str
    count: int


def learn_spellings(pairs: Sequence[Pair]) -> Spellings:
    turned = [(target, source) for source, target in pairs]
    return Spellings(learn_spelling(pairs), learn_spelling(turned))


def read_direction(direction: Direction, spellings: Spellings) -> Direction:
    """Return the pairs as the checks are to see them, in the same order."""
    # In a message, an apostrophe may be syntax, and one that is wrong must stay to be found.
    in_messages = [_without_apostrophes(each.without_variants) for each in spellings]

    def read(pair: PlacedPair) -> PlacedPair:
        source, target = map(read_text, pair, spellings)
        if (source, target) == pair:
            return pair
        new = placed((source, target), pair.file, pair.line)
        if message := pair.message:
            sides = map(read_marked, (message.source, message.target), in_messages)
            new.message = replace(message, source=next(sides), target=next(sides))
        return new

    return replace(direction, pairs=list(map(read, direction.pairs)))


def _without_apostrophes(spelling: Spelling) -> Spelling:
    signs = {sign: at for sign, at in spelling.signs.items() if sign not in SIGN_APOSTROPHES}
    return replace(spelling, signs=signs)


def count_variants(
    pairs: list[PlacedPair], spellings: Spellings, listed: Container[tuple[str, int]]
) -> Iterator[Variant]:
    """Each comes with its first pair; if possible, one whose file and line are not `listed` yet."""
    for side, spelling in enumerate(spellings):
        counts, examples = Counter[str](), dict[str, PlacedPair]()
        for pair in (pair for pair in pairs if spelling.may_have_variant(pair[side])):
            for variant in variants_in(protect(pair[side]), spelling):
                counts[variant] += 1
                first = examples.setdefault(variant, pair)
                if (first.file, first.line) in listed and (pair.file, pair.line) not in listed:
                    examples[variant] = pair
        for variant, count in counts.most_common():
            pair, forms = examples[variant], (variant, spelling.usual_forms[variant])
            rarer, usual = map(composed, forms)
            reason = f"spelling variant: {_named(rarer)} for {_named(usual)} in the {SIDES[side]}"
            yield Variant(pair.file, pair.line, *pair, reason, SIDES[side], rarer, usual, count)


def _named(form: str) -> str:
    """The forms look alike, so only their numbers tell them apart."""
    carrier = "◌" if unicodedata.combining(form[0]) else ""
    return f"{carrier}{form} ({' '.join(f'U+{ord(each):04X}' for each in form)})"
