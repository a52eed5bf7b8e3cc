"""Tell whether two words are forms of one: a noun's plural, or any inflection."""

from functools import lru_cache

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


def is_form_of(word: str, base: str, language: str | None) -> bool:
    """Both are in lower case."""
    if word == base or len(base) < _SHORTEST_NOUN or not base.isalpha():
        return word == base
    if language in _PLURALS and base in noun_keys(word, language):
        return True
    if language in _STEMMERS:
        return word[0] == base[0] and stem(word, language) == stem(base, language)
    return word.startswith(base) and len(word) - len(base) <= _LONGEST_ENDING


@lru_cache(1 << 16)
def stem(word: str, language: str | None) -> str:
    if language not in _STEMMERS:
        return word
    import snowballstemmer

    return snowballstemmer.stemmer(_STEMMERS[language]).stemWord(word)  # it is not thread-safe
