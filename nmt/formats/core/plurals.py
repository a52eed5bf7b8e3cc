"""A language's plural forms, and which of the source's forms each is best translated from."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache

from nmt.formats.core.source import Source
from nmt.spans import icu
from nmt.spans.marked import PLACEHOLDER, Marked, Role, Span
from nmt.spans.platforms import INTERVALS, MEDIAWIKI, PIPES
from nmt.spans.protection import protect
from nmt.text.faults import FaultKind
from nmt.text.languages import locale_of

CATEGORIES = "zero", "one", "two", "few", "many", "other"  # Unicode's
COUNTS = range(201)  # enough to tell the forms apart, but for those of fractions and millions

Forms = dict[str, set[int]]  # the counts that take each category

# Each level of nesting multiplies a message by the number of forms. Two levels of six fit.
_MOST_GROWTH, _MOST_LEVELS = 40, 12

_COUNT = re.compile(
    r"#|%L?n|%arg|%[^{]*[diu]|\{+ ?n ?\}+"
    r"|(?s:.*(?:(?<![a-z])(?:count(?![a-z])|num)|Count(?![a-z])|Num|COUNT).*)"
)
# "%s files" may well hold a count, but "%s has files" and "%s shared one file" do not.
_COUNTED_WORD = re.compile(r" (?!(?:ha[sd]|have|is|are|was|were|and|or|will|can|\w+ed)\b)\w")
_SPELLED_COUNT = re.compile(r"(?i)\b(?:one|an?|1)\b")
_BRANCH = re.compile(r"(?<![=\w])(=?\w++)\s*+\{$")
_PLURAL = re.compile(r"\{[^{},]++,\s*+(?i:(plural)|(selectordinal))\s*+,")
_ATTRIBUTE = re.compile(r'(?<=\w=)"[^"<]*+"')
_EXACT_COUNT = re.compile(r"(?<![$\d])\d{1,6}(?!\d)")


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
    """XLIFF's are elements."""
    found = (span.text for span in protect(text).spans if span.name == PLACEHOLDER)
    return {*re.findall(r"#|<(?:x|ph) ", text), *found}


def example_count(counts: Collection[int], all_forms: Iterable[Collection[int]]) -> str:
    """Return a number that makes a model choose this form, or nothing if it is for fractions."""
    if not counts:
        return ""
    # A language's only form is translated from the source's plural.
    is_singular = 1 in counts and sum(map(bool, all_forms)) > 1
    return "1" if is_singular else str(min({*counts} - {0, 1} or {*counts}))


def add_example(text: Marked, example: str) -> Marked:
    """Return the text with `example` for the model to see in the place of its count."""
    if not example:
        return text
    found = [
        (at, span)
        for at, span in zip(text.holes(), text.spans, strict=True)
        if span.name == PLACEHOLDER and span.role is Role.WORD
    ]
    counts = [span for _, span in found if _COUNT.fullmatch(span.text)]
    if len(counts) > 1:
        counts = [span for span in counts if re.fullmatch(r"\W*+count\W*+[a-z]?", span.text)]
    elif not counts and not (example == "1" and _SPELLED_COUNT.search(text.text)):
        counts = [span for at, span in found if _COUNTED_WORD.match(text.text, at + 1)]
    if len(counts) != 1:
        return text
    return text.replaced(lambda span: replace(span, example=example) if span is counts[0] else span)


def add_examples_to_branches(message: Marked, language: str | None) -> Marked:
    """Return the message with a number to show for the count in each branch of a plural."""
    if not any(span.role is Role.BREAK and not span.markup for span in message.spans):
        return message
    forms = forms_of(language) or forms_of("en")
    if message.syntax in (INTERVALS, MEDIAWIKI, PIPES):
        return _add_examples_by_position(message, forms)
    selections: list[tuple[str | None, str]] = []  # those open: a plural's argument, and example

    def changed(span: Span) -> Span:
        if span.role is not Role.BREAK:
            argument = span.text.strip("{ }").partition(",")[0]
            plurals = (each for each in reversed(selections[-_MOST_LEVELS:]) if each[0])
            example = next((number for name, number in plurals if argument in (name, "#")), "")
            return replace(span, example=example) if example and span.name == PLACEHOLDER else span
        if span.text.startswith("{"):
            is_plural = (found := _PLURAL.match(span.text)) and found[1]
            selections.append((span.text[1:].partition(",")[0].strip() if is_plural else None, ""))
        if selections and (branch := _BRANCH.search(span.text)):
            name, counts = selections[-1][0], forms.get(branch[1], ())
            number = branch[1][1:] if branch[1][0] == "=" else example_count(counts, forms.values())
            selections[-1] = name, number
            return replace(span, example=number) if name else span
        if selections and span.text.endswith("}"):
            selections.pop()
        return span

    return message.replaced(changed)


