"""OPUS-MT's tokenizer: a SentencePiece model for each side, and a vocabulary that gives the ids."""

import json
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from sentencepiece import SentencePieceProcessor

from nmt.text.foreign import Alphabet
from nmt.text.languages import closest_language
from nmt.text.tokenizer import PLACEHOLDERS, SPACE

END, UNKNOWN, PAD = "</s>", "<unk>", "<pad>"
# By role. The last is there only if the sides have separate vocabularies.
FILES = {
    "source": "source.spm",
    "target": "target.spm",
    "vocabulary": "vocab.json",
    "target_vocabulary": "target_vocab.json",
}
_TAG = re.compile(r">>([\w-]+)<<")
_NEVER_SAID = re.compile(rf"<unk>|<pad>|<s>|<0x(?:[01].|7F)>|{_TAG.pattern}")


def tag_languages(pieces: Iterable[str]) -> list[str]:
    """Those that a multi-target model can be asked for."""
    return [found[1] for piece in pieces if piece[:2] == ">>" and (found := _TAG.fullmatch(piece))]


class _Side:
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

    def lacking(self, texts: Iterable[str]) -> tuple[set[str], set[str]]:
        """The pieces that the vocabulary needs in order to spell `texts`; and the model."""
        pieces: set[str] = set()
        characters: set[str] = set()
        for text in texts:
            pieces.update(self.segment(text))
            characters.update(text)
        strange = {piece for piece in pieces if self.model.is_unknown(self.model[piece])}
        # The model's normalisation would turn a letter such as ʷ into another.
        folded = {c for c in characters if c.isalpha() and c not in self.model.normalize(c)}
        added = {character for piece in strange for character in piece} | folded
        return ((pieces - strange) | added | {SPACE}) - self.ids.keys(), added


class MarianTokenizer:
    kind = "marian"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """`files` are by role, as in FILES."""
        self.files = dict(files)
        separate = files.get("target_vocabulary")
        self._source = _Side(files["source"], files["vocabulary"])
        self._target = _Side(files["target"], separate or files["vocabulary"])
        self.pieces, self.source_pieces = self._target.pieces, self._source.pieces
        self.size = len(self.pieces)
        self.source_size = len(self.source_pieces) if separate else 0
        self.end = self._target.ids[END]
        if self._source.ids[END] != self.end:
            raise ValueError(f"{END} must have one id in both vocabularies")
        self.banned = [i for i, piece in enumerate(self.pieces) if _NEVER_SAID.fullmatch(piece)]
        shared = {} if separate else self._target.ids
        self.placeholders = {symbol: shared[symbol] for symbol in PLACEHOLDERS if symbol in shared}
        self.languages = tag_languages(self.source_pieces)
        self.prefix: list[int] = []
        self._alphabet = Alphabet(self.source_pieces) if "<0x00>" in self._source.ids else None

    def into(self, language: str | None) -> "MarianTokenizer":
        """One that puts that language's tag before each source, if the model has such tags."""
        chosen = copy(self)
        if tag := language and closest_language(language, self.languages):
            chosen.prefix = [self._source.ids[f">>{tag}<<"]]
        return chosen

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.prefix + self._source.encode(text) for text in texts]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return list(map(self._target.encode, texts))

    def decode(self, ids: Sequence[int]) -> str:
        return self._target.decode(ids)

    def decode_source(self, ids: Sequence[int]) -> str:
        return self._source.decode(token for token in ids if token not in self.prefix)

    def knows(self, text: str) -> bool:
        if self._alphabet:  # it has byte fallback, as our exports do
            return self._alphabet.covers(text)
        return self._source.unknown not in self._source.encode(text)

    def grown(
        self, sources: Iterable[str], targets: Iterable[str], language: str | None
    ) -> "MarianTokenizer":
        """One that can spell these texts, and name their language. New ids follow the old."""
        source_pieces, source_letters = self._source.lacking(sources)
        target_pieces, target_letters = self._target.lacking(targets)
        letters = source_letters | target_letters  # for both sides, so that they can be copied
        if language and self.languages and not closest_language(language, self.languages):
            source_pieces.add(f">>{language}<<")
        files = self.files | {
            "source": _with_pieces(self._source.model, letters),
            "target": _with_pieces(self._target.model, letters),
        }
        if self.source_size:
            files["target_vocabulary"] = vocabulary_file(self.pieces, target_pieces | letters)
        else:
            source_pieces |= target_pieces
        files["vocabulary"] = vocabulary_file(self.source_pieces, source_pieces | letters)
        return MarianTokenizer(files).into(language)


def vocabulary_file(pieces: Sequence[str], more: Iterable[str] = ()) -> bytes:
    every = dict.fromkeys([*pieces, *sorted(more)])
    return json.dumps({piece: i for i, piece in enumerate(every)}, ensure_ascii=False).encode()


def _with_pieces(model: SentencePieceProcessor, letters: set[str]) -> bytes:
    """The model's file, with each letter that it lacks as a user-defined piece.

    A protocol buffer's repeated field may go on at the end of the file. This is field 1, a piece:
    its text, its score, and its type.
    """
    serialised: bytes = model.serialized_model_proto()
    for letter in sorted(letter for letter in letters if model.is_unknown(model[letter])):
        text = letter.encode()
        piece = bytes([0x0A, len(text)]) + text + b"\x15" + struct.pack("<f", 0) + b"\x18\x04"
        serialised += bytes([0x0A, len(piece)]) + piece
    return serialised
