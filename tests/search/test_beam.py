import itertools
import math
from dataclasses import dataclass
from functools import partial

import pytest
import torch
from support import random_model

from nmt.engines.pytorch.batching import in_batches
from nmt.search.beam import beam_search
from nmt.search.hypotheses import SearchRequest, SearchSettings, Vocabulary
from nmt.search.steering import Steer

END = 0
PLAIN = Vocabulary(END)
SOURCES = [[5, 9, 3, END], [7, END], [4, 4, 8, 12, 20, 6, END], [11, 2, END]]


class Mock:
    """Three words and an end, with odds that depend on the source and on the whole history.

    It keeps that history in its cache, so a search that muddles the rows gets other odds.
    """

    device = torch.device("cpu")

    def __init__(self, bias=(0, 0, 0, 0)):
        self.bias, self.rows = torch.tensor(bias), []

    def odds(self, history):
        generator = torch.Generator().manual_seed(hash(tuple(history)) % 2**32)
        return (2 * torch.randn(4, generator=generator) + self.bias).log_softmax(0)

    def encode(self, source, source_mask):
        return MockCache([[int(row[0])] for row in source])

    def step(self, tokens, cache):
        self.rows.append(len(tokens))
        cache.rows = [old + new[-1:] for old, new in zip(cache.rows, tokens.tolist(), strict=True)]
        cache.states = torch.tensor([[sum(history)] for history in cache.rows])
        return torch.stack([self.odds(history) for history in cache.rows])


@dataclass
class MockCache:
    rows: list

    def select(self, hypotheses, sentences=None):
        self.rows = [self.rows[row] for row in hypotheses.tolist()]


def usual(sources):
    return [SearchRequest(source, 2 * len(source) + 10) for source in sources]


def short(sources):
    return [SearchRequest(source, min(len(source), 4)) for source in sources]


def every_translation(model, source, limit):
    for length in range(1, limit + 1):
        for words in itertools.product((1, 2, 3), repeat=length):
            path = [source[0], *words, END]
            yield (
                list(words),
                sum(float(model.odds(path[:i])[path[i]]) for i in range(1, len(path))),
            )


@pytest.mark.parametrize("penalty", [0.0, 1.5])
def test_a_wide_beam_ranks_every_translation_as_enumeration_does(penalty):
    model, settings = (
        Mock(),
        SearchSettings(beam=200, n_best=200, length_ratio=1.2, length_penalty=penalty),
    )
    for source, found in zip(
        SOURCES, beam_search(model, short(SOURCES), PLAIN, settings), strict=True
    ):

        def rank(item, source=source):
            length = len(item[0]) + 1
            return item[1] / length - penalty * max(0, math.log(1.2 * len(source) / length))

        expected = sorted(every_translation(model, source, min(len(source), 4)), key=rank)[::-1]
        assert [each.tokens for each in found] == [words for words, _ in expected]
        assert [each.log_probability for each in found] == pytest.approx(
            [p for _, p in expected], abs=1e-4
        )


def test_a_wide_steered_beam_gives_every_translation_the_score_of_the_formula():
    def steers(words):
        return [Steer(1 + len(words) % 3, 30.0, -1.0), Steer(END, 0.1 * sum(words) % 0.5)]

    def score(history, token):
        named = {each.token: each for each in steers(history[1:])}
        _, vote, bonus = named.get(token, Steer(token))
        odds = [math.exp(each) for each in model.odds(history)]
        total = sum(odds) + sum(each.vote * odds[each.token] for each in named.values())
        return math.log(odds[token] * (1 + vote) / total) + bonus

    def steering(words, state):
        assert state.tolist() == [5 + sum(words)]  # so it is this hypothesis's own
        return steers(words)

    model, settings = Mock(), SearchSettings(beam=50, n_best=50)
    requests = [SearchRequest([7, END], 2), SearchRequest([5, END], 3, steering=steering)]
    plain, steered = beam_search(model, requests, PLAIN, settings)
    assert plain == beam_search(model, requests[:1], PLAIN, settings)[0]
    assert len(steered) == 3 + 9 + 27
    for found in steered:
        path = [5, *found.tokens, END]
        expected = sum(score(path[:at], path[at]) for at in range(1, len(path)))
        assert found.log_probability == pytest.approx(expected, abs=1e-4)


