"""The words that negate a sentence, in the languages for which they are listed."""

from functools import lru_cache

import regex

from nmt.text.scripts import CJK

# Regular expressions for whole words, or in a script without spaces for any characters.
_NEGATIONS = {
    "en": r"not no never none nothing nobody nowhere neither nor without cannot \w+n['’]t",
    "de": r"nicht nichts kein\w* nie niemals niemand\w* nirgend\w* weder ohne nein",
    "fr": r"ne n(?=['’]) pas non jamais aucun\w* rien ni sans nul nulle",
    "es": r"no nunca jamás nada nadie ning[uú]n\w* ni sin tampoco",
    "it": r"non no mai nessun\w* niente nulla né senza",
    "pt": r"não nunca jamais nada ninguém nenhum\w* nem sem",
    "nl": r"niet niets geen nooit niemand nergens noch zonder nee",
    "sv": r"inte ej icke ingen inget inga ingenting aldrig varken utan nej",
    "da": r"ikke ej ingen intet aldrig hverken uden nej",
    "nb": r"ikke ingen intet ingenting aldri verken uten nei",
    "pl": r"nie nigdy nic nikt żad\w+ ani bez brak",
    "ru": r"не нет ни нельзя никогда ничего ник\w+ без",
    "uk": r"не ні немає ніколи нічого ніхто жод\w+ без",
    "zh": r"不 没 沒 无 無 未 非 别 別 勿 否",
}
# Words that may say the same without one, as "unable" does for "nicht".
_NEGATIVE_WORDS = {
    "en": r"(?:un|non|dis|mis|anti|fail|lack|den[iy]|refus|ignor|forbid|prohibit|prevent|avoid|skip"
    r"|stop|hid|exclu|reject|wrong|error|problem|cancel|abort|omit|suppress|keep|stay|remain)\w* "
    r"in(?!(?:to)?\b)\w+ i[mlr][plrm]\w+ \w+less \w*free false off out only until whether either "
    r"except otherwise instead empty blank bad few little hardly barely away n/a",
    "de": r"(?:un|in|de|miss|fehl|falsch|verb[io]|verweig|verhind|vermeid|ignor|übersp|ablehn"
    r"|abgelehn|ausge|ausschl|außer|beibehalt|entfern|weder|scheiter|gescheit|verberg)\w{3,} "
    r"\w+(?:los|frei)\w* falsch leer\w* aus nur erst kaum statt anstatt außer",
    "fr": r"(?:in|im|il|ir|dé|mé|mal|éch|manq|refus|ignor|évit|absen)\w{3,} vide faux seul\w* hors",
    "es": r"(?:in|im|il|ir|des|fall|falt|fals|rechaz|ignor|evit|prohib|omit)\w+ vací\w s[oó]lo",
}


def is_negation(word: str, language: str | None) -> bool:
    return _has(_NEGATIONS.get(language or "", ""), word)


def is_negated_alone(
    text: str, language: str | None, other: str, other_language: str | None
) -> bool:
    """Return whether `text` has a negation, and its counterpart nothing that could stand for it."""
    if not (other_language in _NEGATIONS and is_negation(text, language)):
        return False
    negative = _NEGATIVE_WORDS.get(other_language, "")
    return not (is_negation(other, other_language) or _has(negative, other))


def _has(words: str, text: str) -> bool:
    return bool(words and _pattern(words).search(text))


@lru_cache
def _pattern(words: str) -> "regex.Pattern[str]":
    choices = "|".join(words.split())
    return regex.compile(rf"(?i)(?:\b|(?=[{CJK}]))(?:{choices})(?:\b|(?<=[{CJK}]))")
