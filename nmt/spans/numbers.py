"""Notice a number whose digits did not survive translation."""

import re
import unicodedata
from collections import Counter

from nmt.spans.marked import Marked

_NUMBER = re.compile(r"\d+(?:[.,:٫٬]\d+|['’ \xa0\u202f]\d{3}(?!\d))*")
_GROUPING = re.compile(r"\D(?=\d{3}(?!\d))")
_AM_PM = re.compile(r"(?i)(?<![a-z])[ap]\.? ?m\b")
_MYRIADS = re.compile("[万萬億亿만억]")


def changed_numbers(source: str, translation: str) -> list[str]:
    """Return the numbers of the source that the translation lacks.

    `1,000` written as `1.000` does not count as a change.
    """
    numbers = _NUMBER.findall(source)
    if not numbers:
        return []
    written = _NUMBER.findall(translation)
    values = Counter(map(_value, written))
    fields = Counter(field for number in written for field in _fields(number))
    changed = []
    for number in numbers:
        if values[_value(number)] > 0:
            values[_value(number)] -= 1
            fields.subtract(_fields(number))
        elif not _is_reformatted(number, +fields, written, f"{source} {translation}"):
            changed.append(number)
    return changed


def with_numbers_protected(text: Marked, numbers: list[str]) -> Marked:
    return text.protecting(n.span() for n in _NUMBER.finditer(text.text) if n[0] in numbers)


def _is_reformatted(
    number: str, unmatched: Counter[str], written: list[str], both_texts: str
) -> bool:
    """Return whether the translation has `number` in another form.

    It may be part of a date, converted between the 12-hour and 24-hour clocks, or counted in units
    of 10,000 as in Chinese, Japanese and Korean.
    """
    first, *rest = own = _fields(number)
    decimal = len(own) == 2 and ":" not in number
    dates = [other for other in written if len(_fields(other)) > 1 and _value(other).count(".")]
    if not decimal and (rest or dates) and Counter(own) <= unmatched:
        return True
    if _AM_PM.search(both_texts) and len(first) <= 2:
        hours = {str((int(first) + 12) % 24), str(int(first) + 12)}
        if hours & unmatched.keys() and all(field in unmatched or field == "0" for field in rest):
            return True
    digits = {_value(other).replace(".", "").strip("0") for other in written}
    return (
        bool(_MYRIADS.search(both_texts)) and _value(number).replace(".", "").strip("0") in digits
    )


def _value(number: str) -> str:
    """Return a number's normal form: 1100117.05 for 1,100,117.05 or 1 100 117,05; 3 for 03:00."""
    digits = "".join(str(unicodedata.decimal(c, ".")) for c in _GROUPING.sub("", number))
    return re.sub(r"^0(?=\d(?!\d))|\.00$", "", digits)


def _fields(number: str) -> list[str]:
    return [field.lstrip("0") or "0" for field in _value(number).split(".")]
