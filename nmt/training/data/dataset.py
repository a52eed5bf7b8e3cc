"""The tokenised corpus: two memory-mapped files, which ranks share and restarts reuse."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmt.formats.corpora.pairs import Pair
from nmt.system.files import replacing
from nmt.tokenization.tokenizer import Tokenizer

Tokens = NDArray[np.integer]

# A dataset's file TOKENS holds the ids of a source, its target, the next source and so on, with
# no end tokens. Its file OFFSETS holds where each of those sentences starts.
TOKENS, OFFSETS = ".tokens", ".offsets"
_BLOCK = 10_000


def _id_type(vocabulary: int) -> str:
    return "<u2" if vocabulary <= 2**16 else "<u4"


def write_dataset(
    stem: Path,
    pairs: Iterable[Pair],
    tokenizer: Tokenizer,
    max_length: int,
    synthetic: bool = False,
) -> int:
    """Write the pairs that have at most `max_length` tokens on each side. Return how many.

    A synthetic source is marked by an end token before its text. Every vocabulary has that token,
    and no real sentence opens with it.
    """
    stream, written, offset = iter(pairs), 0, 0
    id_type, tags = _id_type(max(tokenizer.size, tokenizer.source_size)), len(tokenizer.prefix)
    with (
        replacing(stem.with_suffix(TOKENS)) as tokens,
        replacing(stem.with_suffix(OFFSETS)) as offsets,
    ):
        offsets.write(bytes(8))
        while block := list(islice(stream, _BLOCK)):
            sources, targets = zip(*block, strict=True)
            inputs = tokenizer.encode_sources(sources)
            if synthetic:
                inputs = [[*ids[:tags], tokenizer.end, *ids[tags:]] for ids in inputs]
            encoded = zip(inputs, tokenizer.encode_targets(targets), strict=True)
            sides = [side for pair in encoded if max(map(len, pair)) <= max_length for side in pair]
            ids = np.fromiter(chain.from_iterable(sides), id_type)
            tokens.write(ids.tobytes())
            offsets.write(
                (offset + np.cumsum([len(side) for side in sides])).astype("<i8").tobytes()
            )
            written, offset = written + len(sides) // 2, offset + len(ids)
    return written


class Dataset:
    def __init__(self, stem: Path, vocabulary: int) -> None:
        # Plain views, because slicing a memmap object is ten times slower.
        self._tokens = np.asarray(np.memmap(stem.with_suffix(TOKENS), _id_type(vocabulary), "r"))
        self._offsets = np.asarray(np.memmap(stem.with_suffix(OFFSETS), "<i8", "r"))
        if len(self._offsets) % 2 == 0 or self._offsets[-1] != len(self._tokens):
            raise ValueError("the tokens and the offsets do not match")
        # A failed copy leaves zeros at the end, and no sentence is all unknown or end tokens.
        if not self._tokens[self._offsets[-3] :].any():
            raise ValueError("the tokens end in zeros")
        if self._tokens.max() >= vocabulary:
            raise ValueError("a token is not in the vocabulary")
        if self._offsets[0] or (self._offsets[1:] < self._offsets[:-1]).any():
            raise ValueError("the offsets are out of order")

    def __len__(self) -> int:
        return len(self._offsets) // 2

    @property
    def tokens_per_side(self) -> float:
        return float(self.lengths().sum()) / 2

    def lengths(self) -> NDArray[np.int64]:
        """Return the (pairs, 2) lengths of source and target, each counting its end token."""
        return np.diff(self._offsets).reshape(-1, 2) + 1

    def distinct_tokens(self) -> list[int]:
        return np.unique(self._tokens).tolist()

    def take(self, indices: NDArray[np.int64]) -> list[tuple[Tokens, Tokens]]:
        bounds = self._offsets[2 * indices[:, None] + np.arange(3)].tolist()
        return [(self._tokens[start:mid], self._tokens[mid:end]) for start, mid, end in bounds]

    def decoded(self, tokenizer: Tokenizer, stride: int) -> list[Pair]:
        """Return one pair in every `stride`, as text."""
        return [
            (tokenizer.decode_source(source.tolist()), tokenizer.decode(target.tolist()))
            for source, target in self.take(np.arange(0, len(self), stride))
        ]
