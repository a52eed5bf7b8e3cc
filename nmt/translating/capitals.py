"""Find a word's capital where the model cannot write it, by asking the model about small letters.

T5 has ö but not Ö, so it writes "⁇ffnen". But it finds "öffnen" far likelier than "äffnen". A
capital that a short fine-tuning has added is hardly better known, and is checked in the same way.
"""

from functools import cached_property

import regex

from nmt.engines.interface import Engine
from nmt.text.scripts import script_of_letter
from nmt.tokenization.tokenizer import SPACE, UNWRITTEN

_INITIAL = regex.compile(rf"(?<!\w)(?![A-Z])([{UNWRITTEN}\p{{Lu}}])(\p{{Ll}}++)")
_MOST_LETTERS, _MOST_WORDS = 20, 4  # to ask about, for one word and in one sentence
_WORDS_AFTER = 2
# In log-probability.
_TRUST = 3.0  # by which another letter must beat one that the model wrote
_PIECE_BONUS = 2.0  # for each further letter in the word's first piece
_CLEAR_LEAD = 1.0  # with less, the choice is only a guess

Restored = tuple[str, list[str]]  # a text, and the words in it that are guesses


class CapitalRestorer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def restore(self, text: str, source: str, source_tokens: list[int]) -> Restored:
        """Decide each doubtful capital of `text`, which is the translation of `source`."""
        if text.isascii():
            return text, []
        doubtful = [
            word
            for word in _INITIAL.finditer(text)
            if word[1] == UNWRITTEN or (word[1].lower() in self._letters and word[0] not in source)
        ]
        guesses = []
        for word in doubtful[:_MOST_WORDS]:
            (best, letter), *others = self._ranked_letters(text, word, source_tokens)
            if letter and letter.upper() != word[1]:
                text = text[: word.start()] + letter.upper() + text[word.start() + 1 :]
                if others and best - others[0][0] < _CLEAR_LEAD:
                    guesses.append(letter.upper() + word[2])
        return text, guesses

    def _ranked_letters(
        self, text: str, word: "regex.Match[str]", source_tokens: list[int]
    ) -> list[tuple[float, str]]:
        """Return first letters with their scores, best first. "" means that the word is whole."""
        tokenizer, own = self._engine.tokenizer, word[1].lower().replace(UNWRITTEN, "")
        script = script_of_letter(word[2][0])
        alike = (letter for letter in self._letters if script_of_letter(letter) == script)
        letters = list(dict.fromkeys([own, *alike]))
        if letters == [own]:  # there is nothing to choose from
            return [(0.0, own)]
        spellings = tokenizer.encode_targets([letter + word[2] for letter in letters])
        pieces = dict(zip(letters, spellings, strict=True))
        # A real word needs few pieces, so the others are not worth asking about.
        letters = [own, *sorted(letters[1:], key=lambda each: len(pieces[each]))[:_MOST_LETTERS]]
        # What comes long after the word says little about it.
        rest = " ".join(text[word.start() + 1 :].split(" ")[: 1 + _WORDS_AFTER])
        targets = tokenizer.encode_targets([text[: word.start()] + each + rest for each in letters])
        totals = list(map(sum, self._engine.score([source_tokens] * len(targets), targets)))
        totals[0] += _TRUST if own else -2 * _TRUST
        for index, letter in enumerate(letters):
            # The model never saw this word with a small letter, so its vocabulary has a say too:
            # "änder" is a piece, and "önder" is not.
            texts = [tokenizer.pieces[token].lstrip(SPACE) for token in pieces[letter][:2]]
            joined = len(texts[0] or texts[-1]) - 1 if letter else 0
            totals[index] += _PIECE_BONUS * min(joined, 3)
        return sorted(zip(totals, letters, strict=True), reverse=True)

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
