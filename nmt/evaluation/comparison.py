"""Score several systems on every metric, each with its interval and its test against the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmt.evaluation.bootstrap import interval, p_value, resampled_sums
from nmt.evaluation.scores import METRICS, Counts, Scorer


@dataclass(frozen=True)
class Score:
    score: float
    signature: str
    interval: tuple[float, float]  # 95%
    p_value: float | None  # against the first system, which has none


@dataclass(frozen=True)
class SystemScores:
    name: str
    bleu: Score
    chrf: Score
    length_ratio: float  # hypothesis over reference, in BLEU's words
    chrf_plus_plus: Score

    @property
    def metrics(self) -> dict[str, Score]:
        """By their usual names."""
        return {label: getattr(self, metric) for metric, label in METRICS.items()}


def compare(scorer: Scorer, names: Sequence[str], counts: Sequence[Counts]) -> list[SystemScores]:
    sums = iter(resampled_sums([system[metric] for metric in METRICS for system in counts]))
    scores: list[dict[str, Score]] = [{} for _ in names]
    for metric in METRICS:
        samples = [np.array([scorer.value(metric, row) for row in next(sums)]) for _ in names]
        for index, (system, sample) in enumerate(zip(counts, samples, strict=True)):
            differing = int((system[metric] != counts[0][metric]).any(axis=1).sum())
            scores[index][metric] = Score(
                scorer.value(metric, system[metric].sum(0)),
                scorer.signature(metric),
                interval(sample),
                p_value(sample, samples[0], differing) if index else None,
            )
    ratios = (
        system["bleu"][:, 0].sum() / (system["bleu"][:, 1].sum() or np.inf) for system in counts
    )
    return [
        SystemScores(name, length_ratio=float(ratio), **each)
        for name, ratio, each in zip(names, ratios, scores, strict=True)
    ]
