"""The articles and other words before a noun that change with its gender."""

import re
from functools import cache

_GERMAN_DETERMINERS = [
    ",".join(stem + ending for ending in endings.split(","))
    for stems, cases in (
        ("ein kein mein dein sein ihr Ihr unser", ",e,en em,er es,er"),
        ("dies jed", "er,e,es,en em,er es,er"),
    )
    for stem in stems.split()
    for endings in cases.split()
]
# By language: groups of words that differ in gender. A German group keeps to a case, or to two that
# are mostly spelled alike.
_GROUPS = {
    "de": "der,die,das,den; dem,der; des,der; im,in der; ins,in die,in den; am,an der; zum,zur; "
    "vom,von der; beim,bei der; " + "; ".join(_GERMAN_DETERMINERS),
    "es": "del,de la; al,a la; el,la; los,las; un,una; este,esta; estos,estas; nuestro,nuestra",
    "fr": "du,de la,de l'; au,à la,à l'; le,la,l'; un,une; ce,cet,cette; mon,ma; ton,ta; son,sa; "
    "aucun,aucune; tous les,toutes les",
    "it": "il,lo,la,l'; i,gli,le; un,uno,una,un'; del,dello,della,dell'; al,allo,alla,all'; "
    "nel,nello,nella,nell'; sul,sullo,sulla,sull'; dal,dallo,dalla,dall'; questo,questa",
    "nl": "de,het; deze,dit; die,dat; ons,onze; elk,elke",
    "pt": "o,a; os,as; um,uma; do,da; dos,das; no,na; nos,nas; ao,à; pelo,pela; este,esta; seu,sua",
    "sv": "en,ett; den,det; denna,detta; din,ditt",
}
# German adjectives stand between the two, and agree too.
_ADJECTIVES = re.compile(r"(?:(?<= )[a-zäöüß]{3,}e[nmrs]? ){0,2}$")
_ENDING = re.compile(r"e[nmrs]? ")


def agreeing_words(before: str, language: str | None) -> list[str]:
    """Return the article that ends `before`, with any adjectives, and then its other forms.

    `before` is the text up to a noun, with the space. Each result has its space too.
    """
    groups = _groups(language)
    found = _ADJECTIVES.search(before) if language == "de" else None
    between = found[0] if found else ""
    # An article itself may look like an adjective, so it is sought from the nearest word back.
    for start in reversed([0, *(space.end() for space in re.finditer(" ", between))]):
        adjectives = between[start:]
        rest = before.removesuffix(adjectives)
        for word, pattern in _patterns(language):
            if written := pattern.search(rest):
                others = (each for group in groups if word in group for each in group)
                forms = (form for each in others for form in _with_adjectives(each, adjectives))
                if written[0] != _spaced(word):
                    forms = (form[0].upper() + form[1:] for form in forms)
                return list(dict.fromkeys([written[0] + adjectives, *forms]))
    return []


def forms_after(article: str, noun: str, language: str | None) -> list[str]:
    """Return the noun, and any form that this article may call for: "des Ventils"."""
    is_genitive = language == "de" and article.partition(" ")[0].endswith("es")
    return [noun, noun + "s", noun + "es"] if is_genitive else [noun]


@cache
def _groups(language: str | None) -> list[list[str]]:
    return [group.split(",") for group in _GROUPS.get(language or "", "").split("; ") if group]


@cache
def _patterns(language: str | None) -> list[tuple[str, re.Pattern[str]]]:
    """Return each article, longest first, and what finds it at the end of a text."""
    words = dict.fromkeys(word for group in _groups(language) for word in group)
    return [
        (word, re.compile(rf"(?<!\w)[{word[0]}{word[0].upper()}]{_spaced(word)[1:]}$"))
        for word in sorted(words, key=len, reverse=True)
    ]


def _spaced(article: str) -> str:
    return article if article.endswith("'") else article + " "


def _with_adjectives(article: str, adjectives: str) -> list[str]:
    """Return the article with the German adjectives after it, in each ending that it allows."""
    if article.endswith(("ein", "hr", "unser")):
        endings = ["er", "es"]
    elif article.endswith(("en", "m")):
        endings = ["en"]
    else:
        endings = ["e", "en"]
    return [_spaced(article) + _ENDING.sub(ending + " ", adjectives) for ending in endings]
