"""Keep from a small model the words that it has not learned, which it would drop or garble.

It is shown a placeholder for each. The dictionary's translation then takes that place, or else the
word itself, which a reader can see and mend.
"""

from collections.abc import Callable, Iterator, Sequence

import regex

from nmt.formats.corpora.pairs import Pair
from nmt.spans.marked import HOLE, RARE_WORD, Marked, Span, TextOrSpan
from nmt.store.aids import WordList
from nmt.text.faults import Fault, FaultKind
from nmt.text.inflection import stem
from nmt.text.normalisation import is_in_capitals, to_capitals
from nmt.text.scripts import WORD
from nmt.text.spelling import restore_signs
from nmt.translating.results import SentencePair

MOST_WORDS = 4  # of a headword

_WORD = regex.compile(WORD)
# A shorter word is seldom new, and is likelier a part of the grammar than a thing to be named.
_WORTH_COPYING = regex.compile(r"(?:\p{L}\p{M}*+){4,}")
_START = 5  # letters. A model can guess at a new form of a word whose start it knows.


def words_in(text: str) -> list[str]:
    """Return the words in small letters. `text` has been read in the model's spelling."""
    return [restore_signs(word).lower() for word in _WORD.findall(text)]


def start_of(word: str) -> str:
    return word[:_START]


def stems_of(words: Sequence[str], language: str | None) -> tuple[str, ...]:
    return tuple(stem(word, language) for word in words)


class RareWords:
    def __init__(
        self, words: WordList, read: Callable[[str], str], languages: tuple[str | None, str | None]
    ) -> None:
        """`read` reads a headword in the source language's spelling."""
        self._known, self._languages = frozenset(words.known), languages
        # Of a word's several translations, the first is used.
        entries = [(tuple(words_in(read(word))), target) for word, target in words.entries][::-1]
        self._by_words = dict(entries)
        self._by_stems = {stems_of(word, languages[0]): target for word, target in entries}

    def hide(self, sentence: Marked, is_taught: Callable[[str], bool]) -> "HiddenWords":
        """`is_taught` says whether the user's memory has a word, which then needs no help."""
        found = [*self._rare_words(sentence.text, is_taught)]
        parts = sentence.cut([place for start, end, _ in found for place in (start, end)])
        pieces: list[TextOrSpan] = [*parts[0].pieces()]
        pasted, copied, capitals = [], [], is_in_capitals(sentence.text)
        for (start, _, target), word, rest in zip(found, parts[1::2], parts[2::2], strict=True):
            if target:
                target = to_capitals(target, self._languages[1]) if capitals else target
                pasted.append((word.text, target))
            elif capitals or word.text.islower() or not _WORD.search(sentence.text, 0, start):
                copied.append(word.text)  # any other is taken for a name, which may well stay
            pieces += [Span(target or word.text, name=RARE_WORD), *rest.pieces()]
        shown = Marked.of(pieces) if found else sentence
        return HiddenWords(sentence, shown, pasted, copied, self._languages[1])

    def _rare_words(
        self, text: str, is_taught: Callable[[str], bool]
    ) -> Iterator[tuple[int, int, str | None]]:
        """Yield the start and the end of each, with its translation if the dictionary has one."""
        places, words, first = [each.span() for each in _WORD.finditer(text)], words_in(text), 0
        while first < len(words):
            count, target = self._longest_entry(text, places, words, first)
            start, end = places[first][0], places[first + count - 1][1]
            is_rare = target or self._is_new(text[start:end], words[first])
            if is_rare and not all(is_taught(text[a:b]) for a, b in places[first : first + count]):
                yield start, end, target
            first += count

    def _is_new(self, written: str, word: str) -> bool:
        is_unknown = bool(self._known) and start_of(word) not in self._known
        return is_unknown and bool(_WORTH_COPYING.fullmatch(written))

    def _longest_entry(
        self, text: str, places: list[tuple[int, int]], words: list[str], first: int
    ) -> tuple[int, str | None]:
        """Return the number of words in the headword that starts here, and its translation."""
        for count in range(min(MOST_WORDS, len(words) - first) if self._by_words else 0, 0, -1):
            phrase = tuple(words[first : first + count])
            stems = stems_of(phrase, self._languages[0])
            if target := self._by_words.get(phrase) or self._by_stems.get(stems):
                between = _WORD.sub("", text[places[first][0] : places[first + count - 1][1]])
                if not between.strip(" -'’"):
                    return count, target
        return 1, None


class HiddenWords:
    """One sentence as the model is to see it, and the way back."""

    def __init__(
        self,
        sentence: Marked,
        shown: Marked,
        pasted: list[Pair],
        copied: list[str],
        target_language: str | None,
    ) -> None:
        self.shown, self._sentence, self._language = shown, sentence, target_language
        self._pasted, self._copied = pasted, copied

    def restore(self, pair: SentencePair) -> SentencePair:
        """Return a translation of `shown` as one of the sentence, with notes on its rare words."""
        if self.shown is self._sentence:
            return pair
        source = self._sentence.revert_terms()
        if any(fault.kind is FaultKind.IN_TARGET_LANGUAGE for fault in pair.faults):
            return pair._replace(source=source, target=source)
        pair = pair._replace(source=source, target=self._written_out(pair.target))
        if self._copied:
            fault = Fault(FaultKind.UNKNOWN_WORD, ", ".join(dict.fromkeys(self._copied)))
            pair = pair._replace(faults=(*pair.faults, fault))
        if self._pasted:
            entries = ", ".join(map(" = ".join, dict.fromkeys(self._pasted)))
            note = Fault(FaultKind.FROM_DICTIONARY, entries)
            pair = pair._replace(origin="model", repaired=(*pair.repaired, note))
        return pair

    def _written_out(self, target: Marked) -> Marked:
        opens_with_word = target.text.startswith(HOLE) and target.spans[0].name == RARE_WORD
        target = target.replaced(lambda span: span.text if span.name == RARE_WORD else span)
        if opens_with_word and self._sentence.text.lstrip(f"{HOLE}¿¡")[:1].isupper():
            opening = to_capitals(target.text[0], self._language)
            return Marked(opening + target.text[1:], target.spans)
        return target
