"""Compare a translation with its source, for what any translation must keep.

That is its numbers, its symbols, its names in another script, and roughly its length.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import regex

from nmt.spans.marked import HOLE, Marked
from nmt.spans.numbers import NUMBER, changed_numbers
from nmt.text.languages import script_of
from nmt.text.lengths import length_in_letters
from nmt.text.sentences import strong_pauses

_SYMBOL = regex.compile(
    r"(?V1)\b[A-Z](?:\+\+|#)|°[CF]\b|(?<=\d ?)[µμ]\p{Latin}|(?<![-=\d] ?)[<>~](?= ?\d)"
    rf"|[[\p{{Sc}}\p{{Sm}}\p{{So}}%‰٪％§]--[{HOLE}\ufffd−<>|~]](?<![+±](?=\d))"
)
_ONLY_WORDS = re.compile(r"[a-zA-Z0-9 ,.;:!?'\"()-]*")  # a quick test, which most sentences pass
_SAME_SYMBOL = str.maketrans("٪％＄￥￡μ", "%%$¥£µ")
_CURRENCIES = {"$": "USD", "£": "GBP", "€": "EUR", "¥": "JPY CNY", "₹": "INR", "₽": "RUB"}
_UNITS = {"%": "concentr-percent", "‰": "concentr-permille", "°": "angle-degree"}
_UNITS |= {"°c": "temperature-celsius", "°f": "temperature-fahrenheit"}
_STEM = 4  # letters; "Dollars" and "доллара" begin as their names do

_WORD = regex.compile(r"\p{Latin}[\p{Latin}\p{M}]*+|(?:(?!\p{Latin})[\p{L}\p{M}])++")
_FIRST_OTHER_SCRIPT = "\u0370"
_OTHER_LETTER = regex.compile(r"(?V1)[\p{L}--\p{Latin}\p{Common}]")
_LATIN_NAME = regex.compile(r"(?=\p{Latin})\p{Ll}?\p{Lu}")
_CLAUSE_MARK = regex.compile(r"[,;:،、，；：]\D")
_CAPITAL = regex.compile(r"\W{0,3}\p{Lu}")
_OPEN_END = regex.compile(r"(?r)(?![\p{Thai}\p{Lao}])[\w,]")  # those two write no stop
_CLOSING_STOP = regex.compile(r"(?r)[\p{STerm}…]\W{0,3}")

# What is hidden from the model and copied as one piece: -$20, 555-0123, 2021-03-04 or 50 %.
_PIECE = regex.compile(
    rf"(?:[<>~] ?)?[\p{{Sc}}%§]?(?:{NUMBER})(?:[-–/:x×]?(?:{NUMBER}))*+"
    r"(?: ?[µμ]\p{Latin}++)?"
    rf"(?: ?[%‰\p{{Sc}}](?!\d)| ?°[CF]?\b|°)?"
    rf"|\b[A-Z](?:\+\+|#)|(?:(?!{HOLE})[\p{{S}}%‰٪％§])++"
    rf"|{_WORD.pattern}"
)


@dataclass(frozen=True)
class Comparison:
    languages: tuple[str | None, str | None]  # of the source and the target, without regions
    length_ratio: float  # see `expected_ratio`
    is_letter: Callable[[str], bool] = lambda _: False  # as + is in Wixarika

    def missing(self, source: str, translation: str) -> list[str]:
        """Return the source's numbers, symbols and foreign names that the translation lacks."""
        found = changed_numbers(source, translation, self.languages)
        if not _ONLY_WORDS.fullmatch(source) and _SYMBOL.search(source):
            found += self._missing_symbols(source, translation)
        if not source.isascii():
            written = translation.casefold()
            names = _foreign_names(source, self.languages[0])
            found += (name for name in names if name.casefold() not in written)
        return list(dict.fromkeys(found))

    def is_incomplete(self, source: str, translation: str) -> bool:
        """Return whether the translation is so short that it probably leaves something out.

        Less of a shortfall is enough if a sentence's or a clause's mark has gone too.
        """
        expected = self.length_ratio * length_in_letters(source)
        # The spread of lengths grows with the root of the length (Gale and Church, 1993).
        shortfall = 1 - length_in_letters(translation) / expected
        spread = 1 / math.sqrt(expected)
        if shortfall < spread / 2:
            return False
        if _lacks_an_end(source, translation):
            return shortfall > 0.05 + 0.8 * spread
        lacks_clause = len(_CLAUSE_MARK.findall(translation)) < len(_CLAUSE_MARK.findall(source))
        return shortfall > (0.12 if lacks_clause else 0.18) + 1.4 * spread

    def _missing_symbols(self, source: str, translation: str) -> Iterator[str]:
        written = translation.translate(_SAME_SYMBOL).lower().replace("° ", "°").replace("℃", "°c")
        for symbol in _SYMBOL.findall(source):
            plain = symbol.translate(_SAME_SYMBOL).lower()
            if plain in written or self.is_letter(symbol):
                continue
            if not any(word in written for word in _words_for(plain, self.languages[1])):
                yield symbol


def _lacks_an_end(source: str, translation: str) -> bool:
    """Return whether the translation lacks a sentence's opening capital, or one of its stops."""
    return bool(
        len(strong_pauses(translation)) < len(strong_pauses(source))
        or (_CLOSING_STOP.match(source) and _OPEN_END.match(translation))
        or (_CAPITAL.match(source) and translation[:1].islower())
    )


def protect_words(text: Marked, missing: list[str]) -> Marked:
    """Return `text` with a span for each piece that holds something that went missing."""
    pieces = _PIECE.finditer(text.text)
    return text.protecting(piece.span() for piece in pieces if _holds(piece[0], missing))


def _holds(piece: str, missing: list[str]) -> bool:
    if piece[0].isalpha() and not _SYMBOL.search(piece):
        return piece in missing
    parts = [*_SYMBOL.findall(piece), *changed_numbers(piece, "")]
    return any(part in missing for part in parts)


@lru_cache
def _words_for(symbol: str, language: str | None) -> list[str]:
    """Return how the words begin that a translation may write for a symbol: "proz" for %."""
    from babel import UnknownLocaleError
    from babel.numbers import get_currency_name
    from babel.units import format_unit

    codes = _CURRENCIES.get(symbol, "").split()
    try:
        names = [get_currency_name(code, 2, language or "en") for code in codes]
        if symbol in _UNITS:
            names.append(format_unit(2, _UNITS[symbol], "long", locale=language or "en"))
    except (UnknownLocaleError, ValueError):
        names = []
    words = [word for name in names for word in _WORD.findall(name) if length_in_letters(word) > 3]
    return [word.casefold()[:_STEM] for word in [*codes, *words]]


def _foreign_names(source: str, language: str | None) -> list[str]:
    """Return the names in another script than the sentence's, such as NASA in 我在NASA工作."""
    if max(source) < _FIRST_OTHER_SCRIPT or not _OTHER_LETTER.search(source):
        return []
    words = _WORD.findall(source)
    others = [word for word in words if _OTHER_LETTER.match(word)]
    script = _usual_script(language)
    mostly_latin = length_in_letters("".join(others)) < length_in_letters("".join(words)) / 2
    if script == "Latn":
        return others if mostly_latin else []
    return [word for word in words if _LATIN_NAME.match(word)] if script or not mostly_latin else []


@lru_cache
def _usual_script(language: str | None) -> str | None:
    return script_of(language) if language else None
