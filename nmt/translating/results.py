"""The result of translating one line or message, and the sentence pairs that it is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nmt.formats.core.matches import Match
from nmt.spans.marked import NOTHING, Marked
from nmt.spans.segments import Segments
from nmt.text.faults import Fault


# One is made for every sentence, and a tuple takes a fifth of a frozen dataclass's time to make.
class SentencePair(NamedTuple):
    source: Marked
    target: Marked
    origin: str = "source"  # as in `Translation`
    log_probability: float = 0.0
    length: int = 0  # in tokens; 0 if the target does not come from the model
    faults: tuple[Fault, ...] = ()  # that the target still has
    repaired: tuple[Fault, ...] = ()
    confidence: float | None = None
    examples: tuple[Match, ...] = ()  # the memory's pairs that led the model

    @property
    def score(self) -> float | None:
        return self.log_probability / self.length if self.length else None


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
    origin: str = "model"  # or "memory", or "mixed" for both, "source" for a copy, or "reviewer"
    repairs: list[str] = field(default_factory=list)  # faults that were found and put right
    # The chrF to expect, from 0 to 1. None if the model cannot tell, or did not translate the line.
    confidence: float | None = None
    matches: list[Match] = field(default_factory=list)  # close ones from the memory, best first
    examples: list[Match] = field(default_factory=list)  # the memory's pairs that led the model

    sentences: tuple[SentencePair, ...] = field(default=(), repr=False, compare=False)
    segments: Segments | None = field(default=None, repr=False, compare=False)  # of the source
    faults: tuple[Fault, ...] = field(default=(), repr=False, compare=False)  # behind `warnings`
    marked: Marked = field(default=NOTHING, repr=False, compare=False)  # `translation`, with spans
