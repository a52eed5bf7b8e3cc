"""The interface of a tokenizer, and the symbols and helpers that all tokenizers share."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Protocol

import regex

from nmt.text.normalisation import tidy

# Symbols that stand in for spans which must pass through untranslated.
PLACEHOLDERS = tuple(f"⟦{number}⟧" for number in range(8))

END, UNKNOWN = "</s>", "<unk>"
SPACE = "▁"  # SentencePiece's mark for a space
_SYMBOL = regex.compile(r"[\p{S}&#%@§]")
_INVALID = re.compile("[\ufffd-\uffff]")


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
    prefix: list[int]  # opens every source, to name the target language; `encode_sources` adds it
    banned: list[int]  # what search must never emit
    placeholders: dict[str, int]  # the reserved symbols that it has, with their ids

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]: ...

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def decode_source(self, ids: Sequence[int]) -> str: ...

    def knows(self, text: str) -> bool:
        """Return whether the vocabulary covers all of this source text."""

    def grown(
        self, sources: Iterable[str], targets: Iterable[str], language: str | None
    ) -> "Tokenizer":
        """Return a tokenizer extended to encode these texts and to tag this target language.

        Existing ids stay the same, and new ids follow them.
        """


def output_text(tokenizer: Tokenizer, tokens: list[int]) -> str:
    # Bytes can spell a line separator, or nothing valid at all.
    return tidy(_INVALID.sub("", tokenizer.decode(tokens)))


class Alphabet:
    """The characters that a model with byte fallback can make sense of.

    A rare letter of a script that it knows can be spelled in bytes, and still be translated. A sign
    that it has no piece for is just lost, and so is a word in another script.
    """

    def __init__(self, pieces: Sequence[str]) -> None:
        self._known = {piece for piece in pieces if len(piece) == 1} | {" "}
        self._scripts = {_script(piece) for piece in self._known if piece.isalpha()}

    def covers(self, text: str) -> bool:
        return not any(
            _SYMBOL.match(c) or (c.isalpha() and _script(c) not in self._scripts)
            for c in set(text) - self._known
        )


def _script(letter: str) -> str:
    word = unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "").partition(" ")[0]
    return "LATIN" if word == "MODIFIER" else word
