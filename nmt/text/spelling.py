"""How a corpus spells a language: the usual form of each letter, and the signs that are letters.

`Spelling.read` puts a *proxy* in the place of each sign that serves as a letter. A proxy is a
letter to Unicode, so whatever looks for words, numbers or codes needs to know nothing of this.
`restore_signs` undoes it, wherever text goes on to a model or a person.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import regex

from nmt.text.look_alikes import APOSTROPHES, SIGN_APOSTROPHES
from nmt.text.normalisation import composed, decomposed
from nmt.text.scripts import FIRST_PROXY, PROXY, UNSPACED, script_of_letter

Position = Literal["start", "middle", "end"]  # in a word

STOPS = "?!:"  # at the end of a word, these may be punctuation even where they are letters
SIGNS = SIGN_APOSTROPHES + STOPS + "0123456789+@=#|^~·꞉¹²³⁴⁵"  # all that may serve as letters
_PROXIES = {sign: chr(FIRST_PROXY + index) for index, sign in enumerate(SIGNS)}
_TO_SIGNS = str.maketrans({proxy: sign for sign, proxy in _PROXIES.items()})
_ONE_APOSTROPHE = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))

READ_WORD = regex.compile(rf"(?:[^\W{UNSPACED}]|[{SIGN_APOSTROPHES}])++")
_LETTERS = regex.compile(r"(?s)\p{L}(?:.*[\p{L}\p{M}])?")
_NUMBER = r"\d++(?:[.,:]\d++)++|\d{3,}+|(?<!\w)\d++(?=(?:[b-df-hj-np-tv-xzA-Z]{1,3}|am)\b)"
_CODE_SIGN = regex.compile(r"(?V1)[[\p{Sc}\p{Sm}%@#\\^{}]--[<>]]")
_SENTENCE_GOES_ON = regex.compile(r"[.,;:?!]| \p{Ll}")
_QUOTATION_MARK = regex.compile(
    rf"(?<![\w{SIGN_APOSTROPHES}])(?P<opening>[‚{SIGN_APOSTROPHES}])(?=\w|(?<![.,;:!?…].)\S)"
    rf"|(?<=\S)[{SIGN_APOSTROPHES}](?![\w{SIGN_APOSTROPHES}])"
)
_CLOSED_BY = {"'": "'", "‘": "’", "‚": "‘’", "’": "’", "`": "`´'", "´": "´`", "′": "′"}
_MOST_MARKS_QUOTED = 40  # which bounds the search for a closing mark
_SURELY, _PERHAPS = 2, 1  # a quotation mark


class Occurrence(NamedTuple):
    """A sign that serves as a letter, or as a form of one."""

    at: int
    position: Position
    word: str  # as `word_key` has it


@dataclass(frozen=True)
class Spelling:
    script: str = ""  # as `script_of_letter` names it. Words in other scripts are left alone
    variants: dict[str, str] = field(default_factory=dict)  # by the usual form, between spaces
    # Where in a word each sign is a part of it. One that is not a variant is a letter.
    signs: dict[str, list[Position]] = field(default_factory=dict)
    # Common words whose first or last letter could be taken for punctuation.
    words: str = ""

    def __post_init__(self) -> None:
        if not {*self.signs} <= {*SIGNS}:
            raise ValueError("a spelling names a sign that cannot be a letter")

    def __bool__(self) -> bool:
        return bool(self.variants or self.signs)

    @cached_property
    def usual_forms(self) -> dict[str, str]:
        """By variant. Accents are separate characters here."""
        return {each: usual for usual, forms in self.variants.items() for each in forms.split()}

    @cached_property
    def letters(self) -> list[str]:
        """The signs that serve as letters."""
        return [sign for sign in self.signs if sign not in self.usual_forms]

    @cached_property
    def without_variants(self) -> "Spelling":
        """A spelling that only reads signs as letters, so that `restore_signs` undoes it all."""
        return replace(self, variants={}, signs={sign: self.signs[sign] for sign in self.letters})

    def read(self, text: str) -> str:
        """Return the text with each letter in its usual form, and a proxy for each sign."""
        if not self.may_have_variant(text):
            return self._with_proxies(text) if self._any_sign.search(text) else text
        pieces, end = list[str](), 0
        for start, stop, word in self.read_words(text):
            pieces += text[end:start], word
            end = stop
        return "".join([*pieces, text[end:]])

    def may_change(self, text: str) -> bool:
        """A quick test, which most sentences of most languages fail."""
        return bool(self._any_sign.search(text)) or self.may_have_variant(text)

    def may_have_variant(self, text: str) -> bool:
        return bool(self._any_variant.search(decomposed(text)))

    def read_words(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start and the end of each word, and the word as `read` gives it."""
        text = self._with_proxies(text)
        for run in re.finditer(r"\S+", text):
            # What has a sign that is no letter is some program's, and must stay as it is.
            is_code = _CODE_SIGN.search(run[0])
            for word in READ_WORD.finditer(text, *run.span()):
                if is_code:
                    yield *word.span(), word[0].translate(self._variant_proxies)
                else:
                    yield *word.span(), self._usual_word(word[0])

    def variants_in(self, text: str) -> Iterator[str]:
        """Yield a variant for each time that `read` replaces one."""
        if self.may_have_variant(text):
            with_proxies = self._with_proxies(text)
            for start, end, word in self.read_words(text):
                if restore_signs(word) != text[start:end]:
                    found = self._variant.findall(decomposed(with_proxies[start:end]))
                    yield from map(restore_signs, found)

    def occurrences(self, text: str) -> Iterator[Occurrence]:
        """Yield the signs that are parts of words, and not of numbers or of punctuation."""
        if not self._any_sign.search(text):
            return
        text = self._number.sub(lambda number: " " * len(number[0]), text)
        words = [word for word in self._signed_word.finditer(text) if self._is_own(word[0])]
        signs = [each for word in words for each in _signs_of(word, self._any_sign)]
        has_edges = any(
            each.position != "middle" and text[each.at] in SIGN_APOSTROPHES for each in signs
        )
        quotes = self._quotation_marks(text, {each.at: each for each in signs}) if has_edges else ()
        yield from (each for each in signs if each.at not in quotes and self._fits(each, text))

    def _fits(self, sign: Occurrence, text: str) -> bool:
        form = text[sign.at]
        if sign.position == "end" and form in SIGN_APOSTROPHES:  # and it closes no quotation
            return True
        if sign.position == "end" and form in STOPS and "end" in self.signs[form]:
            return bool(_SENTENCE_GOES_ON.match(text, sign.at + 1)) or (
                sign.word in self._words and text[sign.at - 1] not in STOPS
            )
        return sign.position in self.signs[form]

    def _quotation_marks(self, text: str, signs: dict[int, Occurrence]) -> set[int]:
        """Return the offsets of the marks that pair up, unless both are likelier to be letters."""
        marks = list(_QUOTATION_MARK.finditer(text))
        openings = [index for index, mark in enumerate(marks) if mark["opening"]]

        def certainty(index: int) -> int:
            sign = signs.get(marks[index].start())
            if not sign or sign.position not in (positions := self.signs[marks[index][0]]):
                return _SURELY
            word = sign.word if "start" in positions else sign.word.lstrip("'")
            return 0 if word in self._words else _PERHAPS

        paired: set[int] = set()
        for opening in sorted(openings, key=lambda index: (certainty(index), index), reverse=True):
            closings = []
            for index in range(opening + 1, min(opening + _MOST_MARKS_QUOTED, len(marks))):
                if marks[index][0] == marks[opening][0] and index in paired:
                    break
                if not marks[index]["opening"] and marks[index][0] in _CLOSED_BY[marks[opening][0]]:
                    closings += [] if index in paired else [index]
            closing = max(closings, key=certainty, default=None)
            if closing is not None and certainty(opening) + certainty(closing) >= _SURELY:
                paired |= {opening, closing}
        return {marks[index].start() for index in paired}

    def _with_proxies(self, text: str) -> str:
        characters = list(text)
        for sign in self.occurrences(text):
            characters[sign.at] = _PROXIES[text[sign.at]]
        return "".join(characters)

    def _usual_word(self, word: str) -> str:
        parts = decomposed(word)
        if not self._variant.search(parts):
            return word
        usual = self._variant.sub(lambda found: self._replacements[found[0]], parts)
        others = (each for each in self._variant.sub("", parts) if each.isalpha())
        scripts = {*map(script_of_letter, others)} - {"MODIFIER"}
        if self.script in scripts:  # but for a name such as "iPhoneом", which is in two scripts
            is_own = scripts <= {self.script} | self._borrowed_scripts
        else:  # "ε" may be ɛ, but the Russian "с" is no c
            is_own = not scripts and (self._is_own(word) or _has_rare_latin_letter(usual))
        return composed(usual) if is_own else word.translate(self._variant_proxies)

    def _is_own(self, word: str) -> bool:
        return any(each.isalpha() and script_of_letter(each) == self.script for each in word)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.words.split())

    @cached_property
    def _replacements(self) -> dict[str, str]:
        """As `usual_forms`, for a text that has proxies."""
        proxies = {sign: _PROXIES[sign] for sign in self.signs}
        forms = self.usual_forms.items()
        return {proxies.get(each, each): proxies.get(usual, usual) for each, usual in forms}

    @cached_property
    def _variant_proxies(self) -> dict[int, str]:
        return {ord(_PROXIES[sign]): sign for sign in self.signs if sign not in self.letters}

    @cached_property
    def _borrowed_scripts(self) -> set[str]:
        return {script_of_letter(usual[0]) for usual in self.variants}

    @cached_property
    def _variant(self) -> re.Pattern[str]:
        # A yeh that carries a hamza is another letter, and has only one form.
        return re.compile(f"(?:{_any_of(list(self._replacements))})(?!\u0654)")

    @cached_property
    def _any_variant(self) -> re.Pattern[str]:
        # The last character of a variant is its rarest, and one class is quick to scan for.
        return re.compile(_any_of([each[-1] for each in self.usual_forms]))

    @cached_property
    def _any_sign(self) -> re.Pattern[str]:
        return re.compile(_any_of(list(self.signs)))

    @cached_property
    def _signed_word(self) -> "regex.Pattern[str]":
        part = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}]|{self._any_sign.pattern})"
        return regex.compile(rf"(?<!{part})(?=[\p{{L}}\p{{M}}]*+{self._any_sign.pattern}){part}++")

    @cached_property
    def _number(self) -> "regex.Pattern[str]":
        other_digit = rf"(?!{self._any_sign.pattern})\d"
        return regex.compile(rf"(?=\d)(?:{_NUMBER}|(?=\d?{other_digit})\d++)")


def restore_signs(text: str) -> str:
    return text if text.isascii() or not PROXY.search(text) else text.translate(_TO_SIGNS)


@lru_cache(maxsize=1 << 14)
def word_key(word: str) -> str:
    """Return what a word's spellings have in common, as far as its apostrophes go."""
    return composed(word).lower().translate(_ONE_APOSTROPHE)


def _signs_of(word: "regex.Match[str]", sign: re.Pattern[str]) -> Iterator[Occurrence]:
    key, letters = word_key(word[0]), _LETTERS.search(word[0])
    assert letters
    for at in (found.start() for found in sign.finditer(word[0])):
        position: Position = (
            "start" if at < letters.start() else "middle" if at < letters.end() else "end"
        )
        yield Occurrence(word.start() + at, position, key)


def _any_of(forms: list[str]) -> str:
    longer = [re.escape(form) for form in sorted(forms, key=len, reverse=True) if len(form) > 1]
    single = "".join(re.escape(form) for form in dict.fromkeys(forms) if len(form) == 1)
    return "|".join([*longer, f"[{single}]" if single else "(?!)"])


def _has_rare_latin_letter(word: str) -> bool:
    return any(not each.isascii() and script_of_letter(each) == "LATIN" for each in word)
