"""Notice a number that has kept its value, but has lost or changed its unit or currency."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import regex

from nmt.text.languages import locale_of

# Unicode's names of the units, by their symbols. Such a symbol must not go missing.
_BY_SYMBOL = {
    "mm": "length-millimeter", "cm": "length-centimeter", "km": "length-kilometer",
    "mg": "mass-milligram", "g": "mass-gram", "kg": "mass-kilogram", "oz": "mass-ounce",
    "ml": "volume-milliliter", "mL": "volume-milliliter", "ms": "duration-millisecond",
    "kB": "digital-kilobyte", "KB": "digital-kilobyte", "MB": "digital-megabyte",
    "GB": "digital-gigabyte", "TB": "digital-terabyte", "Hz": "frequency-hertz",
    "kHz": "frequency-kilohertz", "MHz": "frequency-megahertz", "GHz": "frequency-gigahertz",
    "kW": "power-kilowatt", "MW": "power-megawatt", "kWh": "energy-kilowatt-hour",
    "mA": "electric-milliampere", "V": "electric-volt", "W": "power-watt", "px": "graphics-pixel",
    "Nm": "torque-newton-meter", "psi": "pressure-pound-force-per-square-inch",
    "mph": "speed-mile-per-hour", "ft": "length-foot", "lb": "mass-pound", "lbs": "mass-pound",
}  # fmt: skip
# A translation may do without these, as in "she is 20", but may not put another in their place.
_OTHERS = (
    *("length-meter", "length-mile", "length-yard", "length-inch", "area-acre", "area-hectare"),
    *("volume-liter", "volume-gallon", "duration-second", "duration-minute", "duration-hour"),
    *("duration-day", "duration-week", "duration-month", "duration-year"),
)
_CURRENCIES = {"USD": "$", "GBP": "£", "EUR": "€", "JPY": "¥", "INR": "₹", "RUB": "₽", "CHF": "CHF"}
_STEM = 5  # letters; "Kilometern" and "километров" begin as their names do

UNIT_SYMBOL = rf"(?:{'|'.join(_BY_SYMBOL)})(?![\p{{Latin}}\d'’])"
_DIGIT = re.compile(r"\d")
_QUANTITY = regex.compile(
    r"(?<![\p{Latin}\d])(?P<currency>\p{Sc})?(?P<number>\d++(?:[.,]\d++|\s\d{3}(?!\d))*+)"
    r"(?(currency)|[\s-]?(?P<unit>[\p{L}\p{M}]++|\p{Sc}))"
)
_ANY_SYMBOL = regex.compile(
    rf"(?<!\p{{L}})(?:{'|'.join(symbol for symbol in _BY_SYMBOL if symbol[1:])}"
    r"|[KMGT]iB|[kKMG](?:bit|bps)|dpi|°[CF]|(?<=\d\s?)(?:[ghlmsAVW]|min|pt))(?![\p{L}\d'’])"
)
_WORD = regex.compile(r"[\p{L}\p{M}]++")
_WORD_OR_SIGN = regex.compile(rf"{_WORD.pattern}|\p{{Sc}}")

Languages = tuple[str | None, str | None]


def changed_units(source: str, translation: str, languages: Languages) -> list[str]:
    """Return each quantity of the source, such as "7 miles", whose unit the translation lacks."""
    if not _DIGIT.search(source):
        return []
    changed = []
    for quantity in _QUANTITY.finditer(source):
        name = quantity["currency"] or quantity["unit"]
        units = _units_named(name, languages[0])
        if not units or (name not in _BY_SYMBOL and name in translation):
            continue
        written = [
            _units_named(other["currency"] or other["unit"], languages[1])
            for other in _QUANTITY.finditer(translation)
            if _digits(other) == _digits(quantity)
        ]
        if any(units & others for others in written):
            continue
        if any(written) or (name in _BY_SYMBOL and not _is_named(name, translation, languages[1])):
            changed.append(quantity[0])
    return changed


def counterpart(quantity: str, translation: str) -> str | None:
    """Return what the translation has with the same number: "5 g" for "5 mg"."""
    own = _QUANTITY.fullmatch(quantity)
    same = (
        each for each in _QUANTITY.finditer(translation) if own and _digits(each) == _digits(own)
    )
    return next((each[0] for each in same), None)


def swapped_units(source: str, translation: str, languages: Languages) -> tuple[str, str] | None:
    """Return a unit and the other that has taken its place, with or without a number."""
    texts = source, translation
    own, other = (
        {_BY_SYMBOL.get(s, s.replace("bps", "bit")): s for s in _ANY_SYMBOL.findall(text)}
        for text in texts
    )
    if (lost := own.keys() - other.keys()) and (gained := other.keys() - own.keys()):
        return own[min(lost)], other[min(gained)]
    own, other = map(_units_in, texts, languages)
    missing = (u for u in own if u not in other and not _is_spelled(u, translation, languages[1]))
    added = [u for u in other if u not in own and not _is_spelled(u, source, languages[0])]
    alike = ((a, b) for a in missing for b in added if a.rpartition("-")[0] == b.rpartition("-")[0])
    return next(((own[a], other[b]) for a, b in alike), None)


def _units_in(text: str, language: str | None) -> dict[str, str]:
    """Return the words and signs that name units, by those units."""
    words = (word for word in _WORD_OR_SIGN.findall(text) if len(word) > 1 or not word.isalpha())
    return {unit: word for word in words for unit in sorted(_units_named(word, language))}


def has_unit_symbol(quantity: str) -> bool:
    """Such a quantity can be copied into any language."""
    found = _QUANTITY.fullmatch(quantity)
    return bool(found and (found["currency"] or found["unit"] in _BY_SYMBOL))


def _digits(quantity: "regex.Match[str]") -> list[str]:
    return _DIGIT.findall(quantity["number"])


def _is_named(symbol: str, translation: str, language: str | None) -> bool:
    return _is_spelled(_BY_SYMBOL[symbol], translation, language)


def _is_spelled(unit: str, translation: str, language: str | None) -> bool:
    names, written = _names(language), translation.casefold()
    if not names:
        return True  # the language may have a word for it that Unicode does not know
    words = _WORD.findall(translation)
    if any(unit in _units_named(word, language) for word in words):
        return True
    # It may be part of a compound, or of a text without spaces.
    own = (name for name, units in names.items() if unit in units)
    return any(name[:_STEM] in written for name in own if len(name) > 3 or not name.isascii())


def _units_named(word: str, language: str | None) -> set[str]:
    if word in _BY_SYMBOL:
        return {_BY_SYMBOL[word]}
    if codes := {code for code, sign in _CURRENCIES.items() if word in (code, sign)}:
        return codes
    names, word = _names(language), word.casefold()
    forms = word, *(word[:-ending] for ending in (1, 2) if len(word) - ending >= _STEM - 1)
    return next((names[form] for form in forms if form in names), set())


@lru_cache
def _names(language: str | None) -> dict[str, set[str]]:
    """Return the units and currencies that each word of a language may name."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    for unit, name in _spelled_out(language):
        for word in _WORD.findall(name.casefold()):
            if len(word) > 2 or not word.isascii() or name.strip("0123456789 \xa0\u202f").istitle():
                names[word].add(unit)
    return dict(names)


def _spelled_out(language: str | None) -> Iterator[tuple[str, str]]:
    from babel.numbers import get_currency_name
    from babel.units import format_unit

    locale = locale_of(language)
    if not locale:
        return
    for count in 1, 2, 5:
        yield from ((code, get_currency_name(code, count, locale)) for code in _CURRENCIES)
        for unit in {*_BY_SYMBOL.values(), *_OTHERS}:
            for length in "long", "short":
                name = format_unit(count, unit, length, locale=locale)
                if len(_WORD.findall(name)) == 1:  # not the "per" of "miles per hour"
                    yield unit, name
    yield "speed-mile-per-hour", format_unit(2, "length-mile", "long", locale=locale)
