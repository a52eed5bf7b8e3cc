"""Find the spans of plain text that must come out exactly as they went in.

Every pattern takes linear time: each repetition is bounded, or cannot run past the character
that would begin the next attempt.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import regex

from nmt.spans.marked import HOLE, LINK, ORDERED, Marked, Role, Span, TextOrSpan, partners
from nmt.text.scripts import CJK, UNSPACED, WIDE_PUNCTUATION

_LETTER = rf"[^\W{UNSPACED}]"
_PATH = (
    rf"(?:[^\s<>\"`()\[\]{{}}“”„«»…{CJK}{WIDE_PUNCTUATION}\p{{Emoji_Presentation}}{HOLE}]"
    rf"|(?<=[/=#_])[{CJK}]++|\([^\s()]{{0,200}}+\)|\[[^\s\[\]]{{0,200}}+\]"
    r"|\{\{?[^\s{}]{0,200}+\}\}?)+(?<![.,;:!?'’*])"
)
_DOMAINS = "com|org|net|edu|gov|int|info|io|dev|app|eu|uk|de|fr|ch|ca|au|jp|cn|ru|br|nl"
_CONVERSION = r"[-+#0']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh|ll|[hlLzjt])?[a-zA-Z@]"

TEMPLATE = r"\{\{\{?[^{}]*+\}\}\}?|\{%[^{}]*+\}"

_PATTERNS = {
    "code": r"(?<!`)(?P<ticks>`{1,3}+)(?!`)(?:[^`]++|(?!(?P=ticks))`)++(?P=ticks)"
    r"|<(?P<element>code|kbd|samp|var)>[^<]*+</(?P=element)>",
    "link": rf"(?<![a-zA-Z0-9])(?i:[a-z][a-z0-9+.-]{{1,15}}://|www\.|mailto:){_PATH}"
    rf"|(?<!{_LETTER}|[.+-])(?:{_LETTER}|[.+-]|(?<={_LETTER})['%]){{1,64}}+"
    rf"@(?:{_LETTER}|-){{1,63}}+(?:\.(?:{_LETTER}|-){{1,63}}+){{1,8}}"
    rf"|(?<!{_LETTER}|[.-])(?:[a-zA-Z0-9-]{{1,63}}+\.){{1,5}}(?:{_DOMAINS})"
    rf"(?!{_LETTER})(?:(?=/){_PATH})?|(?<!{_LETTER})[A-Z]:\\{_PATH}",
    "tag": r"<(?P<closing>/?)(?P<name>[a-zA-Z][\w:.-]*+)"
    r"""(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?/?>|<(?P<closing>/?)(?P<name>\d++)/?>"""
    r"|\[(?P<closing>/?)(?P<name>[biu]|url|color|size|quote)(?:=[^\[\]]*+)?\]",
    "mark": r"<!--[^<>]*+(?<=--)>|\{\\[^{}]*+\}",
    "named": rf"%%|%L\d\d?|%(?:\d{{1,2}}\$|\([\w.-]++\)|<(?!PRI)\w++>){_CONVERSION}"
    r"|%[a-zA-Z_]\w{2,}+%"
    rf"|[$#%]?(?:{TEMPLATE}|\{{(?!\}}|:)(?:[^{{}}]|\{{[^{{}}]{{0,50}}+\}}){{1,200}}+\}})"
    rf"|(?<![\w$])\$(?:[a-zA-Z_]{_LETTER}*+|\(\w++\))|\[\[[^\[\]]++\]\]|<[^\s<>]++>"
    rf"|(?<!\S)(?:@{_LETTER}++|:[a-z_]{{2,}}+:?)|⟦\d++⟧|{HOLE}|[©®™](?!\ufe0f)"
    # Corpora escaped by Moses spell their apostrophes and quotes so, and their models know it.
    r"|&(?!apos;|quot;)(?:[a-zA-Z]{2,12}|#\d{1,7}|#x\p{AHex}{1,6});",
    # After a digit, % and letters are a percentage and a word, as in "20%off".
    "ordered": rf"%\d*+<PRI\w++>|(?<!\d)%{_CONVERSION}|%{_CONVERSION}(?!{_LETTER})"
    r"|\{(?::[^{}]*+)?\}",
    "numbered": r"(?<!\d)%\d{1,2}(?!\d)",
    "emoji": r"(?:[#*0-9]\ufe0f?\u20e3|(?=[\p{Extended_Pictographic}\p{RI}\p{EMod}♪♫])\X)++",
    "break": r"\t++|(?:\\[nrt])++|\|++(?:\{[\d,]++\}|[\[\]][-\w]++, ?[-\w*]++[\[\]])?",
    # An option, a path or a file's name.
    "path": r"(?<![^\s(\"'])(?:--[a-z][\w-]*+|[~.]?(?:/[\w-]++(?:\.\w++)*+){2,}+/?"
    r"|[\w-]++\.(?:txt|md|html|css|js|json|ya?ml|xml|csv|pdf|docx|xlsx|png|jpg|zip|exe|py|sh)\b)",
}
# In ICU's {n, plural, one {# file} other {# files}}, each branch is text.
_CHOICE = r"\{\s?\w++,\s?(?:plural|select|selectordinal),[^{}]*+\{"
_CHOICE_PATTERNS = {"branch": rf"{_CHOICE}|\}}\s*+(?:=?\w++\s*+\{{|\}})", "count": "#"}
_HAS_CHOICE = regex.compile(_CHOICE)
# A quick test: most lines have none of these characters, and skip the slow patterns.
_MAY_HAVE_SPAN = re.compile(
    r"[`<{}%$@&\\\[|\t©®\u203c-\u2bff\u3030\u303d\u3297\u3299\ufffc-\U0001ffff/]|[.]\w|--\w|:\S"
)
_POSITIONAL = regex.compile(r"(?<!%)%(?:\.?\d)?l{0,2}[sdiufx](?![a-zA-Z0-9])")
_CONNECTORS = {"", "-", "/", ":", ".", "_"}
_BLOCKS = {"br", "hr", "p", "div", "li", "ul", "ol", "td", "th", "tr", "h1", "h2", "h3", "h4"}
_KINDS = {
    "link": (Role.WORD, LINK),
    "ordered": (Role.WORD, ORDERED),
    "emoji": (Role.EMOJI, ""),
    "mark": (Role.MARK, ""),
    "break": (Role.BREAK, ""),
    "branch": (Role.BREAK, ""),
}


@cache
def _pattern(with_choices: bool = False) -> "regex.Pattern[str]":
    """Compile the span pattern on first use: that takes longer than translating a sentence."""
    patterns = _CHOICE_PATTERNS | _PATTERNS if with_choices else _PATTERNS
    return regex.compile("|".join(f"(?P<{kind}>{body})" for kind, body in patterns.items()))


def protect(*pieces: TextOrSpan) -> Marked:
    """Return the pieces as one text, with a hole for each span given or found in the strings."""
    if len(pieces) == 1 and isinstance(pieces[0], str) and not _MAY_HAVE_SPAN.search(pieces[0]):
        return Marked(pieces[0])
    found: list[TextOrSpan] = []
    choice = any(isinstance(p, str) and "{" in p and _HAS_CHOICE.search(p) for p in pieces)
    for piece in pieces:
        found += (
            _scanned(piece, _pattern(choice))
            if isinstance(piece, str) and _MAY_HAVE_SPAN.search(piece)
            else [piece]
        )
    return _lone_tags_as_words(Marked.of(found))


def _scanned(text: str, pattern: "regex.Pattern[str]") -> Iterator[TextOrSpan]:
    last: Span | None = None
    start = end = 0
    for found in pattern.finditer(text):
        span, between = _span(found), text[end : found.start()]
        if last and last.role is span.role is Role.WORD and between in _CONNECTORS:
            # As in %Y-%m-%d, which counts as one word of the sentence.
            last = replace(last, name=ORDERED if last.name == ORDERED else span.name)
        else:
            if last:
                yield replace(last, text=text[start:end])
            yield between
            last, start = span, found.start()
        end = found.end()
    if last:
        yield replace(last, text=text[start:end])
    yield text[end:]


def _span(found: "regex.Match[str]") -> Span:
    if found.lastgroup in ("named", "code", "link") and _POSITIONAL.search(found[0]):
        return Span(found[0], name=ORDERED)
    if found.lastgroup != "tag":
        return Span(found[0], *_KINDS.get(str(found.lastgroup), (Role.WORD, "")))
    name = found["name"].lower()
    if name in _BLOCKS:
        return Span(found[0], Role.BREAK)
    if found[0].endswith("/>") or name == "img":
        return Span(found[0])
    return Span(found[0], Role.CLOSE if found["closing"] else Role.OPEN, name)


def _lone_tags_as_words(text: Marked) -> Marked:
    """Turn each unpaired opening tag that touches no word into a word, as in "Press <Enter>"."""
    if not text.spans:
        return text
    paired, spans = partners(text.spans), list(text.spans)
    for index, (at, span) in enumerate(zip(text.holes(), text.spans, strict=True)):
        lone = span.role is Role.OPEN and not span.markup and index not in paired
        if lone and not any(map(str.isalnum, text.text[max(at - 1, 0) : at + 2])):
            spans[index] = Span(span.text, Role.WORD, ORDERED)
    return Marked(text.text, tuple(spans))


def without_inventions(translation: str, source: Marked) -> str:
    """Return `translation` without any span or syntax that the model made up.

    The model saw none of the source's spans, so any in its output are invented.
    """
    if not _MAY_HAVE_SPAN.search(translation):
        return translation
    pieces = translation.split(HOLE)
    formatted = any(span.text.startswith("%") for span in source.spans)
    signs = "{}<>`\\%" if formatted else "{}<>`\\"
    invented = {ord(sign): None for sign in signs if sign not in source.text}
    return HOLE.join(_pattern().sub(_if_harmless, piece).translate(invented) for piece in pieces)


def _if_harmless(found: "regex.Match[str]") -> str:
    # A missing space can make a domain of two words, and those must not be lost.
    harmless = found.lastgroup in ("link", "path") and not {*found[0]} & {*"/@"}
    return found[0] if harmless else ""
