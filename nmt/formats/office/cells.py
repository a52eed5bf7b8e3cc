"""What tables of every format share: a cell's edit, and the columns of the two languages."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import langcodes

from nmt.formats.core.edits import Edit
from nmt.formats.core.format import Languages
from nmt.formats.corpora.columns import language_in, role_in
from nmt.spans.marked import Marked
from nmt.text.languages import closest_language, is_code, same_language, script_of
from nmt.text.scripts import has_letters

HEADER_SEARCH_ROWS = 12
SAMPLE_ROWS = 200  # enough to find the header, and to see what is below it

# A heading whose last word may name a language: title_en, or Title (English).
_NAMED_FIELD = re.compile(
    r"(?P<field>.*?\w)(?:[\s_.:/-]++|\s*+[(\[])(?P<language>[a-zA-Z]{2}[-_][a-zA-Z]{2,4}|\w++)[)\]]?"
)
_NO_FIELD = re.compile(r"(?i)source|target|original|translation|text|[\W_]")

Row = dict[int, str]  # the text of each cell that has any, by its column from 0


@dataclass(frozen=True)
class CellEdit(Edit):
    """The cell that a translation goes into. If it stays as it is, the edit has no `texts`."""

    address: str = field(kw_only=True)  # such as Prices!B3, or line 3
    original: Marked = field(kw_only=True)  # the text that it translates, or would
    source_text: str = field(kw_only=True)  # the same, as the file has it
    own_text: str = field(kw_only=True)  # of the cell itself
    # What the cell holds, in a form that `put` can write into any file of its format.
    content: str = field(kw_only=True)
    put: Callable[[str], str] = field(kw_only=True)
    # Of a cell in the target language's column: its text, and what names its row, such as a key.
    target: Marked | None = field(default=None, kw_only=True)
    row_name: str | None = field(default=None, kw_only=True)

    def renewed(self) -> "CellEdit":
        return replace(self, texts=[self.original], adds=True)

    def holding(self, content: str) -> "CellEdit":
        return replace(self, texts=(), write=lambda: self.put(content), adds=True)


class Columns(NamedTuple):
    source: int
    target: int
    new_heading: str = ""  # if the target's column has to be added


@dataclass(frozen=True)
class Header:
    row: int  # its index
    pairs: list[Columns]
    key: int | None  # the first column of no language, which mostly names the rows
    # It may be a table of data, such as a class's marks in English or a network's sources.
    is_doubtful: bool

    def row_name(self, row: Row, columns: Columns) -> str:
        return f"{self.pairs.index(columns)} {'' if self.key is None else row.get(self.key, '')}"


class _Heading(NamedTuple):
    text: str
    language: str | None
    field: str  # which the same text's column in another language has too


def find_header(rows: Sequence[Row], languages: Languages) -> Header | None:
    """Find the row that names the source's language, or has `source`, above a column of text."""
    filled = (index for index, row in enumerate(rows) if row)
    headers = (_header(rows, index, *languages) for index in islice(filled, HEADER_SEARCH_ROWS))
    return next(filter(None, headers), None)


def _header(
    rows: Sequence[Row], index: int, source: str | None, target: str | None
) -> Header | None:
    headings = {column: _heading(text.strip()) for column, text in rows[index].items()}
    below = rows[index + 1 : SAMPLE_ROWS]
    sources = _in_language(headings, source) or _in_role(headings, "source")
    sources = [
        c for c in sources if _holds_text(headings[c], [row[c] for row in below if c in row])
    ]
    if not sources or not _may_be_header(rows, index, headings, sources):
        return None
    others = {column: each for column, each in headings.items() if column not in sources}
    targets = {headings[column].field: column for column in _in_language(others, target)}
    if role_in(headings[sources[0]].text) or not any(each.language for each in others.values()):
        targets = dict(zip([""], _in_role(others, "target"), strict=False)) | targets
    free, pairs = 1 + max(column for row in rows for column in row), []
    for column in sources:
        if (partner := targets.get(headings[column].field)) is not None:
            pairs.append(Columns(column, partner))
        else:
            pairs.append(Columns(column, free, _heading_like(headings[column], target)))
            free += 1
    taken = {*sources, *targets.values()}
    keys = (c for c, each in headings.items() if c not in taken and not each.language)
    return Header(index, pairs, next(keys, None), _is_doubtful(headings[sources[0]], others))


