"""A catalogue's header: the language that it is for, and that language's plural forms."""

import gettext
import re
from collections import defaultdict

from babel.messages.plurals import PLURALS

from nmt.formats.catalogues.po_entries import Entry, write_field
from nmt.formats.core.edits import Edit
from nmt.formats.core.locales import for_gettext, parse_code
from nmt.formats.core.plurals import COUNTS
from nmt.formats.core.source import Source
from nmt.text.faults import FaultKind
from nmt.text.languages import base_language

_RULE = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_ONE_AND_OTHER = "nplurals=2; plural=(n != 1);"
_REQUIRED = {
    "MIME-Version": "1.0",
    "Content-Type": "text/plain; charset=UTF-8",
    "Content-Transfer-Encoding": "8bit",
}

NumberedForms = list[set[int]]  # for each plural form, the counts that take it


def header_fields(header: str) -> dict[str, str]:
    fields = (line.partition(":") for line in header.split("\\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in fields if colon}


def plural_forms(stated: dict[str, str]) -> NumberedForms:
    """Return the forms that a header states, else those of its language, else two."""
    rules = stated.get("plural-forms"), _known_rule(stated.get("language", "")), _ONE_AND_OTHER
    return next(forms for rule in rules if (forms := _forms(rule or "")))


def settle_header(source: Source, entries: list[Entry]) -> tuple[NumberedForms, list[Edit]]:
    """Return the plural forms to fill, and the edits that bring the header up to date."""
    header = next((e.fields.get("msgstr") for e in entries if e.is_header), None)
    place, before = (header.start, header.value) if header else (0, "")
    stated = header_fields(before)
    source.expect_source(place, stated.get("x-source-language", ""))
    source.expect_target(place, _without_modifier(stated.get("language", "")))
    language = stated.get("language") or _locale(source.target_tag)
    messages = [entry for entry in entries if not entry.is_header]
    begun = any(entry.is_begun for entry in messages)
    changes = {"Language": language} if language and not stated.get("language") else {}

    rule = stated.get("plural-forms", "")
    forms = _forms(rule)
    known = _known_rule(language)
    # A template's rule, if it has one, is its source language's.
    outdated = not forms or (known and not begun and "Language" in changes)
    plural = any("msgid_plural" in entry.fields for entry in messages)
    if outdated and (plural or rule):
        if plural and not known:
            source.warn(place, FaultKind.UNKNOWN_PLURALS, "two are assumed")
        rule = known or _ONE_AND_OTHER
        forms, changes["Plural-Forms"] = _forms(rule), rule
    if "charset=" not in stated.get("content-type", ""):
        changes |= _REQUIRED
    if all(target.value for entry in messages for target in entry.targets.values()):
        return forms, []
    after = _with_fields(before, changes)
    if not header:
        return forms, [Edit.fixed(0, 0, f'msgid ""\n{write_field("msgstr", after)}\n\n')]
    if not changes:
        return forms, []
    return forms, [Edit.fixed(header.start, header.end, write_field("msgstr", after))]


def _locale(tag: str) -> str:
    return for_gettext(code) if (code := parse_code(tag)) else tag.replace("-", "_")


def _without_modifier(language: str) -> str:
    """A POSIX locale may name an encoding and a variant, as `sr_RS.UTF-8@latin` does."""
    return re.split("[.@]", language)[0]


def _known_rule(language: str) -> str | None:
    language = _without_modifier(language)
    known = PLURALS.get(language) or PLURALS.get(base_language(language))
    rule = "nplurals={}; plural={};".format(*known) if known else None
    # The Romance languages have a third form, for whole millions, which gettext does without.
    reached = [counts for counts in _forms(rule or "") if counts]
    if len(reached) == 2 and reached[0] in ({1}, {0, 1}):
        return _ONE_AND_OTHER if reached[0] == {1} else "nplurals=2; plural=(n > 1);"
    return rule


def _forms(rule: str) -> NumberedForms:
    found = _RULE.match(rule)
    if not found:
        return []
    counts = defaultdict(set)
    try:
        form_of = gettext.c2py(found[2])
        for count in COUNTS:
            counts[form_of(count)].add(count)
    except (ValueError, ZeroDivisionError):
        return []
    return [counts[form] for form in range(int(found[1]))]


def _with_fields(header: str, changes: dict[str, str]) -> str:
    lines = {line.partition(":")[0].lower(): line for line in header.split("\\n") if line}
    lines |= {name.lower(): f"{name}: {value}" for name, value in changes.items()}
    return "".join(f"{line}\\n" for line in lines.values())
