"""Tell whether a source word means what its term does, or is only spelled like it, as a verb is."""

from collections.abc import Callable
from typing import NamedTuple

from nmt.text.inflection import can_be_verb, capitalises_nouns
from nmt.text.neighbours import Neighbours
from nmt.text.scripts import has_letters
from nmt.translating.terms.drafts import Slot, write_draft
from nmt.translating.terms.matching import find_terms
from nmt.translating.terms.writer import TermWriter

_PIECES_OF_A_RARE_WORD = 3  # which has few senses, and of which the model knows too little to judge
# In log-probability.
_CUE = 6.0  # what a small letter, or a neighbour of the source word, counts for
_LEAST_FIT = -7.0  # with less, the source word has another sense than the term


class FirstTry(NamedTuple):
    """The model's translation of the sentence as it is."""

    source: list[int]
    tokens: list[int]
    scores: list[float]  # of each token, and of the end


def has_sense_of_term(
    writer: TermWriter,
    first: FirstTry,
    slot: Slot,
    word: str,
    neighbours: Neighbours,
    encode: Callable[[str], list[int]],
) -> bool:
    """`word` is the source's, and `encode` gives a text as the model is to read it.

    Grammar decides where it leaves no doubt, and else the model's scores do.
    """
    decode, own = writer.tokenizer.decode, slot.own
    written, before = decode(first.tokens[own.start : own.end]), decode(first.tokens[: own.start])
    is_noun = capitalises_nouns(writer.language) and slot.term.text[0].isupper()
    is_no_verb = not can_be_verb(slot.term.text, writer.language)
    shows_case = is_noun and has_letters(before) and not before.rstrip().endswith(":")
    is_untranslated = word.lower() in written.lower().split() and not neighbours.seems_a_verb
    if neighbours.is_noun:
        return True
    if any(find_terms(written, [slot.term], writer.language)):
        return True
    if is_no_verb and neighbours.is_verb and not slot.term.is_inflected:
        return False
    is_rare = len(encode(word)) - len(encode("a")) >= _PIECES_OF_A_RARE_WORD - 1
    if is_rare and not neighbours.seems_a_verb:
        return True
    if own.modifier or is_untranslated or (shows_case and not written.islower()):
        return True
    if is_noun and is_no_verb and neighbours.seems_a_verb and not slot.term.is_inflected:
        return False
    cues = neighbours.after_determiner - neighbours.seems_a_verb - shows_case
    return _fit(writer, first, slot, encode(word)) + _CUE * cues >= _LEAST_FIT


def _fit(writer: TermWriter, first: FirstTry, slot: Slot, word: list[int]) -> float:
    """Return how well the term could stand in place of the model's own words; about 0 if it could.

    The model then finds it as likely there as for the source `word` alone, and the rest of the
    sentence still follows. A noun in a verb's place fails both tests.
    """
    own, draft = slot.own, write_draft(writer, first.tokens, [slot]).tokens
    scores, end = writer.scores(first.source, draft), len(draft) - (len(first.tokens) - own.end)
    alone = writer.scores(word, writer.encode(slot.term.text))[:-1]
    fit = sum(scores[own.start : end]) - sum(alone)
    if slot.term.is_inflected:  # the rest agrees with another form than the draft's
        return fit
    return fit + sum(scores[end:]) - sum(first.scores[own.end :])
