"""Tell where each text of a file stands, and find it again when the file has changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

from nmt.files.records import digest
from nmt.formats.reviews.marks import cell_of
from nmt.formats.reviews.rows import Spot
from nmt.spans.marked import Marked

Old = TypeVar("Old")
New = TypeVar("New")

# From the surest to the least sure. A false value is no evidence.
_EVIDENCE: list[Callable[[Spot], Hashable]] = [
    lambda spot: spot,
    lambda spot: spot.key,
    lambda spot: (spot.before, spot.after),
    lambda spot: spot.before,
    lambda spot: spot.after,
    lambda spot: (spot.occurrence, spot.occurrences),
]


def text_digest(text: Marked) -> str:
    """Two plural forms may differ only in the numbers that the model is shown for them."""
    return digest(ascii([text.text, [(span.text, span.example) for span in text.spans]]))


def spots_of(texts: Sequence[str], keys: Sequence[str], edges: tuple[str, str]) -> list[Spot]:
    """`edges` stand for what is before the first text and after the last."""
    totals, seen, around, spots = Counter(texts), Counter[str](), [edges[0], *texts, edges[1]], []
    for index, (text, key) in enumerate(zip(texts, keys, strict=True)):
        spots.append(Spot(text, key, around[index], around[index + 2], seen[text], totals[text]))
        seen[text] += 1
    return spots


def sentence_spots(sentences: Sequence[Marked], paragraph: Spot) -> list[Spot]:
    texts = [digest(cell_of(sentence)) for sentence in sentences]
    return spots_of(texts, [paragraph.key] * len(texts), (paragraph.before, paragraph.after))


def follow(old: Mapping[Old, Spot], new: Mapping[New, Spot]) -> dict[Old, New]:
    """Pair the spots of equal texts. One that could be any of several is paired with none."""
    found: dict[Old, New] = {}
    for evidence in _EVIDENCE:
        taken = {*found.values()}
        olds = _groups({name: spot for name, spot in old.items() if name not in found}, evidence)
        news = _groups({name: spot for name, spot in new.items() if name not in taken}, evidence)
        for sign, names in olds.items():
            if len(names) == 1 == len(news[sign]):
                found[names[0]] = news[sign][0]
    return found


def _groups(
    spots: Mapping[Old, Spot], evidence: Callable[[Spot], Hashable]
) -> defaultdict[Hashable, list[Old]]:
    groups = defaultdict[Hashable, list[Old]](list)
    for name, spot in spots.items():
        if sign := evidence(spot):
            groups[spot.text, sign].append(name)
    return groups
