"""Find a table's header: the row in which two cells name different sides."""

from collections.abc import Sequence

from nmt.formats.columns import language_in, role_in
from nmt.formats.pairs import Reading
from nmt.text.languages import base_language, is_code

Row = list[str]

_TITLE_ROWS = 12


def filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def find_header(rows: Sequence[Row], reading: Reading) -> int | None:
    top = [filled(row) for row in rows[: _TITLE_ROWS + 1]]
    for index, cells in enumerate(top[:_TITLE_ROWS]):
        # What stands above a header is narrower than it, or is set off by an empty row.
        after_titles = not index or not top[index - 1] or max(map(len, top[:index])) < len(cells)
        if after_titles and _names_sides(cells, reading):
            below = next(iter(top[index + 1 :]), [])
            # Some exports name the two languages in every row, beside the text.
            repeated = len(cells) > 3 and below != cells and {*below[:2]} == {*cells[:2]}
            return None if repeated else index
    return None


def _names_sides(cells: Row, reading: Reading) -> bool:
    """By language, by role, or as the user did."""
    asked = {name.casefold() for name in (reading.source, reading.target) if name}
    sure: set[str] = set()
    possible: set[str] = set()
    for cell in cells:
        if (cell.casefold() in asked and not cell.isdigit()) or role_in(cell):
            sure.add(role_in(cell) or cell.casefold())
        elif is_code(cell) and cell.isalpha():
            # "Hi" and "dog" are words, though both are also codes.
            plain = len(cell) == 2 and not cell.istitle() and language_in(cell)
            language = base_language(cell)
            (sure if plain or language == "en" else possible).add(language)
        elif code := language_in(cell):
            sure.add(code.lower())
    # Three lower-case letters that spell a well-known language, as `fra` and `deu` do.
    spelled = {base_language(c) for c in cells if c.islower() and len(c) == 3 and is_code(c)}
    return (bool(sure) and len(sure | possible) > 1) or sum(len(code) == 2 for code in spelled) > 1
