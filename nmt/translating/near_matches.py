"""Use a stored translation for a sentence that differs from its source only in what can be copied.

That is a number, a name, a placeholder, case, or the final punctuation.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby, pairwise

import regex

from nmt.text.languages import base_language, locale_of
from nmt.text.normalisation import is_in_capitals, to_capitals
from nmt.text.scripts import joins_closely

_NUMBER = regex.compile(r"(?<![\p{Ll}\p{Lu}\d])\d++(?:[.,:]\d++)*+")
_POINTED = regex.compile(r"\d++\.\d++")
_ACRONYM = regex.compile(r"\b\p{Lu}{2,3}\b")
_CAPITALISED = regex.compile(r"(?<![\p{Ll}\p{Lu}\d])\p{Lu}[\p{Ll}\p{Lu}\p{M}]++(?!\d)")
_LOWER_CASE = regex.compile(r"\b\p{Ll}++\b")
_FINAL_MARKS = " \xa0\u202f.!?:…。！？：؟।"
_NAME = "\0"  # stands for a name in an outline
_MOST_ALIKE = 8  # sentences that are kept for one outline
_CAPITAL_NOUNS = "de", "lb"
# These open a sentence as a name does, and a small memory may not show that they are none.
_NO_NAMES = """
    he she it we you they this that these those there here who what which one someone somebody
    something anyone anybody anything everyone everybody everything nobody nothing none all both
    each some mum mom dad mother father god
