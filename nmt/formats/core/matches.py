"""A close match from a translation memory, which a catalogue can offer to its reviewer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Match:
    """A stored pair whose source is close to a text, to be offered beside its translation."""

    source: str
    translation: str
    percent: int
