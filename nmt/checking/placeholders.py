"""Compare the placeholders, tags and links of a pair, and a message's access key."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.parsers import expat

from nmt.checking.directives import GRAMMARS, Grammar, format_fault
from nmt.formats.core.plurals import add_example, missing_branches
from nmt.formats.corpora.pairs import MarkedPair
from nmt.spans import icu, platforms, syntaxes
from nmt.spans.marked import LINK, PLACEHOLDER, Marked, Role, Span, partners
from nmt.spans.protection import span_texts
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import tidy
from nmt.text.scripts import has_letters

_ICU_ARGUMENT = re.compile(r"\{\s*(\w+)\s*,")
_ICU_OTHER = re.compile(r"(?<![\w=])other\s*\{$")
_ICU_SYNTAXES = syntaxes.ICU, syntaxes.STRICT_ICU, platforms.FLUTTER
_GRAMMARS = {
    platforms.JAVA_FORMATTER: GRAMMARS["java-printf"],
    platforms.APPLE: GRAMMARS["objc"],
    syntaxes.JAVA: GRAMMARS["java"],
    syntaxes.JAVA_CHOICE: GRAMMARS["java"],
}
# Directives that show a message with no flag to be printf's, and not a date's pattern.
_PLAIN_PRINTF = re.compile(r"%(?:%|(?:\d+\$)?[-+'\d.*]*(?:[hlz]{0,2}[sdiufgcx@]|<PRI\w+>))")
_NUMBERED = re.compile(r"%[1-9](?![\w.$])")  # likewise for Qt's, in which %1x%2 has no %1x
_APPLE_NAMES = re.compile(r"%(\d+\$)?(?:#@\w+@|\(\w+\))")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_TRANSLATED_ATTRIBUTE = re.compile(r"""\s(?:title|alt|label|aria-label)=(?:"[^"]*"|'[^']*')""")
_ENTITY = re.compile(r"&#?\w+;")


def differing_spans(source: Marked, target: Marked, has_fixed_count: bool = False) -> Fault | None:
    """With `has_fixed_count`, the pair is a plural form that may spell out its count."""
    own, other = _counted(source), _counted(target)
    lacking, added = [*(own - other).elements()], [*(other - own).elements()]
    if has_fixed_count and not (lacking and added):
        lacking, added = _without_count(lacking, source), _without_count(added, target)
    return Fault(FaultKind.PLACEHOLDERS, against(lacking, added)) if lacking or added else None


def is_only_code_reworded(source: Marked, target: Marked) -> bool:
    """Return whether each span that differs is code, and has other code in its place."""
    own, other = _counted(source), _counted(target)
    lacking, added = own - other, other - own
    return lacking.total() == added.total() and all(each[0] == "`" for each in lacking + added)


def against(source: Iterable[str], target: Iterable[str]) -> str:
    return " against ".join(tidy(" ".join(side))[:60] or "none" for side in (source, target))


def _counted(text: Marked) -> Counter[str]:
    """In an ICU message each counts once, since languages have different numbers of branches."""
    edges = " ".join(span.text for span in text.spans if span.role is Role.BREAK)
    if not (arguments := _ICU_ARGUMENT.findall(edges)):
        return Counter(filter(None, map(tidy, span_texts(text))))
    inside = span_texts(text.replaced(lambda span: " " if span.role is Role.BREAK else span))
    return Counter({*(f"{{{name}}}" for name in arguments), *inside} - {"#"})


def _without_count(differing: list[str], text: Marked) -> list[str]:
    counts = (span for span in add_example(text, "1").spans if span.example)
    return [] if differing == span_texts(Marked.of(counts)) else differing


def message_faults(message: MarkedPair, language: str | None, is_gettext: bool) -> Iterator[Fault]:
    """`language` is the target's. In gettext, `po_files.py` has checked what a flag declares."""
    source, target = message.source, message.target
    texts = source.render(), target.render()
    is_parsed = is_gettext and source.syntax in syntaxes.BY_FORMAT_FLAG.values()
    if source.syntax in _ICU_SYNTAXES:
        is_parsed = False
        if fault := _icu_fault(*texts, language, source.syntax is not platforms.FLUTTER):
            yield fault
            return
    elif not is_parsed and (grammar := _grammar_of(message)):
        is_parsed = True
        plain = (_APPLE_NAMES.sub(_as_plain_directive, text) for text in texts)
        if problem := format_fault(next(plain), next(plain), grammar):
            yield Fault(FaultKind.DIRECTIVES, problem)
    skips_placeholders = is_parsed or _is_date_pattern(source)
    compared = (
        _compared(text, other, skips_placeholders, is_source)
        for text, other, is_source in ((source, texts[1], True), (target, texts[0], False))
    )
    if fault := differing_spans(next(compared), next(compared), message.has_fixed_count):
        yield fault
    elif not _is_nested(target) and _is_nested(source):
        yield Fault(FaultKind.BROKEN_TAGS, "each must close after it opens, the inner one first")
    elif is_gettext and "</" in texts[0] and _is_xml(texts[0]) and not _is_xml(texts[1]):
        yield Fault(FaultKind.BROKEN_TAGS, "beside tags, write &amp; for & and &lt; for <")
    if fault := _access_key_fault(message):
        yield fault


