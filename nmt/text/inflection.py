"""What is known of each language's words: their forms, and their compounds."""

import re
from functools import lru_cache
from itertools import takewhile

# By language: each ending of a plural, and what the singular has in its place.
_PLURALS = {
    "en": "s: ses:s xes:x zes:z ches:ch shes:sh oes:o ies:y ves:f ves:fe men:man children:child "
    "people:person mice:mouse feet:foot teeth:tooth ices:ex ices:ix yses:ysis eria:erion",
    "fr": "s: ux:u aux:al aux:ail",
    "es": "s: es: ces:z ones:ón enes:én",
    "pt": "s: es: ões:ão ães:ão ns:m ais:al éis:el",
    "it": "i:o i:e i:io e:a chi:co ghi:go che:ca ghe:ga",
    "nl": "s: en: zen:s ven:f",
}
_NO_PLURALS = {"news", "does", "goes", "means", "thus", "plus", "ones", "ours", "yours", "hers"}
_SHORTEST_NOUN = 3
_LONGEST_ENDING = 4  # letters, in a language for which there is no stemmer
_STEMMERS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian",
    "hy": "armenian", "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali",
    "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
}  # fmt: skip
# The languages that write a compound as one word, and the letters that may join its parts.
_JOIN_NOUNS = {
    "af": "s e", "da": "s e", "de": "s en", "et": "", "fi": "n", "hu": "", "is": "s", "lb": "s",
    "nb": "s e", "nl": "s en", "nn": "s e", "no": "s e", "sv": "s",
}  # fmt: skip
_INFINITIVES = {
    "de": "en ern eln tun sein", "es": "ar er ir ír se", "fr": "er ir re ïr", "it": "re rsi",
    "nl": "en an jn", "pl": "ć c", "pt": "ar er ir or ôr se", "ru": "ть ти чь ся сь",
}  # fmt: skip
_CAPITALISE_NOUNS = {"de", "lb"}

# The forms of a German noun, such as Pumpe, Pumpen; Zentrum, Zentren; Schlauch, Schläuche.
_LATIN_ENDING = re.compile("(?<=....)(?:um|us|a)$")
_LAST_VOWEL = re.compile("(?i)(?:a(?=u)|[aou])(?=u?[^aeiouäöü]*(?:e[lnr])?$)")
_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ")
_ENDINGS_AFTER_E = {"", "n", "s", "ns"}
_NOUN_ENDINGS = {*_ENDINGS_AFTER_E, "e", "en", "es", "er", "ern", "ens", "nen", "se", "sen", "ses"}


def noun_keys(word: str, language: str | None) -> set[str]:
    """Return keys that a word in lower case shares with the noun that it may be a form of.

    A stemmer would take the verb `gated` for `gate`, so where a plural is all that a noun can have,
    only its endings count.
    """
    endings = _PLURALS.get(language or "en")
    if endings is None:
        return {stem(word, language)}
    rules = (rule.split(":") for rule in endings.split() if word not in _NO_PLURALS)
    singulars = (word.removesuffix(old) + new for old, new in rules if word.endswith(old))
    return {word, *(each for each in singulars if len(each) >= _SHORTEST_NOUN)}


def noun_key(word: str, language: str | None) -> str:
    """Return the one among `noun_keys` under which a noun itself is listed."""
    return word if (language or "en") in _PLURALS else stem(word, language)


def is_form_of(word: str, base: str, language: str | None, is_noun: bool = False) -> bool:
    """Only the case of `base` matters, and only where it shows a noun."""
    listed, word, base = base, word.lower(), base.lower()
    if word == base or len(base) < _SHORTEST_NOUN or not base.isalpha():
        return word == base
    # Its stemmer would take "Kühlung" for "Kühler", and "Schrauber" for "Schraube".
    if language == "de" and listed[0].isupper():
        endings = _ENDINGS_AFTER_E if base.endswith("e") else _NOUN_ENDINGS
        stems = [base, *(each.lower() for each in stems_of(listed, language))]
        return any(word.startswith(each) and word[len(each) :] in endings for each in stems)
    if language in _PLURALS and base in noun_keys(word, language):
        return True
    if language in _PLURALS and is_noun:  # to a stemmer, "carte" is a form of "carter"
        return False
    if language in _STEMMERS:
        return word[0] == base[0] and stem(word, language) == stem(base, language)
    return word.startswith(base) and len(word) - len(base) <= _LONGEST_ENDING


def stems_of(word: str, language: str | None) -> list[str]:
    """Return how the forms of a word begin, before their endings. The first is as in the word."""
    if len(word) < _SHORTEST_NOUN or not word.isalpha():
        return [word]
    if language == "de" and word[0].isupper():
        word = _LATIN_ENDING.sub("", word)
        plural = _LAST_VOWEL.sub(lambda vowel: vowel[0].translate(_UMLAUTS), word, count=1)
        return list(dict.fromkeys([word, plural]))
    pairs = zip(word.lower(), stem(word.lower(), language), strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return [word[: max(shared, _SHORTEST_NOUN)]]


def plurals_of(noun: str, language: str | None) -> list[str]:
    """Return a few words, of which one is the plural unless that is the noun itself; or none."""
    first, hyphen, last = noun.rpartition("-")
    if hyphen and joins_nouns(language) and " " not in first:
        return [f"{first}-{each}" for each in plurals_of(last, language)]
    if not noun.isalpha() or len(noun) < _SHORTEST_NOUN:
        return []
    if language == "de" and noun[0].isupper():
        if noun.endswith("e"):
            return [noun + "n"]
        plain, *changed = stems_of(noun, language)
        if plain != noun:
            return [plain + "en", noun + "s", noun + "se"]
        if noun.endswith(("el", "er", "en")):
            return [noun + "n", *changed]
        with_umlaut = (each + ending for each in changed for ending in ("e", "er"))
        return [*(noun + ending for ending in ("e", "en", "er", "s")), *with_umlaut]
    rules = (rule.split(":") for rule in _PLURALS.get(language or "", "").split())
    return [noun.removesuffix(old) + new for new, old in rules if noun.endswith(old)]


def compounds_of(first: str, second: str, language: str | None) -> list[str]:
    """Return the ways in which two nouns may be joined, in a language that does so."""
    links = ["", *_JOIN_NOUNS.get(language or "", "").split()]
    if language == "de" and first.endswith("e"):
        links = ["", "n"]
    closed = [first + link + second[0].lower() + second[1:] for link in links]
    hyphenated = [f"{first}{link}-{second}" for link in links]
    return closed + hyphenated if capitalises_nouns(language) else closed


def can_be_verb(term: str, language: str | None) -> bool:
    """Return False only if no word of the term ends as the language's infinitives do."""
    endings = tuple(_INFINITIVES.get(language or "", "").split())
    return not endings or any(word.endswith(endings) for word in term.lower().split())


def joins_nouns(language: str | None) -> bool:
    """Return whether the language writes a compound as one word."""
    return language in _JOIN_NOUNS


def capitalises_nouns(language: str | None) -> bool:
    return language in _CAPITALISE_NOUNS


@lru_cache(1 << 16)
def stem(word: str, language: str | None) -> str:
    if language not in _STEMMERS:
        return word
    import snowballstemmer

    return snowballstemmer.stemmer(_STEMMERS[language]).stemWord(word)  # it is not thread-safe
