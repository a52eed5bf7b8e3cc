"""Plural forms that are told apart by their position, in gettext's order, and not by a name."""

import re
from collections.abc import Iterator
from functools import cache

from nmt.formats.catalogues.po_header import NumberedForms, plural_forms
from nmt.formats.core.edits import Edit
from nmt.formats.core.plurals import example_count
from nmt.formats.core.source import Source
from nmt.formats.core.tree import Node, Siblings
from nmt.text.languages import base_language

_PLURAL = "_plural"
_TWO_FORMS = re.compile(r"(?P<one>[^|{\[\]][^|]*+)\|(?! *+[{\[\]])(?P<other>[^|]++)")
_COUNT = re.compile(r":count\b|%count%")


def adapt_pipes(message: str, target: str | None) -> str:
    """Give Laravel's or Symfony's `apple|:count apples` as many forms as the target has."""
    found = _TWO_FORMS.fullmatch(message) if "|" in message else None
    if not (found and target and _COUNT.search(found["other"])):
        return message
    singular, plural, forms = found["one"], found["other"], _forms(target)
    if len(forms) == 2:
        return message
    return "|".join(singular if _is_singular(each, forms, singular) else plural for each in forms)


def suffix_edits(source: Source, group: Node) -> Iterator[Edit]:
    """Add `key_0`, `key_1` and so on, which older i18next reads unless a language has two forms."""
    siblings, keys = Siblings(source.text, group), {node.key for node in group.children or ()}
    for index, singular, plural in _pairs(group) if source.target_language else ():
        forms = _i18next_forms(source.target_language)
        for number, counts in enumerate(forms if len(forms) != 2 else ()):
            assert singular.value
            assert plural.value
            if f"{singular.key}_{number}" not in keys:
                value = singular.value
                value = value if _is_singular(counts, forms, value.text) else plural.value
                before, _, after = source.text[plural.start : plural.value.start].rpartition(
                    _PLURAL
                )
                written = f"{before}_{number}{after}{source.text[value.start : value.end]}"
                yield siblings.inserted_before(index, written)


def suffix_examples(source: Source, group: Node) -> Iterator[tuple[str, str]]:
    """Yield the key of each form of such a message, with a count that takes it."""
    for _, singular, plural in _pairs(group):
        yield from ((str(singular.key), "1"), (str(plural.key), "2"))
        forms = _i18next_forms(source.target_language)
        for number, counts in enumerate(forms):
            yield f"{singular.key}_{number}", example_count(counts, forms)


def _pairs(group: Node) -> Iterator[tuple[int, Node, Node]]:
    """Yield each `key` and `key_plural`, after the index of the latter."""
    messages = {node.key: node for node in group.children or () if node.value}
    for index, node in enumerate(group.children or ()):
        if node.value and isinstance(node.key, str) and node.key.endswith(_PLURAL):
            singular = messages.get(node.key.removesuffix(_PLURAL))
            yield from [(index, singular, node)] if singular else []


def _is_singular(counts: set[int], forms: NumberedForms, singular: str) -> bool:
    """Russian's first form is also for 21, so "One file" will not do for it."""
    return counts == {1} or (1 in counts and len(forms) > 1 and "count" in singular)


@cache
def _forms(language: str | None) -> NumberedForms:
    return plural_forms({"language": (language or "").replace("-", "_")})


def _i18next_forms(language: str | None) -> NumberedForms:
    forms = _forms(language)
    is_slovene = language and base_language(language) == "sl"  # whose last form comes first there
    return [forms[-1], *forms[:-1]] if is_slovene else forms
