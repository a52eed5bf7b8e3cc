"""The syntax of each platform's messages, for files that do not flag each one as gettext does."""

import re
from collections.abc import Iterable
from functools import cache

import regex

from nmt.spans.marked import Syntax

# A tag, an address, a link or an emphasis is found later, whole, with any directive inside it.
_INSIDE = r"(?:[^{}|*`<>\[\]]|\{\{?\w++\}\}?){1,300}+"
_WHOLE = (
    rf"(?:<[a-zA-Z]{_INSIDE}>|://(?:[^\s{{}}|\]]|\{{\{{?\w++\}}\}}?)++|\[{_INSIDE}\]\([^()]*+\)"
    rf"|(?P<mark>\*\*?+|`){_INSIDE}(?P=mark))"
)
_PERCENT = r"(?P<literal>(?:(?<![\d.,])\d[\d.,]{0,20}+ ?)?%%(?:[a-z]\b)?)"
_NOT_PERCENTAGE = r"(?!(?<=\d ?)%\p{L}{2})"  # as in "20%off"
_BRACED = r"[%$]?\{\{?[^{}]*+\}\}?"


def _syntax(directives: str, replacements: dict[str, str]) -> Syntax:
    """`replacements` has a pattern for each sign that would be syntax, and what to write for it."""

    def escape(text: str) -> str:
        for sign, replacement in replacements.items():
            text = re.sub(sign, replacement, text)
        return text

    return Syntax(f"{_WHOLE}(*SKIP)(*FAIL)|{directives}", escape)


def _formatter(argument: str, rest: str, more: str) -> Syntax:
    """A space is a flag too, but in a message `% d` is nearly always a percentage and a word."""
    return _syntax(
        rf"{more}|{_PERCENT}|(?P<named>%(?:{argument}) ?{rest})"
        rf"|(?P<ordered>{_NOT_PERCENTAGE}%{rest}|(?<!\d ?)% [\d.,]*+[df]\b)",
        {"%": "%%"},
    )


# java.util.Formatter, which Android uses: %[index$][flags][width][.precision]conversion
JAVA_FORMATTER = _formatter(
    r"\d++\$|<",
    r"(?!\(\w++\))[-#+0,(]{0,6}+\d*+(?:\.\d++)?(?:[tT][a-zA-Z]|[bBhHsScCdoxXeEfgGaA])",
    "(?P<break>%n)",
)
# Foundation's printf. Xcode may name an argument, as in %1$(name)@; %#@name@ stands for a plural,
# and %arg for the count inside that.
APPLE = _formatter(
    r"\d++\$(?:\(\w++\))?|\(\w++\)",
    r"[-#+0']{0,5}+(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:hh|ll|[hlqLztj])?[@dDiuUxXoOfFeEgGcCsSpaA]",
    r"(?P<named>%(?:\d++\$)?#@\w++@|%arg\b|\$\{\w++\})",
)

# Ruby's strftime: %[flags][width][modifier]conversion. Fields in a row make one date.
_FIELD = r"%[-_0^#]{0,4}+\d{0,3}+:{0,3}+[EO]?[a-zA-Z+]"
STRFTIME = _syntax(
    rf"{_PERCENT}|(?P<named>%\{{\w++\}}|{_FIELD}(?:[ ,./:T-]{{0,3}}+{_FIELD})*+)", {"%": "%%"}
)

# Laravel and Symfony: `{0} None|[1,19] :count apples|]19,Inf[ Many`. Pipes part the plural forms.
_BOUND = r" ?(?:[-+]?(?:\d[\d.]*+|Inf)|\*) ?"
_INTERVAL = rf"(?:\{{{_BOUND}(?:,{_BOUND})*+\}}|[\[\]]{_BOUND},{_BOUND}[\[\]])"
_COLON_NAME = r"(?<![\w:@]):[a-zA-Z_]\w*+(?!:)"
PIPES = _syntax(
    rf"(?P<break>\|++(?: *+{_INTERVAL})?|^ *+{_INTERVAL}(?=[^|]*+\| *+{_INTERVAL}))"
    rf"|(?P<named>{_COLON_NAME}|%\w++%|{_BRACED})",
    {"[|]": "/"},
)

# i18next's intervals: `(1)[one book];(2-inf)[books];`
_RANGE = r"\((?:\d++|inf)(?:-(?:\d++|inf))?\) ?[\[{]"
INTERVALS = _syntax(
    rf"(?P<break>(?:^|[\]}}] ?; *+){_RANGE}|[\]}}];? *+$)|(?P<named>\{{\{{[^{{}}]*+\}}\}})",
    {";": ","},
)

# MediaWiki and jquery.i18n: `$1 {{PLURAL:$1|file|files}}`
_MAGIC_WORD = r"\{\{(?i:plural|gender):[^{}|]*+\|"
MEDIAWIKI = _syntax(
    rf"(?P<break>{_MAGIC_WORD}(?:\d++=)?|\|(?:\d++=)?|\}}\}})"
    r"|(?P<named>\$\d++|\{\{[^{}]*+\}\}|\[\[[^\[\]]*+\]\])",
    {"[|]": "/", "[{]": "(", "[}]": ")"},
)

# Flutter reads ICU's selections, but an apostrophe is only an apostrophe.
_SELECTOR = r"\s*+(?:offset:\s*+\d++\s*+)?[^\s{}]++\s*+\{"
_NUMBER_SIGN = r"(?<![&\w])#(?![\w/])"  # not that of #1 or &#160;
FLUTTER = _syntax(
    rf"(?P<break>\{{\s*+\w++\s*+,\s*+(?i:plural|select|selectordinal)\s*+,{_SELECTOR}"
    rf"|\}}{_SELECTOR}|\}}\s*+\}})|(?P<named>\{{[^{{}}]*+\}}|{_NUMBER_SIGN})",
    {"[{]": "(", "[}]": ")", _NUMBER_SIGN: "＃"},
)

# JSON and YAML serve many libraries, so there a message must show which one it is for.
_SIGNS = {
    INTERVALS: re.compile(rf"\A{_RANGE}"),
    MEDIAWIKI: re.compile(_MAGIC_WORD),
    STRFTIME: re.compile(r"%(?:[_^]\d*+|:++|-)[a-zA-Z]\b|%[YyBHIMSZ]\b"),
    PIPES: re.compile(rf"{_COLON_NAME}|\| *+{_INTERVAL}|%count%"),
}


def syntaxes_shown_by(message: str) -> Iterable[Syntax]:
    return (syntax for syntax, sign in _SIGNS.items() if sign.search(message))


def fitting_syntax(message: str, candidates: Iterable[Syntax]) -> Syntax | None:
    """Return the first syntax in which the message has a directive, and is valid.

    "50% off" is no format string: the program shows it as it is, so its sign must not be doubled.
    """
    for syntax in candidates:
        text, directives = _compiled(syntax.directives).subn(" ", message)
        text = _compiled(_WHOLE).sub(" ", text)
        if directives and syntax.escape(text) == text:
            return syntax
    return None


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern)
