"""The syntaxes of format strings, by gettext's names for them: `c` stands for `c-format`.

In a syntax's pattern, the name of the group that matches says what the directive is:

    ordered   filled in by position, like %s     open, close   a pair, like GCC's %< and %>
    named     may move, like %1$s                suffix        belongs to the word before it
    literal   an escape, like %%                 break         no sentence runs across it
"""

import re
from collections.abc import Callable
from functools import partial

from nmt.spans.marked import HOLE, Syntax
from nmt.spans.platforms import FLUTTER, MEDIAWIKI


def _doubling(signs: str) -> Callable[[str], str]:
    return partial(re.compile(f"[{re.escape(signs)}]").sub, r"\g<0>\g<0>")


def _printf(argument: str = r"\d++\$", flags: str = "", conversion: str = "[a-zA-Z@]") -> Syntax:
    """Return a syntax like C's. `argument` is how a directive names its argument."""
    number = r"(?:\*(?:\d++\$)?|\d++)?"
    rest = rf"[-+ #0'{flags}]{{0,9}}+{number}(?:\.{number})?(?:<PRI\w++>|{conversion})"
    return Syntax(
        rf"(?P<literal>(?:(?<![\d.,])\d[\d.,]{{0,20}}+ ?)?%%)"
        rf"|(?P<named>%(?:{argument}){rest})|(?P<ordered>%{rest})",
        _doubling("%"),
    )


def _extended(syntax: Syntax, directives: str) -> Syntax:
    return Syntax(f"{directives}|{syntax.directives}", syntax.escape)


_C = _printf(flags="I", conversion="(?:hh|ll|[hlLqjzZt])?[a-zA-Z@]")
_PLAIN_PRINTF = _printf()
_GCC = _extended(
    _printf(flags="q", conversion="(?:ll|[lwzt])?[a-zA-Z]"),
    # What is quoted is a word of the program, unless it has a space.
    r"(?P<named>%<[^\s%]{0,99}+%>)|(?P<open>%[<{])|(?P<close>%[>}])|(?P<literal>%')",
)
_BRACES = Syntax(
    r"(?P<literal>\{\{|\}\})|(?P<ordered>\{(?=[}:!])(?:[^{}]|\{[^{}]*+\})*+\})"
    r"|(?P<named>\{(?:[^{}]|\{[^{}]*+\})++\})",
    _doubling("{}"),
)
_TILDE = r"~(?:[-+]?\d++|'.|[vV#,]){0,20}+[:@]{0,2}"
_LISP = Syntax(
    rf"(?P<literal>~~)|(?P<suffix>~:@?[pP]|~@:[pP])|(?P<break>{_TILDE}[\[\];{{}}()<>%&|^*_tT])"
    rf"|(?P<ordered>{_TILDE}(?:/[^/]++/|.))",
    _doubling("~"),
)
_NUMBERED = Syntax(r"(?P<named>%L?(?:[1-9]\d?|n))")
_SINGLE_DIGIT = Syntax(r"(?P<literal>%%)|(?P<named>%[1-9])", _doubling("%"))


def _quoted(signs: str, text: str) -> str:
    """Return the text with `signs` in quotes and its apostrophes doubled, for MessageFormat."""
    return re.sub(f"[{signs}][{signs}']*", r"'\g<0>'", re.sub("''?", "''", text))


def _single_apostrophes(text: str) -> str:
    return text.replace("''", "'")


def _apostrophes_as_needed(text: str) -> str:
    """ICU takes an apostrophe as it is, unless syntax follows it."""
    return re.sub(f"(?<![{{}}#'{HOLE}])''(?![{HOLE}'])", "'", _quoted("{}#", text))


# `icu.py` finds the directives of these four.
ICU = Syntax("", _apostrophes_as_needed, _single_apostrophes)
STRICT_ICU = Syntax("", partial(_quoted, "{}#"), _single_apostrophes)  # doubles every apostrophe
JAVA = Syntax("", partial(_quoted, "{}"), _single_apostrophes)
# Java unquotes some branches of a choice twice, so there only signs that look alike are safe.
_LOOKING_ALIKE = str.maketrans("'{}|#<≤", "’()¦＃＜≦")
JAVA_CHOICE = Syntax("", lambda text: text.translate(_LOOKING_ALIKE), _single_apostrophes)

# Those whose selections have branches, into which a sentence may be moved.
MESSAGE_FORMATS = ICU, STRICT_ICU, JAVA, JAVA_CHOICE, FLUTTER, MEDIAWIKI

BY_FORMAT_FLAG = {
    "c": _C,
    "objc": _extended(_C, r"(?P<named>%(?:\d++\$)?#@\w++@)"),
    "python": _printf(r"\([^()]*+\)", conversion="[hlL]?[a-zA-Z]"),
    "ruby": _extended(_printf(r"\d++\$|<\w++>"), r"(?P<named>%\{\w++\})"),
    "boost": _extended(_C, r"(?P<named>%\d++%|%\|\d++\$[^|]*+\|)|(?P<ordered>%\|[^|]*+\|)"),
    "java-printf": _extended(_printf(flags=",(<", conversion="[tT]?[a-zA-Z]"), "(?P<break>%n)"),
    "go": _printf(r"\[\d++\]"),
    "object-pascal": _printf(r"\d++:"),
    "php": _extended(_C, r"(?P<ordered>%-?'.\d++(?:\.\d++)?[a-zA-Z])"),  # with a sign to pad with
    **dict.fromkeys(("perl", "awk", "tcl", "d", "ocaml"), _C),
    **dict.fromkeys(("javascript", "lua", "elisp", "librep", "sh-printf"), _PLAIN_PRINTF),
    **dict.fromkeys(("gcc-internal", "gfc-internal"), _GCC),
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), _BRACES),
    **dict.fromkeys(("lisp", "scheme"), _LISP),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit"), _NUMBERED),
    **dict.fromkeys(("ycp", "smalltalk"), _SINGLE_DIGIT),
    "perl-brace": Syntax(r"(?P<named>\{\w++\})"),
    "sh": Syntax(r"(?P<named>\$(?:[a-zA-Z_][a-zA-Z0-9_]*+|\{\w++\}|\d))"),
    "java": JAVA,
    "icu": ICU,
}

# For a message that states no syntax, by what it holds.
LIKE_PRINTF = Syntax("", _doubling("%"))
# It may be ICU's, where an apostrophe would turn the next placeholder into text.
LIKE_BRACES = Syntax("", partial(re.compile(f"'(?={HOLE})").sub, "’"))
WITH_ENTITIES = Syntax(
    "",
    lambda text: text.replace("'", "&apos;").replace('"', "&quot;"),
    lambda text: text.replace("&apos;", "'").replace("&quot;", '"'),
)
