"""The English names of all the languages of ISO 639-3, however small."""

import unicodedata
from functools import cache
from typing import Any

SHORTEST_SURE_NAME = 6  # of the shorter names of languages, many are words: Even, Are, Como


def small_language_named(name: str) -> str | None:
    """Return `bzd` for `Bribri`. Many such names are words too, so the caller must judge."""
    from language_data.names import normalize_name

    codes = _names().get(normalize_name(unicodedata.normalize("NFC", name)))
    return codes[0].decode() if codes else None


@cache
def _names() -> Any:
    """The library's own look-up would also take any text that only begins with a name."""
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename("trie/en/name_to_language.marisa"))
