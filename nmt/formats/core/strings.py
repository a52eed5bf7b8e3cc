"""A string with C's escapes as a text to translate, with its wrapped lines joined; and back."""

import math
import re
from dataclasses import dataclass

import regex

from nmt.formats.core.machine_values import is_for_machines
from nmt.formats.core.spacing import leading_space
from nmt.formats.core.wrapping import wrapped
from nmt.spans.icu import looks_like_icu
from nmt.spans.marked import Marked, Role, Span, Syntax, TextOrSpan
from nmt.spans.protection import protect

# What parts a string's texts: control characters, or a style sheet or script with its tags.
_CODE = r"(?is:<(?P<code>style|script)\b[^<>]*+>(?:(?!</?(?P=code)\b).)*+</(?P=code)>)"
_CONTROL = re.compile(rf'\\["\\]|((?:\\(?:[abfnrtv]|x[0-9a-fA-F]+|[0-7]{{1,3}}))+|{_CODE})')
_NEW_LINE = "\\n"
_KEYWORDS = re.compile(r"(?:[^;\s][^;]*+;){2,}")  # as in a .desktop file
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M},] ?")
_COLUMNS = re.compile(r"[^\s.?!] {2,}+\S|^\s*+[^\s:]++:\s")  # a row of a table, or a labelled line
# A line of this many characters was probably broken for its length, if the next is in lower case;
# and one of the second length, whatever word follows.
_LONG_LINE, _FULL_LINE = 30, 55


@dataclass(frozen=True)
class _Paragraph:
    width: int
    indent: str  # of every line but the first


@dataclass(frozen=True)
class WrappedString:
    text: Marked
    paragraphs: dict[int, _Paragraph]  # those that were wrapped, by the number of breaks before

    @classmethod
    def of(cls, value: str, syntax: Syntax | None) -> "WrappedString":
        """`value` is as it stands between the quotes, with its escapes."""
        if is_for_machines(unescaped(value)):
            return cls(Marked.of([Span(value, markup=True)]), {})
        if _KEYWORDS.fullmatch(value) and not {*value} & {*"\\&"}:
            words = re.split("(;)", value)
            parts = (Span(word, Role.BREAK) if word == ";" else word for word in words)
            return cls(protect(*parts, syntax=syntax), {})
        if "\\" not in value and "</" not in value:
            return cls(protect(value, syntax=syntax), {})
        controls = [found for found in _CONTROL.finditer(value) if found[1]]
        edges = [0, *(place for found in controls for place in found.span()), len(value)]
        first, *lines = (
            unescaped(value[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)
        )
        pieces: list[TextOrSpan] = []
        paragraphs, rows, may_join = {}, [first], not looks_like_icu(value)
        for control, line in zip([*controls, None], [*lines, ""], strict=True):
            if control and may_join and control[1] == _NEW_LINE and _continues(rows, line):
                rows.append(line)
                continue
            if len(rows) > 1:
                indent = leading_space(rows[1])
                paragraphs[len(pieces) // 2] = _Paragraph(_width(rows), indent)
                rows = [rows[0].rstrip(), *map(str.strip, rows[1:-1]), rows[-1].lstrip()]
            pieces.append(" ".join(rows))
            if control:
                pieces.append(Span(control[1], Role.BREAK, markup=True))
            rows = [line]
        return cls(protect(*pieces, syntax=syntax), paragraphs)

    def value_of(self, translation: Marked) -> str:
        """Return the translation with its escapes, wrapped as its source was."""
        spans = zip(translation.holes(), translation.spans, strict=True)
        breaks = (at for at, span in spans if span.role is Role.BREAK and span.markup)
        parts = translation.cut([place for at in breaks for place in (at, at + 1)])
        values = []
        for index, part in enumerate(parts):
            paragraph = None if index % 2 else self.paragraphs.get(index // 2)
            count = math.ceil(len(part.render()) / paragraph.width) if paragraph else 1
            rows = wrapped(part, count, lambda span: len(span.text))
            line_break = _NEW_LINE + (paragraph.indent if paragraph else "")
            values.append(line_break.join(row.render(_escaped) for row in rows))
        return "".join(values)


def _width(rows: list[str]) -> int:
    """A translation's lines may be a little longer than its source's, within a terminal."""
    longest = max(map(len, rows))
    return max(longest, min(longest + 8, 79))


def _continues(rows: list[str], line: str) -> bool:
    """Return whether `line` goes on with the sentence that `rows` have begun."""
    last, start = rows[-1], line.lstrip()[:1]
    if not (_OPEN_END.match(last) and start.isalpha()) or _COLUMNS.search(line):
        return False
    if len(last) >= _FULL_LINE:
        return True
    begins_sentence = rows[0].lstrip()[:1].isupper() and " " in last.strip()
    return start.islower() and (len(last) >= _LONG_LINE or begins_sentence)


def unescaped(value: str) -> str:
    return re.sub(r'\\(["\\n])', lambda found: "\n" if found[1] == "n" else found[1], value)


def _escaped(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", text)