"""
# Interfaces give these capitals, and a small vocabulary may not show that they are common.
_INTERFACE_WORD = regex.compile(
    r"(?:cancel|delete|edit|save|submit|apply|undo|redo|paste|copy|print|search|export|import|retry"
    r"|upload|download|update|install|settings|preference|profile|account|folder|privacy|browse"
    r"|\w{3,}(?:tion|sion|ment|ness|ity))s?"
)
_WIDE_MARKS = str.maketrans(".!?:", "。！？：")
_NARROW_MARKS = str.maketrans("。！？：؟।", ".!?:?.")


class NearMatches:
    def __init__(self, targets: Mapping[str, str], languages: Sequence[str | None]) -> None:
        """`targets` has each translation by its source, which has holes for its spans."""
        self._targets = targets
        self._source_language, self._target_language = (c and base_language(c) for c in languages)
        self._sources: defaultdict[str, list[tuple[str, Sequence[str]]]] = defaultdict(list)
        self._times_kept: Counter[str] = Counter()  # less the times that the word was translated
        for source, target in targets.items():
            words = {*_CAPITALISED.findall(source)}
            kept = {word for word in words if word in target and _offsets(word, target)}
            self._times_kept.update(kept)
            self._times_kept.subtract(words - kept)
            for outline, names in _outlines(source, kept):
                alike = self._sources[outline]
                alike[:] = [(source, names), *alike[: _MOST_ALIKE - 1]]

    def adapted(
        self, text: str, is_common: Callable[[str], bool]
    ) -> Iterator[tuple[str, Callable[[str], str | None]]]:
        """Yield each stored source that is like `text`, and what carries the difference over.

        `is_common` says whether a word in lower case is an everyday word, and so no name.
        """
        words = {word for word in _CAPITALISED.findall(text) if self._is_name(word, is_common)}
        for outline, names in _outlines(text, words):
            for source, own in self._sources.get(outline, ()):
                renamed = list(zip(own, names, strict=True))
                yield source, partial(self._carry_differences, source, text, renamed)

    def _carry_differences(
        self, source: str, text: str, renamed: list[tuple[str, str]], target: str
    ) -> str | None:
        numbers = list(zip(_NUMBER.findall(source), _NUMBER.findall(text), strict=True))
        # Only a stored number with a point shows whether 3.2 is a fraction or a section.
        if any(old.isdigit() and _POINTED.fullmatch(new) for old, new in numbers):
            return None
        changes = [*renamed, *(self._localise_numbers(old, new, target) for old, new in numbers)]
        if not all(self._take_same_plural(*change) for change in changes):
            return None
        result = _replace_items(target, changes)
        result = result and self._match_case(result, source, text, renamed)
        return result and self._match_ending(result, _ending(source), _ending(text))

    def _is_name(self, word: str, is_common: Callable[[str], bool]) -> bool:
        if word in self._times_kept:
            return self._times_kept[word] > 0
        lower = word.lower()
        if self._source_language in _CAPITAL_NOUNS or lower in _NO_NAMES.split():
            return False
        if _INTERFACE_WORD.fullmatch(lower):
            return False
        return not (word in self._translated_names or lower in self._words or is_common(lower))

    @cached_property
    def _words(self) -> set[str]:
        return {word for source in self._targets for word in _LOWER_CASE.findall(source)}

    @cached_property
    def _translated_names(self) -> set[str]:
        """Countries, languages, months and days have capitals, but differ between languages."""
        if not (locale := locale_of(self._source_language or "en")):
            return set()
        months, days = (names["format"]["wide"] for names in (locale.months, locale.days))
        lists = locale.territories, locale.languages, months, days
        return {word for names in lists for name in names.values() for word in name.split()}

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
        if not old[0].isdigit():
            return True
        locale = locale_of(self._target_language) or locale_of("en")
        counts = (int(each[-9:]) if each.isdecimal() else 0.5 for each in (old, new))
        return locale is not None and len({*map(locale.plural_form, counts)}) == 1

    def _match_case(
        self, target: str, source: str, text: str, renamed: list[tuple[str, str]]
    ) -> str | None:
        if is_in_capitals(text) and not is_in_capitals(source):
            return to_capitals(target, self._target_language)
        if is_in_capitals(source) and not is_in_capitals(text):
            return None  # which words need a capital has been lost
        if {*_ACRONYM.findall(source)} != {*_ACRONYM.findall(text)} and not is_in_capitals(text):
            return None  # "US" is not "us"
        first = regex.search(r"\p{L}++", target)
        if not first or any(text.startswith(new) for _, new in renamed):
            return target
        word = first[0]
        if text[:1].isupper() and source[:1].islower():
            word = to_capitals(word[0], self._target_language) + word[1:]
        elif text[:1].islower() and source[:1].isupper() and word.istitle():
            is_noun_or_name = self._target_language in _CAPITAL_NOUNS or self._times_kept[word] > 0
            word = word if is_noun_or_name else word.lower()
        return target[: first.start()] + word + target[first.end() :]

    def _match_ending(self, target: str, old: str, new: str) -> str | None:
        if old == new:
            return target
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


def _outlines(text: str, names: set[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Yield the text without what may differ: with no name left out, with each, and with all."""
    plain = _NUMBER.sub("0", text.rstrip(_FINAL_MARKS).lstrip("¿¡"))
    yield plain.lower(), ()
    if not names or is_in_capitals(text):
        return
    places: list[list[int]] = []
    for word in _CAPITALISED.finditer(plain):
        if word[0] in names and places and plain[places[-1][1] : word.start()] in (" ", "-"):
            places[-1][1] = word.end()
        elif word[0] in names:
            places.append([*word.span()])
    singles = [[place] for place in places[:_MOST_ALIKE]] if len(places) > 1 else []
    for chosen in [*singles, places]:
        edges = [0, *(edge for place in chosen for edge in place), len(plain)]
        parts = [plain[start:end] for start, end in pairwise(edges)]
        yield _NAME.join(parts[::2]).lower(), parts[1::2]


def _offsets(item: str, text: str) -> list[int]:
    """Return each offset at which a number or a name stands whole in the text."""
    kind = _NUMBER if item[0].isdigit() else _CAPITALISED
    words = [found.span() for found in kind.finditer(text)]
    ends = {end for _, end in words}
    return [
        start for start, _ in words if text.startswith(item, start) and start + len(item) in ends
    ]


def _replace_items(target: str, changes: list[tuple[str, str]]) -> str | None:
    """Return None unless each item stands in the target as often as in the source."""
    edits = []
    for old, group in groupby(sorted(changes), key=lambda change: change[0]):
        new = [each for _, each in group]
        if {*new} == {old}:
            continue
        places = _offsets(old, target)
        if len({*new}) > 1 or len(places) != len(new):
            return None
        edits += [(place, old, new[0]) for place in places]
    for place, old, new_item in sorted(edits, reverse=True):
        target = target[:place] + new_item + target[place + len(old) :]
    return target


def _ending(text: str) -> str:
    return text[len(text.rstrip(_FINAL_MARKS)) :].strip().translate(_NARROW_MARKS)
