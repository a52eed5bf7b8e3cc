"""All that the rest of the program knows of an engine. No torch."""

from collections.abc import Sequence
from typing import Protocol

from nmt.search.hypotheses import Hypothesis, Progress, SearchSettings
from nmt.text.tokenizer import Tokenizer


class Engine(Protocol):
    tokenizer: Tokenizer

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, progress: Progress = None
    ) -> list[list[Hypothesis]]:
        """At least one hypothesis for each source, best first."""
