"""Say how likely a model finds given translations, token by token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError, counted
from nmt.spans.respelling import respell
from nmt.store.config import ModelConfig
from nmt.text.normalisation import normalise_source, normalise_target, require_unicode, tidy
from nmt.tokenization.tokenizer import encode_for_search


@dataclass(frozen=True)
class TokenScores:
    """A target as the model reads it, and how likely each token is after those before it."""

    pieces: list[str]  # "▁" stands for a space, and the last piece is the end of the sentence
    log_probabilities: list[float]  # natural logarithms, one for each piece

    @property
    def total(self) -> float:
        """The log-probability of the whole target."""
        return math.fsum(self.log_probabilities)

    @property
    def score(self) -> float:
        """The mean log-probability of a token, as in `Translation.score`."""
        return self.total / len(self.pieces)


def score_pairs(
    engine: Engine, config: ModelConfig, sources: Sequence[str], targets: Sequence[str]
) -> list[TokenScores]:
    """Score each pair whole."""
    if len(sources) != len(targets):
        raise UsageError(
            f"Cannot pair {counted(len(sources), 'source')} with "
            f"{counted(len(targets), 'target')}. Give one target for each source."
        )
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        require_unicode(source, f"Source {number}")
        require_unicode(target, f"Target {number}")
    tokenizer, spellings = engine.tokenizer, config.chosen_spellings
    positions = config.architecture.table_positions
    sources = [respell(tidy(normalise_source(text)), spellings.source) for text in sources]
    targets = [respell(tidy(normalise_target(text)), spellings.target) for text in targets]
    source_ids, encoded = encode_for_search(tokenizer, sources), tokenizer.encode_targets(targets)
    target_ids = [[*ids, tokenizer.end] for ids in encoded]
    _refuse_overlong("Source", source_ids, positions)
    _refuse_overlong("Target", target_ids, positions - len(tokenizer.forced))
    return [
        TokenScores([tokenizer.pieces[token] for token in ids], scores)
        for ids, scores in zip(target_ids, engine.score(source_ids, target_ids), strict=True)
    ]


def _refuse_overlong(side: str, texts: Sequence[list[int]], limit: int) -> None:
    for number, ids in enumerate(texts, 1):
        if len(ids) > limit:
            raise NmtError(
                f"{side} {number} has {len(ids):,} tokens, and this model can score {limit:,}. "
                "Score it sentence by sentence."
            )
