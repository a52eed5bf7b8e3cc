"""Tell which of the translations that people have left in a file are fit to lead the others."""

import regex

from nmt.files.drafter import Pair
from nmt.files.updating.agreement import disagreement
from nmt.formats.core.format import Languages
from nmt.text.common_words import KNOWN_LANGUAGES, is_written_in, is_written_in_other
from nmt.text.languages import base_language
from nmt.text.scripts import has_letters
from nmt.translating.untranslated import is_copy

_LATIN_LETTER = regex.compile(r"\p{Latin}")
_OTHER_LETTER = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]")


def is_fit_to_lead(pair: Pair, languages: Languages, may_spell_count: bool = False) -> bool:
    """It is not if it copies its source, is in another language, or is of another source."""
    source, target = (side.visible()[0] for side in pair)
    if not (has_letters(source) and has_letters(target)) or is_copy(source, target):
        return False
    return not (_is_in_other_language(target, languages) or disagreement(*pair, may_spell_count))


def _is_in_other_language(text: str, languages: Languages) -> bool:
    source, target = (code and base_language(code) for code in languages)
    if target not in KNOWN_LANGUAGES:
        # It may share its common words with a known language, as Galician does with Portuguese.
        return source == "en" and is_written_in(text, source)
    has_other_script = not (_OTHER_LETTER if target == "ru" else _LATIN_LETTER).search(text)
    return has_other_script or any(is_written_in_other(text, target, o) for o in KNOWN_LANGUAGES)
