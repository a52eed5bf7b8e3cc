"""Parse format strings as their programs do, and say why a translated one would fail.

`spans/syntaxes.py` finds whatever may be a directive, to protect it. Here the grammars are exact,
and each argument has a type. They go by gettext's names: `c` stands for `c-format`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import regex


class Argument(NamedTuple):
    type: str
    written: str  # the directive that takes it


Arguments = dict[int | str, Argument]  # by position, from 1; or by name


class BadFormat(ValueError):
    """The message says what is wrong, in words for a translator."""


@dataclass(frozen=True)
class Grammar:
    """The groups of `directive` say what it takes. One with none of these takes nothing, like %%.

    type    its conversion            number, name   which argument, if not the next
    size    the l of %ld              star           a width that is an argument too
    again   Java's <: the last one    bad            a sign that begins no valid directive
    """

    directive: str
    types: str = ""  # conversions of one type are written together; others are their own types
    sizes: Mapping[str, str] = field(default_factory=dict)  # the types whose size matters
    may_mix: bool = True  # numbered or named directives with plain ones
    may_skip: bool = True  # %2$s without %1$s
    counts_on: bool = False  # a plain directive takes the argument after a numbered one's
    needs_all: bool = False  # even a plural form for one number must take every argument

    @cached_property
    def _pattern(self) -> "regex.Pattern[str]":
        return regex.compile(self.directive, regex.DOTALL | regex.ASCII)

    def arguments(self, text: str) -> Arguments:
        found: Arguments = {}
        ways: dict[type, str] = {}  # a directive of each way to choose an argument
        position, key = 0, None
        for directive in self._pattern.finditer(text):
            for named, argument in self._uses(directive):
                if named is None:
                    position += 1
                elif isinstance(named, int) and self.counts_on:
                    position = named
                key = key if named == "<" else position if named is None else named
                ways.setdefault(type(named), argument.written)
                if key is None:
                    raise BadFormat(f"{argument.written} has no placeholder before it")
                earlier = found.get(key)
                if not (earlier and earlier.type):  # a directive with no type takes any value
                    found[key] = argument
                elif argument.type not in ("", earlier.type):
                    both = f"{earlier.written} and {argument.written}"
                    raise BadFormat(f"{both} read one value in two ways")
        if len(ways) > 1 and not self.may_mix:
            raise BadFormat(f"{' and '.join(ways.values())} cannot be mixed. Number all or none")
        numbers = sorted(key for key in found if isinstance(key, int))
        for expected, number in enumerate([] if self.may_skip else numbers, 1):
            if number != expected:
                raise BadFormat(f"it has {found[number].written}, but no placeholder {expected}")
        return found

    def _uses(self, directive: "regex.Match[str]") -> Iterator[tuple[int | str | None, Argument]]:
        groups, written = directive.groupdict(), directive[0]
        if groups.get("bad"):
            shown = directive.string[directive.start() :][:12].split("\n")[0]
            advice = ". For the sign itself, write %%" if written == "%" else ""
            raise BadFormat(f'"{shown}" begins with no valid placeholder{advice}')
        for star in directive.captures("star") if groups.get("star") else ():
            yield int(star[1:-1]) if star[1:] else None, Argument(self._type("d", ""), written)
        number, name, conversion = groups.get("number"), groups.get("name"), groups.get("type")
        if conversion or (conversion is None and (number or name)):
            kind = self._type(conversion or "", groups.get("size") or "")
            yield int(number) if number else name or groups.get("again"), Argument(kind, written)

    def _type(self, conversion: str, size: str) -> str:
        alike = (each for each in self.types.split() if conversion and conversion in each)
        kind = next(alike, conversion)
        size = {"q": "ll", "L": "ll", "Z": "z"}.get(size, size)
        return kind + (size if size in self.sizes.get(kind, "").split() else "")


_NUMBER = r"(?:(?P<number>0*[1-9]\d{0,8})\$)?"
_STAR = r"(?P<star>\*(?:[1-9]\d{0,8}\$)?)"
_WIDTHS = rf"(?:{_STAR}|\d*+)(?:\.(?:{_STAR}|\d*+))?"
_PLAIN_WIDTHS = r"\d*+(?:\.\d*+)?"
_FLAGS = r"[-+ #0]*+"


def _printf(directive: str, types: str, may_mix: bool = True) -> Grammar:
    """`directive` is what stands between the percent sign and one of the conversions in `types`."""
    conversion = f"(?P<type>[{types.replace(' ', '')}])"
    return Grammar(rf"%%|%{directive}{conversion}|(?P<bad>%)", types, may_mix=may_mix)


def _c(objects: str) -> Grammar:
    macro = r"<PRI(?P<type>[diouxX])(?P<size>(?:LEAST|FAST)?(?:8|16|32|64)|MAX|PTR)>"
    plain = rf"(?P<size>hh|ll|[hlLqjzZt])?(?:(?P<type>[diouxXeEfFgGaAcCsSpn{objects}])|[%m])"
    bits = (f"{kind}{bits}" for kind in ("", "LEAST", "FAST") for bits in (8, 16, 32, 64))
    whole = " ".join(["hh h l ll j z t MAX PTR", *bits])
    return Grammar(
        rf"%{_NUMBER}(?![%m](?<=\$.))[-+ #0'I]*+{_WIDTHS}(?:{macro}|{plain})|(?P<bad>%)",
        "di ouxX eEfFgGaA",
        {"di": whole, "ouxX": whole, "n": whole, "eEfFgGaA": "ll", "c": "l ll", "s": "l ll"},
        may_mix=False,
        may_skip=False,
    )


def _gcc(directive: str, types: str) -> Grammar:
    grammar = _printf(_NUMBER + directive, types, may_mix=False)
    sizes = dict.fromkeys(("di", "ouxX"), "l ll w")
    return replace(grammar, directive=rf"%[<>'m]|{grammar.directive}", sizes=sizes)


_PYTHON = _printf(
    rf"(?:\((?P<name>[^()]*+)\))?{_FLAGS}{_WIDTHS}[hlL]?", "c sra diuoxX eEfFgG", may_mix=False
)
_NESTED = r"(?:[^{}]|\{[^{}]*+\})*+"
_PYTHON_BRACES = Grammar(
    r"\{\{|\}\}|\{(?P<name>\w++(?:\.\w++|\[\w++\])*+)?"
    rf"(?P<type>(?:![rsa])?(?::{_NESTED})?\}})|(?P<bad>[{{}}])"
)
_JAVA = Grammar(
    r"'[^']*+'?|\{(?P<number>\d{1,9})(?:,(?P<type>number|date|time)(?:,[^{}]*+)?"
    rf"|,(?P<type>choice),(?:[^{{}}]|\{{{_NESTED}\}})*+)?\}}|(?P<bad>[{{}}])",
    "date,time number,choice",
)
_JAVA_PRINTF = Grammar(
    rf"%n|%-?\d*+%|%(?:(?P<again><)|{_NUMBER})(?:"
    r"[-#]*+(?:[1-9]\d*+)?(?:\.\d++)?(?P<type>[bBhHsS])|-*+(?:[1-9]\d*+)?(?P<type>[cC])"
    r"|[-+ 0,(]*+\d*+(?P<type>d)|[-#+ 0(]*+\d*+(?P<type>[oxX])"
    r"|[-#+ 0,(]*+\d*+(?:\.\d++)?(?P<type>[eEfgGaA])"
    r"|-*+(?:[1-9]\d*+)?(?P<type>[tT])[HIklMSLNpzZsQBbhAaCYyjmdeRTrDFc])|(?P<bad>%)",
    "bBhHsS cC doxX eEfgGaA tT",
)
_RUBY = _printf(
    rf"(?:<(?P<name>\w++)>|{_NUMBER}){_FLAGS}{_WIDTHS}", "diuxXobB fgGeEaA c s p", may_mix=False
)
_LISP = Grammar(
    r"~(?:[-+]?\d++|'.|[vV#,])*+[:@]{0,2}+(?:(?<=:@?)[pP]|(?P<type>[aAsSwWcCdDbBoOxXrRpPfFeEgG$?])"
    r"|(?P<type>[\[{*])|[\]};()<>%&|^_~tTiI/\n!])|(?P<bad>~)",
    "aAsSwWpP cC dDbBoOxXrR fFeEgG$",
    needs_all=True,
)
_BOOST = _printf(rf"{_NUMBER}[-+ #0'_=hl]*+{_WIDTHS}[hlL]*+", "cC sS idxXou eEfgG p", may_mix=False)
_SINGLE_DIGIT = Grammar(r"%%|%(?P<number>[1-9])|(?P<bad>%)")
_KDE = Grammar(r"%(?P<number>[1-9]\d{0,8})")
_C_SHARP = Grammar(r"\{\{|\}\}|\{(?P<number>\d{1,9})(?:,-?\d++)?(?::[^{}]*+)?\}|(?P<bad>[{}])")

GRAMMARS = {
    "c": _c(""),
    "objc": _c("@"),
    "python": replace(_PYTHON, needs_all=True),
    "python-brace": _PYTHON_BRACES,
    "java": _JAVA,
    "java-printf": _JAVA_PRINTF,
    "csharp": _C_SHARP,
    "javascript": _printf(rf"{_NUMBER}[-+ 0I]*+{_PLAIN_WIDTHS}", "c s bdoxX f j", may_mix=False),
    "ruby": replace(_RUBY, directive=rf"%\{{(?P<name>\w++)\}}|{_RUBY.directive}", needs_all=True),
    "php": _printf(rf"{_NUMBER}(?:[-0 ]|'.)*+\d*+(?:\.\d++)?l?", "bduoxX ef c s"),
    "perl": replace(
        _printf(
            rf"{_NUMBER}{_FLAGS}{_WIDTHS}(?P<size>ll|[hlLqV])?", "c s di ubxXo eEfFgG p n D U O"
        ),
        sizes=dict.fromkeys(("di", "ubxXo", "eEfFgG"), "h l ll V"),
    ),
    "perl-brace": Grammar(r"\{(?P<name>[a-zA-Z_]\w*+)\}"),
    "sh": Grammar(r"\$(?:(?P<name>[a-zA-Z_]\w*+)|\{(?P<name>[a-zA-Z_]\w*+)\})|(?P<bad>\$)"),
    "awk": _printf(rf"{_NUMBER}{_FLAGS}{_WIDTHS}", "c s di uoxX eEfgG", may_mix=False),
    "tcl": replace(
        _printf(rf"{_NUMBER}{_FLAGS}{_WIDTHS}(?P<size>[hl])?", "c s di uoxX eEfgG", may_mix=False),
        sizes=dict.fromkeys(("di", "uoxX"), "h"),
    ),
    "lua": replace(_printf(_PLAIN_WIDTHS, "c diouxX aAEefgG s q"), needs_all=True),
    "elisp": replace(_printf(rf"{_NUMBER}{_FLAGS}{_WIDTHS}", "c dixXo eEfgG s S"), counts_on=True),
    "librep": replace(_printf(rf"{_NUMBER}[-^0+ ]*+{_PLAIN_WIDTHS}", "c dxXo s S"), counts_on=True),
    "object-pascal": _printf(
        rf"(?:(?P<name>\d++):)?-?(?:{_STAR}|\d*+)(?:\.(?:{_STAR}|\d++))?", "dDuUxX eEfFgGnNmM sS pP"
    ),
    "boost": replace(_BOOST, directive=rf"%(?P<number>[1-9]\d{{0,8}})%|{_BOOST.directive}"),
    "gcc-internal": _gcc(
        r"(?:[q+#]|(?P<size>ll|[lw]))*+(?:\.(?:\d++|(?P<star>\*(?:[1-9]\$)?))(?=s))?",
        "di ouxX c s p H J K D F T E A C L O P Q V",
    ),
    "gfc-internal": _gcc("(?P<size>l)?", "di ouxX c s C L"),
    "qt": Grammar(r"%(?P<type>L)?(?P<number>\d\d?)", needs_all=True),
    "qt-plural": Grammar(r"%L?(?P<name>n)"),
    **dict.fromkeys(("kde", "kde-kuit"), _KDE),
    **dict.fromkeys(("lisp", "scheme"), _LISP),
    **dict.fromkeys(("ycp", "smalltalk"), _SINGLE_DIGIT),
}


def format_fault(source: str, target: str, grammar: Grammar, may_omit: bool = False) -> str | None:
    """Say why the program could not fill in `target` as it does `source`.

    With `may_omit`, it is a plural form for a few numbers, which may spell out its count. A source
    that is not valid itself is no format string, and then any translation will do.
    """
    try:
        wanted = grammar.arguments(source)
    except BadFormat:
        return None
    try:
        found = grammar.arguments(target)
    except BadFormat as error:
        return str(error)
    lacking = [each.written for key, each in wanted.items() if key not in found]
    added = [each.written for key, each in found.items() if key not in wanted]
    changed = [key for key in wanted if key in found and wanted[key].type != found[key].type]
    is_by_name = all(isinstance(key, str) for key in wanted)
    if may_omit and (is_by_name or not grammar.needs_all) and not (added or changed):
        return None
    if len(wanted) != len(found) and changed:  # the rest have moved up, so name the one that is odd
        lacking, added = _surplus(wanted, found), _surplus(found, wanted)
    if lacking or added:
        sides = {"lacks": lacking, "adds": added}
        parts = (f"{verb} {' '.join(each)}" for verb, each in sides.items() if each)
        return f"the translation {', and '.join(parts)}"
    if not changed:
        return None
    before, after = (" ".join(side[key].written for key in changed) for side in (wanted, found))
    if _surplus(wanted, found):
        return f"{before} has become {after}"
    advice = ", or number them as in %2$s" if _NUMBER in grammar.directive else ""
    return f"{before} has become {after}. Keep their order{advice}"


def _surplus(arguments: Arguments, others: Arguments) -> list[str]:
    """Return the directives whose types are left over, whatever their order."""
    types, surplus = [each.type for each in others.values()], []
    for each in arguments.values():
        if each.type in types:
            types.remove(each.type)
        else:
            surplus.append(each.written)
    return surplus