def _holds_text(heading: _Heading, cells: list[str]) -> bool:
    """An empty column counts only under a code, since `English` may await a class's marks."""
    return any(map(has_letters, cells)) if cells else is_code(heading.text)


def _may_be_header(
    rows: Sequence[Row], index: int, headings: dict[int, _Heading], sources: list[int]
) -> bool:
    """Titles above a header are narrower, or set off. A row of data may say "English" too."""
    above = max(map(len, rows[:index]), default=0)
    is_below_titles = above < min(len(headings), 3)
    is_set_off = index > 0 and not rows[index - 1] and len(headings) > 1
    is_title = len(headings) == 1 and any(len(row) > 1 for row in rows[index:])
    names = [row[sources[0]] for row in rows[index + 1 : index + 6] if sources[0] in row]
    lists_languages = bool(names) and all(language_in(name) for name in names)
    is_alone = sum(bool(h.language or role_in(h.text)) for h in headings.values()) == 1
    return (is_below_titles or is_set_off) and not (is_title or (lists_languages and is_alone))


def _is_doubtful(source: _Heading, others: dict[int, _Heading]) -> bool:
    if not source.language:
        return not any("transl" in each.text.lower() for each in others.values())
    has_other = any(each.language and each.field == source.field for each in others.values())
    return not (has_other or is_code(source.text))


@lru_cache(maxsize=1024)
def _heading(text: str) -> _Heading:
    if len(text) <= 60 and not is_code(text) and (found := _NAMED_FIELD.fullmatch(text)):
        last = found["language"]
        # Nearly any three letters are some language's code.
        if len(last) != 3 and (language := language_in(last)) and not language_in(found["field"]):
            return _Heading(text, language, _NO_FIELD.sub("", found["field"]).lower())
    is_word = len(text) == 3 and not (text.islower() or text.isupper())
    return _Heading(text, None if is_word else language_in(text), "")


def _in_language(headings: dict[int, _Heading], language: str | None) -> list[int]:
    """Return a column for each field. One of pt-PT will not do for pt-BR, nor zh-CN for zh-TW."""
    fields: dict[str, dict[str, int]] = {}
    for column, heading in headings.items():
        if language and heading.language and _will_do(heading.language, language):
            fields.setdefault(heading.field, {}).setdefault(heading.language, column)
    return [each[_closest(language or "", [*each])] for each in fields.values()]


def _closest(language: str, codes: list[str]) -> str:
    """For `de`, take de-DE before de-CH. A bare `pt` is Portugal's."""
    usual = langcodes.Language.get(language).maximize().territory if is_code(language) else ""
    usual = "PT" if language == "pt" else usual
    codes = sorted(codes, key=lambda code: not code.upper().endswith(usual or ""))
    return closest_language(language, codes) or codes[0]


def _will_do(stated: str, wanted: str) -> bool:
    if not (same_language(stated, wanted) and is_code(stated) and is_code(wanted)):
        return same_language(stated, wanted)
    regions = {langcodes.Language.get(code).territory for code in (stated, wanted)} - {None}
    return len(regions) < 2 and script_of(stated) == script_of(wanted)


def _in_role(headings: dict[int, _Heading], role: str) -> list[int]:
    found = (c for c, each in headings.items() if role_in(each.text) == role and not each.language)
    return list(islice(found, 1))


def _heading_like(source: _Heading, language: str | None) -> str:
    """Return `German` for `English`, and `title_de` for `title_en`. But `id` is no language."""
    if not language:
        return "target"
    name = langcodes.Language.get(language).display_name() if is_code(language) else language
    found = _NAMED_FIELD.fullmatch(source.text) if source.field else None
    own = found["language"] if found else source.text
    code = language.upper() if own.isupper() else language
    wordings: Iterable[str] = (code, name) if is_code(own) or role_in(own) else (name, code)
    if found:
        start, end = found.span("language")
        wordings = [source.text[:start] + each + source.text[end:] for each in wordings]
    is_read_back = (each for each in wordings if _in_language({0: _heading(each)}, language))
    return next(is_read_back, f"target ({language})")
