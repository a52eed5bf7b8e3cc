"""Undo what reading a text in its model's spelling did, before anything leaves the pipeline."""

import regex

from nmt.spans.marked import Marked
from nmt.spans.respelling import WrittenWords, restore_marked
from nmt.spans.segments import Segments
from nmt.text.faults import Fault
from nmt.text.spelling import Spelling, restore_signs
from nmt.translating.assembly import Ranked
from nmt.translating.results import SentencePair

_WORD = regex.compile(r"\w++")


def segments_as_written(text: Marked, cut: Segments, spelling: Spelling) -> Segments:
    """`cut` was made of `text` after `spelling` had read it."""
    if not spelling.may_change(text.render()):
        return cut
    words = WrittenWords(text, spelling)
    parts, gaps = [], [words.restore(cut.gaps[0])]
    for part, gap in zip(cut.parts, cut.gaps[1:], strict=True):
        parts.append(words.restore(part))
        gaps.append(words.restore(gap))
    return Segments(parts, gaps, cut.overlong)


def ranked_as_written(source: Marked, ranked: Ranked) -> Ranked:
    """`source` is the sentence as it was written, which is also what a copy of it must be."""
    return [_pair_as_written(source.revert_terms(), pair) for pair in ranked]


def _pair_as_written(source: Marked, pair: SentencePair) -> SentencePair:
    is_copy = pair.origin == "source" and pair.target == pair.source
    return pair._replace(
        source=source,
        target=source if is_copy else restore_marked(pair.target),
        faults=tuple(map(restore_fault, pair.faults)),
        repaired=tuple(map(restore_fault, pair.repaired)),
    )


def restore_fault(fault: Fault) -> Fault:
    return fault._replace(detail=restore_signs(fault.detail))


def read_copies_alike(translation: str, source: str) -> str:
    """Return the translation, with each word that it has from the source read as it is there.

    The 7 of a name is a letter in both or in neither, though only one language spells with it.
    """
    if translation.isascii() and source.isascii():
        return translation
    if not any(map(str.isdigit, restore_signs(translation))):
        return translation
    own = {restore_signs(word): word for word in _WORD.findall(source)}
    return _WORD.sub(lambda word: own.get(restore_signs(word[0]), word[0]), translation)
