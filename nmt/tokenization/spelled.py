"""A tokenizer for text that a `Spelling` has read. The model itself never sees a proxy."""

from collections.abc import Sequence
from typing import Any

from nmt.text.spelling import Spelling, restore_signs
from nmt.tokenization.tokenizer import Tokenizer


class SpelledTokenizer:
    def __init__(self, tokenizer: Tokenizer, target: Spelling) -> None:
        self._tokenizer, self._target = tokenizer, target

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tokenizer, name)

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer.encode_sources(list(map(restore_signs, texts)))

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer.encode_targets(list(map(restore_signs, texts)))

    def decode(self, ids: Sequence[int]) -> str:
        return self._target.read(self._tokenizer.decode(ids))

    def decode_all(self, targets: Sequence[list[int]]) -> list[str]:
        return list(map(self._target.read, self._tokenizer.decode_all(targets)))

    def knows(self, text: str) -> bool:
        return self._tokenizer.knows(restore_signs(text))
