"""Use a stored translation for a sentence that differs from its source only in what can be copied.

That is a number, a placeholder, the opening capital, or the final punctuation. A name is not, since
it may have another gender, or be no name. Nor is other case, which tells MB from Mb.
"""

from collections.abc import Sequence
from itertools import groupby

import regex

from nmt.text.languages import locale_of
from nmt.text.normalisation import is_in_capitals, to_capitals
from nmt.text.scripts import joins_closely

_NUMBER = regex.compile(r"(?<![\p{Ll}\p{Lu}\d])\d++(?:[.,:]\d++)*+")
_POINTED = regex.compile(r"\d++\.\d++")
# An ending that follows the sound of its number, as in Turkish 3'te and 5'te, but 6'da.
_NUMBER_ENDING = regex.compile(r"['’:-]\p{Ll}")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+")
_CASE_MATTERS = regex.compile(r"\p{L}\p{Lu}|\d")  # as in mW and MW
_FINAL_MARKS = " \xa0\u202f.!?:…。！？：؟।"
_CAPITAL_NOUNS = "de", "lb"
_WIDE_MARKS = str.maketrans(".!?:", "。！？：")
_NARROW_MARKS = str.maketrans("。！？：؟।", ".!?:?.")


class NearMatches:
    def __init__(self, languages: Sequence[str | None]) -> None:
        self._source_language, self._target_language = languages

    def adapt(self, source: str, text: str, target: str) -> str | None:
        """Return `target`, which translates `source`, as it must be for `text`; or None.

        All three have holes for their spans, and the first two have the same outline but for case.
        """
        numbers = list(zip(_NUMBER.findall(source), _NUMBER.findall(text), strict=True))
        # Only a stored number with a point shows whether 3.2 is a fraction or a section.
        if any(old.isdigit() and _POINTED.fullmatch(new) for old, new in numbers):
            return None
        changes = [self._localise_numbers(old, new, target) for old, new in numbers]
        # The 8 of "5 Meilen (8 km)" was worked out from the old number.
        is_changed = any(old != new for old, new in changes)
        if is_changed and {*_NUMBER.findall(target)} - {old for old, _ in changes}:
            return None
        if not all(self._take_same_plural(*change) for change in changes):
            return None
        result = _replace_numbers(target, changes)
        result = result and self._match_case(result, outline(source), outline(text))
        return result and self._match_ending(result, _ending(source), _ending(text))

    def _localise_numbers(self, old: str, new: str, target: str) -> tuple[str, str]:
        """Return two numbers with the target's marks, unless it has the first with the source's."""
        locales = locale_of(self._source_language), locale_of(self._target_language)
        if not (locales[0] and locales[1]) or (not old.isdigit() and _offsets(old, target)):
            return old, new
        own, other = (locale.number_symbols["latn"] for locale in locales if locale)
        marks = {ord(own[mark]): other[mark] for mark in ("decimal", "group")}
        is_version = new.count(own["decimal"]) > 1
        return old.translate(marks), new if is_version else new.translate(marks)

    def _take_same_plural(self, old: str, new: str) -> bool:
        """After 2, Russian has another form than after 5."""
        locale = locale_of(self._target_language) or locale_of("en")
        counts = (int(each[-9:]) if each.isdecimal() else 0.5 for each in (old, new))
        return locale is not None and len({*map(locale.plural_form, counts)}) == 1

    def _match_case(self, target: str, source: str, text: str) -> str | None:
        if source == text:
            return target
        words, first = _WORD.findall(source), _WORD.search(target)
        if len(words) < 2 or not first:  # alone, "March" is not "march"
            return None
        if is_in_capitals(text) and not _CASE_MATTERS.search(source):
            return to_capitals(target, self._target_language)
        if source[1:] != text[1:] or _CASE_MATTERS.search(words[0]):
            return None
        word = first[0]
        if text[0].isupper() and word.islower():
            word = to_capitals(word[0], self._target_language) + word[1:]
        elif text[0].islower() and word.istitle():
            is_noun_or_name = self._target_language in _CAPITAL_NOUNS or word in words
            word = word if is_noun_or_name else word.lower()
        return target[: first.start()] + word + target[first.end() :]

    def _match_ending(self, target: str, old: str, new: str) -> str | None:
        if old == new:
            return target
        if "?" in old and "?" not in new:  # a question may have words or an order of its own
            return None
        body, language = target.rstrip(_FINAL_MARKS), self._target_language
        if language == "es":
            opening = {"?": "¿", "!": "¡"}.get(new[-1:], "")
            if {*body[1:]} & {*"¿¡"} or (opening and regex.search(r"[.!?] ", body)):
                return None
            body = opening + body.lstrip("¿¡")
        if joins_closely(body, body[-1:]) and new != "...":
            new = new.translate(_WIDE_MARKS)
        elif language == "fr" and new[:1] in ("!", "?", ":"):
            new = "\xa0" + new
        elif language in ("ar", "fa", "ur"):
            new = new.replace("?", "؟")
        elif language in ("hi", "bn", "ne") and new == ".":
            new = "।"
        return body + new


def outline(text: str) -> str:
    """Return the text without its numbers and its final punctuation."""
    return _NUMBER.sub("0", text.rstrip(_FINAL_MARKS).lstrip("¿¡"))


def _offsets(number: str, text: str) -> list[int]:
    return [found.start() for found in _NUMBER.finditer(text) if found[0] == number]


def _replace_numbers(target: str, changes: list[tuple[str, str]]) -> str | None:
    """Return None unless each number stands in the target as often as in the source."""
    edits = []
    for old, group in groupby(sorted(changes), key=lambda change: change[0]):
        new = [each for _, each in group]
        if {*new} == {old}:
            continue
        places = _offsets(old, target)
        if len({*new}) > 1 or len(places) != len(new):
            return None
        if any(_NUMBER_ENDING.match(target, place + len(old)) for place in places):
            return None
        edits += [(place, old, new[0]) for place in places]
    for place, old, number in sorted(edits, reverse=True):
        target = target[:place] + number + target[place + len(old) :]
    return target


def _ending(text: str) -> str:
    return text[len(text.rstrip(_FINAL_MARKS)) :].strip().translate(_NARROW_MARKS)
