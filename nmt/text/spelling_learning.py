"""Learn a language's `Spelling` from a sample of a corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import get_args

import regex

from nmt.text.look_alikes import (
    APOSTROPHES,
    FAMILIES,
    HOMOGLYPHS,
    PALOCHKAS,
    SIGN_APOSTROPHES,
    TURNED_APOSTROPHES,
)
from nmt.text.normalisation import decomposed
from nmt.text.scripts import UNSPACED, WORD, script_of_letter
from nmt.text.spelling import SIGNS, STOPS, Position, Spelling, restore_signs, word_key
from nmt.text.variants import FORM, Usage, group_forms

SAMPLE_CHARACTERS = 1_000_000  # of one language
_LONGEST_LINE = 2000  # characters that are read

# What makes a sign a letter.
_FEWEST_WORDS = 5  # different ones that have it
_LEAST_RATE = 0.003  # of all the words of the text; also for the usual form of a family
_ENOUGH, _PLAIN_RATE = 30, 0.05  # a short text needs either, since a few codes pass the least rate
_LEAST_SHARE_IN_WORDS = 0.5  # of a digit or symbol, against those in numbers and codes
_LEAST_POSITION_SHARE = 0.02  # with less, it is only a slip there
# An apostrophe that joins words has one of a few on one side: l'eau, qu'il, it's, we'll.
_CLITICS, _CLITIC_SHARE = 10, 0.8
_LEAST_AT_EDGES = 0.25  # or else many stand first or last, as an elision's seldom does
_MOST_WORDS_KEPT = 500

_POSITIONS: list[Position] = list(get_args(Position))
_NOT_PROSE = regex.compile(r"(?<!\S)(?=\S*?(?:[%$_\\{}<>\[\]]|--|\w[./]\w))\S++")
_UNSPACED, _WORD = regex.compile(f"[{UNSPACED}]"), regex.compile(WORD)
_ANY_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")

Line = tuple[str, str]  # a text in the language, and its translation


def learn_spelling(lines: Sequence[Line], is_known: Callable[[str], bool] = bool) -> Spelling:
    """A form that `is_known` to a model is the usual one, before any that it does not know."""
    sample = _sample(lines)
    text = "\n".join(line for line, _ in sample)
    if not (script := _main_script(text)):
        return Spelling()
    size = len(text.split())
    signs = _letter_signs(sample, script, size)
    usual = _usual_letters(sample, Spelling(script, {}, signs), size, is_known)
    apostrophes, usages = _usual_apostrophes(sample, script, is_known)
    for form, usage in usages.items():
        is_letter = _is_a_letter(usage, size) or form not in SIGNS
        for each in SIGN_APOSTROPHES:
            if apostrophes.get(each) == form or (each == form and is_letter):
                signs[each] = _usual_positions(usage) if is_letter else ["middle"]
    usual |= apostrophes
    for sign in usual.keys() & {*SIGNS} - signs.keys():
        signs[sign] = ["middle"] if sign in STOPS else ["middle", "end"]
    variants = defaultdict(list)
    for variant, form in usual.items():
        variants[form].append(variant)
    listed = {form: " ".join(each) for form, each in variants.items()}
    spelling = Spelling(script, listed, dict(sorted(signs.items())))
    return replace(spelling, words=" ".join(_words_like_punctuation(sample, spelling)))


def _sample(lines: Sequence[Line]) -> list[Line]:
    """Return lines from all over the corpus, without the words that a program would read."""
    probe = lines[:: 1 + len(lines) // 1000]
    size = len(lines) * sum(len(line) for line, _ in probe) / max(len(probe), 1)
    chosen = dict.fromkeys(lines[:: 1 + int(size / SAMPLE_CHARACTERS)])
    return [(_prose(line[:_LONGEST_LINE]), other[:_LONGEST_LINE]) for line, other in chosen]


def _prose(line: str) -> str:
    return decomposed(_NOT_PROSE.sub(" ", line))


def _main_script(text: str) -> str:
    """Return "" for a script without spaces, which has no words to judge a letter by."""
    letters = Counter(filter(str.isalpha, text[:: 1 + len(text) // 20_000]))
    scripts: Counter[str] = Counter()
    for letter, count in letters.items():
        scripts["" if _UNSPACED.match(letter) else script_of_letter(letter)] += count
    scripts[""] *= 3  # each says as much as a few letters
    return scripts.most_common(1)[0][0] if letters else ""


def _letter_signs(sample: list[Line], script: str, size: int) -> dict[str, list[Position]]:
    """Return the digits and symbols that serve as letters, with the positions that they take."""
    tokens = Counter(token for line, _ in sample for token in line.split())
    signed = {token: count for token, count in tokens.items() if not token.isalpha()}
    found: dict[str, list[Position]] = {}
    for sign in SIGNS.removeprefix(SIGN_APOSTROPHES):
        # Tones are written with several digits in a row, as in ka35.
        together = "0123456789" if sign.isdecimal() else sign
        anywhere = Spelling(script, {}, dict.fromkeys(together, _POSITIONS))
        usage, total = Usage(), 0
        for token, count in signed.items():
            if sign in token:
                total += count * token.count(sign)
                for each in anywhere.occurrences(token):
                    if token[each.at] == sign and _is_like_a_word(token, each.at):
                        usage.add(each.word, each.position, count)
        # A number before a word is an ordinal or an amount: 2nd, 5km.
        inner = usage.total - usage.positions["start"]
        is_mostly = sign in STOPS or usage.total >= _LEAST_SHARE_IN_WORDS * total
        if len(usage.words) >= _FEWEST_WORDS and inner >= _least_count(size) and is_mostly:
            found[sign] = _usual_positions(usage) if sign not in STOPS else _POSITIONS
    return found


def _least_count(size: int) -> float:
    return max(_LEAST_RATE * size, min(_PLAIN_RATE * size, _ENOUGH))


def _is_like_a_word(token: str, at: int) -> bool:
    """A code has capitals, and a sentence's own stop has no letter or comma after it."""
    letters, after = "".join(filter(str.isalpha, token)), token[at + 1 : at + 3]
    if token[at] in STOPS and not (after[:1].islower() or after in (".", ",")):
        return False
    return letters[1:].islower() or letters.islower()


