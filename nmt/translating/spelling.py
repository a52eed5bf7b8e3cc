"""Find a word's capital where the model cannot write it, by asking the model about small letters.

T5 has ö but not Ö, so it writes "⁇ffnen". But it finds "öffnen" far likelier than "äffnen". A
capital that a short fine-tuning has added is hardly better known, and is checked in the same way.
"""

from functools import cached_property

import regex

from nmt.engines.interface import Engine
from nmt.tokenization.tokenizer import UNWRITTEN

_INITIAL = regex.compile(rf"(?<!\w)(?![A-Z])([{UNWRITTEN}\p{{Lu}}])(\p{{Ll}}++)")
_MOST_LETTERS, _MOST_WORDS = 20, 4  # to ask about, for one word and in one sentence
_TRUST = 3.0  # the log-probability by which another letter must beat one that the model wrote


class Speller:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def restore_capitals(self, text: str, source: str, source_tokens: list[int]) -> str:
        """Return `text`, the translation of `source`, with each doubtful capital decided."""
        if text.isascii() or not self._engine.can_score:
            return text
        doubtful = [
            word
            for word in _INITIAL.finditer(text)
            if word[1] == UNWRITTEN or (word[1].lower() in self._letters and word[0] not in source)
        ]
        for word in doubtful[:_MOST_WORDS]:
            letter = self._likeliest(text, word, source_tokens).upper() or word[1]
            text = text[: word.start()] + letter + text[word.start() + 1 :]
        return text

    def _likeliest(self, text: str, word: "regex.Match[str]", source_tokens: list[int]) -> str:
        """Return the word's first letter; or "" if it is whole without one, as after a quote."""
        tokenizer, own = self._engine.tokenizer, word[1].lower().replace(UNWRITTEN, "")
        # A real word needs few pieces, so the others are not worth asking about.
        spellings = tokenizer.encode_targets([letter + word[2] for letter in self._letters])
        by_length = sorted(zip(map(len, spellings), spellings, self._letters, strict=True))
        letters = list(dict.fromkeys([own, *(each for *_, each in by_length[:_MOST_LETTERS])]))
        texts = [text[: word.start()] + letter + text[word.start() + 1 :] for letter in letters]
        targets = [[*ids, tokenizer.end] for ids in tokenizer.encode_targets(texts)]
        totals = list(map(sum, self._engine.score([source_tokens] * len(targets), targets)))
        totals[0] += _TRUST if own else -_TRUST
        return letters[totals.index(max(totals))]

    @cached_property
    def _letters(self) -> list[str]:
        """The small letters whose capital is in no piece of a word."""
        pieces = self._engine.tokenizer.pieces
        in_words = {*"".join(piece for piece in pieces if sum(map(str.isalpha, piece)) > 1)}
        capitals = ((letter, letter.upper()) for letter in sorted(in_words) if letter.islower())
        return [
            letter
            for letter, capital in capitals
            if len(capital) == 1 and capital not in in_words and not letter.isascii()
        ]
