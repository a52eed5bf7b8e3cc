"""What the words on either side say of a word: if it is a noun, or part of a compound."""

import re
from typing import NamedTuple

# English spells many nouns as it does verbs, and writes compounds apart, so neighbours matter.
_DETERMINERS = "the a an my your his its our their"
_QUANTIFIERS = "each every any all both some this these those no"
_NO_OWNERS = "let's it's that's there's here's what's he's she's who's"
_BEFORE_A_VERB = (
    "not don't doesn't didn't can't won't can cannot may must should will would shall could might "
    "please always never i we they he she"
)
_OBJECTS = f"{_DETERMINERS} it them me us him"
_BEFORE_A_COMMAND = "and or then to you"
_FUNCTION_WORDS = (
    f"{_QUANTIFIERS} {_BEFORE_A_VERB} {_OBJECTS} {_BEFORE_A_COMMAND} is are was were be been has "
    "have had do does did but if when while that which as of in on at by for from with without "
    "into onto off out over under before after"
)
_LONGEST_WORD = 100  # letters
_AFTER_OF = re.compile(r"(?i)\bof (?:(?:the|an?) )?$")
_WORD_BEFORE = re.compile(r"(?<![\w'])([\w']+)[ -]+$")
_WORD_AFTER = re.compile(r"[ -]+(\w+)")


class Neighbours(NamedTuple):
    may_have_modifier: bool  # as "seal" has in "door seal"
    may_have_head: bool  # as "door" has, there and in "the seal of the door"
    after_determiner: bool = False
    is_noun: bool = False  # as in "the cover is"
    is_verb: bool = False  # as in "do not cover" and "Cover the tank"
    seems_a_verb: bool = False  # as in "covers the tank" and "Cover all tanks" too


def read_neighbours(before: str, after: str, language: str | None) -> Neighbours:
    """`before` and `after` are the rest of the word's sentence."""
    before = before[-_LONGEST_WORD:].replace("’", "'")
    found = _WORD_BEFORE.search(before), _WORD_AFTER.match(after)
    previous, following = (each[1].lower() if each else "" for each in found)
    if (language or "en") != "en":
        return Neighbours(bool(previous or following), bool(previous or following))
    after_owner = previous.endswith("'s") and previous not in _NO_OWNERS.split()
    after_determiner = after_owner or previous in f"{_DETERMINERS} {_QUANTIFIERS}".split()
    ends_phrase = following in ["", *_FUNCTION_WORDS.split()]
    may_be_command = previous in ["", *_BEFORE_A_COMMAND.split()]
    before_object = following in _OBJECTS.split() and not after_determiner
    is_verb = previous in _BEFORE_A_VERB.split() or (may_be_command and before_object)
    may_have_object = may_be_command and following in f"{_QUANTIFIERS} off".split()
    return Neighbours(
        may_have_modifier=not after_owner and previous not in ["", *_FUNCTION_WORDS.split()],
        may_have_head=not ends_phrase or bool(_AFTER_OF.search(before)),
        after_determiner=after_determiner,
        is_noun=after_determiner and ends_phrase,
        is_verb=is_verb,
        seems_a_verb=is_verb or before_object or may_have_object,
    )
