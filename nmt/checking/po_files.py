"""Find what `msgfmt --check` rejects in a gettext catalogue.

Fuzzy entries are checked too: msgfmt passes over them only until someone approves them.
"""

import gettext
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmt.checking.directives import GRAMMARS, format_fault
from nmt.checking.entries import Rejection
from nmt.formats.catalogues.po import PO
from nmt.formats.catalogues.po_entries import Entry, read_entries
from nmt.formats.catalogues.po_header import header_fields
from nmt.formats.core.document import read_content, read_source
from nmt.formats.core.strings import unescaped
from nmt.system.encodings import BYTE_ORDER_MARKS
from nmt.text.faults import Fault, FaultKind

_RANGE = re.compile(r"range: *(\d{1,9})\.\.(\d{1,9})")
_ESCAPE = re.compile(r'\\(?:[abfnrtv"\\0-7]|x[0-9a-fA-F])|(\\.)')
_OBSOLETE = re.compile(r'(?m)^(?:#~ msgctxt ((?:".*"\n#~ )+)|#~ )msgid ((?:".*"\n#~ )+)msg')
_STRING = re.compile(r'"(.*)"')
_TRIED_COUNTS = range(1001)  # as msgfmt does
_MANY_COUNTS = 5  # a form for so many numbers cannot spell out its count
_EXAMPLE = "as in Plural-Forms: nplurals=2; plural=(n != 1);"


@dataclass(frozen=True)
class _PluralRule:
    forms: int = 0  # none if the header states no rule that works
    form_of: list[int] = field(default_factory=list)  # by count
    problem: str = ""

    def is_for_many(self, form: int, flags: str) -> bool:
        limits = _RANGE.search(flags)
        if limits and self.form_of[int(limits[1]) : int(limits[2]) + 1].count(form) <= 1:
            return False
        return self.form_of.count(form) >= _MANY_COUNTS


def rejections(path: Path, encoding: str) -> Iterator[Rejection]:
    source = read_source(path, PO, encoding)
    entries = list(read_entries(source))
    header = next((entry for entry in entries if entry.is_header), None)
    stated = "".join(each.value for each in header.targets.values()) if header else ""
    rule = _plural_rule(header_fields(stated).get("plural-forms"))
    first_line = source.line(header.start) if header else 1
    for fault in _file_faults(read_content(path), entries, stated, rule):
        yield Rejection(first_line, "", "", fault)
    first_lines = {
        (found[1] and _joined(found[1]), _joined(found[2])): source.line(found.start())
        for found in _OBSOLETE.finditer(source.text)
    }
    for entry in entries:
        line, key = source.line(entry.start), entry.key
        original = entry.fields["msgid"].value
        faults = list(_entry_faults(entry, rule))
        if key in first_lines:
            detail = f"the same msgid is on line {first_lines[key]}. Delete one of the two"
            faults.append((Fault(FaultKind.INVALID, detail), ""))
        first_lines.setdefault(key, line)
        for fault, keyword in faults:
            target = entry.fields[keyword or next(iter(entry.targets))].value
            is_later_form = keyword not in ("", "msgstr", "msgstr[0]")
            shown = entry.fields["msgid_plural"].value if is_later_form else original
            yield Rejection(line, shown, target, fault, keyword)


def _joined(strings: str) -> str:
    return "".join(_STRING.findall(strings))


def _file_faults(
    content: bytes, entries: list[Entry], header: str, rule: _PluralRule
) -> Iterator[Fault]:
    if content.startswith(BYTE_ORDER_MARKS):
        yield Fault(FaultKind.INVALID, "gettext refuses a byte order mark. Save it as plain UTF-8")
    if not header:
        yield Fault(FaultKind.INVALID, 'the file has no header, the entry with msgid ""')
    if rule.problem:
        yield Fault(FaultKind.PLURAL_FORMS, f"{rule.problem}, {_EXAMPLE}")
    elif not rule.forms and any("msgid_plural" in e.fields and e.is_begun for e in entries):
        yield Fault(FaultKind.PLURAL_FORMS, f"the header must state the rule, {_EXAMPLE}")


def _plural_rule(stated: str | None) -> _PluralRule:
    if stated is None:
        return _PluralRule()
    forms, formula = (
        re.search(r"nplurals=\s*(\d{1,3})", stated),
        re.search("plural=([^;]*)", stated),
    )
    if not (forms and formula):
        return _PluralRule(problem="the header's rule must give a number and a formula")
    try:
        form_of = list(map(gettext.c2py(formula[1].strip()), _TRIED_COUNTS))
    except (ValueError, SyntaxError, ZeroDivisionError):
        return _PluralRule(problem="the header's formula cannot be computed. Write one")
    if wrong := [form for form in Counter(form_of) if form not in range(int(forms[1]))]:
        problem = f"the header's formula asks for msgstr[{wrong[0]}], but nplurals is {forms[1]}"
        return _PluralRule(problem=f"{problem}. Make them agree")
    return _PluralRule(int(forms[1]), form_of)


def _entry_faults(entry: Entry, rule: _PluralRule) -> Iterator[tuple[Fault, str]]:
    """Yield each fault, with the keyword of the msgstr that has it, if it is of one."""
    for each in entry.fields.values():
        if bad := next(filter(None, _ESCAPE.findall(each.value)), None):
            yield Fault(FaultKind.INVALID, f"{bad} is no escape. For a backslash, write two"), ""
    targets, plural = entry.targets, entry.fields.get("msgid_plural")
    expected = [f"msgstr[{form}]" for form in range(len(targets))] if plural else ["msgstr"]
    if list(targets) != expected:
        detail = f"it has {', '.join(targets)}, but needs {', '.join(expected)}"
        yield Fault(FaultKind.PLURAL_FORMS, detail), ""
        return
    if entry.is_header or not entry.is_begun:
        return
    if plural and rule.forms not in (0, len(targets)):
        detail = f"it has {len(targets)}, but the header's rule has {rule.forms}"
        yield Fault(FaultKind.PLURAL_FORMS, detail), ""
    singular = unescaped(entry.fields["msgid"].value)
    original = unescaped(plural.value) if plural else singular
    if problem := _line_end_problem(singular, original, "msgid_plural"):
        yield Fault(FaultKind.LINE_ENDS, problem), ""
    for form, (keyword, target) in enumerate(targets.items()):
        text = unescaped(target.value)
        if not text:
            yield Fault(FaultKind.PLURAL_FORMS, f"{keyword} is empty"), keyword
            continue
        if problem := _line_end_problem(singular, text, "the translation"):
            yield Fault(FaultKind.LINE_ENDS, problem), keyword
        may_omit = len(targets) > 1 and not rule.is_for_many(form, entry.flags)
        for grammar in filter(None, map(GRAMMARS.get, entry.formats)):
            if problem := format_fault(original, text, grammar, may_omit):
                detail = f"in {keyword}, {problem}" if plural else problem
                yield Fault(FaultKind.DIRECTIVES, detail), keyword


def _line_end_problem(source: str, text: str, name: str) -> str | None:
    for verb, has in ("begin", str.startswith), ("end", str.endswith):
        if has(source, "\n") != has(text, "\n"):
            must = "must" if has(source, "\n") else "must not"
            return f"like its source, {name} {must} {verb} with \\n"
    return None