def _add_examples_by_position(message: Marked, forms: Forms) -> Marked:
    """A branch states its counts, as `[2,*]` does, or else has the next of the language's forms."""
    examples = [example_count(counts, forms.values()) for counts in forms.values() if counts]
    pipes = sum(span.text == "|" for span in message.spans)
    examples = examples if len(examples) == pipes + 1 else ["1", "2"] if pipes == 1 else []
    upcoming = iter(examples)
    example = next(upcoming, "") if message.syntax is PIPES else ""

    def changed(span: Span) -> Span:
        nonlocal example
        if span.role is Role.BREAK and not span.markup and span.text[0] != "<":
            if exact := _EXACT_COUNT.search(span.text):
                example = str(int(exact[0]) + ("]" + exact[0] in span.text))  # ]1,Inf[ lacks 1
            else:
                example = "" if "GENDER" in span.text.upper() else next(upcoming, "")
        elif not (span.name == PLACEHOLDER and _COUNT.fullmatch(span.text)):
            return span
        return replace(span, example=example)

    return message.replaced(changed)


def adapt_branches(source: Source, place: int, message: str, has_quoting: bool = True) -> str:
    """Return an ICU message in which each plural has the categories of the target language."""
    language, target = source.language, source.target_language
    is_plural = _PLURAL.search(message) and forms_of(target)
    if not is_plural:
        return message
    if not (edges := _selection_edges(message, has_quoting)):
        return message
    # For each selection that is open, its edges and the branches between them.
    levels: list[list[str]] = [[]]
    text, end, growth = [""], 0, 0
    for start, edge in edges:
        text[-1] += message[end:start]
        end = start + len(edge)
        if edge.startswith("{"):
            levels.append([edge])
            text.append("")
        elif edge.endswith("}"):
            parts = [*levels.pop(), text.pop(), edge]
            adapted = _selection(
                parts, lambda texts, ordinal: sources_of_forms(texts, language, target, ordinal)
            )
            text[-1] += adapted
            growth += len(adapted) - sum(map(len, parts))
        else:
            levels[-1] += [text.pop(), edge]
            text.append("")
        if len(levels) > _MOST_LEVELS or growth > _MOST_GROWTH * len(message):
            reason = "its plurals are nested too deep to be given the target's forms"
            source.warn(place, FaultKind.CHECK_BY_HAND, reason)
            return message
    return text[0] + message[end:]


def missing_branches(message: str, language: str | None) -> list[str]:
    """Return the categories that some whole number takes, and a plural in an ICU message lacks."""
    levels: list[list[str]] = []  # the edges of each selection that is open
    for _, edge in _selection_edges(message) if _PLURAL.search(message) else ():
        if edge.startswith("{"):
            levels.append([edge])
        elif not edge.endswith("}"):
            levels[-1].append(edge)
        elif kind := _PLURAL.match((edges := levels.pop())[0]):
            names = {name[1] for each in edges if (name := _BRANCH.search(each))}
            if missing := [
                category
                for category, counts in forms_of(language, bool(kind[2])).items()
                if category not in names and any(f"={count}" not in names for count in counts)
            ]:
                return missing
    return []


def _selection_edges(message: str, has_quoting: bool = True) -> list[tuple[int, str]]:
    """Return the syntax before, between and after an ICU message's branches, each at its place."""
    # The braces in a tag's attribute, as in Angular's equiv-text="{{ n }}", are not the message's.
    stretches = icu.parse(_ATTRIBUTE.sub(lambda found: "x" * len(found[0]), message), has_quoting)
    breaks = (each for each in stretches or () if each.role is Role.BREAK)
    return [(each.start, message[each.start : each.end]) for each in breaks]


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