def test_stopping_early_still_finds_the_best_translation():
    model, sources = Mock(), [[first, 1, END] for first in range(1, 25)]
    for source, found in zip(
        sources, beam_search(model, short(sources), PLAIN, SearchSettings(beam=40)), strict=True
    ):
        best = max(every_translation(model, source, 3), key=lambda t: t[1] / (len(t[0]) + 1))
        assert found[0].tokens == best[0]


def test_beam_one_is_greedy():
    model, settings = Mock(), SearchSettings(beam=1, length_penalty=4.0)
    for source, (found,) in zip(
        SOURCES, beam_search(model, usual(SOURCES), PLAIN, settings), strict=True
    ):
        path = [source[0], 1 + int(model.odds(source[:1])[1:].argmax())]
        while (token := int(model.odds(path).argmax())) != END and len(path) <= 2 * len(
            source
        ) + 10:
            path.append(token)
        assert found.tokens == path[1:]


def test_each_sentence_has_its_own_limit_and_then_leaves_the_batch():
    model, settings = Mock(bias=(-50, 0, 0, 0)), SearchSettings(beam=2)
    found = [hypotheses[0] for hypotheses in beam_search(model, usual(SOURCES), PLAIN, settings)]
    assert [len(each.tokens) for each in found] == [2 * len(source) + 10 for source in SOURCES]
    assert all(each.cut_off for each in found)
    assert sorted(set(model.rows)) == [2, 4, 6, 8]
    assert model.rows[-1] == 2


def test_no_translation_is_empty_or_holds_a_banned_token():
    model = Mock(bias=(30, 0, 20, 0))
    for found in beam_search(
        model, usual(SOURCES), Vocabulary(END, banned=[2]), SearchSettings(n_best=4)
    ):
        assert len(found) >= 4
        assert all(each.tokens and 2 not in each.tokens for each in found)


def test_a_symbol_needs_its_request_to_allow_it():
    model, plain = Mock(bias=(0, 0, 20, 0)), SearchRequest([5, END], 9)
    requests = [plain, plain._replace(allowed={2})]
    without, having = beam_search(model, requests, Vocabulary(END, symbols=[2]), SearchSettings())
    assert (2 in without[0].tokens, 2 in having[0].tokens) == (False, True)


def test_hypotheses_with_one_text_count_once():
    vocabulary = Vocabulary(END, text=len)
    (found,) = beam_search(Mock(), usual(SOURCES[:1]), vocabulary, SearchSettings(beam=8, n_best=3))
    assert len({len(each.tokens) for each in found}) == len(found) >= 3


@pytest.mark.parametrize("beam", [1, 4])
def test_scores_equal_a_teacher_forced_pass(beam):
    model = random_model()
    model.output_bias.data[END] += 2
    results = beam_search(model, usual(SOURCES), PLAIN, SearchSettings(beam=beam, n_best=beam))
    for source, hypotheses in zip(SOURCES, results, strict=True):
        for found in hypotheses:
            target = torch.tensor([[*found.tokens, END]])
            states = model(torch.tensor([source]), torch.ones(1, len(source), dtype=bool), target)
            forced = model.linear_and_softmax(states).gather(2, target[..., None]).detach()
            assert found.score == pytest.approx(float(forced.mean()), abs=1e-5)


def test_neighbours_batches_and_workers_change_nothing(monkeypatch):
    model, settings = random_model(), SearchSettings(shortcuts=False)
    model.output_bias.data[END] += 2
    sources = [*SOURCES, [6] * 40 + [END], *(source[::-1] for source in SOURCES)]
    alone = [
        beam_search(model, usual([source]), PLAIN, settings)[0][0].tokens for source in sources
    ]
    monkeypatch.setattr("nmt.engines.pytorch.batching._CPU_BATCH", (2, 1e9))
    monkeypatch.setattr("nmt.engines.pytorch.batching._WORTH_A_THREAD", 1)
    torch.set_num_threads(2)
    done = []
    search = partial(beam_search, model, vocabulary=PLAIN, settings=settings)
    found = in_batches(search, usual(sources), settings.beam, model.device, 1, done.append)
    assert [hypotheses[0].tokens for hypotheses in found] == alone
    assert len(done) > 1
    assert sum(done) == len(sources)
    assert torch.get_num_threads() == 2
