import torch

from nmt.engines.interface import Engine
from nmt.search.beam import beam_search
from nmt.search.hypotheses import SearchRequest, SearchSettings, Vocabulary
from nmt.search.loops import search_without_loops


class Circling:
    """Says 1 2 3 1 2 3 ... for twelve tokens, and would otherwise end."""

    device = torch.device("cpu")

    def encode(self, source, source_mask):
        return self

    def select(self, hypotheses, sentences=None):
        pass

    def step(self, tokens, cache):
        logits, length = torch.zeros(len(tokens), 5), tokens.shape[1]
        logits[:, 0], logits[:, 1 + length % 3] = 5, 10 * (length < 12)
        return logits.log_softmax(1)


class CirclingEngine(Engine):
    def search(self, requests, settings, progress=None):
        return beam_search(Circling(), requests, Vocabulary(0), settings)


def search(sources, settings):
    requests = [SearchRequest(source, 30) for source in sources]
    return CirclingEngine().run(search_without_loops(requests, settings))


def test_a_loop_is_searched_again_unless_the_source_repeats_too():
    sources = [[5, 6, 7, 8, 9, 0], [5, 6, 5, 6, 5, 6, 5, 6, 0]]
    blocked, control = (found[0] for found in search(sources, SearchSettings()))
    runs = list(zip(blocked.tokens, blocked.tokens[1:], blocked.tokens[2:], strict=False))
    assert blocked.blocked
    assert len(runs) == len(set(runs)) >= 3
    assert (control.tokens, control.blocked) == ([1, 2, 3] * 4, False)


def test_greedy_search_is_left_exact():
    ((found,),) = search([[5, 6, 0]], SearchSettings(beam=1))
    assert found.tokens == [1, 2, 3] * 4
