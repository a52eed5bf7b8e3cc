"""Translate sentences with a memory's lead, and again with less of it where it has misled them."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.search.hypotheses import OnBatchDone
from nmt.search.steps import Steps
from nmt.spans.marked import Marked
from nmt.text.faults import FaultKind
from nmt.translating.assembly import Ranked
from nmt.translating.attempts import SentenceAttempts
from nmt.translating.memory.leading import Lead, Leader, Memories
from nmt.translating.memory.omissions import changes_negation, doubtful_words, translated_words
from nmt.translating.searches import Searches

_AT_ONCE = 128  # sentences, each of which holds its examples' states
_MADE_UP = {
    FaultKind.EMPTY,
    FaultKind.UNIT_CHANGED,
    FaultKind.NUMBER_ADDED,
    FaultKind.SPAN_INVENTED,
}
_LOST = {
    FaultKind.LOOP,
    FaultKind.LOOP_BLOCKED,
    FaultKind.CUT_OFF,
    FaultKind.TOO_SHORT,
    FaultKind.CHANGED,
    FaultKind.SPAN_LOST,
}
# A model that finds the examples' tokens less likely than this loses as much without them.
_LEAST_FAMILIARITY = 0.4


class _Led(NamedTuple):
    """One sentence's translation with a lead, and what may be wrong with it."""

    ranked: Ranked
    mistakes: int
    doubts: set[int]  # the source's words that it may leave out


class LedSearches(NamedTuple):
    searches: Searches
    leader: Leader
    memories: Memories

    def translate(
        self, parts: Sequence[Marked], progress: OnBatchDone = None
    ) -> Steps[list[Ranked]]:
        """Return each part's translations, best first."""
        found: list[Ranked] = []
        for start in range(0, len(parts), _AT_ONCE):
            found += yield from self._translate_group(parts[start : start + _AT_ONCE], progress)
        return found

    def _translate_group(
        self, parts: Sequence[Marked], progress: OnBatchDone
    ) -> Steps[list[Ranked]]:
        context = self.searches.context
        sentences = [SentenceAttempts(part, context) for part in parts]
        shown = [(each.source.revert_terms(), each.shown) for each in sentences]
        leads = self.leader.leads(self.memories, shown)
        first = yield from self._search(sentences, leads, progress)
        found = [each.ranked for each in first]

        doubted = [index for index, each in enumerate(first) if each.mistakes or each.doubts]
        plain = yield from self.searches.translate([parts[index] for index in doubted])
        translated = translated_words(context.linker, [each[0] for each in plain])
        unled = dict(zip(doubted, zip(plain, translated, strict=True), strict=True))

        def is_worse_than_unled(index: int, led: _Led) -> bool:
            ranked, words = unled[index]
            return led.mistakes > self._mistakes(ranked, leads[index]) or bool(led.doubts & words)

        misled = [index for index in doubted if is_worse_than_unled(index, first[index])]
        cautious = [(lead := leads[index]) and lead.cautious() for index in misled]
        again = [SentenceAttempts(parts[index], context) for index in misled]
        second = yield from self._search(again, cautious, None)
        for index, led in zip(misled, second, strict=True):
            found[index] = unled[index][0] if is_worse_than_unled(index, led) else led.ranked
        return found

    def _search(
        self, sentences: list[SentenceAttempts], leads: Sequence[Lead | None], progress: OnBatchDone
    ) -> Steps[list[_Led]]:
        context, votes = self.searches.context, {}
        for sentence, lead in zip(sentences, leads, strict=True):
            if lead:
                votes[sentence], sentence.mend = lead.steering, lead.mend
        found = yield from self.searches.attempt(sentences, votes, progress)
        differences = [lead.difference if lead else None for lead in leads]
        doubts = doubtful_words(
            context.linker, [each[0] for each in found], differences, context.comparison.languages
        )
        for ranked, lead in zip(found, leads, strict=True):
            ranked[0] = ranked[0]._replace(examples=tuple(lead.examples if lead else ()))
        return list(map(_Led, found, map(self._mistakes, found, leads), doubts))

    def _mistakes(self, ranked: Ranked, lead: Lead | None) -> int:
        """Count the faults for which this lead may be to blame."""
        if not lead:
            return 0
        kinds = _MADE_UP | _LOST if lead.steering.familiarity >= _LEAST_FAMILIARITY else _MADE_UP
        faults = sum(fault.kind in kinds for fault in ranked[0].faults)
        return faults + changes_negation(ranked[0], self.searches.context.comparison.languages)
