"""Between text and a model's token ids."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sentencepiece import SentencePieceProcessor

from nmt.errors import NmtError, explained
from nmt.text.foreign import Alphabet
from nmt.text.lines import tidy

# Symbols that stand in for spans which must pass through untranslated.
PLACEHOLDERS = tuple(f"⟦{number}⟧" for number in range(8))

END, UNKNOWN = "</s>", "<unk>"
SPACE = "▁"  # SentencePiece's mark for a space
_INVALID = re.compile("[\ufffd-\uffff]")


class Tokenizer(Protocol):
    """Ids are the model's. They need not be SentencePiece's, nor the two sides share pieces."""

    kind: str
    files: dict[str, bytes]  # by role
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
        """Whether a model can be shown all of this source."""


class JointTokenizer:
    """One SentencePiece model for both languages, whose ids are the model's."""

    kind, source_size = "sentencepiece", 0

    def __init__(self, serialised: bytes) -> None:
        self.serialised, self.files = serialised, {"model": serialised}
        self.prefix: list[int] = []
        self._model = model = SentencePieceProcessor()
        model.load_from_serialized_proto(serialised)
        self.size: int = model.get_piece_size()
        self.end: int = model.eos_id()
        self.pieces: list[str] = model.id_to_piece(list(range(self.size)))
        self.pieces[self.end], self.pieces[model.unk_id()] = END, UNKNOWN  # whatever it calls them
        self.source_pieces, self._alphabet = self.pieces, Alphabet(self.pieces)
        self.placeholders = {s: self.pieces.index(s) for s in PLACEHOLDERS if s in self.pieces}
        self._bytes: list[int] = [model.piece_to_id(f"<0x{byte:02X}>") for byte in range(256)]
        self.has_bytes: bool = model.is_byte(self._bytes[0])
        special = [i for i in range(self.size) if model.is_control(i) or model.is_unknown(i)]
        controls = [*self._bytes[:0x20], self._bytes[0x7F]]
        self.banned = sorted({*special, *controls} - {self.end})

    @classmethod
    def load(cls, path: Path, mend: str) -> "JointTokenizer":
        with explained(f"read {path}", mend):
            serialised = path.read_bytes()
        try:
            tokenizer = cls(serialised)
        except (RuntimeError, OSError, IndexError, ValueError) as error:
            raise NmtError(f"{path} is not a whole SentencePiece model. {mend}") from error
        if tokenizer.end < 0:
            raise NmtError(f"{path} has no end-of-sentence piece. {mend}")
        return tokenizer

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = encode_all(self._model, texts)
        for index, text in enumerate(texts):
            if SPACE in text and self.has_bytes:
                # SentencePiece reads its own mark as a space. NUL has no piece and is in no tidy
                # text, so it can hold the place of the mark's bytes.
                spelled = {self._bytes[0]: [self._bytes[byte] for byte in SPACE.encode()]}
                ids = self._model.encode(text.replace(SPACE, "\0"))
                encoded[index] = [part for token in ids for part in spelled.get(token, [token])]
        return encoded

    encode_targets = encode_sources

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._model.decode(list(ids)))

    decode_source = decode

    def knows(self, text: str) -> bool:
        return self._alphabet.covers(text)


def output_text(tokenizer: Tokenizer, tokens: list[int]) -> str:
    # Bytes can spell a line separator, or nothing valid at all.
    return tidy(_INVALID.sub("", tokenizer.decode(tokens)))


def encode_all(model: SentencePieceProcessor, texts: Sequence[str]) -> list[list[int]]:
    if len(texts) < 100:  # not worth starting a thread for
        return [model.encode(text) for text in texts]
    return model.encode(list(texts), num_threads=2)
