"""OPUS-MT's tokenizer: a SentencePiece model for each side, and a vocabulary that gives the ids."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from sentencepiece import SentencePieceProcessor

from nmt.tokenization.tags import TAG, USER_DEFINED, add_pieces, tag_languages, tag_of, tag_prefix
from nmt.tokenization.tokenizer import (
    END,
    PLACEHOLDERS,
    SPACE,
    UNKNOWN,
    Alphabet,
    ascii_for_missing_marks,
    lost_in_normalisation,
)

PAD = "<pad>"
# File names by role. The last exists only if source and target have separate vocabularies.
FILES = {
    "source": "source.spm",
    "target": "target.spm",
    "vocabulary": "vocab.json",
    "target_vocabulary": "target_vocab.json",
}
_BANNED_PIECE = re.compile(rf"<unk>|<pad>|<s>|<unused\d+>|<0x(?:[01].|7F)>|{TAG.pattern}")


class Side:
    """One language's SentencePiece model, with the vocabulary that gives its pieces ids."""

    def __init__(self, model: bytes, vocabulary: bytes) -> None:
        self.model = SentencePieceProcessor()
        self.model.load_from_serialized_proto(model)
        self.ids: dict[str, int] = json.loads(vocabulary)
        self.pieces = sorted(self.ids, key=self.ids.__getitem__)
        if [self.ids[piece] for piece in self.pieces] != list(range(len(self.pieces))):
            raise ValueError("the vocabulary's ids must count up from 0, with no gap")
        self.unknown = self.ids[UNKNOWN]
        has_bytes = "<0x00>" in self.ids  # as our exports do, which can therefore spell any mark
        self._marks = {} if has_bytes else ascii_for_missing_marks(self.ids)

    def segment(self, text: str) -> list[str]:
        return self.model.encode(text.translate(self._marks), out_type=str)

    def encode(self, text: str) -> list[int]:
        """Return the ids of the text's pieces. A piece that has no id is spelled out."""
        parts = (
            part
            for piece in self.segment(text)
            for part in ([piece] if piece in self.ids else piece)
        )
        return [self.ids.get(part, self.unknown) for part in parts]

    def decode(self, ids: Iterable[int]) -> str:
        # A piece that this side's model lacks comes back as it is written, with its ▁.
        text = self.model.decode_pieces([self.pieces[token] for token in ids])
        return str(text).replace(SPACE, " ").strip()


class MarianTokenizer:
    kind = "marian"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Load from `files`, which maps each role in FILES to that file's content."""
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
        self.banned = [self.target.ids[p] for p in filter(_BANNED_PIECE.fullmatch, self.pieces)]
        shared = {} if separate else self.target.ids
        self.placeholders = {symbol: shared[symbol] for symbol in PLACEHOLDERS if symbol in shared}
        self.languages = tag_languages(self.source_pieces)
        self.prefix: list[int] = []
        self.forced: list[int] = []
        self.unknown = self.source.unknown
        self._alphabet = Alphabet(self.source_pieces) if "<0x00>" in self.source.ids else None

    def into(self, language: str | None) -> "MarianTokenizer":
        """Return a copy that puts the tag of `language` before each source, if there is one."""
        chosen = copy(self)
        chosen.prefix = tag_prefix(language, self.languages, self.source_pieces)
        return chosen

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.prefix + self.source.encode(text) for text in texts]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return list(map(self.target.encode, texts))

    def decode(self, ids: Sequence[int]) -> str:
        return self.target.decode(ids)

    def decode_all(self, targets: Sequence[list[int]]) -> list[str]:
        return list(map(self.decode, targets))

    def decode_source(self, ids: Sequence[int]) -> str:
        return self.source.decode(token for token in ids if token not in self.prefix)

    def knows(self, text: str) -> bool:
        if self._alphabet:  # it has byte fallback, as our exports do
            return self._alphabet.covers(text)
        if lost_in_normalisation(text, self.source.model.normalize):
            return False
        return self.unknown not in self.source.encode(text)

    def grown(
        self, sources: Iterable[str], targets: Iterable[str], languages: Iterable[str]
    ) -> "MarianTokenizer":
        """Return a tokenizer extended to encode these texts and with tags for these languages.

        Existing ids stay the same, and new ids follow them.
        """
        source_pieces, source_letters = _missing_pieces(self.source, sources)
        target_pieces, target_letters = _missing_pieces(self.target, targets)
        letters = source_letters | target_letters  # for both sides, so that they can be copied
        source_pieces.update(map(tag_of, languages))
        files = self.files | {
            "source": add_letters(self.source.model, letters),
            "target": add_letters(self.target.model, letters),
        }
        if self.source_size:
            files["target_vocabulary"] = vocabulary_file(self.pieces, target_pieces | letters)
        else:
            source_pieces |= target_pieces
        files["vocabulary"] = vocabulary_file(self.source_pieces, source_pieces | letters)
        return MarianTokenizer(files)


def vocabulary_file(pieces: Sequence[str], more: Iterable[str] = ()) -> bytes:
    every = dict.fromkeys([*pieces, *sorted(more)])
    return json.dumps({piece: i for i, piece in enumerate(every)}, ensure_ascii=False).encode()


def _missing_pieces(side: Side, texts: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return what is missing to encode `texts`.

    That is the pieces to add to the vocabulary, and the characters to add to the SentencePiece
    model.
    """
    pieces: set[str] = set()
    characters: set[str] = set()
    for text in texts:
        pieces.update(side.segment(text))
        characters.update(text)
    unknown_pieces = {piece for piece in pieces if side.model.is_unknown(side.model[piece])}
    folded = set(
        filter(str.isalpha, lost_in_normalisation("".join(characters), side.model.normalize))
    )
    added = {character for piece in unknown_pieces for character in piece} | folded
    return ((pieces - unknown_pieces) | added | {SPACE}) - side.ids.keys(), added


def add_letters(model: SentencePieceProcessor, letters: set[str]) -> bytes:
    """Return the serialised model, with each letter that it lacks added as a piece."""
    lacking = sorted(letter for letter in letters if model.is_unknown(model[letter]))
    return add_pieces(model.serialized_model_proto(), lacking, USER_DEFINED)
