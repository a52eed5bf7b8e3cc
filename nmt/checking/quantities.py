"""Compare the numbers, units and currencies of a pair."""

import math
from collections.abc import Iterator

import regex

from nmt.checking.entries import quoted
from nmt.checking.placeholders import against
from nmt.formats.core.format import Languages
from nmt.spans.comparison import Comparison
from nmt.spans.marked import HOLE
from nmt.spans.numbers import added_numbers, changed_numbers, misread_numbers
from nmt.spans.units import changed_units, counterpart, swapped_units
from nmt.text.common_words import spells_number
from nmt.text.faults import Fault, FaultKind

_DIGIT = regex.compile(r"\d")
_MOSTLY_SPELLED = 3  # characters; in running text, such a number is often written in words
_ANY_COUNT = "987"  # stands for a placeholder, so that the unit after it is compared
_COUNTED = regex.compile(rf"{HOLE}(?= \p{{L}})")
# English units that a translator converts, and what one of each is in the metric ones.
_CONVERSIONS = {
    r"miles?|mph": (1.609,),
    r"yards?": (0.914,),
    r"foot|feet|ft": (0.305, 30.5),
    r"inch(?:es)?": (2.54, 25.4),
    r"pounds?|lbs?": (0.454, 454),
    r"ounces?|oz": (28.35,),
    r"acres?": (0.405,),
}
_METRIC = regex.compile(r"(?i)\b(?:[kcm]?m|k?g|ha)\b|m[eè]tr|meter|gram|kilo|he[ck]t")
_ROUNDING = 0.05


def _is_converted(source: str, target: str, lost: list[str], gained: list[str]) -> bool:
    """Return whether each number that is lost is there in metric units, as 40 miles in 64 km."""
    if not (lost and gained and _METRIC.search(target)):
        return False
    named = (
        each for words, each in _CONVERSIONS.items() if regex.search(rf"\b(?:{words})\b", source)
    )
    factors = [factor for each in named for factor in each]
    try:
        before = [float(number.replace(",", "")) for number in lost]
        after = [float(number.replace(",", ".")) for number in gained]
    except ValueError:
        return False
    return all(
        any(
            math.isclose(old * factor, new, rel_tol=_ROUNDING)
            for factor in factors
            for new in after
        )
        for old in before
    )


def differing_numbers(source: str, target: str, languages: Languages) -> Fault | None:
    """Return only what is surely wrong, as a corpus needs, whose translations may be free."""
    lost = changed_numbers(source, target, languages)
    gained = lost and changed_numbers(target, source, (languages[1], languages[0]))
    if _is_converted(source, target, lost, gained):
        return None
    if gained or any(len(number) > _MOSTLY_SPELLED for number in lost):
        return Fault(FaultKind.CHANGED, against(lost, gained))
    for quantity in changed_units(source, target, languages):
        if written := counterpart(quantity, target):
            return Fault(FaultKind.UNIT_CHANGED, against([quantity], [written]))
        is_lost = any(number in quantity for number in lost)
        kind = FaultKind.CHANGED if is_lost else FaultKind.UNIT_CHANGED
        return Fault(kind, against([quantity], []))
    return None


def quantity_faults(
    source: str, target: str, comparison: Comparison, has_fixed_count: bool
) -> Iterator[Fault]:
    """Yield the first fault of a delivered translation, which must keep every quantity."""
    languages = comparison.languages
    if fault := differing_numbers(source, target, languages):
        yield fault
        return
    changed = changed_numbers(source, target, languages)
    if changed and _is_converted(source, target, changed, changed_numbers(target, source)):
        return
    lost = [number for number in changed if not spells_number(target, number, languages[1])]
    added = added_numbers(source, target, languages) if _DIGIT.search(target) else []
    if has_fixed_count:  # "1 file" may be "%d Datei", and the reverse
        lost, added = (
            [each for each in side if each not in ("0", "1", "2")] for side in (lost, added)
        )
    counted = (_COUNTED.sub(_ANY_COUNT, text) for text in (source, target))
    with_counts = next(counted), next(counted)
    if lost or added:
        yield Fault(FaultKind.CHANGED, against(lost, added))
    elif misread := misread_numbers(source, target, languages):
        detail = f"{misread[0]} is copied, but that mark means something else in this language"
        yield Fault(FaultKind.CHANGED, detail)
    elif symbols := swapped_units(*with_counts, languages):
        yield Fault(FaultKind.UNIT_CHANGED, against(symbols[:1], symbols[1:]))
    elif units := changed_units(*with_counts, languages):
        sides = units[0], counterpart(units[0], with_counts[1]) or ""
        own, other = ([side.removeprefix(_ANY_COUNT)] for side in sides)
        yield Fault(FaultKind.UNIT_CHANGED, against(own, other))
    elif signs := [each for each in comparison.missing(source, target) if _is_quantity_sign(each)]:
        yield Fault(FaultKind.UNIT_CHANGED, f"the translation lacks {quoted(signs)}")


def _is_quantity_sign(text: str) -> bool:
    return bool(regex.fullmatch(r"[€£¥₹₽‰]|°[CF]", text))
