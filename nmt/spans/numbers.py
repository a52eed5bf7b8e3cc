"""Notice a number whose digits did not survive translation."""

import re
import unicodedata
from collections import Counter

from nmt.spans.marked import Marked

_NUMBER = re.compile(r"\d+(?:[.,:٫٬]\d+|['’ \xa0\u202f]\d{3}(?!\d))*")
_GROUPING = re.compile(r"\D(?=\d{3}(?!\d))")
_HALF_DAY = re.compile(r"(?i)(?<![a-z])[ap]\.? ?m\b")
_MYRIADS = re.compile("[万萬億亿만억]")


def changed_numbers(source: str, translation: str) -> list[str]:
    """Those of the source that the translation lacks. Separators may be the target language's."""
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
        elif not _rewritten(number, +fields, written, f"{source} {translation}"):
            changed.append(number)
    return changed


def with_numbers_protected(text: Marked, numbers: list[str]) -> Marked:
    return text.protecting(n.span() for n in _NUMBER.finditer(text.text) if n[0] in numbers)


def _rewritten(number: str, spare: Counter[str], written: list[str], both: str) -> bool:
    """Whether it is there as part of a date, on the other clock, or counted in myriads."""
    first, *rest = own = _fields(number)
    decimal = len(own) == 2 and ":" not in number
    dates = [other for other in written if len(_fields(other)) > 1 and _value(other).count(".")]
    if not decimal and (rest or dates) and Counter(own) <= spare:
        return True
    if _HALF_DAY.search(both) and len(first) <= 2:
        hours = {str((int(first) + 12) % 24), str(int(first) + 12)}
        if hours & spare.keys() and all(field in spare or field == "0" for field in rest):
            return True
    digits = {_value(other).replace(".", "").strip("0") for other in written}
    return bool(_MYRIADS.search(both)) and _value(number).replace(".", "").strip("0") in digits


def _value(number: str) -> str:
    """1100117.05 for both 1,100,117.05 and 1 100 117,05; and 3 for 03:00."""
    digits = "".join(str(unicodedata.decimal(c, ".")) for c in _GROUPING.sub("", number))
    return re.sub(r"^0(?=\d(?!\d))|\.00$", "", digits)


def _fields(number: str) -> list[str]:
    return [field.lstrip("0") or "0" for field in _value(number).split(".")]
