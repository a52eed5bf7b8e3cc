"""Our own tokenizer: one SentencePiece model for both languages, learned from the corpus."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from pathlib import Path

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmt.errors import NmtError, explained
from nmt.tokenization.tags import CONTROL, add_pieces, tag_languages, tag_of, tag_prefix
from nmt.tokenization.tokenizer import END, PLACEHOLDERS, SPACE, UNKNOWN, Alphabet

# The trainer skips lines of over 4,192 bytes in silence, and a character has up to four.
_LINE_CHARACTERS = 1000
# Rarer characters are spelled in bytes, which also trains the byte pieces.
_COVERAGE = 0.9999
_RESERVED = 2 + len(PLACEHOLDERS) + 256  # </s> and <unk>, the placeholders, the bytes
_SMALLEST_BATCH, _WORTH_A_THREAD = 2, 1000  # texts, for one call to SentencePiece


class JointTokenizer:
    """One SentencePiece model for both languages, whose ids are the model's."""

    kind, source_size = "sentencepiece", 0

    def __init__(self, serialised: bytes) -> None:
        self.serialised, self.files = serialised, {"model": serialised}
        self.prefix: list[int] = []
        self.forced: list[int] = []
        self._model = model = SentencePieceProcessor()
        model.load_from_serialized_proto(serialised)
        self.size: int = model.get_piece_size()
        self.end: int = model.eos_id()
        self.unknown: int = model.unk_id()
        self.pieces: list[str] = model.id_to_piece(list(range(self.size)))
        self.pieces[self.end], self.pieces[model.unk_id()] = END, UNKNOWN  # whatever it calls them
        self.source_pieces, self._alphabet = self.pieces, Alphabet(self.pieces)
        self.placeholders = {s: self.pieces.index(s) for s in PLACEHOLDERS if s in self.pieces}
        self._bytes: list[int] = [model.piece_to_id(f"<0x{byte:02X}>") for byte in range(256)]
        self.has_bytes: bool = model.is_byte(self._bytes[0])
        special = [i for i in range(self.size) if model.is_control(i) or model.is_unknown(i)]
        controls = [*self._bytes[:0x20], self._bytes[0x7F]]
        self.banned = sorted({*special, *controls} - {self.end})
        self.languages = tag_languages(self.pieces[token] for token in special)

    @classmethod
    def load(cls, path: Path, advice: str) -> "JointTokenizer":
        with explained(f"read {path}", advice):
            serialised = path.read_bytes()
        try:
            tokenizer = cls(serialised)
        except (RuntimeError, OSError, IndexError, ValueError) as error:
            raise NmtError(f"{path} is not a whole SentencePiece model. {advice}") from error
        if tokenizer.end < 0:
            raise NmtError(f"{path} has no end-of-sentence piece. {advice}")
        return tokenizer

    def into(self, language: str | None) -> "JointTokenizer":
        """Return a copy that puts the tag of `language` before each source, if there is one."""
        chosen = copy(self)
        chosen.prefix = tag_prefix(language, self.languages, self.pieces)
        return chosen

    def with_tags(self, languages: Iterable[str]) -> "JointTokenizer":
        """Return a tokenizer with a tag for each of these languages too. No id changes."""
        tags = [tag for tag in map(tag_of, languages) if tag not in self.pieces]
        return JointTokenizer(add_pieces(self.serialised, tags, CONTROL)) if tags else self

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.encode_targets(texts)
        return [self.prefix + ids for ids in encoded] if self.prefix else encoded

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = encode_all(self._model, texts)
        for index, text in enumerate(texts):
            if SPACE in text and self.has_bytes:
                # SentencePiece reads a literal ▁ as a space. NUL has no piece and never occurs in
                # normalised text, so encode NUL instead, then swap in the bytes of ▁.
                spelled = {self._bytes[0]: [self._bytes[byte] for byte in SPACE.encode()]}
                ids = self._model.encode(text.replace(SPACE, "\0"))
                encoded[index] = [part for token in ids for part in spelled.get(token, [token])]
        return encoded

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._model.decode(list(ids)))

    def decode_all(self, targets: Sequence[list[int]]) -> list[str]:
        # SentencePiece 0.2.0 tells the kind of a batch by its first item, which must not be empty.
        if len(targets) < _SMALLEST_BATCH or not targets[0]:
            return list(map(self.decode, targets))
        return self._model.decode(list(targets), num_threads=1)

    decode_source = decode  # a tag is a control piece, which decodes to nothing

    def knows(self, text: str) -> bool:
        return self._alphabet.covers(text)


def encode_all(model: SentencePieceProcessor, texts: Sequence[str]) -> list[list[int]]:
    if len(texts) < _SMALLEST_BATCH:
        return [model.encode(text) for text in texts]
    return model.encode(list(texts), num_threads=1 if len(texts) < _WORTH_A_THREAD else 2)


def learn_vocabulary(sample: Iterable[str], size: int) -> JointTokenizer:
    """Train a BPE tokenizer of about `size` pieces on `sample`.

    It has fewer if the text runs out of merges, and more if the alphabet needs them.
    """
    # Repeated lines stall the trainer.
    lines = list(dict.fromkeys(line[:_LINE_CHARACTERS].replace(SPACE, " ") for line in sample))
    alphabet = _alphabet_size(lines)
    model = io.BytesIO()
    SentencePieceTrainer.train(
        # The extra "." gives the trainer something to read in text that is all placeholders.
        sentence_iterator=iter([*lines, "."]),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, _RESERVED + alphabet + alphabet // 4 + 8),
        hard_vocab_limit=False,
        character_coverage=_COVERAGE,
        byte_fallback=True,
        normalization_rule_name="identity",  # the default turns 10² into 102
        split_digits=True,
        user_defined_symbols=list(PLACEHOLDERS),
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        num_threads=1,  # recorded in the model, which must not depend on the machine
        minloglevel=2,
    )
    return JointTokenizer(model.getvalue())


def _alphabet_size(lines: list[str]) -> int:
    counts = Counter(" ".join(lines))
    uncovered = counts.total() * (1 - _COVERAGE)
    size = len(counts)
    for count in sorted(counts.values()):
        # Half the allowance, since the trainer counts spaces and symbols a little differently.
        uncovered -= 2 * count
        if uncovered < 0:
            break
        size -= 1
    return size
