"""Search for a group of sentences, each with its own steering, until none wants another attempt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nmt.search.hypotheses import OnBatchDone, SearchRequest, SearchSettings
from nmt.search.loops import search_without_loops
from nmt.search.steering import Steering
from nmt.search.steps import Steps
from nmt.spans.marked import Marked
from nmt.tokenization.tokenizer import encode_for_search, output_texts
from nmt.translating.assembly import Ranked
from nmt.translating.attempts import Context, SentenceAttempts


class Searches(NamedTuple):
    context: Context
    settings: SearchSettings

    def translate(
        self, parts: Sequence[Marked], progress: OnBatchDone = None
    ) -> Steps[list[Ranked]]:
        """Return each part's translations, best first."""
        return self.attempt([SentenceAttempts(part, self.context) for part in parts], {}, progress)

    def attempt(
        self,
        sentences: list[SentenceAttempts],
        votes: Mapping[SentenceAttempts, Steering],
        progress: OnBatchDone,
    ) -> Steps[list[Ranked]]:
        """As `translate`, with a memory's votes for some of the sentences."""
        # Alternatives get a search of their own, so that asking for them changes no translation.
        asking, n_best, plain = sentences, self.settings.n_best, replace(self.settings, n_best=1)
        while asking := [sentence for sentence in asking if sentence.shown]:
            steerings = [_combined(each.steering, votes.get(each)) for each in asking]
            requests = self._requests([str(each.shown) for each in asking], steerings)
            found = yield from search_without_loops(requests, plain, progress)
            texts = output_texts(self.context.tokenizer, [each[0].tokens for each in found])
            for sentence, request, hypotheses, text in zip(
                asking, requests, found, texts, strict=True
            ):
                sentence.answer(request.tokens, hypotheses, text)
            progress = None
        if n_best > 1 and (asking := [sentence for sentence in sentences if sentence.best_shown]):
            steerings = [_combined(each.best_steering, votes.get(each)) for each in asking]
            requests = self._requests([each.best_shown for each in asking], steerings)
            wide = replace(self.settings, beam=max(self.settings.beam, n_best))
            found = yield from search_without_loops(requests, wide)
            for sentence, hypotheses in zip(asking, found, strict=True):
                sentence.alternatives = hypotheses
        return [sentence.ranked(n_best) for sentence in sentences]

    def _requests(self, texts: list[str], steerings: list[Steering | None]) -> list[SearchRequest]:
        sources = encode_for_search(self.context.tokenizer, texts)
        usual = self.context.linker.engine.make_requests(sources, self.settings)
        requests = zip(usual, steerings, strict=True)
        return [each._replace(steering=own) if own else each for each, own in requests]


def _combined(terms: Steering | None, votes: Steering | None) -> Steering | None:
    if terms and votes:
        return lambda tokens, state: [*terms(tokens, state), *votes(tokens, state)]
    return terms or votes
