"""The result of translating one line."""

from dataclasses import dataclass, field

from nmt.formats.core.matches import Match


@dataclass(frozen=True)
class Alternative:
    translation: str
    score: float | None  # the mean log-probability of a token; None for a copied line


@dataclass(frozen=True)
class Translation:
    """A warning or a repair names its kind, and gives any detail after a colon."""

    source: str
    translation: str
    score: float | None
    warnings: list[str] = field(default_factory=list)
    alternatives: list[Alternative] = field(default_factory=list)  # best first, with `translation`
    origin: str = "model"  # or "memory", or "mixed" for both, or "source" for a copy
    repairs: list[str] = field(default_factory=list)  # faults that were found and put right
    # The chrF to expect, from 0 to 1. None if the model cannot tell, or did not translate the line.
    confidence: float | None = None
    matches: list[Match] = field(default_factory=list)  # close ones from the memory, best first
