"""Find what leads each sentence: the memory's examples, their votes, and their rare letters."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from nmt.formats.core.matches import Match
from nmt.spans.marked import Marked, Syntax
from nmt.spans.respelling import read_marked
from nmt.text.negation import is_negation
from nmt.text.normalisation import to_capitals
from nmt.tokenization.tokenizer import UNWRITTEN
from nmt.translating.marking import Marker
from nmt.translating.memory.close_matches import as_match
from nmt.translating.memory.entries import Entry, word_stems
from nmt.translating.memory.examples import Example, ExampleReader, Shown, show_pair
from nmt.translating.memory.indexes import Index
from nmt.translating.memory.omissions import Difference
from nmt.translating.memory.retrieval import choose_examples, is_telling
from nmt.translating.memory.votes import Voter, Votes

_ENTRIES_KEPT = 1 << 14  # as the model is shown them
_CLOSE_COVERAGE = 0.5  # of a sentence's words; an example with fewer cannot carry it along
_UNWRITTEN_WORD = regex.compile(rf"(?<!\w)\w*+{UNWRITTEN}[\w{UNWRITTEN}]*+")
_SMALL_OPENING = regex.compile(r"\p{Ll}++(?![\w-])")


class Memories(NamedTuple):
    """Where examples come from."""

    given: list[Index]  # by the user
    # The model's corpus has the least say. It is never listed, or a server would give it away.
    own: list[Index]


class Lead(NamedTuple):
    steering: Votes
    examples: list[Match]
    targets: list[str]  # the examples', as the model read them
    opens_with_capital: bool  # the sentence does, and where the examples do, so do their targets
    language: str | None  # the target's
    difference: Difference | None = None

    def cautious(self) -> "Lead":
        return self._replace(steering=self.steering.cautious())

    def mend(self, written: str) -> str:
        """Return the model's text with what the examples show of its capitals and rare letters."""
        if UNWRITTEN in written:
            written = _UNWRITTEN_WORD.sub(self._known_word, written)
        if self.opens_with_capital and _SMALL_OPENING.match(written):
            return to_capitals(written[0], self.language) + written[1:]
        return written

    def _known_word(self, word: "regex.Match[str]") -> str:
        pattern = r"[^\W\x00-\x7f]+?".join(word[0].split(UNWRITTEN))
        known = {*regex.findall(rf"(?<!\w){pattern}(?!\w)", " ".join(self.targets))}
        return known.pop() if len(known) == 1 and word[0] != UNWRITTEN else word[0]


class Leader:
    """Serves one model, with any memory."""

    def __init__(self, marker: Marker) -> None:
        self._marker, self._reader = marker, ExampleReader(marker.context.linker)
        self._languages = marker.context.comparison.languages
        self._shown = lru_cache(_ENTRIES_KEPT)(self._show)

    def leads(
        self, memories: Memories, sentences: Sequence[tuple[Marked, str | None]]
    ) -> list[Lead | None]:
        """Each sentence comes with the text that the model is shown for it, if any."""
        indexes, language = [*memories.given, *memories.own], self._languages[0]
        chosen = [
            {
                pair: (rank, entry)
                for rank, entry in (choose_examples(indexes, sentence, language) if shown else ())
                if (pair := self._shown(entry, entry.source.syntax))
            }
            for sentence, shown in sentences
        ]
        read = self._reader.read([pair for entries in chosen for pair in entries])
        leads = []
        for (sentence, shown), entries in zip(sentences, chosen, strict=True):
            used = [(read[pair], *entries[pair]) for pair in entries if pair in read]
            listed = [as_match(e, sentence) for _, rank, e in used if rank < len(memories.given)]
            leads.append(self._lead(shown, used, listed) if used and shown else None)
        return leads

    def _show(self, entry: Entry, _: Syntax | None) -> Shown | None:
        """A glossary's terms stay words, as they do in a sentence's first attempt.

        Texts that differ only in their syntax are equal, so that is part of the cache's key.
        """
        context, source = self._marker.context, self._marker.mark(entry.source, with_terms=False)
        target = read_marked(entry.target, context.spellings.target)
        shown = show_pair(source, target, context.stand_in_styles[0])
        if shown and (bare := context.comparison.remove_final_colon(shown[0])) != shown[0]:
            return bare, shown[1].rstrip(":： \xa0\u202f")
        return shown

    def _lead(
        self, shown: str, used: list[tuple[Example, int, Entry]], listed: list[Match]
    ) -> Lead:
        own, voters = {*word_stems(shown, self._languages[0])}, []
        for example, rank, _ in used:
            words = word_stems(example.shown[0], self._languages[0])
            coverage = len(own.intersection(words)) / max(len(own), 1)
            voters.append(Voter(example, rank, coverage, [word not in own for word in words]))
        pairs = [voter.example.shown for voter in voters]
        capitals = [target[0].isupper() for source, target in pairs if source[:1].isupper()]
        return Lead(
            Votes(voters, self._reader.background),
            listed,
            [target for _, target in pairs],
            shown[0].isupper() and 2 * sum(capitals) >= len(capitals) > 0,
            self._languages[1],
            self._difference(own, voters),
        )

    def _difference(self, own: set[str], voters: list[Voter]) -> Difference:
        closest, language = max(voters, key=lambda voter: voter.coverage), self._languages[0]
        source, target = map(word_stems, closest.example.shown, self._languages)
        new = {
            word
            for word in own - {*source}
            if is_telling(word, language) or is_negation(word, language)
        }
        return Difference(new, {*target}, closest.coverage >= _CLOSE_COVERAGE)
