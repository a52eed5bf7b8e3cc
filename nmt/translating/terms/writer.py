"""How one model spells target terms, and what it makes of a translation that has them."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

import regex

from nmt.engines.interface import Engine
from nmt.text.inflection import joins_nouns, stems_of
from nmt.tokenization.tokenizer import SPACE, UNWRITTEN, Tokenizer

_SHORTEST_TO_RESTORE = 3  # letters that the model can write, in a word with some that it cannot
_LONGEST_ENDING = 2  # letters; any longer is left to the model


class _Pieces(NamedTuple):
    """Pieces, each with its token."""

    in_order: list[tuple[str, int]]
    endings: list[tuple[str, int]]


_PIECES: "WeakKeyDictionary[Tokenizer, _Pieces]" = WeakKeyDictionary()


class TermWriter:
    def __init__(self, engine: Engine, language: str | None) -> None:
        """`language` is the target's."""
        self.engine, self.tokenizer, self.language = engine, engine.tokenizer, language

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode_targets([text])[0]

    def scores(self, source: list[int], target: list[int]) -> list[float]:
        """Return the log-probability of each token, and of the end, which `target` leaves off."""
        return self.engine.score([source], [[*target, self.tokenizer.end]])[0]

    def join(self, first: str, second: str) -> str:
        """Return the two as one word, if the language makes its compounds so."""
        if joins_nouns(self.language) and first.isalpha() and second.isalpha():
            return first + second[0].lower() + second[1:]
        return f"{first} {second}".strip()

    def starts_word(self, tokens: list[int], at: int) -> bool:
        return at == 0 or self.tokenizer.pieces[tokens[at]].startswith(SPACE)

    def spell(self, tokens: list[int]) -> str:
        """Return the tokens' pieces, joined. Unlike a decoded text, this grows with each token."""
        return "".join(self.tokenizer.pieces[token] for token in tokens)

    def pieces_from(self, start: str) -> Iterator[tuple[str, int]]:
        """Yield each piece that begins with `start`, and its token."""
        pieces = self._pieces.in_order
        later = (pieces[at] for at in range(bisect_left(pieces, (start, 0)), len(pieces)))
        return takewhile(lambda each: each[0].startswith(start), later)

    def token_of(self, piece: str) -> int | None:
        found, token = next(self.pieces_from(piece), ("", None))
        return token if found == piece else None

    @property
    def short_endings(self) -> list[tuple[str, int]]:
        """Each piece that could be a whole ending, and its token."""
        return self._pieces.endings

    @property
    def _pieces(self) -> _Pieces:
        if self.tokenizer not in _PIECES:
            pieces = sorted((piece, token) for token, piece in enumerate(self.tokenizer.pieces))
            short = (each for each in pieces if len(each[0]) <= _LONGEST_ENDING)
            endings = [each for each in short if each[0].isalpha() and not each[0][0].isupper()]
            _PIECES[self.tokenizer] = _Pieces(pieces, endings)
        return _PIECES[self.tokenizer]

    def readable(self, term: str) -> str | None:
        """Return the term as the model can read it in a source, or None if it cannot."""
        forms = term, term[0].lower() + term[1:]  # T5 has ö, but not Ö
        return next(filter(self.tokenizer.knows, forms), None)

    def can_write(self, term: str) -> bool:
        """Return whether it can write enough of each word for `restore_letters` to know it."""
        return all(self._pattern(word) is not None for word in self._with_lacking_letters(term))

    def restore_letters(self, text: str, term: str) -> str:
        """Return `text` with the term's own letters where the model could not write them."""
        for word in self._with_lacking_letters(term):
            if pattern := self._pattern(word):
                text = regex.sub(pattern, stems_of(word, self.language)[0], text)
        return text

    def _with_lacking_letters(self, term: str) -> list[str]:
        if not self.engine.can_trace:
            return []
        words = regex.findall(r"\w+", term)
        return [word for word in words if self.tokenizer.unknown in self.encode(word)]

    def _pattern(self, word: str) -> str | None:
        """Return a regular expression for the word's stem as the model would write it."""
        stem = stems_of(word, self.language)[0]
        lacking = {letter for letter in word if self.tokenizer.unknown in self.encode(letter)}
        if sum(letter not in lacking for letter in stem) < _SHORTEST_TO_RESTORE:
            return None
        if not lacking.isdisjoint(word[len(stem) :]):
            return None
        letters = (f"[{UNWRITTEN}{c.lower()}]?" if c in lacking else c for c in stem[1:])
        first = f"[{UNWRITTEN}{stem[0].lower()}]" if stem[0] in lacking else stem[0]
        return rf"(?<!\w){first}{''.join(letters)}"
