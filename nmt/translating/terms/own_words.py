"""Find the words that the model wrote for a source term.

They are those that become unlikely when the term is hidden from it. Attention also rests on a noun
as its article is written, and so would often point at that.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt.text.articles import agreeing_words
from nmt.text.inflection import joins_nouns
from nmt.text.scripts import UNSPACED
from nmt.tokenization.tokenizer import SPACE, Tokenizer

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_OWN_SHARE = 0.4  # of the greatest loss of any word, which its neighbours must lose to go with it
_UNTOUCHED = 1.0  # a token that loses less log-probability does not come from the hidden words
_SHORTEST_MODIFIER = 3  # letters, of a compound


class OwnWords(NamedTuple):
    """The tokens of a translation that stand where a term should."""

    start: int
    end: int
    modifier: str = ""  # what is to stay of a compound, as "Tür" is of "Türdichtung" for "seal"


def tokens_between(one: OwnWords, other: OwnWords) -> int:
    """Return less than 0 if they overlap."""
    return max(one.start, other.start) - min(one.end, other.end)


def find_own_words(
    tokenizer: Tokenizer, tokens: list[int], losses: Sequence[float], language: str | None
) -> OwnWords:
    """Return the tokens that translate some words of the source.

    `losses` has the log-probability that each token loses when those words are hidden.
    """
    pieces = [tokenizer.pieces[token] for token in tokens]
    starts = [at for at in range(len(pieces)) if _starts_word(pieces, at)]
    words = list(pairwise([*starts, len(pieces)]))
    lost = [sum(losses[a:b]) * any(map(_is_letters, pieces[a:b])) for a, b in words]
    # An article depends on the hidden noun too, but is no translation of it.
    is_article = [
        bool(agreeing_words(tokenizer.decode(tokens[a:b]) + " ", language)) for a, b in words
    ]
    first = last = max(range(len(words)), key=lambda at: (not is_article[at], lost[at]))
    enough = max(_OWN_SHARE * lost[first], _UNTOUCHED)
    while first > 0 and lost[first - 1] > enough:
        first -= 1
    while last + 1 < len(words) and lost[last + 1] > enough:
        last += 1
    while first < last and is_article[first]:
        first += 1
    start, end = words[first][0], words[last][1]
    own = next((at for at in range(*words[first]) if losses[at] > _UNTOUCHED), start)
    modifier = tokenizer.decode(tokens[start:own]).strip()
    is_compound = joins_nouns(language) and len(modifier) >= _SHORTEST_MODIFIER
    return OwnWords(start, end, modifier if is_compound and modifier.isalpha() else "")


def _starts_word(pieces: Sequence[str], at: int) -> bool:
    """A mark counts as a word."""
    if at == 0 or pieces[at].startswith(SPACE) or _UNSPACED.match(pieces[at]):
        return True
    return pieces[at - 1] != SPACE and not (_is_letters(pieces[at - 1]) and _is_letters(pieces[at]))


def _is_letters(piece: str) -> bool:
    """A piece such as <unk> or <0xC3> stands for a letter too."""
    return any(map(str.isalnum, piece))
