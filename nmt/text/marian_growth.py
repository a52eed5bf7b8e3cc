"""Give an OPUS-MT tokenizer the letters, pieces and tag that a corpus needs."""

import struct
import unicodedata
from collections.abc import Iterable

from sentencepiece import SentencePieceProcessor

from nmt.text.languages import closest_language
from nmt.text.marian_tokenizer import MarianTokenizer, Side, vocabulary_file
from nmt.text.tokenizer import SPACE


def grown(
    old: MarianTokenizer, sources: Iterable[str], targets: Iterable[str], language: str | None
) -> MarianTokenizer:
    """One that can spell these texts, and name their language. New ids follow the old."""
    source_pieces, source_letters = _lacking(old.source, sources)
    target_pieces, target_letters = _lacking(old.target, targets)
    letters = source_letters | target_letters  # for both sides, so that they can be copied
    if language and old.languages and not closest_language(language, old.languages):
        source_pieces.add(f">>{language}<<")
    files = old.files | {
        "source": _with_pieces(old.source.model, letters),
        "target": _with_pieces(old.target.model, letters),
    }
    if old.source_size:
        files["target_vocabulary"] = vocabulary_file(old.pieces, target_pieces | letters)
    else:
        source_pieces |= target_pieces
    files["vocabulary"] = vocabulary_file(old.source_pieces, source_pieces | letters)
    return MarianTokenizer(files).into(language)


def _lacking(side: Side, texts: Iterable[str]) -> tuple[set[str], set[str]]:
    """The pieces that the vocabulary needs in order to spell `texts`; and the model."""
    pieces: set[str] = set()
    characters: set[str] = set()
    for text in texts:
        pieces.update(side.segment(text))
        characters.update(text)
    strange = {piece for piece in pieces if side.model.is_unknown(side.model[piece])}
    # The model's normalisation would turn ʷ into w. What it does to a ligature loses nothing.
    modifiers = (c for c in characters if unicodedata.name(c, "").startswith("MODIFIER LETTER"))
    folded = {letter for letter in modifiers if letter not in side.model.normalize(letter)}
    added = {character for piece in strange for character in piece} | folded
    return ((pieces - strange) | added | {SPACE}) - side.ids.keys(), added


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
