"""Parse the messages of ICU and of Java's MessageFormat, whose branches are text to translate.

{count, plural, one {# file} other {# files}}
{0,choice,0#no files|1#one file|1<{0} files}
"""

from dataclasses import dataclass, replace

import regex

from nmt.spans.marked import HOLE, Marked, Role, Span, joined
from nmt.text.scripts import has_letters

_MOST_COPIED = 5000  # characters, over all branches, of a sentence that is moved into them

_SPACE = rf"[\s{HOLE}]*+"  # a catalogue's line break is a span already
_NAME = rf"[^\s{{}},{HOLE}]++"
_ARGUMENT = rf"\{{{_SPACE}{_NAME}{_SPACE}"
_SELECTOR = rf"{_SPACE}(?:offset:{_SPACE}\d++{_SPACE})?[^\s{{}}{HOLE}]++{_SPACE}\{{"
_LIMIT = r"[^#<≤|{}]{1,30}+[#<≤]"

_SELECTION = regex.compile(
    rf"{_ARGUMENT},{_SPACE}(?i:plural|select|selectordinal){_SPACE},{_SELECTOR}"
)
_NEXT_BRANCH = regex.compile(rf"\}}{_SELECTOR}")
_END_OF_SELECTION = regex.compile(rf"\}}{_SPACE}\}}")
_CHOICE = regex.compile(rf"{_ARGUMENT},{_SPACE}choice{_SPACE},{_LIMIT}")
_NEXT_CHOICE = regex.compile(rf"\|{_LIMIT}")
_END_OF_CHOICE = regex.compile(r"\}")
_SIMPLE = regex.compile(rf"{_ARGUMENT}(?:,(?:'[^']*+'|[^{{}}']|\{{[^{{}}]*+\}})*+)?\}}")
_QUOTED = regex.compile(r"'(?:[^']|'')*+(?:'|\Z)")
_SPECIAL = regex.compile(r"''|[{}#|']")
_SENTENCE_SO_FAR = regex.compile(r"(?r)(?<=^|\p{STerm}\s).*?")
_REST_OF_SENTENCE = regex.compile(r".*?(?:\p{STerm}++(?=\s)|$)")
# What shows that a message which states no syntax is one of these.
_SIGNS = regex.compile(
    rf"{_ARGUMENT},{_SPACE}(?i:plural|select|selectordinal|choice){_SPACE},"
    r"|''\{[^{}]*+\}''(?!')|'[{}]++'"
)


@dataclass(frozen=True)
class Stretch:
    """A piece of syntax: an argument or quoted text (a word), or the edge of a branch (a break)."""

    start: int
    end: int
    role: Role


def looks_like_icu(text: str) -> bool:
    return ("{" in text or "}" in text) and bool(_SIGNS.search(text))


def has_choice(text: str) -> bool:
    return bool(_CHOICE.search(text))


def parse(text: str, has_quoting: bool = True) -> list[Stretch] | None:
    """Return the message's syntax in order, or None if the message is not valid."""
    text = text if has_quoting else text.replace("'", "’")
    found: list[Stretch] = []
    enclosing: list[regex.Pattern[str]] = []  # what began each selection or choice that is open
    place = 0
    while special := _SPECIAL.search(text, place):
        start, place = special.span()
        sign, inside = special[0], enclosing[-1] if enclosing else None
        role, match = Role.BREAK, None
        if sign == "{":
            if match := _SELECTION.match(text, start) or _CHOICE.match(text, start):
                enclosing.append(match.re)
            else:
                role, match = Role.WORD, _SIMPLE.match(text, start)
        elif sign == "}":
            if inside is _SELECTION and not (match := _NEXT_BRANCH.match(text, start)):
                match = _END_OF_SELECTION.match(text, start)
            elif inside is _CHOICE:
                match = _END_OF_CHOICE.match(text, start)
            if match and match.re is not _NEXT_BRANCH:
                enclosing.pop()
        elif sign == "|" and inside is _CHOICE:
            match = _NEXT_CHOICE.match(text, start)
        elif sign == "#":
            role, match = Role.WORD, special
        elif sign == "'" and text.startswith(("{", "}", "#") if inside else ("{", "}"), place):
            role, match = Role.WORD, _QUOTED.match(text, start)
        else:
            continue
        if not match:
            return None
        place = match.end()
        found.append(Stretch(start, place, role))
    return None if enclosing else found


def move_sentence_into_branches(message: Marked) -> Marked:
    """Move the rest of the sentence into each branch, since a piece of one translates badly.

    `I have {n, plural, one {a dog} other {dogs}}.` becomes
    `{n, plural, one {I have a dog.} other {I have dogs.}}`, as ICU advises. A message with several
    selections stays as it is.
    """
    spans = zip(message.holes(), message.spans, strict=True)
    edges = [(at, span) for at, span in spans if span.role is Role.BREAK]
    openings = sum(span.text.startswith("{") for _, span in edges)
    if openings != 1 or not all(span.text[0] in "{}|" and not span.markup for _, span in edges):
        return message
    first, last = edges[0][0], edges[-1][0]
    start = _SENTENCE_SO_FAR.match(message.text, 0, first)
    end = _REST_OF_SENTENCE.match(message.text, last + 1)
    if not (start and end and edges[0][1].text.startswith("{") and edges[-1][1].text.endswith("}")):
        return message
    cuts = [place for at, _ in edges for place in (at, at + 1)]
    before, prefix, *inner, suffix, after = message.cut([start.start(), *cuts, end.end()])
    # These may stand only once, or would mean something else inside a branch.
    fixed = (
        s.markup or s.ordered or s.hidden or "#" in s.text for s in prefix.spans + suffix.spans
    )
    argument = regex.findall(r"\$?\w++", edges[0][1].text.partition(",")[0])[-1:]
    has_count = any(span.text.strip("{ }") in argument for span in prefix.spans + suffix.spans)
    if any(fixed) or not (has_count or has_letters(prefix.text + suffix.text)):
        return message
    if len(prefix.render() + suffix.render()) * (len(edges) - 1) > _MOST_COPIED:
        return message

    def with_example(text: Marked, edge: Span) -> Marked:
        """A count that comes into a branch is shown as the number that the branch is for."""
        return text.replaced(
            lambda span: (
                replace(span, example=edge.example)
                if edge.example and span.text.strip("{ }") in argument
                else span
            )
        )

    inner[1::2] = [
        joined([with_example(prefix, edge), branch, with_example(suffix, edge)])
        for (_, edge), branch in zip(edges, inner[1::2], strict=False)
    ]
    return joined([before, *inner, after])