def _as_plain_directive(named: re.Match[str]) -> str:
    return f"%{named[1] or ''}{'@' if named[0].endswith('@') else ''}"


def _grammar_of(message: MarkedPair) -> Grammar | None:
    """Return the grammar of the message's platform; or printf's, if it plainly is written so."""
    source, target = message.source.render(), message.target.render()
    if message.has_fixed_count and source.count("%") != target.count("%"):
        return None  # one of the two may spell out the count
    if message.source.syntax in _GRAMMARS:
        return _GRAMMARS[message.source.syntax]
    found = [span.text for span in message.source.spans if span.name == PLACEHOLDER]
    if _NUMBERED.search(source) and all(re.match(r"%[1-9]", text) for text in found) and found:
        return GRAMMARS["qt"]
    is_printf = any(map(_PLAIN_PRINTF.match, found)) and "%" not in _PLAIN_PRINTF.sub("", source)
    has_others = any(text[0] in "{$" for text in found) or "%" in message.source.text
    is_date = _is_date_pattern(message.source)
    return GRAMMARS["objc"] if is_printf and not (has_others or is_date) else None


def _is_date_pattern(text: Marked) -> bool:
    """A translation has its own fields, such as %H for %I %p."""
    return platforms.STRFTIME in (text.syntax, *platforms.syntaxes_shown_by(text.render()))


def _compared(text: Marked, other: str, skips_placeholders: bool, is_source: bool) -> Marked:
    """Keep the spans that matter to a program. A name such as <file> may be translated."""

    def kept(span: Span) -> str | Span:
        if _TAG.fullmatch(span.text) and (span.role is not Role.WORD or span.text.endswith("/>")):
            is_word = span.role is Role.OPEN and not (span.markup or "</" in text.render())
            tag = re.sub(r"\s*/>$", ">", _TRANSLATED_ATTRIBUTE.sub("", span.text))  # <br/> is <br>
            return " " if is_word else Span(tag, span.role)
        if span.name == PLACEHOLDER:
            is_word = span.text[0] == "<" and span.text[1] != "%" and not span.markup
            return " " if skips_placeholders or is_word else span
        if span.role is Role.BREAK:
            return span if span.text[0] in "{}" else " "
        if span.markup and span.text[:1] == "<":
            return span
        is_lost = span.name == LINK or (is_source and span.text.startswith(("--", "`")))
        return span if is_lost and span.text.partition("=")[0].rstrip("[") not in other else " "

    return text.replaced(kept)


def _icu_fault(source: str, target: str, language: str | None, has_quoting: bool) -> Fault | None:
    stretches = icu.parse(target, has_quoting)
    if stretches is None:
        if icu.parse(source, has_quoting) is None:
            return None
        return Fault(FaultKind.DIRECTIVES, "a brace is missing or left over, or a keyword is wrong")
    has_other: list[bool] = []  # for each selection that is open
    for edge in (target[each.start : each.end] for each in stretches if each.role is Role.BREAK):
        if edge.startswith("{"):
            has_other.append(False)
        if _ICU_OTHER.search(edge):
            has_other[-1] = True
        elif edge.endswith("}") and not has_other.pop() and not icu.has_choice(target):
            return Fault(FaultKind.DIRECTIVES, 'each selection needs a branch called "other"')
    if missing := missing_branches(target, language):
        return Fault(FaultKind.PLURAL_FORMS, f"the language also needs {', '.join(missing)}")
    return None


def _is_nested(text: Marked) -> bool:
    tags = [s for s in text.spans if s.role in (Role.OPEN, Role.CLOSE) and s.text[:1] == "<"]
    return len(partners(tags)) == len(tags)


def _is_xml(text: str) -> bool:
    try:
        expat.ParserCreate().Parse(f"<text>{_ENTITY.sub('', text)}</text>", True)
    except expat.ExpatError:
        return False
    return True


def _access_key_fault(message: MarkedPair) -> Fault | None:
    if not message.with_keys:
        return None
    source, target = (side.render() for side in message.with_keys)
    plain = message.source.render()
    marker = next((sign for sign in "_&" if source.count(sign) > plain.count(sign)), None)
    if not marker or marker in plain or not has_letters(target):
        return None
    # A doubled marker is the sign itself, and so is one before a space.
    keys = re.findall(rf"{marker}[^\s{marker}]", _ENTITY.sub("", target).replace(2 * marker, ""))
    if not keys:
        return Fault(FaultKind.ACCESS_KEY, f"it is lost. Put {marker} before one letter")
    if len(keys) > 1:
        return Fault(FaultKind.ACCESS_KEY, f"only one letter may have {marker} before it")
    return None
