"""Search for a group of sentences, each with its own steering, until none wants another attempt."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from nmt.engines.interface import Engine
from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.search.steering import Steering
from nmt.search.steps import Steps
from nmt.spans.marked import Marked
from nmt.text.faults import FaultKind
from nmt.tokenization.tokenizer import encode_for_search, output_texts
from nmt.translating.assembly import Ranked
from nmt.translating.attempts import Context, SentenceAttempts

if TYPE_CHECKING:
    from nmt.translating.memory.leading import Lead

# Given sentences, each with the text that the model is shown for it.
FindLeads = Callable[[Sequence[tuple[Marked, str]]], "list[Lead | None]"]

# A model that finds the examples' tokens less likely than this is no better off without them.
_LEAST_FAMILIARITY = 0.4
# The faults for which a memory may be to blame.
_MISLED = {
    FaultKind.EMPTY,
    FaultKind.LOOP,
    FaultKind.LOOP_BLOCKED,
    FaultKind.CUT_OFF,
    FaultKind.TOO_SHORT,
    FaultKind.CHANGED,
    FaultKind.UNIT_CHANGED,
    FaultKind.NUMBER_ADDED,
    FaultKind.SPAN_LOST,
    FaultKind.SPAN_INVENTED,
}


class Searches(NamedTuple):
    engine: Engine
    context: Context
    settings: SearchSettings

    def translate(
        self, parts: Sequence[Marked], progress: OnBatchDone, find_leads: FindLeads | None
    ) -> Steps[list[Ranked]]:
        """Return each part's translations. One that a memory misled is made again without it."""
        sentences = [SentenceAttempts(part, self.context) for part in parts]
        if not find_leads:
            return (yield from self._attempt(sentences, {}, progress))
        asking = {each: part for each, part in zip(sentences, parts, strict=True) if each.shown}
        found = find_leads(
            [(part.revert_terms(), str(each.shown)) for each, part in asking.items()]
        )
        leads = {each: lead for each, lead in zip(asking, found, strict=True) if lead}
        for sentence, lead in leads.items():
            sentence.respell = lead.respell
        ranked = dict(
            zip(sentences, (yield from self._attempt(sentences, leads, progress)), strict=True)
        )
        for sentence, lead in leads.items():
            ranked[sentence][0] = ranked[sentence][0]._replace(examples=tuple(lead.examples))
        doubtful = [
            each
            for each, lead in leads.items()
            if _mistakes(ranked[each]) and lead.steering.familiarity >= _LEAST_FAMILIARITY
        ]
        unled = yield from self.translate([asking[each] for each in doubtful], None, None)
        for sentence, other in zip(doubtful, unled, strict=True):
            ranked[sentence] = min(ranked[sentence], other, key=_mistakes)
        return list(ranked.values())

    def _attempt(
        self,
        sentences: list[SentenceAttempts],
        leads: "dict[SentenceAttempts, Lead]",
        progress: OnBatchDone,
    ) -> Steps[list[Ranked]]:
        # Alternatives get a search of their own, so that asking for them changes no translation.
        asking, n_best, plain = sentences, self.settings.n_best, replace(self.settings, n_best=1)
        while asking := [sentence for sentence in asking if sentence.shown]:
            steerings = [_combined(each.steering, leads.get(each)) for each in asking]
            requests = self._requests([str(each.shown) for each in asking], steerings)
            found = yield from search_without_loops(requests, plain, progress)
            texts = output_texts(self.engine.tokenizer, [each[0].tokens for each in found])
            for sentence, request, hypotheses, text in zip(
                asking, requests, found, texts, strict=True
            ):
                sentence.answer(request.tokens, hypotheses, text)
            progress = None
        if n_best > 1 and (asking := [sentence for sentence in sentences if sentence.best_shown]):
            steerings = [_combined(each.best_steering, leads.get(each)) for each in asking]
            requests = self._requests([each.best_shown for each in asking], steerings)
            wide = replace(self.settings, beam=max(self.settings.beam, n_best))
            found = yield from search_without_loops(requests, wide)
            for sentence, hypotheses in zip(asking, found, strict=True):
                sentence.alternatives = hypotheses
        return [sentence.ranked(n_best) for sentence in sentences]

    def _requests(self, texts: list[str], steerings: list[Steering | None]) -> list[SearchRequest]:
        sources = encode_for_search(self.engine.tokenizer, texts)
        requests = zip(self.engine.make_requests(sources, self.settings), steerings, strict=True)
        return [each._replace(steering=own) if own else each for each, own in requests]


def _combined(terms: Steering | None, lead: "Lead | None") -> Steering | None:
    if terms and lead:
        return lambda tokens, state: [*terms(tokens, state), *lead.steering(tokens, state)]
    return lead.steering if lead else terms


def _mistakes(ranked: Ranked) -> int:
    return sum(fault.kind in _MISLED for fault in ranked[0].faults)
