"""Compare a translation with its source, for what any translation must keep.

That is its numbers and their units, its codes, symbols and brackets, its names in another script,
and roughly its length.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import regex

from nmt.spans.codes import has_code, plain_codes
from nmt.spans.marked import ASIDE, HOLE, Marked, Role, Span, joined
from nmt.spans.names import find_names
from nmt.spans.numbers import NUMBER, added_numbers, changed_numbers
from nmt.spans.units import UNIT_SYMBOL, changed_units, has_unit_symbol
from nmt.text.common_words import is_written_in
from nmt.text.faults import Fault, FaultKind
from nmt.text.languages import script_of
from nmt.text.lengths import length_in_letters
from nmt.text.sentences import strong_pauses

_SYMBOL = regex.compile(
    r"(?V1)°[CF]\b|(?<=\d ?)[µμ]\p{Latin}|(?<![-=\d] ?)[<>~](?= ?\d)"
    rf"|[[\p{{Sc}}\p{{Sm}}\p{{So}}%‰٪％§]--[{HOLE}\ufffd−<>|~]](?<![+±](?=\d))"
)
_ONLY_WORDS = re.compile(r"[a-zA-Z0-9 ,.;:!?'\"()-]*")  # a quick test, which most sentences pass
_MAY_HAVE_FACTS = re.compile(r"[^a-zA-Z ,.;:!?'\"-]|[IVX]{2}")  # likewise
_DIGIT = re.compile(r"\d")
_ASIDE = regex.compile(rf"(?<![\w{HOLE}])(?:\([^()]++\)|\[[^\[\]]++\])(?!\w)")  # not "file(s)"
_OPENING_BRACKET, _CLOSING_BRACKET = regex.compile(r"(?![„‚])\p{Ps}"), regex.compile(r"\p{Pe}")
_ENDING = re.compile(r"(?:\.\.\.|…|:)$")
_COLON_IS_A_STOP = "hy", "am", "ti"  # as these languages are often typed
_STRAY_MARKS = ".", ",", "-", "–"
_FINAL_STOPS = " \xa0\u202f.…:：。!,;"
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
    rf"(?: ?[µμ]\p{{Latin}}++|[ -]?{UNIT_SYMBOL})?"
    rf"(?: ?[%‰\p{{Sc}}](?!\d)| ?°[CF]?\b|°)?"
    rf"|(?:(?!{HOLE})[\p{{S}}%‰٪％§])++"
    rf"|{_WORD.pattern}"
)


@dataclass(frozen=True)
class Comparison:
    languages: tuple[str | None, str | None]  # of the source and the target, without regions
    length_ratio: float  # see `expected_ratio`
    is_letter: Callable[[str], bool] = lambda _: False  # as + is in Wixarika

    def faults(self, source: str, translation: str) -> list[Fault]:
        """Return a fault for each thing that is wrong. One that is CHANGED can be copied over."""
        found: list[Fault] = []
        if _MAY_HAVE_FACTS.search(source):
            found += (Fault(FaultKind.CHANGED, each) for each in self.missing(source, translation))
            for quantity in changed_units(source, translation, self.languages):
                kind = FaultKind.CHANGED if has_unit_symbol(quantity) else FaultKind.UNIT_CHANGED
                found.append(Fault(kind, quantity))
        if not found and _DIGIT.search(translation):  # a changed number is not also a new one
            added = added_numbers(source, translation, self.languages)
            found += (Fault(FaultKind.NUMBER_ADDED, number) for number in added)
        if self.is_incomplete(source, translation):
            found.append(Fault(FaultKind.TOO_SHORT))
        language, target = self.languages
        if language != target and is_written_in(translation, language):
            found.append(Fault(FaultKind.SOURCE_LANGUAGE))
        return found

    def remove_final_colon(self, source: str) -> str:
        """A model that learnt from whole sentences goes on after one, with words of its own."""
        has_colon = source.endswith(":") and self.languages[0] not in _COLON_IS_A_STOP
        return source.rstrip(": \xa0\u202f") if has_colon else source

    def restore_edges(self, source: str, translation: str) -> str:
        """Return the translation, with no stray mark before it, and the source's ellipsis or colon.

        Some models begin with the dash of a parliament's minutes, or put a space before the stop.
        """
        if translation.startswith(_STRAY_MARKS) and source[:1].isalpha():
            translation = translation.lstrip("".join(_STRAY_MARKS) + " ")
        if translation.endswith(" .") and not source.endswith(" ."):
            translation = translation[:-2] + "."
        ending = _ENDING.search(source[-3:])
        if not ending or self.languages[0] in _COLON_IS_A_STOP:
            return translation
        mark, core = ending[0], translation.rstrip(_FINAL_STOPS)
        if not core or translation.endswith((":", "：") if mark == ":" else (mark, "…")):
            return translation
        if mark == ":":
            mark = {"fr": "\xa0:", "zh": "：", "ja": "："}.get(self.languages[1] or "", mark)
        elif translation.endswith(" ..."):  # as a memory may have taught it
            mark = " " + mark
        return core + mark

    def missing(self, source: str, translation: str) -> list[str]:
        """Return the source's numbers, codes, symbols, brackets and foreign names that are lost."""
        codes = plain_codes(source, self.is_letter)
        found = [code[0] for code in codes if not has_code(translation, code)]
        found += changed_numbers(source, translation, self.languages)
        if ("(" in source or "[" in source) and (asides := _ASIDE.findall(source)):
            pairs = min(len(b.findall(translation)) for b in (_OPENING_BRACKET, _CLOSING_BRACKET))
            found += (aside[0] + aside[-1] for aside in asides if pairs < len(asides))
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
        if shortfall <= 0.05 + 0.8 * spread:
            return False
        if _lacks_an_end(source, translation):
            return True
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
    text = text.protecting(name.span() for name in find_names(text.text) if name[0] in missing)
    text = text.protecting(code.span() for code in plain_codes(text.text) if code[0] in missing)
    pieces = _PIECE.finditer(text.text)
    text = text.protecting(piece.span() for piece in pieces if _holds(piece[0], missing))
    return _turn_brackets_into_tags(text) if {"()", "[]"} & {*missing} else text


def _turn_brackets_into_tags(text: Marked) -> Marked:
    """Like tags, they are then hidden from the model, and put round their words' translation."""
    edges = ((aside.start(), aside.end() - 1) for aside in _ASIDE.finditer(text.text))
    parts = text.cut([place for edge in edges for at in edge for place in (at, at + 1)])
    parts[1::2] = [
        Marked(HOLE, (Span(part.text, Role.OPEN if part.text in "([" else Role.CLOSE, ASIDE),))
        for part in parts[1::2]
    ]
    return joined(parts)


def _holds(piece: str, missing: list[str]) -> bool:
    if piece[0].isalpha() and (piece.isascii() or not _SYMBOL.search(piece)):
        return piece in missing
    parts = [*_SYMBOL.findall(piece), *changed_numbers(piece, "")]
    quantities = tuple(filter(has_unit_symbol, missing))
    return piece.endswith(quantities) or any(part in missing for part in parts)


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
