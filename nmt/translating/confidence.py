"""Estimate how good a translation is: the chrF, from 0 to 1, that it would get against a person's.

A model's own score tells that only if the model is good. A weak one is surest of the stock phrases
that it writes whatever the source. So the score is one of several signals, and each model's dev
set decides their weights: see `training/calibration.py`.
"""

import math
from operator import mul

from nmt.search.hypotheses import Hypothesis
from nmt.store.config import Decoding


def signals(
    source: str, tokens: list[int], found: Hypothesis, translation: str, decoding: Decoding
) -> list[float]:
    """`tokens` are the source's. Stored weights follow this order, so add only at the end."""
    written, stretch = set(found.tokens), found.length / (decoding.length_ratio * len(tokens))
    return [
        1.0,
        max(found.score, -5.0),
        math.log1p(-min(found.log_probability, 0.0)),
        math.log(len(tokens)),
        min(math.log(stretch), 0.0),
        # Text that the corpus seldom had is split into short pieces.
        math.log(len(tokens) / (len(source) + 4)),
        math.log(found.length / (len(translation) + 4)),
        (len(written) + 1) / found.length,  # lower if it repeats itself
        len(written.intersection(tokens)) / found.length,  # what it copied
    ]


def confidence(
    source: str, tokens: list[int], found: Hypothesis, translation: str, decoding: Decoding
) -> float | None:
    """Return None if no estimate held on the model's dev set, or none was made."""
    if not decoding.confidence:
        return None
    values = signals(source, tokens, found, translation, decoding)
    estimate: float = sum(map(mul, decoding.confidence, values))
    return min(max(estimate, 0.0), 1.0)
