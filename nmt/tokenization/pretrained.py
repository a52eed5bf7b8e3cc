"""The tokenizer of NLLB-200, M2M-100, mBART-50, MADLAD-400 or T5, set to one direction."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from nmt.tokenization.subwords import Subwords, unused_piece
from nmt.tokenization.tokenizer import (
    END,
    UNKNOWN,
    UNWRITTEN,
    ascii_for_missing_marks,
    lost_in_normalisation,
)

# SentencePiece's decoder writes ⁇ between spaces, and the tokenizers library writes <unk>.
_UNKNOWN_TEXT = re.compile(f"{UNKNOWN}| ?{UNWRITTEN} ?")
_CONTROL_BYTES = [f"<0x{byte:02X}>" for byte in (*range(0x20), 0x7F)]


@dataclass(frozen=True)
class Prompt:
    """How a model is told which languages to translate between."""

    instruction: str = ""  # text before the source, such as "translate English to German:"
    source_tag: str = ""  # a piece before the source
    target_tag: str = ""  # a piece before the target


class PretrainedTokenizer:
    kind, source_size = "transformers", 0

    def __init__(
        self, subwords: Subwords, rows: int, prompt: Prompt, tags: Collection[str]
    ) -> None:
        """`rows` is the size of the model's embeddings, which may have some to spare."""
        self.subwords, self.files, self.size = subwords, subwords.files, rows
        spare = range(len(subwords.pieces), rows)
        self.pieces = self.source_pieces = [*subwords.pieces, *map(unused_piece, spare)]
        ids = subwords.ids
        self.end, self.unknown = ids[END], ids[UNKNOWN]
        self.placeholders: dict[str, int] = {}
        (self.prefix,) = subwords.encode([prompt.instruction])
        if prompt.source_tag:
            self.prefix = [ids[prompt.source_tag]]
        self.forced = [ids[prompt.target_tag]] if prompt.target_tag else []
        controls = ids.keys() & _CONTROL_BYTES
        self._not_text = {*spare, *(ids[piece] for piece in (*subwords.special, *tags, *controls))}
        # <unk> stays allowed. Banned, it is skipped, and the word comes out a letter short.
        self.banned = sorted(self._not_text - {self.end, self.unknown})
        self._not_text |= {self.end, self.unknown}
        self._marks = ascii_for_missing_marks(ids)

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of every piece, those of the spare rows too."""
        return {piece: index for index, piece in enumerate(self.pieces)}

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.prefix + ids for ids in self.encode_targets(texts)]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return self.subwords.encode([text.translate(self._marks) for text in texts])

    def decode(self, ids: Sequence[int]) -> str:
        text = self.subwords.decode(ids)
        if self.unknown not in ids:
            return text
        return _UNKNOWN_TEXT.sub(UNWRITTEN, text)

    def decode_all(self, targets: Sequence[list[int]]) -> list[str]:
        return list(map(self.decode, targets))

    def decode_source(self, ids: Sequence[int]) -> str:
        return self.decode(ids[len(self.prefix) :])

    def knows(self, text: str) -> bool:
        if lost_in_normalisation(text, self.subwords.normalise):
            return False
        return self._not_text.isdisjoint(*self.encode_targets([text]))
