"""Tell a text that was left untranslated from a name, and find another way to show it."""

from collections.abc import Iterator
from enum import Enum, auto

import regex

from nmt.spans.marked import HOLE
from nmt.text.normalisation import to_capitals
from nmt.text.scripts import WORD, has_letters, is_prose
from nmt.tokenization.tokenizer import Tokenizer

FINAL_MARKS = ".:…!? "
_WORD = regex.compile(WORD)
_TITLE_WORD = regex.compile(r"(?<= )\p{Lu}\p{Ll}++\b")
_TAKES_A_STOP = regex.compile(rf"(?r)[\p{{Ll}}\p{{Lu}}\d){HOLE}]")


class _Kind(Enum):
    EVERYDAY = auto()
    NAME = auto()
    UNKNOWN = auto()


def is_copy(source: str, translation: str) -> bool:
    """It is also a copy if the model has only left words out, or put some round a single one."""
    source, translation = source.rstrip(FINAL_MARKS), translation.rstrip(FINAL_MARKS)
    if " " not in source and source in translation.split():
        return True
    source, translation = source.casefold(), translation.casefold()
    is_part = " " in source and f" {translation} " in f" {source} " and has_letters(translation)
    return is_part or source == translation


def is_half_copied(source: str, translation: str) -> bool:
    words, written = (_WORD.findall(text.casefold()) for text in (source, translation))
    return 2 * sum(word in written for word in words) >= len(words)


def is_name(text: str, tokenizer: Tokenizer) -> bool:
    """Return whether a text may rightly stay as it is, as `Paris` may and `Save` may not."""
    words = _WORD.findall(text)
    if is_prose(words):
        return False
    kinds = set(_kinds(words, tokenizer))
    return not kinds or _Kind.NAME in kinds


def reworded(text: str, tokenizer: Tokenizer, language: str | None) -> str:
    """Return a label as a sentence, `Add comment.`, since some models know nothing else.

    A text with a word that may be a name is left alone: `Microsoft word.` would be translated.
    """
    words = _WORD.findall(text)
    if not is_prose(words):
        if set(_kinds(words, tokenizer)) != {_Kind.EVERYDAY}:
            return text
        text = _TITLE_WORD.sub(lambda word: word[0].lower(), text)
    text = to_capitals(text[0], language) + text[1:]
    core = text.rstrip(":…. ")
    return f"{core}." if _TAKES_A_STOP.match(core) else text


def _kinds(words: list[str], tokenizer: Tokenizer) -> Iterator[_Kind]:
    """Yield what the vocabulary says of each word, but for acronyms and those it spells out.

    It has fewer pieces for an everyday word without a capital, and for a name with one.
    """
    for word in words:
        if has_letters(word) and word[1:].islower():
            forms = word.lower(), word.capitalize(), "a"
            small, capital, one = map(len, tokenizer.encode_sources(forms))
            if capital < small:
                yield _Kind.NAME
            elif small < capital or small == one:
                yield _Kind.EVERYDAY
            elif small - one + 1 < len(word):
                yield _Kind.UNKNOWN