def _usual_positions(usage: Usage) -> list[Position]:
    least = _LEAST_POSITION_SHARE * usage.total
    return [each for each in _POSITIONS if each == "middle" or usage.positions[each] >= least]


def _is_a_letter(apostrophe: Usage, size: int) -> bool:
    if len(apostrophe.words) < _FEWEST_WORDS or apostrophe.total < _least_count(size):
        return False
    if apostrophe.positions["middle"] <= (1 - _LEAST_AT_EDGES) * apostrophe.total:
        return True
    sides: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for word, count in apostrophe.words.items():
        sides[0][word.partition(FORM)[0]] += count
        sides[1][word.rpartition(FORM)[2]] += count
    before, after = ({part for part, _ in side.most_common(_CLITICS)} for side in sides)
    joining = sum(
        count
        for word, count in apostrophe.words.items()
        if word.partition(FORM)[0] in before or word.rpartition(FORM)[2] in after
    )
    return joining < _CLITIC_SHARE * apostrophe.total


def _usual_apostrophes(
    sample: list[Line], script: str, is_known: Callable[[str], bool]
) -> tuple[dict[str, str], dict[str, Usage]]:
    """Return the usual form of each variant, and how each usual form is used, with its variants."""
    anywhere = Spelling(script, {}, dict.fromkeys(SIGN_APOSTROPHES, _POSITIONS))
    usages: defaultdict[str, Usage] = defaultdict(Usage)
    for line, translation in sample:
        if _ANY_APOSTROPHE.search(line):
            for form, word, position in _apostrophes_in(line, anywhere):
                usages[form].add(word, position, translation=translation)
    # An opening mark whose quotation ends on another line is all that some forms ever are.
    seen = {form: usage for form, usage in usages.items() if not _only_opens(form, usages)}
    groups = group_forms(seen, is_known) or {"'": []}
    usual = {variant: form for form, variants in groups.items() for variant in variants}
    for form in APOSTROPHES:
        if form not in usual and form not in groups:
            is_turned = form in TURNED_APOSTROPHES
            alike = [each for each in groups if (each in TURNED_APOSTROPHES) == is_turned]
            usual[form] = (alike or list(groups))[0]
    if "ꞌ" in groups:  # which alone has a capital
        usual.pop("Ꞌ", None)
    return usual, {
        form: Usage.joined(usages[each] for each in (form, *variants))
        for form, variants in groups.items()
    }


def _only_opens(form: str, usages: dict[str, Usage]) -> bool:
    own = usages[form]
    others = (usage.words for each, usage in usages.items() if each != form)
    is_shared = any(not own.words.keys().isdisjoint(words) for words in others)
    return form in SIGNS and own.positions["start"] == own.total and not is_shared


def _apostrophes_in(line: str, anywhere: Spelling) -> Iterator[tuple[str, str, Position]]:
    """Yield each apostrophe that is no quotation mark, with its word and its position there."""
    for word in _WORD.findall(anywhere.read(line)):
        if word.isascii():
            continue
        word = restore_signs(word)
        first, last = len(word) - len(word.lstrip(APOSTROPHES)), len(word.rstrip(APOSTROPHES))
        for found in _ANY_APOSTROPHE.finditer(word) if first < last else ():
            at = found.start()
            position: Position = "start" if at < first else "middle" if at < last else "end"
            yield found[0].lower(), word_key(word).replace("'", FORM), position


