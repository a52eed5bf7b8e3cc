"""What counts as a word, also in scripts that put no space between words."""

import re
import unicodedata
from functools import lru_cache

import regex

# These go between the brackets of a regex character class.
CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
UNSPACED = CJK + r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
WIDE_PUNCTUATION = r"\u3000-\u303f\uff00-\uff65"

# In a script without spaces, each character with its combining marks counts as a word.
WORD = rf"[{UNSPACED}]\p{{M}}*+|[^\W{UNSPACED}]++"

SPACED_LETTER = rf"[^\W{UNSPACED}]"

# Raised letters for phonetics, which no orthography has. `spelling.py` puts them to use.
FIRST_PROXY, _LAST_PROXY = 0x10787, 0x107B0
PROXY = re.compile(f"[{FIRST_PROXY:c}-{_LAST_PROXY:c}]")

_SPACED_LETTER = regex.compile(SPACED_LETTER)
_WIDE = regex.compile(rf"[{CJK}{WIDE_PUNCTUATION}]")


def is_spaced_letter(character: str) -> bool:
    """Return whether this is a word character of a script that puts spaces between words."""
    return bool(_SPACED_LETTER.match(character))


@lru_cache(maxsize=1 << 14)
def script_of_letter(letter: str) -> str:
    """Return the first word of its name: LATIN, CYRILLIC, CJK, or MODIFIER for ʼ and the like."""
    return unicodedata.name(letter, "").partition(" ")[0]


def joins_closely(left: str, right: str) -> bool:
    """Return whether the script puts no space between these two sentences or lines."""
    return bool(_WIDE.match(left.rstrip("”’")[-1:]) and _WIDE.match(right.lstrip("“‘")[:1]))


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def is_prose(words: list[str]) -> bool:
    """Names and titles are rightly left untranslated. They have few words, or capitals on all."""
    words = list(filter(has_letters, words))
    return len(words) >= 3 and not all(word[0].isupper() for word in words)
