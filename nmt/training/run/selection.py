"""The rule by which a checkpoint takes the place of the weights that are kept so far."""

from dataclasses import dataclass, field
from statistics import fmean

_BASE_DEV_WEIGHT = 0.25  # beside a new dev set, which is what the user is training for
_CLEAR_GAIN = 1.0  # on a new dev set, for which any loss on the base's is accepted
_LEAST_AGREEMENT = 75.0


@dataclass(frozen=True)
class Mark:
    bleu: float
    chrf: float

    @property
    def score(self) -> float:
        """The mean of both: BLEU alone is 0 for weak models, and chrF favours long output."""
        return (self.bleu + self.chrf) / 2


@dataclass(frozen=True)
class Marks:
    """How one checkpoint did, on each set of sentences that is fit to choose by."""

    new: list[Mark]  # the run's own dev sets
    old: list[Mark] = field(default_factory=list)  # the base model's
    agreement: list[Mark] = field(default_factory=list)  # with the base's own translations

    @property
    def score(self) -> float:
        return _mean(self.new) + (_BASE_DEV_WEIGHT if self.new else 1) * _mean(self.old)

    def is_harmless(self, base: "Marks") -> bool:
        """Whether it is no worse than the base; or, where that cannot be known, still near it."""
        return all(
            own.chrf >= before.chrf and own.score >= before.score
            for own, before in zip(self.old, base.old, strict=True)
        ) and all(each.chrf >= _LEAST_AGREEMENT for each in self.agreement)


def _mean(marks: list[Mark]) -> float:
    """Every direction counts alike, whatever its size."""
    return fmean(each.score for each in marks) if marks else 0.0


@dataclass(frozen=True)
class Selection:
    is_correction: bool  # a few pairs, which must be learned without harm to the rest
    adds_direction: bool  # which the base would lack, if it were kept

    def prefers(self, candidate: Marks, kept: Marks, base: Marks | None, keeps_base: bool) -> bool:
        """`keeps_base` says that `kept` are the marks of the base model itself."""
        if self.is_correction and base and not candidate.is_harmless(base):
            return False
        if not candidate.new:
            # Nothing measures what is being taught, and later weights have learned more of it.
            is_needed = self.is_correction or (self.adds_direction and keeps_base)
            return is_needed or candidate.score >= kept.score
        if keeps_base:
            gain = _mean(candidate.new) - _mean(kept.new)
            return candidate.score > kept.score or gain >= _CLEAR_GAIN
        return candidate.score >= kept.score  # in a tie, later weights are the better guess