def _usual_letters(
    sample: list[Line], signs: Spelling, size: int, is_known: Callable[[str], bool]
) -> dict[str, str]:
    """Return the usual form of each variant, in the families of letters that the corpus has."""
    words = _OwnWords(sample, signs)
    usual: dict[str, str] = {}
    for family in FAMILIES:
        forms = [form for form in family if form not in SIGNS or form in signs.signs]
        found = words.usual_forms(forms, max(_LEAST_RATE * size, 2), is_known)
        # Any keyboard has a colon for the mark of length; but a+b is a sum, unless + is a letter.
        for sign in sorted({*family} - {*forms, "+"}) if found else ():
            found[sign] = next(iter(found.values()))
        usual |= found | dict(_capitals(found))
    for family in HOMOGLYPHS:
        usual |= words.usual_forms(family, 1, is_known)
    if signs.script == "CYRILLIC" and words.count_inner(PALOCHKAS) >= _LEAST_RATE * size:
        usual = {variant: form for variant, form in usual.items() if variant not in PALOCHKAS}
        usual |= words.usual_forms(PALOCHKAS, 1, is_known)
    return usual


def _capitals(usual: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Greek capitals are not like their small letters: that of η is an H."""
    for variant, form in usual.items():
        is_greek = "GREEK" in (script_of_letter(variant[0]), script_of_letter(form[0]))
        if variant.upper() != variant and not is_greek:
            yield variant.upper(), form.upper()


class _OwnWords:
    """The words of the sample that are in its language's script."""

    def __init__(self, sample: list[Line], signs: Spelling) -> None:
        self._script, by_token = signs.script, defaultdict[str, list[str]](list)
        for line, translation in sample:
            for token in line.split():
                by_token[token].append(translation)
        self._translations = defaultdict[str, list[str]](list)  # of each line that has the word
        for token, translations in by_token.items():
            for word in [token] if token.isalpha() else _WORD.findall(signs.read(token)):
                if self._is_own(word):
                    self._translations[restore_signs(word)] += translations
        self._all = " ".join(self._translations)

    def usual_forms(
        self, family: Sequence[str], least: float, is_known: Callable[[str], bool]
    ) -> dict[str, str]:
        """Return the usual form of each variant; nothing if fewer than `least` words have one."""
        present = [form for form in family if form in self._all]
        if len(present) == 1 and least == 1:  # most homoglyphs, whose words need not be read
            is_own = script_of_letter(present[0]) == self._script
            return {form: present[0] for form in family if form != present[0] and is_own}
        usages = {form: self._usage(form) for form in present}
        if sum(usage.total for usage in usages.values()) < least:
            return {}
        groups = group_forms(usages, is_known, by_position=True)
        usual = {variant: form for form, variants in groups.items() for variant in variants}
        return {form: next(iter(groups)) for form in family if form not in present} | usual

    def count_inner(self, forms: Iterable[str]) -> int:
        """Count the words that have one of the forms after a small letter."""
        inner = regex.compile(rf"(?![a-z])\p{{Ll}}[{''.join(forms)}]")
        return sum(len(each) for word, each in self._translations.items() if inner.search(word))

    def _usage(self, form: str) -> Usage:
        usage = Usage()
        for word, translations in self._translations.items():
            if (at := word.find(form)) >= 0:
                position: Position = "end" if word.endswith(form) else "middle" if at else "start"
                for translation in translations:
                    usage.add(word.replace(form, FORM).lower(), position, translation=translation)
        return usage

    def _is_own(self, word: str) -> bool:
        if word.isascii():
            return self._script == "LATIN"
        scripts = [script_of_letter(each) for each in word if each.isalpha()]
        return 2 * scripts.count(self._script) >= len(scripts) - scripts.count("MODIFIER") > 0


def _words_like_punctuation(sample: list[Line], spelling: Spelling) -> list[str]:
    """Return the commonest words that begin or end with a letter that looks like punctuation."""
    doubtful = [
        sign
        for sign, positions in spelling.signs.items()
        if sign in SIGN_APOSTROPHES + STOPS and positions != ["middle"]
    ]
    words: Counter[str] = Counter()
    for line, _ in sample if doubtful else ():
        signs = (each for each in spelling.occurrences(line) if line[each.at] in doubtful)
        words.update(each.word for each in signs if each.position != "middle")
    # A usual form that Unicode counts as a letter leaves no sign to find its words by.
    letters = tuple(form for form in spelling.variants if form in APOSTROPHES and form.isalpha())
    for line, _ in sample if letters else ():
        edged = (w for w in _WORD.findall(line) if w.startswith(letters) or w.endswith(letters))
        words.update(map(word_key, edged))
    return sorted(word for word, _ in words.most_common(_MOST_WORDS_KEPT))
