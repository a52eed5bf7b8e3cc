"""What can be wrong with a translation, a pair of a corpus, or a file."""

from collections.abc import Mapping
from enum import StrEnum, unique
from typing import NamedTuple


@unique
class FaultKind(StrEnum):
    """Each value is the usual wording. A detail takes the place of any {}, or follows a colon."""

    # Of a translation, whether the model's or a person's.
    EMPTY = "the model gave nothing, so the source is copied"
    COPY = "the translation is the same as the source"
    LOOP = "the translation loops"
    TOO_SHORT = "the translation is far shorter than its source, and may leave something out"
    CHANGED = "a number, symbol or name is changed or missing"
    UNIT_CHANGED = "a number has another unit or currency than in the source"
    NUMBER_ADDED = "the translation has a number that the source lacks"
    SOURCE_LANGUAGE = "the translation seems to be in the source's language"
    PLACEHOLDERS = "the memory's translation has other placeholders or links than its source"

    # Met while translating.
    CUT_OFF = "the translation ran to its length limit"
    LOOP_BLOCKED = "the first translation looped, and this second one may be made up"
    REWORDED = "the model first left this untranslated, so its second try may be wrong"
    IN_TARGET_LANGUAGE = "a sentence seems to be in the target language already, so it is copied"
    OVERLONG = "too long for the model, so translated in parts"
    FOREIGN = "a sentence is all in letters that the model lacks, so it is copied"
    UNREADABLE = "the model cannot read a character of the source, and may leave it out"
    UNWRITABLE = "the model cannot write a character that it needs here, so ⁇ stands for it"
    LETTER_GUESSED = "the model cannot write this word's first letter, so it is guessed"
    SPAN_LOST = "what the model left out was put back at a guessed place"
    SPAN_INVENTED = "what the model made up or repeated was removed"
    SPANS_REORDERED = "placeholders were put back in the source's order"
    TERM_MISSING = "a term of the glossary is missing"
    TERM_OTHER_SENSE = "the glossary is not used for a word that seems to have another sense here"
    TERM_PASTED = "a term of the glossary was pasted in, so the words around it may not agree"
    TERM_UNINFLECTED = "a term is in the glossary's form, and may need another"
    UNKNOWN_WORD = "a word that the model has never seen is left as it is"
    FROM_DICTIONARY = "pasted in from the model's dictionary"
    NEAR_MATCH = "adapted from the memory's translation of"

    # Of a pair in a corpus.
    SHIFTED = "shifted"
    SWAPPED = "sides swapped"
    WRONG_LANGUAGE = "wrong language"
    NOT_A_TRANSLATION = "not a translation"
    CODE_REWORDED = "the translation has other code than its source"
    CONFLICT = "conflicting targets"

    # Of an entry in a delivery.
    INVALID = "invalid entry"
    DIRECTIVES = "the program cannot fill in the placeholders"
    PLURAL_FORMS = "plural forms"
    LINE_ENDS = "line ends differ"
    BROKEN_TAGS = "broken tags"
    ACCESS_KEY = "access key"
    TERM_FORBIDDEN = "forbidden term"
    NEGATION = "negation differs"
    SENTENCE_DROPPED = "dropped sentence"
    SENTENCE_ADDED = "added sentence"

    # Of a file.
    LINK_NOT_FOLLOWED = "a link to a folder, or to nothing, is not followed"
    NOT_TRANSLATED = "copied untranslated, since {}"
    UNKNOWN_DIRECTIVE = "a directive is not known to hold prose, so it is left as it is"
    UNCLOSED_ELEMENT = "an element is never closed, so text after it is left as it is"
    UNCLOSED_TAG = "a tag or comment is never closed, so the rest is left as it is"
    OTHER_SOURCE = "the file is in {}"
    OTHER_TARGET = "the file is meant for {}"
    UNKNOWN_PLURALS = "the language's plural forms are unknown, so {}"
    TARGET_HAS_TEXT = "a target that needs translation has text, so it is kept"
    LEFT_AS_IT_IS = "left as it is, since {}"
    CHECK_BY_HAND = "check this by hand, since {}"
    WOULD_DAMAGE = "the translation would have damaged the file, so the source text is kept"

    # Met while updating.
    OTHER_KIND = "the source has another kind of value here, so this is kept"
    DOUBTFUL = "kept, but it may be stale"
    LIST_UNMATCHED = "the list cannot be matched to the source's, so it is kept. Make the two alike"
    EDIT_REPLACED = "the source has changed, so a person's wording is replaced"
    UNMATCHED = "kept, since {}. To translate it again, with a backup, leave out --update"
    MISSING = "a translation is missing"
    ROW_UNUSED = "this correction is not used, since {}"
    STALE = "the source has changed since this was translated"


class Fault(NamedTuple):
    kind: FaultKind
    detail: str = ""
    place: str = ""  # such as "notes.txt, line 3"

    def at(self, place: str) -> "Fault":
        return Fault(self.kind, self.detail, place)

    def describe(self, wording: Mapping[FaultKind, str] | None = None) -> str:
        """Return the fault in words, without its place. `wording` replaces the usual words."""
        words = wording.get(self.kind, self.kind.value) if wording else self.kind.value
        if "{}" in words:
            return words.format(self.detail)
        return f"{words}: {self.detail}" if self.detail else words
