"""Vary the pairs on each pass, so that a small corpus teaches more than its own sentences."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nmt.text.tokenizer import Tokenizer
from nmt.training.copying import Editor
from nmt.training.dataset import Tokens
from nmt.training.plan import Plan

TokenPairs = list[tuple[Tokens, Tokens]]


@dataclass(frozen=True)
class Sentences:
    """Sentences laid end to end, with no end tokens."""

    tokens: NDArray[np.int64]
    lengths: NDArray[np.int64]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, tokens: NDArray[np.int64], lengths: NDArray[np.int64]) -> "Sentences":
        return cls(tokens, lengths, np.cumsum(lengths) - lengths)


class Augmenter:
    def __init__(self, tokenizer: Tokenizer, plan: Plan) -> None:
        self._tokenizer, self._plan = tokenizer, plan
        self._halves = _halves(tokenizer.pieces)

    def __call__(
        self, pairs: TokenPairs, epoch: int, rng: np.random.Generator
    ) -> tuple[Sentences, Sentences]:
        """The sources and targets to train on. `pairs` come in random order."""
        pairs = self._joined(self._edited(pairs, rng), rng)
        if epoch < self._plan.reverse_epochs:
            pairs = [pair[::-1] if index % 2 else pair for index, pair in enumerate(pairs)]
        sources, targets = zip(*pairs, strict=True)
        return self._sampled(sources, rng), self._sampled(targets, rng)

    def _edited(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        tokenizer, copying = self._tokenizer, self._plan.copying
        draws = rng.random(len(pairs))
        chosen = np.flatnonzero(
            draws < copying + self._plan.placeholders * bool(tokenizer.placeholders)
        )
        texts = [
            (tokenizer.decode(pairs[i][0].tolist()), tokenizer.decode(pairs[i][1].tolist()))
            for i in chosen
        ]
        editor = Editor(texts, list(tokenizer.placeholders), int(rng.integers(2**32)))
        texts = [
            editor.with_copies(pair) if draw < copying else editor.with_placeholders(pair)
            for pair, draw in zip(texts, draws[chosen], strict=True)
        ]
        sources = tokenizer.encode_sources([source for source, _ in texts])
        targets = tokenizer.encode_targets([target for _, target in texts])
        edited = list(pairs)
        for index, source, target in zip(chosen, sources, targets, strict=True):
            edited[index] = np.array(source), np.array(target)
        return edited

    def _joined(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        """Append some pairs to the one before, so that long input is not cut short."""
        joined: TokenPairs = []
        for pair, join in zip(pairs, rng.random(len(pairs)) < self._plan.joining, strict=True):
            if join and joined:
                source, target = map(np.concatenate, zip(joined[-1], pair, strict=True))
                if max(len(source), len(target)) <= self._plan.max_length:
                    joined[-1] = source, target
                    continue
            joined.append(pair)
        return joined

    def _sampled(self, sentences: tuple[Tokens, ...], rng: np.random.Generator) -> Sentences:
        """Subword sampling: now and then a piece gives way to the two that were merged into it."""
        tokens = np.concatenate(sentences, dtype=np.int64, casting="unsafe")
        lengths = np.array([len(sentence) for sentence in sentences])
        for _ in range(2 if self._plan.subword_sampling else 0):
            split = (self._halves[tokens, 0] >= 0) & (
                rng.random(len(tokens)) < self._plan.subword_sampling / 2
            )
            ends = np.cumsum(1 + split)
            halves = self._halves[tokens[split]]
            tokens = np.repeat(tokens, 1 + split)
            tokens[ends[split] - 2], tokens[ends[split] - 1] = halves.T
            lengths = np.diff(np.append(0, ends)[np.cumsum(lengths)], prepend=0)
        return Sentences.of(tokens, lengths)


def _halves(pieces: list[str]) -> NDArray[np.int64]:
    """(vocabulary, 2): the ids of two pieces that spell each piece, or -1."""
    ids = {piece: index for index, piece in enumerate(pieces)}
    table = np.full((len(pieces), 2), -1)
    for index, piece in enumerate(pieces):
        cuts = [(piece[:cut], piece[cut:]) for cut in range(1, len(piece))]
        ways = [(ids[left], ids[right]) for left, right in cuts if left in ids and right in ids]
        if ways:
            # BPE numbers its merges in order, and single characters last.
            table[index] = min(ways, key=lambda way: max(i * (len(pieces[i]) > 1) for i in way))
    return table
