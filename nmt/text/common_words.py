"""A few of each large language's words: enough to know the language, or a number in words."""

import re
from functools import lru_cache

import regex

# Frequent words that neighbouring languages do not share.
_FUNCTION_WORDS = {
    "en": "the and with that this you your are were have has from which they very not would there "
    "what his she it be been but",
    "de": "und nicht ist ich das ein eine mit auf für sich auch wir sind dem wird",
    "fr": "est une dans pour avec vous nous sont cette aux elle mais qui été très",
    "es": "y muy pero hay también cuando fue tiene usted ellos puede sus",
    "it": "che della sono questo anche gli nel è molto degli",
    "pt": "não uma você são também muito em ao às então",
    "nl": "het een niet zijn voor ik wij naar ook maar",
    "ru": "что это был была если только очень чтобы когда",
}
KNOWN_LANGUAGES = tuple(_FUNCTION_WORDS)
_FEWEST_WORDS, _LEAST_SHARE = 2, 0.2

# How the words begin for which a translation may write digits.
_NUMBER_WORDS = {
    "en": "zero nil one once two twi twe thr thi fou fort fiv fif six seven eigh nin ten eleven "
    "hundred thousand million billion trillion dozen half quarter first second noon midday "
    "midnight decade century double triple single couple pair percent",
    "de": "null ein zw drei dritt vier fünf sech sieb acht neun zehn elf hundert tausend milli "
    "dutzend halb erst mittag mitternacht jahr",
    "fr": "zéro un deux trois quat cinq six sept huit neu dix onz douz treiz quinz seiz vingt "
    "trent quarant soixant cent mill demi moitié quart premi second midi minuit",
    "es": "cero un dos tre cua cat cinc quin sei sese siet set sép och oct nuev nov die déc onc "
    "doc vein cien mil medi mitad primer segund tercer sext",
}
# How the words for 0 to 12 begin, in that order.
_SMALL_NUMBERS = {
    "en": "zero|no|nil one|once|first|single|an?\\b two|twice|second|both|double|pair thr|thi|tri "
    "four|quar five|fifth six seven eight nin ten eleven twel|dozen|noon",
    "de": "null|kein ein|erst zw(?:ei|o)|beid|doppel drei|dritt vier fünf sech sieb acht neun zehn "
    "elf zwölf|dutzend",
    "fr": "zéro|nul|aucun un|premi|seul deux|second|doubl trois|tri quat cinq six sept huit neu "
    "dix onz douz",
    "es": "cero|nul|ning un|prim dos|segund|dobl|amb tre|terc|tri cua cinc|quint seis|sext "
    "siet|sépt och|oct nuev|noven die|déc onc doc",
}
_LARGEST_SMALL_NUMBER = 12
_MONTHS = {
    "en": "jan feb march april may jun jul aug sep oct nov dec",
    "de": "jan feb märz april mai jun jul aug sep okt nov dez",
    "fr": "janv févr mars avril mai juin juil août sept oct nov déc",
    "es": "enero febrero marzo abril mayo jun jul agosto sep oct nov dic",
}


def is_written_in(text: str, language: str | None) -> bool:
    """Return whether the text has that language's small words, other than in a title or a name."""
    words = text.split()
    if function_words(language).isdisjoint(words):  # a quick test
        return False
    pattern = _function_word_pattern(language)
    count = len(pattern.findall(text)) if pattern else 0
    return count >= _FEWEST_WORDS and count >= _LEAST_SHARE * len(words)


def is_written_in_other(text: str, language: str | None, other: str | None) -> bool:
    """Return whether a text that should be in `language` has only the other's small words."""
    own = _function_word_pattern(language)
    return bool(own and language != other and is_written_in(text, other) and not own.search(text))


def may_spell_a_number(text: str, language: str | None) -> bool:
    """In a language whose number words are not listed, any text may."""
    beginnings = _NUMBER_WORDS.get(language or "")
    return beginnings is None or _has_word(text, beginnings)


def spells_number(text: str, number: str, language: str | None) -> bool:
    """Return whether the text may have this very number in words.

    In a language whose number words are not listed, any small number may be there.
    """
    if not (number.isdecimal() and len(number) <= 4):
        return False
    words, value = _SMALL_NUMBERS.get(language or "", "").split(), int(number)
    if not words:
        return value <= _LARGEST_SMALL_NUMBER
    if value <= _LARGEST_SMALL_NUMBER:
        return bool(regex.search(rf"(?i)\b(?:{words[value]})", text))
    # An article is no sign of a larger number.
    rest = regex.sub(r"(?i)\b(?:un|una|une|uno|ein(?:e\w?)?)\b", "", text)
    return (value < 100 or value % 100 == 0) and may_spell_a_number(rest, language)


def names_a_month(text: str, language: str | None) -> bool:
    return _has_word(text, _MONTHS.get(language or "", ""))


def _has_word(text: str, beginnings: str) -> bool:
    starts = tuple(beginnings.split())
    return any(word.startswith(starts) for word in regex.findall(r"\p{L}++", text.lower()))


@lru_cache
def function_words(language: str | None) -> frozenset[str]:
    return frozenset(_FUNCTION_WORDS.get(language or "", "").split())


@lru_cache
def _function_word_pattern(language: str | None) -> re.Pattern[str] | None:
    words = _FUNCTION_WORDS.get(language or "", "").split()
    choices = "|".join([*words, *(f"^{word.capitalize()}" for word in words)])
    return re.compile(rf"(?<!\S)(?:{choices}) (?![A-Z])") if words else None
