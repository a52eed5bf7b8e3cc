"""Names that are spelled as no word is, such as `FoxyProxy`, `db:migrate` or `CSRF`.

Like a plain code, such a name is shown to the model, and hidden only if it does not come back.
"""

import re
from collections.abc import Callable

import regex

from nmt.text.normalisation import is_in_capitals

# Other languages do spell words so: Zulu and Irish with an inner capital, Swedish with a colon.
_LANGUAGES = "en", "de", "es", "fr", "it", "nl", "pt"
# A quick test, which most sentences fail: a capital, a stop or a colon inside a word.
_MAY_HAVE_NAME = re.compile(r"[A-Z.:](?:(?<=[a-zA-Z][A-Z])|(?<=\w[.:])[a-z])")
_GENDER_ENDING = r"(?i:in|innen|[a-z]?es?|[a-z]?nes?)\b"  # LehrerInnen, Lehrer:in, étudiant.es
_NAME = regex.compile(
    r"(?<![\w.:])(?:"
    rf"[a-zA-Z0-9]{{2,}}+(?:[.:](?!{_GENDER_ENDING})[a-z][a-zA-Z0-9]++)++"  # db:migrate
    r"|[a-zA-Z]{3,}+\.[chm]|\d++(?:\.\d++)*+\.x"  # main.h, 4.x
    rf"|[A-Z]*+[a-z]++(?!{_GENDER_ENDING})[A-Z][a-zA-Z]*+"  # FoxyProxy, iPhone
    r"|(?!IJ)[A-Z]{2,}+[a-z]{3,}+"  # OAuth, but not the Dutch IJsland
    r"|(?P<acronym>[A-Z]{3,6}+)(?=s?\b)s?"
    r")(?!\w)"
)
_ACRONYM = regex.compile(r"(?<!\p{L})\p{Lu}{3,}+(?=s?(?!\p{L}))")
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}\p{Common}]")


def find_names(text: str) -> list["regex.Match[str]"]:
    first = _MAY_HAVE_NAME.search(text)
    return list(_NAME.finditer(text, text.rfind(" ", 0, first.start()) + 1)) if first else []


def lost_names(
    source: str, translation: str, language: str | None, is_common: Callable[[str], bool]
) -> list[str]:
    """Return the source's names that the translation lacks, and has no good reason to.

    Another script may spell a name out. A model may translate an acronym that it knows as a word,
    such as `USA`, or write its own language's letters for one, as `IWF` for `IMF`.
    """
    names = find_names(source) if language in _LANGUAGES else []
    if not names or _OTHER_SCRIPT.search(translation):
        return []
    written, lost = translation.casefold(), []
    for name in names:
        if acronym := name["acronym"]:
            others = (each for each in _ACRONYM.findall(translation) if each not in source)
            if (
                acronym.casefold() in written
                or is_in_capitals(source)
                or any(map(is_common, (acronym, acronym.lower(), acronym.title())))
                or any(len(other) == len(acronym) for other in others)
            ):
                continue
        if name[0].casefold().removesuffix("s") not in written:
            lost.append(name[0])
    return lost
