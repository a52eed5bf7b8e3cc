"""The entries that a memory makes of a pair, and the keys under which each is listed."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.format import Languages
from nmt.spans.marked import HOLE, Marked
from nmt.spans.respelling import Spellings, read_marked
from nmt.text.inflection import stem
from nmt.text.normalisation import normalise_source, tidy
from nmt.text.scripts import WORD, has_letters
from nmt.text.sentences import sentence_starts
from nmt.translating.memory.near_matches import outline

_UNIT = r"(?<=\d ?)(?P<unit>(?=[a-z]?[A-Z])[A-Za-z]{1,4}\b)"
_WORD = regex.compile(rf"{_UNIT}|{WORD}|[{HOLE}…“«„]")
_LONGEST_STEM = 7  # letters; beyond them, a word mostly has its ending
# A sentence's share of its text may be this many times its translation's, or they are no pair.
_MOST_UNEVEN = 1.5


class Entry(NamedTuple):
    source: Marked
    target: Marked
    is_example: bool = True  # False if it serves only as a match, and leads nothing
    is_match: bool = True  # False if it only leads


def exact_text(text: Marked) -> str:
    """Return what exact matches have in common, whatever their spacing or invisible characters."""
    return tidy(normalise_source(text.render()))


def wording(text: Marked) -> str:
    """Return the text without its tags, and with a hole for each other span."""
    return tidy(normalise_source(text.visible()[0]))


def exact_key(text: Marked) -> str:
    return f"={exact_text(text)}"


def wording_key(text: Marked) -> str:
    return f"~{wording(text)}"


def outline_key(text: Marked) -> str:
    return f"#{outline(wording(text)).lower()}"


def word_stems(text: str, language: str | None) -> list[str]:
    """A unit keeps its case, which tells 10 MB from 10 Mb."""
    return [
        word[0] if word["unit"] else stem(word[0].lower(), language)[:_LONGEST_STEM]
        for word in _WORD.finditer(text)
    ]


def stem_places(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(text)]


def word_keys(text: Marked, language: str | None) -> list[str]:
    """Return the stem of each word, and then each two stems that are adjacent."""
    stems = word_stems(wording(text), language)
    return list(dict.fromkeys([*stems, *map(" ".join, pairwise(stems))]))


def offered_key(word_key: str) -> str:
    """An entry that leads nothing is listed apart, to be found only as a close match."""
    return f"^{word_key}"


def keys_of(entry: Entry, language: str | None) -> list[str]:
    source = entry.source
    words = word_keys(source, language)
    words = words if entry.is_example else list(map(offered_key, words))
    whole = (exact_key, wording_key, outline_key) if entry.is_match else ()
    return [*(key(source) for key in whole), *words]


def entries_of(
    source: Marked, target: Marked, languages: Languages, spellings: Spellings
) -> list[Entry]:
    """Return the pair as it is, and then what else it can serve as.

    A catalogue asks for a message without its access key, and any text for a single sentence.
    Sentences are paired only by their order and lengths, so they lead, but are no matches.
    """
    # A person's translation keeps its own forms of letters.
    source, target = (
        read_marked(source, spellings.source),
        read_marked(target, spellings.target.without_variants),
    )
    entries = [Entry(source, target)]
    if any(marker in source.render() for marker in "_&"):
        plain = AccessKeys().pair_without_keys(source, target)
        if plain != (source, target):
            entries = [Entry(source, target, is_example=False), Entry(*plain)]
    if sentences := list(_paired_sentences(entries[-1], languages)):
        entries[-1] = entries[-1]._replace(is_example=False)
    return entries + sentences


def _paired_sentences(entry: Entry, languages: Languages) -> Iterator[Entry]:
    """Yield each sentence with its translation, if there are several and they plainly pair up."""
    sources = _sentences(entry.source, languages[0])
    targets = _sentences(entry.target, languages[1]) if len(sources) > 1 else []
    if len(sources) != len(targets):
        return
    stretch = len(entry.target.text) / len(entry.source.text)
    pairs = [Entry(*pair, is_match=False) for pair in zip(sources, targets, strict=True)]
    if all(_is_plain_pair(pair, stretch) for pair in pairs):
        yield from pairs


def _is_plain_pair(pair: Entry, stretch: float) -> bool:
    # The ten letters more allow for short sentences, whose lengths say little.
    lengths = stretch * len(pair.source.text) + 10, len(pair.target.text) + 10
    return (
        max(lengths) <= _MOST_UNEVEN * min(lengths)
        and _span_texts(pair.source) == _span_texts(pair.target)
        and has_letters(pair.source.text)
        and has_letters(pair.target.text)
    )


def _span_texts(text: Marked) -> Sequence[str]:
    return sorted(span.text for span in text.spans)


def _sentences(text: Marked, language: str | None) -> list[Marked]:
    shown, places = text.visible()
    starts = [places[start - 1] + 1 for start in sentence_starts(shown, language)]
    parts = text.cut(starts) if starts else [text]
    return [Marked(part.text.strip(), part.spans, text.syntax) for part in parts]
