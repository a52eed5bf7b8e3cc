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
# What is left of a negation when a sentence is made to say the opposite. Of the others, nothing is.
_AFFIRMED = {
    "en": {"cannot": "can", "can't": "can", "won't": "will", "without": "with", "never": "always"},
    "de": {"ohne": "mit", "nie": "immer", "niemals": "immer", "nein": "ja"},
    "fr": {"sans": "avec", "jamais": "toujours"},
    "es": {"sin": "con", "nunca": "siempre"},
}
_FAILURES = {"en": r"fail\w* unable unknown un\w+(?:ed|able)", "de": r"fehlgeschlagen unmöglich"}
_PLAINEST = {"fr": "pas"}  # elsewhere, it is the first that is listed
_ENDINGS = regex.compile(r"(?i)^k(?=ein)|n't$")  # "keine" is "eine", and "doesn't" is "does"
# These turn a word into its opposite.
_PREFIXES = {
    "en": "un non dis de in im",
    "de": "un de in nicht",
    "fr": "in im ir il dé dés",
    "es": "in im ir des",
    "it": "in im dis s",
    "pt": "in im des",
    "nl": "on de",
    "sv": "o in",
    "pl": "nie",
    "ru": "не",
    "uk": "не",
}
_SHORTEST_STEM = 5  # letters


def is_negation(word: str, language: str | None) -> bool:
    return _has(_NEGATIONS.get(language or "", ""), word)


def is_negated_alone(
    text: str, language: str | None, other: str, other_language: str | None
) -> bool:
    """Return whether `text` has a negation, and its counterpart nothing that could stand for it."""
    if not (other_language in _NEGATIONS and is_negation(text, language)):
        return False
    return not (is_negation(other, other_language) or is_negative(other, other_language))


def count_negations(text: str, language: str | None) -> int | None:
    """Return None for a language whose negations are not listed."""
    words = _NEGATIONS.get(language or "")
    return len(_pattern(words).findall(text)) if words else None


def affirmations(text: str, language: str | None) -> list[tuple[str, str]]:
    """Return each of the text's negations, and the text as it would be without that one."""

    def affirmed(found: "regex.Match[str]") -> str:
        word = found[0].lower().replace("’", "'")
        rest = _ENDINGS.sub("", word) if _ENDINGS.search(word) else ""
        return _AFFIRMED.get(language or "", {}).get(word, rest)

    words = _NEGATIONS.get(language or "")
    if not words:
        return []
    pattern = _pattern(words)
    if language == "fr":  # where one negation is two words, as in "ne ... pas"
        first = pattern.search(text)
        return [(first[0], pattern.sub(affirmed, text))] if first else []
    return [
        (found[0], text[: found.start()] + affirmed(found) + text[found.end() :])
        for found in pattern.finditer(text)
    ]


def negations(text: str, language: str | None) -> list[str]:
    """Return the text with the language's plainest negation at each place after a word."""
    word = _PLAINEST.get(language or "") or _NEGATIONS.get(language or "", "").partition(" ")[0]
    places = [found.start() for found in regex.finditer(rf"\s|\W*$|(?=[{CJK}])", text)]
    space = "" if regex.match(f"[{CJK}]", word) else " "
    return [text[:at] + space + word + text[at:] for at in dict.fromkeys(places)] if word else []


def reports_failure(text: str, language: str | None) -> bool:
    """Return whether the text has a word that most languages translate with a negation."""
    return _has(_FAILURES.get(language or "", ""), text)


def is_negative(text: str, language: str | None) -> bool:
    """Return whether the text has a word that may stand for a negation, as "unable" does."""
    return _has(_NEGATIVE_WORDS.get(language or "", ""), text)


def are_opposites(word: str, other: str, language: str | None) -> bool:
    """Return whether one word is the other with a negative prefix, whatever their endings."""
    short, long = sorted((word.casefold(), other.casefold()), key=len)
    return any(
        second.startswith(prefix + first[: max(_SHORTEST_STEM, len(first) - 3)])
        for first, second in ((short, long), (long, short))
        for prefix in _PREFIXES.get(language or "", "").split()
        if len(first) >= _SHORTEST_STEM
    )


def _has(words: str, text: str) -> bool:
    return bool(words and _pattern(words).search(text))


@lru_cache
def _pattern(words: str) -> "regex.Pattern[str]":
    choices = "|".join(words.split())
    return regex.compile(rf"(?i)(?:\b|(?=[{CJK}]))(?:{choices})(?:\b|(?<=[{CJK}]))")
