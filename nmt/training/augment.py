"""Vary the pairs on each pass, so that a small corpus teaches more than its own sentences."""

import numpy as np

from nmt.text.tokenizer import Tokenizer
from nmt.training.copying import Editor
from nmt.training.dataset import Tokens
from nmt.training.plan import Plan

TokenPairs = list[tuple[Tokens, Tokens]]


class Augmenter:
    def __init__(self, tokenizer: Tokenizer, plan: Plan) -> None:
        self._tokenizer, self._plan = tokenizer, plan
        self._banned = set(tokenizer.banned)
        pieces = (tokenizer.decode_source([i]) for i in range(len(tokenizer.source_pieces)))
        self._opens_span = np.array([any(sign in text for sign in "%{<$@/`") for text in pieces])

    def __call__(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        """`pairs` come in random order."""
        return self._joined(self._edited(pairs, rng), rng)

    def _edited(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        tokenizer, plan = self._tokenizer, self._plan
        masking = plan.placeholders * bool(tokenizer.placeholders)
        shares = {
            Editor.with_copies: plan.copying,
            Editor.as_fragment: min(plan.copying, 0.03),
            Editor.with_placeholders: masking / 2,
            Editor.with_names_masked: 4 * masking,  # of which only those with a name change
        }
        edits = [*shares, Editor.with_spans_masked]
        kinds = np.searchsorted(np.cumsum([*shares.values()]), rng.random(len(pairs)), "right")
        wanted = kinds < len(shares)
        if masking:
            # Half the rest; the other half teaches a model to copy spans as they are written.
            rest = np.flatnonzero(~wanted)[::2]
            wanted[rest] = [self._opens_span[pairs[i][0]].any() for i in rest]
        chosen = np.flatnonzero(wanted)
        texts = [
            (tokenizer.decode_source(pairs[i][0].tolist()), tokenizer.decode(pairs[i][1].tolist()))
            for i in chosen
        ]
        editor = Editor(texts, list(tokenizer.placeholders), int(rng.integers(2**32)))
        texts = [edits[kind](editor, pair) for pair, kind in zip(texts, kinds[chosen], strict=True)]
        sources = tokenizer.encode_sources([source for source, _ in texts])
        targets = tokenizer.encode_targets([target for _, target in texts])
        edited = list(pairs)
        for index, source, target in zip(chosen, sources, targets, strict=True):
            if self._banned.isdisjoint(target):  # a made-up name may have a letter that it lacks
                edited[index] = np.array(source), np.array(target)
        return edited

    def _joined(self, pairs: TokenPairs, rng: np.random.Generator) -> TokenPairs:
        """Append some pairs to the one before, so that long input is not cut short."""
        joined: TokenPairs = []
        for pair, join in zip(pairs, rng.random(len(pairs)) < self._plan.joining, strict=True):
            if join and joined:
                untagged = pair[0][len(self._tokenizer.prefix) :], pair[1]
                source, target = map(np.concatenate, zip(joined[-1], untagged, strict=True))
                if max(len(source), len(target)) <= self._plan.max_length:
                    joined[-1] = source, target
                    continue
            joined.append(pair)
        return joined
