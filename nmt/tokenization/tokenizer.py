"""The interface of a tokenizer, and the symbols and helpers that all tokenizers share."""

import re
import unicodedata
from collections.abc import Callable, Container, Sequence
from typing import Protocol

import regex

from nmt.text.normalisation import tidy
from nmt.text.scripts import script_of_letter

# Symbols that stand in for spans which must pass through untranslated.
PLACEHOLDERS = tuple(f"⟦{number}⟧" for number in range(8))

END, UNKNOWN = "</s>", "<unk>"
SPACE = "▁"  # SentencePiece's mark for a space
UNWRITTEN = "⁇"  # in a translation, where the model wanted a character that it lacks
_SYMBOL = regex.compile(r"[\p{S}&#%@§]")
_INVALID = re.compile("[\ufffd-\uffff]")
_PIECES_OF_A_LETTER = 20  # a sign that is in this many pieces of words is a letter
# Published models often saw only the ASCII form of these marks.
_ASCII_MARKS = {
    **dict.fromkeys("‘’‚‹›", "'"),
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("‐‑–—", "-"),
    **dict.fromkeys("\xa0\u2009\u202f", " "),
    "…": "...",
}
# Unicode's kinds of compatibility mapping that change a meaning, as from m² to m2.
_LOSSY_MAPPINGS = "<super>", "<sub>", "<fraction>", "<circle>", "<square>"


class Tokenizer(Protocol):
    """Converts between text and a model's token ids.

    The ids need not be SentencePiece's own, and source and target need not share a vocabulary.
    """

    kind: str
    files: dict[str, bytes]  # the content of each of the tokenizer's files, by role
    pieces: list[str]  # of the target side, by id
    source_pieces: list[str]
    size: int
    source_size: int  # 0 if the source's ids are the target's
    end: int  # closes every source and every target; `encode_*` leave it off
    prefix: list[int]  # opens every source, to name a language; `encode_sources` adds it
    forced: list[int]  # opens every target, likewise; the engine adds it, and leaves it out again
    unknown: int  # stands for text that the vocabulary lacks
    banned: list[int]  # what search must never emit
    placeholders: dict[str, int]  # the reserved symbols that it has, with their ids

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]: ...

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def decode_all(self, targets: Sequence[list[int]]) -> list[str]: ...

    def decode_source(self, ids: Sequence[int]) -> str: ...

    def knows(self, text: str) -> bool:
        """Return whether the vocabulary covers all of this source text."""


def encode_for_search(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    """Return each text as an engine takes it: with its prefix, and closed by the end token."""
    return [[*ids, tokenizer.end] for ids in tokenizer.encode_sources(texts)]


def is_one_token(tokenizer: Tokenizer, word: str) -> bool:
    own, shortest = tokenizer.encode_sources([word, "a"])  # each with any prefix
    return len(own) == len(shortest)


def output_text(tokenizer: Tokenizer, tokens: list[int]) -> str:
    return _clean(tokenizer.decode(tokens))


def output_texts(tokenizer: Tokenizer, targets: Sequence[list[int]]) -> list[str]:
    return list(map(_clean, tokenizer.decode_all(targets)))


def _clean(decoded: str) -> str:
    """Bytes can spell a line separator, or nothing valid at all."""
    return tidy(decoded if decoded.isascii() else _INVALID.sub("", decoded))


def ascii_for_missing_marks(pieces: Container[str]) -> dict[int, str]:
    """Return a table for `str.translate`, from each typographic mark not in `pieces` to ASCII."""
    return {ord(mark): plain for mark, plain in _ASCII_MARKS.items() if mark not in pieces}


def lost_in_normalisation(text: str, normalise: Callable[[str], str]) -> set[str]:
    """Return the characters whose meaning a tokenizer's normalisation destroys, such as ² and ʷ."""
    if unicodedata.is_normalized("NFKC", text):
        return set()
    return {
        character
        for character in set(text) - {"ª", "º"}  # a model reads 1o well enough as 1º
        if unicodedata.decomposition(character).startswith(_LOSSY_MAPPINGS)
        and character not in normalise(character)
    }


class Alphabet:
    """The characters that a model with byte fallback can make sense of.

    A rare letter of a script that it knows can be spelled in bytes, and still be translated. A sign
    that it has no piece for is just lost, and so is a word in another script.
    """

    def __init__(self, pieces: Sequence[str]) -> None:
        self._known = {piece for piece in pieces if len(piece) == 1} | {" "}
        self._scripts = {_script(piece) for piece in self._known if piece.isalpha()}

    def covers(self, text: str) -> bool:
        return self._known.issuperset(text) or not any(
            _SYMBOL.match(c) or (c.isalpha() and _script(c) not in self._scripts)
            for c in set(text) - self._known
        )


def _script(letter: str) -> str:
    word = script_of_letter(unicodedata.normalize("NFKD", letter)[0])
    return "LATIN" if word == "MODIFIER" else word


def is_spelled_with(tokenizer: Tokenizer, sign: str) -> bool:
    """Return whether the source language uses the sign as a letter, as Wixarika does with +.

    This is all that is known of a model whose corpus we have not seen, and so has no `Spelling`.
    """
    pieces = (piece for piece in tokenizer.source_pieces if sign in piece and piece[0] != "<")
    return sum(any(map(str.islower, piece)) for piece in pieces) >= _PIECES_OF_A_LETTER
