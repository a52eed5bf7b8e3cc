"""Find what leads each sentence: the memory's examples, and their votes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt.engines.interface import Engine
from nmt.formats.core.matches import Match
from nmt.search.steering import Steering
from nmt.spans.marked import Marked
from nmt.translating.memory.close_matches import as_match
from nmt.translating.memory.entries import Entry, word_keys
from nmt.translating.memory.examples import ExampleReader, Shown
from nmt.translating.memory.memory import TranslationMemory
from nmt.translating.memory.votes import Voter, Votes


class Lead(NamedTuple):
    steering: Steering
    examples: list[Match]


class Leader:
    def __init__(self, engine: Engine, show: Callable[[Entry], Shown | None]) -> None:
        self._reader, self._show = ExampleReader(engine), show

    def leads(self, memory: TranslationMemory, sentences: Sequence[Marked]) -> list[Lead | None]:
        chosen = [
            {
                shown: (rank, entry)
                for rank, entry in memory.examples(each)
                if (shown := self._show(entry))
            }
            for each in sentences
        ]
        read = self._reader.read([shown for entries in chosen for shown in entries])
        leads: list[Lead | None] = []
        for sentence, entries in zip(sentences, chosen, strict=True):
            own = _words(sentence)
            used = [(read[shown], *entries[shown]) for shown in entries if shown in read]
            voters = [
                Voter(example, len(own & _words(entry.source)) / len(own), rank)
                for example, rank, entry in used
            ]
            matches = [as_match(entry, sentence) for _, _, entry in used]
            leads.append(Lead(Votes(voters, self._reader.background), matches) if voters else None)
        return leads


def _words(text: Marked) -> set[str]:
    return {key for key in word_keys(text, None) if " " not in key}
