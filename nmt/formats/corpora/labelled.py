"""Tables in which each row names its two languages, as DeepL's glossaries do."""

import logging
from collections import Counter
from collections.abc import Iterable

from nmt.errors import NmtError, counted
from nmt.formats.corpora.columns import Row, find_header, language_in
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pairs, Purpose, placed
from nmt.text.languages import is_code, same_language, script_of

log = logging.getLogger(__name__)

_Codes = tuple[str, str]  # of a row's two languages


def find_language_columns(sample: list[Row], options: CorpusOptions) -> int | None:
    """Return the first of two columns of languages, beside two of text, counting from 1."""
    rows = [row for row in sample if any(row[2:])]
    is_by_number = any(asked and asked.isdecimal() for asked in (options.source, options.target))
    if is_by_number or not rows:
        return None
    for column in 3, 1:
        labelled = [row for row in rows if _languages(row, column)]
        # With more columns than these four, a header says which hold the text.
        header = find_header(sample, options) if any(any(row[4:]) for row in rows) else None
        if len(labelled) >= len(rows) / 2 and (header is None or sample[header] in labelled):
            return column
    return None


def read_labelled_rows(
    rows: Iterable[tuple[int, Row]],
    sample: list[Row],
    column: int,
    options: CorpusOptions,
    place: str,
) -> Pairs:
    """Yield the rows in the wanted languages; or if none are wanted, in the commonest."""
    found = Counter(filter(None, (_languages(row, column) for row in sample)))
    # A glossary's row is for one direction: two words may have the same translation.
    steps = [1] if options.purpose is Purpose.GLOSSARY else [1, -1]
    wanted = options.wanted_languages()
    candidates = (each[::step] for step in steps for each, _ in found.most_common())
    usual = next((each for each in candidates if _are_wanted(each, wanted)), wanted)
    wanted = wanted[0] or usual[0], wanted[1] or usual[1]
    kept, others = 0, 0
    for line, row in rows:
        texts = [*row, "", "", "", ""][3 - column : 5 - column]
        languages = _languages(row, column)
        if languages:
            step = next((each for each in steps if _are_wanted(languages[::each], wanted)), 0)
        elif all(texts) and not any(row[2:]):  # it names no language
            step = 1
        elif any(row) and (kept or others):
            raise NmtError(f"{place}, line {line}: this row has no two language codes. Mend it.")
        else:  # a header, a title or a blank
            continue
        if step:
            source, target = texts[::step]
            options.found(*wanted)
            yield placed((source, target), place, line)
        kept, others = kept + bool(step), others + (not step)
    if not kept:
        listed = ", ".join(" to ".join(each) for each in found)
        raise OtherLanguages(f"{place} has only rows from {listed}. Check --from and --to.")
    if others:
        log.info(f"{place}: left out {counted(others, 'row')} in other languages.")


def _languages(row: Row, column: int) -> _Codes | None:
    # Here `ID` is Indonesian, and of three letters most are words.
    cells = row[column - 1 : column + 1]
    codes = [c if is_code(c) and not (len(c) == 3 and c.isalpha()) else _named(c) for c in cells]
    if len(row) < 4 or not (codes[0] and codes[1]):
        return None
    return _in_usual_case(codes[0]), _in_usual_case(codes[1])


def _named(cell: str) -> str | None:
    return language_in(cell) if len(cell) > 3 else None


def _in_usual_case(code: str) -> str:
    language, hyphen, rest = code.partition("-")
    return language.lower() + hyphen + rest


def _are_wanted(languages: Iterable[str], wanted: Iterable[str | None]) -> bool:
    return all(
        not asked or (same_language(code, asked) and script_of(code) == script_of(asked))
        for code, asked in zip(languages, wanted, strict=True)
    )
