"""Say how likely a model finds given translations, token by token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nmt.engines.interface import Engine
from nmt.errors import NmtError, UsageError, counted
from nmt.text.normalisation import normalise_source, normalise_target, tidy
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
    engine: Engine, positions: int, sources: Sequence[str], targets: Sequence[str]
) -> list[TokenScores]:
    """Score each pair whole. `positions` is the most tokens that the model takes on one side."""
    if len(sources) != len(targets):
        raise UsageError(
            f"Cannot pair {counted(len(sources), 'source')} with "
            f"{counted(len(targets), 'target')}. Give one target for each source."
        )
    _refuse_invalid("Source", sources)
    _refuse_invalid("Target", targets)
    tokenizer = engine.tokenizer
    source_ids = encode_for_search(tokenizer, [tidy(normalise_source(text)) for text in sources])
    encoded = tokenizer.encode_targets([tidy(normalise_target(text)) for text in targets])
    target_ids = [[*ids, tokenizer.end] for ids in encoded]
    _refuse_overlong("Source", source_ids, positions)
    _refuse_overlong("Target", target_ids, positions - len(tokenizer.forced))
    return [
        TokenScores([tokenizer.pieces[token] for token in ids], scores)
        for ids, scores in zip(target_ids, engine.score(source_ids, target_ids), strict=True)
    ]


def _refuse_invalid(side: str, texts: Sequence[str]) -> None:
    for number, text in enumerate(texts, 1):
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise NmtError(
                f"{side} {number} is not valid Unicode. Check the encoding that it was read in."
            ) from error


def _refuse_overlong(side: str, texts: Sequence[list[int]], limit: int) -> None:
    for number, ids in enumerate(texts, 1):
        if len(ids) > limit:
            raise NmtError(
                f"{side} {number} has {len(ids):,} tokens, and this model can score {limit:,}. "
                "Score it sentence by sentence."
            )
