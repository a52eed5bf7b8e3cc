"""Tell, with no record, that a translation was probably made from another source."""

import re

from nmt.spans.marked import LINK, PLACEHOLDER, Marked, Span
from nmt.spans.numbers import changed_numbers
from nmt.spans.protection import placeholders

_LINK = re.compile(r"""(?:https?://|mailto:)[^\s<>"'“”„«»()\\]*[\w/]""")
_ARGUMENT = re.compile(r"[%{$](?!.*[{,]$).")  # and not a tag, or the edge of a plural's branch
_SELECTOR = re.compile(r"\{\s*+(\w++)\s*+,\s*+(?:plural|select|selectordinal)\b")
_COUNT = re.compile(r"%[^{]*[diun]|.*(?i:count|num).*|\W+n\W+")
_LARGEST_IN_WORDS = 12


def disagreement(source: Marked, target: Marked, may_spell_count: bool = False) -> str:
    """Say how the two differ in their placeholders, links or numbers; or return nothing."""
    own, other = source.render(), target.render()

    def arguments(text: str) -> set[str]:
        found = {each for each in placeholders(text, own, source.syntax) if _ARGUMENT.match(each)}
        found |= {f"{{{name}}}" for name in _SELECTOR.findall(text)}
        return {each for each in found if not (may_spell_count and _COUNT.fullmatch(each))}

    if differing := arguments(own) ^ arguments(other):
        return f"has other placeholders than its source ({', '.join(sorted(differing))})"
    if differing := {*_LINK.findall(own)} ^ {*_LINK.findall(other)}:
        return f"has other links than its source ({', '.join(sorted(differing))})"
    own, other = _prose(source), _prose(target)
    lacking, added = changed_numbers(own, other), changed_numbers(other, own)
    # Languages differ in which small numbers they spell out, so one alone says nothing.
    is_large = (
        not n.isdecimal() or len(n) > 2 or int(n) > _LARGEST_IN_WORDS for n in lacking + added
    )
    if (lacking and added) or any(is_large):
        return f"has other numbers than its source ({', '.join(lacking + added)})"
    return ""


def _prose(text: Marked) -> str:
    def shown(span: Span) -> str:
        is_syntax = span.markup or span.hidden or span.name in (LINK, PLACEHOLDER)
        return " " if is_syntax or span.text.endswith("{") else span.text

    return text.replaced(shown).text
