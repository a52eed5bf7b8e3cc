"""Language codes: compare their spellings, and read them from file names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.system.lines import plain_name
from nmt.text.language_names import SHORTEST_SURE_NAME, small_language_named

if TYPE_CHECKING:
    from babel import Locale
    from langcodes import Language

# langcodes takes as long to import as a model to load, and these codes need nothing of it.
_PLAIN_CODES = {
    *("ar", "bg", "bn", "cs", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hu"),
    *("id", "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru", "sv", "th", "tr", "uk", "vi", "zh"),
}
# Suffixes that say how a file was made; the language may stand before them.
_PROCESSING_SUFFIXES = {
    "txt",
    "text",
    "tok",
    "detok",
    "bpe",
    "sp",
    "spm",
    "lc",
    "tc",
    "raw",
    "clean",
    "norm",
}
# Valid codes that in a file name mean something else.
_NOT_LANGUAGES = {
    *("src", "tgt", "trg", "ref", "hyp", "sys", "in", "out", "dev", "val", "tst", "trn", "all"),
    *("csv", "tsv", "tab", "dat", "bak", "old", "new", "tmp", "log", "doc", "md"),
}
# Codes that OPUS-MT and M2M-100 made up, with the standard ones.
_ALIASES = {"pob": "pt-BR", "ns": "nso"}
# Groups of languages whose code is not also that of one standard language, as `zh` and `ms` are.
_GROUPS = {"ay", "bik", "cr", "din", "ff", "gn", "hmn", "kln", "kr", "luy", "oj", "ps", "qu", "zap"}
# Parts or styles of a script, with the code for the whole. Korean is Hangul with some Han.
_WHOLE_SCRIPTS = {"Hang": "Kore", "Hira": "Jpan", "Kana": "Jpan", "Hrkt": "Jpan", "Aran": "Arab"}
_CODE = re.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4}){0,2}(-x-[a-z]{1,8})?", re.IGNORECASE)


def is_code(text: str) -> bool:
    if text in _PLAIN_CODES or not _CODE.fullmatch(text):
        return text in _PLAIN_CODES
    from langcodes import tag_is_valid

    return tag_is_valid(text)


def base_language(code: str) -> str:
    """Return the bare language code: `de` for `de-DE`, `DE` and `deu`.

    Text that is not a language code is only case-folded.
    """
    if code in _PLAIN_CODES or not is_code(code):
        return code.casefold()
    return _parsed(code).prefer_macrolanguage().language or code


def code_of(asked: str | None) -> str | None:
    """Return the code for a language name: `de` for `German`. Other text is returned unchanged."""
    return asked if not asked or is_code(asked) else language_named(asked) or asked


def same_language(one: str, other: str) -> bool:
    """Return whether two codes name one language. Bokmål is what Norwegian mostly means."""
    if one.casefold() == other.casefold():
        return True
    bases = {base_language(_ALIASES.get(code) or _small_code(code)) for code in (one, other)}
    return len(bases) == 1 or bases == {"nb", "no"}


def _small_code(name: str) -> str:
    """A model keeps a small language's name as it was given, and `Bribri` must match `bzd`."""
    is_name = len(name) >= SHORTEST_SURE_NAME and not is_code(name)
    return (is_name and small_language_named(name)) or name


def same_variety(one: str, other: str) -> bool:
    return one.casefold().replace("_", "-") == other.casefold().replace("_", "-")


def is_in_another_script(asked: str, match: str) -> bool:
    """Return whether a code such as `zh-TW` asks for a script that `match` is not in."""
    return bool(re.search("[-_]", asked)) and script_of(asked) != script_of(match)


def script_of(code: str) -> str | None:
    """Return the script that a code states or implies: `Hant` for `zh-TW`."""
    script = _parsed(code).maximize().script if is_code(_ALIASES.get(code, code)) else None
    return _WHOLE_SCRIPTS.get(script or "", script)


@lru_cache
def locale_of(code: str | None) -> "Locale | None":
    """Return Unicode's data on a language, such as its plural rules, if it has any."""
    from babel import Locale, UnknownLocaleError

    for name in (code.replace("-", "_"), base_language(code)) if code else ():
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(name)
    return None


def is_right_to_left(code: str) -> bool:
    return script_of(code) in ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm")


def closest_language(asked: str, known: Sequence[str]) -> str | None:
    """Return the code in `known` that best matches `asked`, or None if none is that language.

    For example `pt_BR` for `pt-BR`, `por` for `pt`, and `cmn_Hant` for `zh-TW`.
    """
    related = [code for code in known if same_language(asked, code)]
    exact = [code for code in related if same_variety(asked, code)]
    if exact or not is_code(asked) or len(related) == 1:
        return next(iter(exact or related), None)
    if related:
        return min(related, key=lambda code: _distance(asked, code))
    # A group of languages, such as Quechua, stands for the only one of them that is known.
    group = base_language(asked)
    if group not in _GROUPS:
        return None
    from langcodes.data_dicts import MACROLANGUAGES

    members = [code for code in known if MACROLANGUAGES.get(base_language(code)) == group]
    return members[0] if len(members) == 1 else None


def _parsed(code: str) -> "Language":
    from langcodes import Language

    return Language.get(_ALIASES.get(code, code))


def _distance(asked: str, code: str) -> tuple[bool, ...]:
    """Return the ways in which two codes of one language differ, the weightiest first."""
    wanted, offered = _parsed(asked), _parsed(code)
    # langcodes reads `mol` as Romanian and `hbs` as Serbian, but `ron` and `srp` are nearer.
    own_spellings = {re.split("[-_]", asked)[0].lower(), wanted.language, wanted.to_alpha3()}
    return (
        script_of(code) != script_of(asked),
        not (wanted.territory and offered.territory == wanted.territory),
        offered.territory not in (None, wanted.territory),
        re.split("[-_]", code)[0].lower() not in own_spellings,
        offered.private != wanted.private,
        offered.script is None,
    )


def language_of(path: Path) -> str | None:
    """Return the language code in a file's name, or None.

    It understands names such as `train.de`, `train.de.txt.gz`, `train_de.txt` and `de.txt`.
    """
    parts = plain_name(path).name.split(".")
    while len(parts) > 1 and parts[-1].lower() in _PROCESSING_SUFFIXES:
        parts.pop()
    code = parts[-1]
    if len(parts) == 1:
        # Nearly any three letters are some language's code, so a stem needs the two-letter form.
        found = re.fullmatch(r"(?:[a-zA-Z0-9]{3,}[-_])?([a-z]{2}(?:[-_][A-Z]{2})?)", code)
        code = found[1] if found else ""
    return code if is_code(code) and code.lower() not in _NOT_LANGUAGES else None


def language_named(name: str) -> str | None:
    """Return the code for a language's name, given in English or any other language, or None."""
    name = name.strip()
    if len(name) < 2 or not name.replace(" ", "").isalpha():
        return None
    import langcodes

    try:
        language = langcodes.find(name)
    except LookupError:
        return None
    # `find` also takes a name that is only the start of the text, and some 7,000 small
    # languages have everyday words for names. Those must be given by their codes.
    code = language.language or ""
    whole = " " not in name or name.casefold() == language.display_name().casefold()
    return code if whole and (len(code) == 2 or language.speaking_population() > 0) else None
