"""Find what leads each sentence: the memory's examples, and their votes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmt.engines.interface import Engine
from nmt.formats.core.matches import Match
from nmt.search.steering import Steering
from nmt.spans.marked import Marked
from nmt.translating.memory.close_matches import as_match
from nmt.translating.memory.entries import Entry
from nmt.translating.memory.examples import ExampleReader, Shown
from nmt.translating.memory.memory import TranslationMemory
from nmt.translating.memory.votes import Votes


class Lead(NamedTuple):
    steering: Steering
    examples: list[Match]


class Leader:
    def __init__(self, engine: Engine, show: Callable[[Entry], Shown | None]) -> None:
        self._reader, self._show = ExampleReader(engine), show

    def leads(self, memory: TranslationMemory, sentences: Sequence[Marked]) -> list[Lead | None]:
        chosen = [
            {shown: entry for _, entry in memory.examples(each) if (shown := self._show(entry))}
            for each in sentences
        ]
        read = self._reader.read([shown for entries in chosen for shown in entries])
        leads = []
        for sentence, entries in zip(sentences, chosen, strict=True):
            examples = [read[shown] for shown in entries if shown in read]
            matches = [as_match(entries[each.shown], sentence) for each in examples]
            leads.append(Lead(Votes(examples), matches) if examples else None)
        return leads
