"""Split some pieces into smaller ones at random, as BPE-dropout does.

A model then learns what a word's parts mean, which it needs for the words that it has not seen.
"""

from collections.abc import Sequence

import numpy as np

from nmt.training.data.dataset import Tokens

_DEPTH = 3  # how many times the parts of one piece may be split in turn


class PieceSplitter:
    def __init__(self, pieces: Sequence[str], whole: Sequence[int]) -> None:
        """The pieces of `whole`, and the bytes, are never split."""
        kept = {*whole}
        ids = {p: i for i, p in enumerate(pieces) if i not in kept and not p.startswith("<0x")}
        self._halves = np.zeros((len(pieces), 2), np.int64)  # zeros for a piece that has none

        def merged_at(part: str) -> int:
            return ids[part] if len(part) > 1 else 0  # BPE numbers its merges in order

        for piece, index in ids.items():
            cuts = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
            if known := [cut for cut in cuts if cut[0] in ids and cut[1] in ids]:
                left, right = min(known, key=lambda cut: max(map(merged_at, cut)))
                self._halves[index] = ids[left], ids[right]

    def __call__(
        self, sentences: Sequence[Tokens], rate: float, rng: np.random.Generator
    ) -> list[Tokens]:
        """Return the sentences with each piece split at this rate. Their text stays the same."""
        tokens = np.concatenate(sentences, dtype=np.int64)
        ends = np.cumsum([len(sentence) for sentence in sentences])
        chosen = np.ones(len(tokens), bool)
        for _ in range(_DEPTH):
            chosen &= self._halves[tokens].any(1) & (rng.random(len(tokens)) < rate)
            halves, places = self._halves[tokens[chosen]].flatten(), np.flatnonzero(chosen)
            ends += np.searchsorted(places, ends)
            tokens, chosen = np.repeat(tokens, 1 + chosen), np.repeat(chosen, 1 + chosen)
            tokens[chosen] = halves
        return np.split(tokens, ends[:-1])
