"""OPUS-MT's tokenizer: a SentencePiece model for each side, and a vocabulary that gives the ids."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from sentencepiece import SentencePieceProcessor

from nmt.text.foreign import Alphabet
from nmt.text.languages import closest_language
from nmt.text.tokenizer import END, PLACEHOLDERS, SPACE, UNKNOWN

PAD = "<pad>"
# By role. The last is there only if the sides have separate vocabularies.
FILES = {
    "source": "source.spm",
    "target": "target.spm",
    "vocabulary": "vocab.json",
    "target_vocabulary": "target_vocab.json",
}
_TAG = re.compile(r">>([\w-]+)<<")
_NEVER_SAID = re.compile(rf"<unk>|<pad>|<s>|<unused\d+>|<0x(?:[01].|7F)>|{_TAG.pattern}")


def tag_languages(pieces: Iterable[str]) -> list[str]:
    """Those that a multi-target model can be asked for."""
    return [found[1] for piece in pieces if piece[:2] == ">>" and (found := _TAG.fullmatch(piece))]


class Side:
    def __init__(self, model: bytes, vocabulary: bytes) -> None:
        self.model = SentencePieceProcessor()
        self.model.load_from_serialized_proto(model)
        self.ids: dict[str, int] = json.loads(vocabulary)
        self.pieces = sorted(self.ids, key=self.ids.__getitem__)
        if [self.ids[piece] for piece in self.pieces] != list(range(len(self.pieces))):
            raise ValueError("the vocabulary's ids must count up from 0, with no gap")
        self.unknown = self.ids[UNKNOWN]

    def segment(self, text: str) -> list[str]:
        return self.model.encode(text, out_type=str)

    def encode(self, text: str) -> list[int]:
        return [self.ids.get(piece, self.unknown) for piece in self.segment(text)]

    def decode(self, ids: Iterable[int]) -> str:
        # A piece that this side's model lacks comes back as it is written, with its mark.
        text = self.model.decode_pieces([self.pieces[token] for token in ids])
        return str(text).replace(SPACE, " ").strip()


class MarianTokenizer:
    kind = "marian"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """`files` are by role, as in FILES."""
        self.files = dict(files)
        separate = files.get("target_vocabulary")
        self.source = Side(files["source"], files["vocabulary"])
        self.target = Side(files["target"], separate or files["vocabulary"])
        self.pieces, self.source_pieces = self.target.pieces, self.source.pieces
        self.size = len(self.pieces)
        self.source_size = len(self.source_pieces) if separate else 0
        self.end = self.target.ids[END]
        if self.source.ids[END] != self.end:
            raise ValueError(f"{END} must have one id in both vocabularies")
        self.banned = [i for i, piece in enumerate(self.pieces) if _NEVER_SAID.fullmatch(piece)]
        shared = {} if separate else self.target.ids
        self.placeholders = {symbol: shared[symbol] for symbol in PLACEHOLDERS if symbol in shared}
        self.languages = tag_languages(self.source_pieces)
        self.prefix: list[int] = []
        self._alphabet = Alphabet(self.source_pieces) if "<0x00>" in self.source.ids else None

    def into(self, language: str | None) -> "MarianTokenizer":
        """One that puts that language's tag before each source, if the model has such tags."""
        chosen = copy(self)
        if tag := language and closest_language(language, self.languages):
            chosen.prefix = [self.source.ids[f">>{tag}<<"]]
        return chosen

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.prefix + self.source.encode(text) for text in texts]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return list(map(self.target.encode, texts))

    def decode(self, ids: Sequence[int]) -> str:
        return self.target.decode(ids)

    def decode_source(self, ids: Sequence[int]) -> str:
        return self.source.decode(token for token in ids if token not in self.prefix)

    def knows(self, text: str) -> bool:
        if self._alphabet:  # it has byte fallback, as our exports do
            return self._alphabet.covers(text)
        return self.source.unknown not in self.source.encode(text)


def vocabulary_file(pieces: Sequence[str], more: Iterable[str] = ()) -> bytes:
    every = dict.fromkeys([*pieces, *sorted(more)])
    return json.dumps({piece: i for i, piece in enumerate(every)}, ensure_ascii=False).encode()
