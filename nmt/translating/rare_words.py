"""Keep from a small model the words that it has not learned, which it would drop or garble.

It is shown a placeholder for each. The dictionary's translation then takes that place, or else the
word itself, which a reader can see and mend.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import regex

from nmt.formats.corpora.pairs import Pair
from nmt.spans.marked import RARE_WORD, Marked, Role, Span, TextOrSpan
from nmt.spans.respelling import Spellings
from nmt.store.aids import WordList
from nmt.text.faults import Fault, FaultKind
from nmt.text.normalisation import is_in_capitals, to_capitals
from nmt.text.scripts import WORD, has_letters
from nmt.text.spelling import Spelling, restore_signs
from nmt.translating.glossary import Glossary
from nmt.translating.results import SentencePair

_WORD = regex.compile(WORD)
_HYPHENATED = regex.compile(rf"(?:{WORD})(?:-(?:{WORD}))*+")
# A shorter word is seldom new, and is likelier a part of the grammar than a thing to be named.
_WORTH_COPYING = regex.compile(r"(?:\p{L}\p{M}*+){4,}")
_START = 5  # letters. A model can guess at a new form of a word whose start it knows.


def word_starts(text: str) -> list[str]:
    """Return the start of each word, in small letters. `text` has been read in its spelling."""
    return [restore_signs(word).lower()[:_START] for word in _WORD.findall(text)]


class _Headwords:
    """Finds a dictionary's entries in a text, as a glossary finds its terms."""

    def __init__(self, entries: Sequence[Pair], language: str | None, spelling: Spelling) -> None:
        # Each stands for its number. A glossary keeps a word's last row, and we want its first.
        numbered = [(word, str(number)) for number, (word, _) in enumerate(entries)][::-1]
        self._glossary = Glossary(numbered, language).in_spellings(Spellings(spelling))
        self._entries = entries

    def pieces(self, text: Marked) -> Iterator[tuple[TextOrSpan, Pair | None]]:
        """Yield each piece of the text with its entry, if it is a headword."""
        for piece in self._glossary.mark_terms(text).pieces():
            if isinstance(piece, Span) and piece.role is Role.TERM and piece not in text.spans:
                yield piece.name, self._entries[int(piece.text)]
            else:
                yield piece, None


class RareWords:
    def __init__(
        self, words: WordList, spelling: Spelling, languages: tuple[str | None, str | None]
    ) -> None:
        """`spelling` is the source language's."""
        self._known, self._language = frozenset(words.known_starts), languages[1]
        self._headwords = _Headwords(words.entries, languages[0], spelling)

    def hide(self, sentence: Marked, is_taught: Callable[[str], bool]) -> "HiddenWords":
        """`is_taught` says whether the user's memory has a word, which then needs no help."""
        shown, pasted = self._hide_headwords(sentence, is_taught)
        shown, copied = self._hide_new_words(shown, is_taught) if self._known else (shown, [])
        return HiddenWords(sentence, shown, pasted, copied, self._language)

    def _hide_headwords(
        self, sentence: Marked, is_taught: Callable[[str], bool]
    ) -> tuple[Marked, list[Pair]]:
        pieces, pasted, capitals = list[TextOrSpan](), list[Pair](), is_in_capitals(sentence.text)
        for piece, entry in self._headwords.pieces(sentence):
            if entry and isinstance(piece, str) and not all(map(is_taught, piece.split())):
                headword, target = entry
                # Rosa is not the dictionary's rosa.
                has_capital = piece[0].isupper() and headword[0].islower() and not capitals
                if not (has_capital and has_letters(Marked.of(pieces).text)):
                    pasted.append((piece, target))
                    written = to_capitals(target, self._language) if capitals else target
                    piece = Span(written, name=RARE_WORD)
            pieces.append(piece)
        return Marked.of(pieces) if pasted else sentence, pasted

    def _hide_new_words(
        self, sentence: Marked, is_taught: Callable[[str], bool]
    ) -> tuple[Marked, list[str]]:
        """Return the sentence, and those of the words that are not taken for names."""
        text, places = sentence.visible()
        stretches, copied, capitals = [], [], is_in_capitals(text)
        for found in _HYPHENATED.finditer(text):
            start, end = places[found.start()], places[found.end() - 1] + 1
            has_tag_inside = end - start > len(found[0])
            if not has_tag_inside and self._is_new(found[0]) and not is_taught(found[0]):
                stretches.append((start, end))
                if capitals or found[0].islower() or not has_letters(text[: found.start()]):
                    copied.append(found[0])
        return sentence.protecting(stretches, RARE_WORD), copied

    def _is_new(self, word: str) -> bool:
        parts = " ".join(filter(_WORTH_COPYING.fullmatch, word.split("-")))
        return bool(parts) and self._known.isdisjoint(word_starts(parts))


@dataclass(frozen=True)
class HiddenWords:
    """One sentence as the model is to see it, and the way back."""

    sentence: Marked
    shown: Marked
    pasted: list[Pair]
    copied: list[str]
    target_language: str | None

    def restore(self, pair: SentencePair) -> SentencePair:
        """Return a translation of `shown` as one of the sentence, with notes on its rare words."""
        if self.shown is self.sentence:
            return pair
        source = self.sentence.revert_terms()
        if any(fault.kind is FaultKind.IN_TARGET_LANGUAGE for fault in pair.faults):
            return pair._replace(source=source, target=source)
        pair = pair._replace(source=source, target=self._written_out(pair.target))
        if self.copied:
            fault = Fault(FaultKind.UNKNOWN_WORD, ", ".join(dict.fromkeys(self.copied)))
            pair = pair._replace(faults=(*pair.faults, fault))
        if self.pasted:
            entries = ", ".join(map(" = ".join, dict.fromkeys(self.pasted)))
            note = Fault(FaultKind.FROM_DICTIONARY, entries)
            pair = pair._replace(origin="model", repaired=(*pair.repaired, note))
        return pair

    def _written_out(self, target: Marked) -> Marked:
        """A rare word that opens the translation gets a capital, if the source opens with one."""
        first_letter = next(filter(str.isalpha, self.sentence.revert_terms().text), "")
        pieces = [*target.pieces()]
        at = len([*takewhile(_is_no_word, pieces)])
        for index, piece in enumerate(pieces):
            if isinstance(piece, Span) and piece.name == RARE_WORD:
                first, rest = piece.text[0], piece.text[1:]
                if index == at and first_letter.isupper():
                    first = to_capitals(first, self.target_language)
                pieces[index] = first + rest
        return Marked.of(pieces)


def _is_no_word(piece: TextOrSpan) -> bool:
    return piece.hidden if isinstance(piece, Span) else not any(map(str.isalnum, piece))
