"""Find the two sides of a table under a dictionary's headings, such as `Word` and `Gloss`."""

import re
from typing import NamedTuple

from nmt.formats.corpora.columns import HEADER_SEARCH_ROWS, Row, any_language_in, filled
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.text.languages import same_language

_HEADWORD = (
    r"(?:head ?)?words?|lexeme(?: form)?|citation form|lexical unit|form|lemma|entry|term"
    r"|vernacular|palabras?|palavras?|lema|entrada|término|vocablo|mots?|wort"
)
_GLOSS = (
    r"gloss(?:es)?|translations?|meanings?|senses?|equivalents?|glosas?|traducci[oó]n|significados?"
    r"|tradução|traduction|sens|übersetzung|bedeutung"
)
_DEFINITION = r"d[eé]finitions?|definici[oó]n|definição"
# In the order in which a column is preferred. `pos` and `ps` are also the codes of languages.
_SIDES = [re.compile(rf"\b(?:{words})\b") for words in (_HEADWORD, _GLOSS, _DEFINITION)]
_LABEL = re.compile(r"pos|ps|part of speech|word class|cat\.?|categor(?:y|[ií]a).*|ipa|sem|def")


class WordListHeader(NamedTuple):
    row: int
    sides: tuple[int, int]  # the columns of the source and the target


def find_word_list_header(rows: list[Row], options: CorpusOptions) -> WordListHeader | None:
    """Return None for a table with no such heading, which is read like any other."""
    widest = 1
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        if len(filled(row)) > widest and (sides := _sides(row, options)):
            return WordListHeader(index, sides)
        widest = max(widest, len(filled(row)))
    return None


def _sides(row: Row, options: CorpusOptions) -> tuple[int, int] | None:
    headings = {
        column: heading
        for column, cell in enumerate(row)
        if not _LABEL.fullmatch(heading := cell.lower().replace("_", " "))
    }
    languages: dict[int, str] = {}
    ranks: dict[int, int] = {}
    for column, heading in headings.items():
        rank, rest = next(
            (
                (rank, side.sub("", heading))
                for rank, side in enumerate(_SIDES)
                if side.search(heading)
            ),
            (None, row[column]),
        )
        if code := any_language_in(rest.strip(" ()[]:-")):
            languages[column] = code
        if rank is not None and (code or not rest.strip()):
            ranks[column] = rank
    if not ranks and len(headings) == len(row):
        return None
    wanted = options.wanted_languages()
    columns = sorted(ranks.keys() | languages.keys(), key=lambda c: (ranks.get(c, 0), c))
    sides = [
        next((c for c in columns if code and same_language(languages.get(c, ""), code)), None)
        for code in wanted
    ]
    for side, code in enumerate(wanted):
        # Only one column of each kind is a side: `word` beside `palabra` is an entry.
        taken = {ranks[c] for c in sides if c in ranks and c not in languages}
        free = (c for c in columns if c not in sides and not (code and c in languages))
        if sides[side] is None:
            sides[side] = next((c for c in free if c in languages or ranks[c] not in taken), None)
    source, target = sides
    if source is None or target is None or source == target:
        return None
    options.found(languages.get(source), languages.get(target))
    return source, target
