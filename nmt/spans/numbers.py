"""Notice a number whose value did not survive translation."""

import re
import unicodedata
from collections import Counter

import regex

from nmt.spans.marked import HOLE
from nmt.text.common_words import may_spell_a_number, names_a_month
from nmt.text.languages import locale_of
from nmt.text.scripts import SPACED_LETTER

_DIGITS = r"\d++(?:[.,:٫٬]\d++|['’ \xa0\u202f]\d{3}(?!\d))*+(?:[eE][-+]?\d++)?"
_SIGN = rf"(?<!{SPACED_LETTER}|[-–/%°.,)\]{HOLE}]|[\d%] )[-−–+±](?=\p{{Sc}}?\.?\d)"
_FRACTION = r"[¼-¾⅐-⅞]|(?<![\d/])[1-9]\d?[/⁄](?:[2-68]|16)(?![\d/])"
NUMBER = (
    r"(?=[-−–+±.\d¼-¾⅐-⅞])"  # a quick test, before the slow ones at each character
    rf"(?P<sign>{_SIGN})?(?(sign)\p{{Sc}}?)"
    rf"(?:(?P<fraction>{_FRACTION})|(?P<digits>(?:(?<![^\s(−-])\.)?{_DIGITS}))"
)
_NUMBER = regex.compile(NUMBER)
_HAS_NUMBER = re.compile(r"[\d¼-¾⅐-⅞]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:\D\d{2,3})*\D\d{3}")  # India groups by twos
_AM_PM = re.compile(r"(?i)(?<![a-z])[ap]\.? ?m\b")
_PM = re.compile(r"(?i)(?<![a-z])p\.? ?m\b")
_SELDOM_SPELLED = 3  # few write a number in words if it has this many digits other than 0
_MYRIADS = re.compile("[万萬億亿만억]")


def changed_numbers(
    source: str, translation: str, languages: tuple[str | None, str | None] = (None, None)
) -> list[str]:
    """Return the numbers of the source that the translation lacks.

    `1,000` written as `1.000` does not count as a change, and neither does an exact copy.
    """
    if not _HAS_NUMBER.search(source):
        return []
    written = list(_NUMBER.finditer(translation))
    copies = Counter(number[0] for number in written)
    numbers = []
    for number in _NUMBER.finditer(source):
        if copies[number[0]] > 0:
            copies[number[0]] -= 1
        else:
            numbers.append(number)
    if not numbers:
        return []
    unmatched = {number[0]: _values(number, languages[1]) for number in written}
    values = Counter(value for text in copies.elements() for value in unmatched[text])
    changed = []
    for number in numbers:
        own = _values(number, languages[0])
        if same := next((value for value in own if values[value] > 0), None):
            values[same] -= 1
        elif not _is_reformatted(number[0], own[0], +values, f"{source} {translation}"):
            changed.append(number[0])
    return changed


def added_numbers(
    source: str, translation: str, languages: tuple[str | None, str | None]
) -> list[str]:
    """Return the numbers of the translation that the source has neither in digits nor in words."""
    added = changed_numbers(translation, source, (languages[1], languages[0]))
    own = {number[0] for number in _NUMBER.finditer(source)} if added else set()
    added = [number for number in added if number not in own]
    if not added or any(sign.isnumeric() and sign.isalpha() for sign in source):  # as 五 is
        return []
    if may_spell_a_number(source, languages[0]):
        return [number for number in added if len(re.findall("[1-9]", number)) >= _SELDOM_SPELLED]
    if names_a_month(source, languages[0]):  # which some write as a number, or as part of a date
        return [number for number in added if number.isdecimal() and len(number) > 2]
    return added


def misread_numbers(
    source: str, translation: str, languages: tuple[str | None, str | None]
) -> list[str]:
    """Return the numbers that are copied, but mean something else there: 1,500 is 1.5 in German."""
    written = {number[0]: number for number in _NUMBER.finditer(translation)}
    return [
        number[0]
        for number in _NUMBER.finditer(source)
        if number[0] in written
        and {*_values(number, languages[0])}.isdisjoint(_values(written[number[0]], languages[1]))
    ]


def _is_reformatted(number: str, value: str, unmatched: Counter[str], both_texts: str) -> bool:
    """Return whether the translation has the number in another form.

    It may be part of a date or a score, converted between the 12-hour and 24-hour clocks, or
    counted in units of 10,000 as in Chinese, Japanese and Korean.
    """
    first, *rest = own = _fields(value)
    fields = Counter(field for other in unmatched.elements() for field in _fields(other))
    is_decimal = len(own) == 2 and ":" not in number and "/" not in number
    is_fraction = "/" in value and len(own) == 2
    joined = ":" not in number and any(len(_fields(other)) > 1 for other in unmatched)
    if not (is_decimal or is_fraction) and (rest or joined) and Counter(own) <= fields:
        return True
    if _AM_PM.search(both_texts) and first.isdigit() and len(first) <= 2:
        hours = {first}
        if first in ("0", "12") or _PM.search(both_texts):
            hours |= {str((int(first) + 12) % 24), str(int(first) + 12)}
        if hours & fields.keys() and all(field in fields or field == "0" for field in rest):
            return True
    digits = {other.replace(".", "").strip("0") for other in unmatched}
    return bool(_MYRIADS.search(both_texts)) and value.replace(".", "").strip("0") in digits


def _values(number: "regex.Match[str]", language: str | None) -> list[str]:
    """Return what a number may mean: -1100117.05 for −1,100,117.05 or -1 100 117,05; 3 for 03:00.

    Only a number such as 1.250 has two values, in a language whose decimal mark is not known.
    """
    sign = {"−": "-", "–": "-", "+": "", None: ""}.get(number["sign"], number["sign"])
    if "e" in (number["digits"] or "").lower():
        return [sign + number["digits"].lower().replace(",", ".")]
    if number["fraction"]:
        return [sign + unicodedata.normalize("NFKC", number["fraction"]).replace("⁄", "/")]
    text = "".join(str(unicodedata.decimal(c, c)) for c in number["digits"])
    marks = re.findall(r"\D", text)
    grouped = re.sub(r"\D", "", text)
    if _THOUSANDS.fullmatch(text) and len(set(marks)) == 1 and marks[0] not in ":٫":
        if len(marks) > 1 or marks[0] not in ".,":
            return [sign + grouped]
        decimal, known = sign + text.replace(",", "."), _decimal_mark(language)
        if known is None:
            return [sign + grouped, decimal]
        return [decimal if known == marks[0] else sign + grouped]
    whole, mark, fraction = text.rpartition(marks[-1]) if marks else (text, "", "")
    if mark and mark not in whole and _THOUSANDS.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    value = re.sub(r"\D", ".", f"{whole or 0}{mark}{fraction}")
    return [sign + re.sub(r"^0(?=\d(?!\d))|\.00$", "", value)]


def _fields(value: str) -> list[str]:
    return [field.lstrip("0") or "0" for field in re.split("[./]", value)]


def _decimal_mark(language: str | None) -> str | None:
    locale = locale_of(language)
    return locale.number_symbols["latn"]["decimal"] if locale else None
