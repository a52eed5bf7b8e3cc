"""Score several systems, with intervals and paired tests by the bootstrap (Koehn 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nmt.errors import counted
from nmt.evaluation.scores import METRICS, Counts, Scorer
from nmt.search.hypotheses import DEFAULT_BEAM

Array = NDArray[np.float64]

RESAMPLES, SEED = 1000, 12345


def resampled_sums(tables: Sequence[Array]) -> list[Array]:
    """Return (resamples, counts) sums for each (lines, counts) table, all resampled alike."""
    joint, rng = np.hstack(tables), np.random.default_rng(SEED)
    lines = len(joint)
    draws = (rng.integers(lines, size=lines) for _ in range(RESAMPLES))
    sums = np.array([np.bincount(draw, minlength=lines).astype(float) @ joint for draw in draws])
    return np.hsplit(sums, np.cumsum([table.shape[1] for table in tables])[:-1])


def interval(scores: Array) -> tuple[float, float]:
    """Return the 95% confidence interval of resampled scores."""
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)


def p_value(scores: Array, baseline: Array, differing: int) -> float:
    """Return twice the share of resamples in which the loser does at least as well as the winner.

    Ties count against significance. sacreBLEU's test leaves them out, and so can find two identical
    systems different.

    If the systems differ on only n lines (`differing`), all n favour the same system by chance once
    in 2^(n - 1), so the result is never below that.
    """
    fewer = min(int((scores <= baseline).sum()), int((scores >= baseline).sum()))
    return min(1.0, max(2 * (fewer + 1) / (len(scores) + 1), 0.5 ** (differing - 1)))


@dataclass(frozen=True)
class Score:
    score: float
    signature: str
    interval: tuple[float, float]  # 95%
    p_value: float | None  # against the first system; None for that system itself


@dataclass(frozen=True)
class TermUse:
    used: int
    total: int  # how often the sources have a term of the glossary

    def __str__(self) -> str:
        share = f" ({self.used / self.total:.1%})" if self.total else ""
        return f"{self.used:,} of {self.total:,}{share}"


@dataclass(frozen=True)
class SystemScores:
    name: str
    bleu: Score
    chrf: Score
    length_ratio: float  # hypothesis length over reference length, in BLEU's tokens
    chrf_plus_plus: Score
    remembered: int | None = None  # lines with a sentence that the memory holds; None without one
    terms: TermUse | None = None  # None without a glossary
    beam: int | None = None  # None for a file of translations

    @property
    def metrics(self) -> dict[str, Score]:
        """The scores, keyed by the metrics' usual names, such as "chrF++"."""
        return {label: getattr(self, metric) for metric, label in METRICS.items()}

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores should know of the search, the memory and the glossary."""
        notes = []
        if self.beam not in (None, DEFAULT_BEAM):
            notes.append(f"{self.name}: translated with a beam of {self.beam}.")
        if self.remembered is not None:
            lines = counted(self.remembered, "test line")
            effect = ", which flatters the scores" if self.remembered else ""
            notes.append(f"{self.name}: the memory holds {lines}, whole or in part{effect}.")
        if self.terms:
            notes.append(f"{self.name}: glossary terms used: {self.terms}.")
        return notes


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
        SystemScores(name, each["bleu"], each["chrf"], float(ratio), each["chrf_plus_plus"])
        for name, ratio, each in zip(names, ratios, scores, strict=True)
    ]
