"""A language's plural forms, and which of the source's forms each is best translated from."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache

from nmt.spans import icu
from nmt.spans.marked import PLACEHOLDER, Marked, Role, Span
from nmt.spans.protection import protect
from nmt.text.languages import locale_of

CATEGORIES = "zero", "one", "two", "few", "many", "other"  # Unicode's
COUNTS = range(201)  # enough to tell the forms apart, but for those of fractions and millions

Forms = dict[str, set[int]]  # the counts that take each category

_COUNT = re.compile(r"#|%L?n|%[^{]*[diu]|.*(?i:count|num).*|\{+ ?n ?\}+")
_BRANCH = re.compile(r"(=?\w+)\s*+\{$")
_PLURAL = re.compile(r"\{[^{},]++,\s*+(?i:(plural)|(selectordinal))\s*+,")


@cache
def forms_of(language: str | None, is_ordinal: bool = False) -> Forms:
    """Return the language's forms in Unicode's order, or none if they are unknown."""
    if not (locale := locale_of(language)):
        return {}
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    counts = defaultdict(set)
    for count in COUNTS:
        counts[rule(count)].add(count)
    return {name: counts[name] for name in CATEGORIES if name in {*rule.tags, "other"}}


def sources_of_forms(
    texts: Mapping[str, str], language: str | None, target: str | None, is_ordinal: bool = False
) -> dict[str, str]:
    """Return, for each category that the target needs, the one among `texts` to translate."""
    own = forms_of(language, is_ordinal) or forms_of("en", is_ordinal)
    chosen = {}
    for category, counts in forms_of(target, is_ordinal).items():
        count = 1 if category == "one" else min(counts - {0, 1} or counts or {100})
        form = next(name for name, each in own.items() if count in each)
        # Russian's `one` is also for 21, so "One file" will not do for it, though "%d file" will.
        usable = form in texts and not is_ordinal
        if usable and counts != {count}:
            usable = _placeholders(texts[form]) >= _placeholders(texts["other"])
        chosen[category] = form if usable else "other"
    # Rails and i18next use `zero` for 0 in every language.
    if "zero" in texts and forms_of(target, is_ordinal).get("zero", {0}) == {0}:
        return {"zero": ""} | chosen | {"zero": "zero"}
    return chosen


def _placeholders(text: str) -> set[str]:
    return {*re.findall("#", text), *(s.text for s in protect(text).spans if s.name == PLACEHOLDER)}


def example_count(counts: Collection[int], all_forms: Iterable[Collection[int]]) -> str:
    """Return a number that makes a model choose this form, in a language with several plurals."""
    has_several = sum(map(bool, all_forms)) > 2
    return str(min({*counts} - {0} or {0})) if has_several and counts and 1 not in counts else ""


def add_example(text: Marked, example: str) -> Marked:
    """Return the text with `example` for the model to see in the place of its count."""
    found = [span for span in text.spans if span.name == PLACEHOLDER and span.role is Role.WORD]
    counts = [span for span in found if _COUNT.fullmatch(span.text)] or found
    if not example or len(counts) != 1:
        return text
    return text.replaced(lambda span: replace(span, example=example) if span is counts[0] else span)


def add_examples_to_branches(message: Marked, language: str | None) -> Marked:
    """Return the message with a number to show for the count in each branch of an ICU plural."""
    forms, example = forms_of(language), ""

    def changed(span: Span) -> Span:
        nonlocal example
        if span.role is Role.BREAK and (branch := _BRANCH.search(span.text)):
            example = example_count(forms.get(branch[1], ()), forms.values())
        is_count = span.name == PLACEHOLDER and _COUNT.fullmatch(span.text)
        return replace(span, example=example) if is_count else span

    is_plural = any((found := _PLURAL.match(span.text)) and found[1] for span in message.spans)
    return message.replaced(changed) if is_plural and forms else message


def adapt_branches(message: str, language: str | None, target: str | None) -> str:
    """Return an ICU message in which each plural has the categories of the target language."""
    stretches = icu.parse(message) if _PLURAL.search(message) and forms_of(target) else None
    if not stretches:
        return message
    # For each selection that is open, its edges and the branches between them.
    levels: list[list[str]] = [[]]
    text, end = [""], 0
    for stretch in (each for each in stretches if each.role is Role.BREAK):
        edge = message[stretch.start : stretch.end]
        text[-1] += message[end : stretch.start]
        end = stretch.end
        if edge.startswith("{"):
            levels.append([edge])
            text.append("")
            continue
        levels[-1] += [text.pop(), edge]
        if edge.endswith("}"):
            text[-1] += _selection(
                levels.pop(),
                lambda texts, ordinal: sources_of_forms(texts, language, target, ordinal),
            )
        else:
            text.append("")
    return text[0] + message[end:]


def _selection(parts: list[str], choose: Callable[[dict[str, str], bool], dict[str, str]]) -> str:
    """`parts` has the edges of one selection, with a branch between each two."""
    kind, names = _PLURAL.match(parts[0]), [_BRANCH.search(edge) for edge in parts[:-1:2]]
    branches = {name[1]: text for name, text in zip(names, parts[1::2], strict=True) if name}
    if not (kind and names[0] and "other" in branches):
        return "".join(parts)
    chosen = choose(branches, bool(kind[2]))
    wanted = {name: text for name, text in branches.items() if name not in CATEGORIES}
    if "=1" in wanted and "one" not in branches and len(chosen) <= 2:
        chosen.pop("one", None)
    wanted |= {category: branches[form] for category, form in chosen.items()}
    if wanted == branches:
        return "".join(parts)
    gap = " " if names[0][0].endswith(" {") else ""
    inner = "} ".join(f"{name}{gap}{{{text}" for name, text in wanted.items())
    return parts[0][: names[0].start()] + inner + parts[-1]
