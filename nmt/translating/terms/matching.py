"""Split a text into the words that terms are made of, and find target terms in a translation."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import regex

from nmt.text.inflection import capitalises_nouns, is_form_of, joins_nouns, stems_of
from nmt.text.scripts import UNSPACED, WORD
from nmt.tokenization.places import Place

# Korean and Arabic write particles onto a word, so they are matched letter by letter, and the
# ends of a match are checked.
_JOINED = r"\p{Hangul}\p{Arabic}"
_WORD = regex.compile(rf"[{_JOINED}]\p{{M}}*+|[^\W{_JOINED}{UNSPACED}]++|{WORD}|\S")
_STARTS_WORD = regex.compile(
    rf"(?<![{_JOINED}]\p{{M}}*)|(?<=(?<!\w)[وف]?(?:[بكل]?(?:ال)?|لل))|(?![{_JOINED}])"
)
_KOREAN_PARTICLES = (
    "이|가|은|는|을|를|의|에|에서|에게|께|한테|로|으로|와|과|도|만|부터|까지|보다|처럼|마다|들|이나|나"
    "|이랑|랑|이다|입니다|이에요|예요"
)
_ENDS_WORD = regex.compile(
    rf"(?:{_KOREAN_PARTICLES}){{0,3}}(?!(?=\w)[{_JOINED}])|(?<![{_JOINED}]\p{{M}}*)"
)
# In letters. A shorter term is inside many a word by chance, as "Tor" is in "Motor".
_SHORTEST_IN_A_COMPOUND = 4
_SHORTEST_HEAD, _SHORTEST_MODIFIER = 5, 2  # "Ventil" is not in "Ventilator", but in "Ölventil"


class Wanted(NamedTuple):
    """A target term, and what its place in the source allows."""

    text: str
    is_inflected: bool = False  # its source is not in the glossary's form
    may_end_compound: bool = False
    may_begin_compound: bool = False
    is_noun: bool = False  # for certain


def words_of(text: str) -> tuple[str, ...]:
    """Return the words and the marks between them."""
    return tuple(_WORD.findall(text.replace("’", "'")))


def places_of_words(text: str) -> list[Place]:
    return [found.span() for found in _WORD.finditer(text)]


def is_whole(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is whole words, but for any particles written onto them."""
    return bool(_STARTS_WORD.match(text, start) and _ENDS_WORD.match(text, end))


def find_terms(
    translation: str, terms: Sequence[Wanted], language: str | None
) -> list[Place | None]:
    """Return where each term stands, in any form, or None. No two terms share a letter."""
    found: list[Place | None] = [None] * len(terms)
    # The longest choose first, and of those the ones that have the least choice.
    for index in sorted(range(len(terms)), key=lambda at: (-len(terms[at].text), *terms[at][2:4])):
        term = terms[index]
        places = chain(
            _whole_forms(translation, term, language),
            _parts_of_compounds(translation, term, language),
        )
        taken = list(filter(None, found))
        free = (new for new in places if all(new[1] <= a or b <= new[0] for a, b in taken))
        found[index] = next(free, None)
    return found


def _whole_forms(text: str, term: Wanted, language: str | None) -> Iterator[Place]:
    places, words, wanted = places_of_words(text), words_of(text), words_of(term.text)
    is_noun = term.is_noun and len(wanted) == 1
    for at in range(len(words) - len(wanted) + 1):
        pairs = list(zip(words[at : at + len(wanted)], wanted, strict=True))
        keeps_case = all(word[0].isupper() == listed[0].isupper() for word, listed in pairs[1:])
        if keeps_case and all(_is_form(word, listed, language, is_noun) for word, listed in pairs):
            start, end = places[at][0], places[at + len(wanted) - 1][1]
            if is_whole(text, start, end):
                yield start, end


def _is_form(word: str, listed: str, language: str | None, is_noun: bool) -> bool:
    """A word may gain a capital at its start, and must keep every other letter's case."""
    cases = [(found.isupper(), own.isupper()) for found, own in zip(word, listed, strict=False)]
    if cases[0] == (False, True) or any(found != own for found, own in cases[1:]):
        return False
    return is_form_of(word, listed, language, is_noun)


def can_be_in_compound(term: str, language: str | None) -> bool:
    return joins_nouns(language) and len(term) >= _SHORTEST_IN_A_COMPOUND and term.isalpha()


def _parts_of_compounds(text: str, wanted: Wanted, language: str | None) -> Iterator[Place]:
    term = wanted.text
    if not can_be_in_compound(term, language):
        return
    stems = "|".join(map(regex.escape, stems_of(term, language)))
    for found in regex.finditer(rf"(?i)(?<=\b(\w*))(?:{stems})(?=(\w*))", text):
        before, after = found[1], found[2]
        is_noun = (before or found[0])[0].isupper() or not capitalises_nouns(language)
        is_modified = wanted.may_end_compound and len(before) >= _SHORTEST_MODIFIER
        is_modified &= found[0][0].isupper() == before.isupper()  # not "AutoSpanner"
        if not is_noun or (before and not is_modified):
            continue
        if wanted.may_begin_compound and len(after) >= _SHORTEST_HEAD:
            yield found.span()
        elif before and is_form_of(found[0] + after, term, language):
            yield found.start(), found.end() + len(after)
