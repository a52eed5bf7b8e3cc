"""Ask a model's cross-attention which part of a source each part of a target came from.

A few heads attend to a token's origin at the step that reads it back. They differ by model, so
they are found by trial, on lists of words whose translations are put in another order.
"""

import random
import threading
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import regex

from nmt.engines.interface import Engine, Trace
from nmt.search.hypotheses import SearchSettings
from nmt.spans.projection import word_places
from nmt.text.scripts import UNSPACED
from nmt.tokenization.places import Place, token_places
from nmt.tokenization.tokenizer import SPACE, encode_for_search, output_texts

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Weights: TypeAlias = "NDArray[np.float32]"

_WHOLE_WORD = regex.compile(rf"{SPACE}[\p{{L}}\p{{M}}]{{4,}}|[{UNSPACED}]{{2,}}")
_COMMON_WORDS = 2000  # a vocabulary lists its commonest pieces first
_PROBE_WORDS, _PROBE_NUMBERS, _WORDS_IN_A_PROBE, _SHUFFLES = 28, 4, 8, 2
_LONGEST_WORD = 6  # tokens
# A head's vote is its success on the probes to this power: half the success, a sixteenth the vote.
_SHARPNESS = 4
_TINY = 1e-9


class WordLinks(NamedTuple):
    source_words: Sequence[Place]
    target_words: Sequence[Place]
    weights: Weights  # (target words, source words); each row sums to 1


class _Probe(NamedTuple):
    sources: list[str]
    targets: list[str]
    origins: list[int]  # for each target word, the index of its source word


class Linker:
    """Links a source to any translation of it. Threads can share one."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._votes: Weights | None = None
        self._lock = threading.Lock()

    def links(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[Weights]:
        """Return (target without its end, source) weights. Both sides close with the end token."""
        return list(map(self._weigh_heads, self._read_back(sources, targets)))

    def _weigh_heads(self, attention: Weights) -> Weights:
        """Turn (target, layers, heads, source) attention into (target, source) links."""
        import numpy as np

        links: Weights = np.einsum("tlhs,lh->ts", attention, self.head_votes())
        return links

    def link_words(
        self,
        source: str,
        target: str,
        source_words: Sequence[Place] | None = None,
        target_words: Sequence[Place] | None = None,
    ) -> WordLinks:
        """Return how much of each word of `target` came from each word of `source`.

        The texts are as the model reads and writes them. Give other places to link other units.
        """
        source_words = word_places(source) if source_words is None else source_words
        target_words = word_places(target) if target_words is None else target_words
        ids = self._encode(source, target)
        (links,) = self.links([ids[0]], [ids[1]])
        return self._by_word((source, target), ids, links, source_words, target_words)

    def link_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[WordLinks]:
        """As `link_words`, for many pairs at once."""
        encoded = [self._encode(*pair) for pair in pairs]
        found = (
            self.links([ids for ids, _ in encoded], [ids for _, ids in encoded]) if pairs else []
        )
        return [
            self._by_word(pair, ids, links, word_places(pair[0]), word_places(pair[1]))
            for pair, ids, links in zip(pairs, encoded, found, strict=True)
        ]

    def _by_word(
        self,
        texts: tuple[str, str],
        ids: tuple[list[int], list[int]],
        links: Weights,
        source_words: Sequence[Place],
        target_words: Sequence[Place],
    ) -> WordLinks:
        rows = self._target_members(texts[1], ids[1], target_words)
        weights = rows.T @ links @ self._source_members(texts[0], ids[0], source_words)
        return WordLinks(source_words, target_words, _shares(weights))

    def words_behind(
        self, trace: Trace, source: str, ids: list[int], words: Sequence[Place]
    ) -> Weights:
        """Return (target tokens without the end, `words`) links, from a trace with attention."""
        assert trace.attention is not None
        links = self._weigh_heads(trace.attention[1:])
        by_word: Weights = links @ self._source_members(source, ids, words)
        return by_word

    def head_votes(self) -> Weights:
        """Return the (layers, heads) weights of the heads, which sum to 1."""
        with self._lock:
            if self._votes is None:
                votes = self._try_heads() ** _SHARPNESS + _TINY
                self._votes = votes / votes.sum()
            return self._votes

    def _try_heads(self) -> Weights:
        """Return each head's mean share of attention on the right word of the probes."""
        import numpy as np

        probes = list(_probes(self.engine))
        texts = [(" ".join(each.sources) + ".", " ".join(each.targets) + ".") for each in probes]
        sources, targets = zip(*(self._encode(*pair) for pair in texts), strict=True)
        successes = []
        for index, attention in enumerate(self._read_back(sources, targets)):
            probe, (source, target) = probes[index], texts[index]
            rows = self._target_members(target, targets[index], _places_in_list(probe.targets))
            columns = self._source_members(source, sources[index], _places_in_list(probe.sources))
            shares = _shares(rows.T @ attention.transpose(1, 2, 0, 3) @ columns)
            successes.append(shares[:, :, range(len(probe.origins)), probe.origins])
        mean: Weights = np.concatenate(successes, axis=-1).mean(axis=-1)
        return mean

    def _read_back(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]]
    ) -> list[Weights]:
        """Return the (target, layers, heads, source) attention of the steps that read a token."""
        traces = self.engine.trace(sources, targets, scores=False, attention=True)
        return [trace.attention[1:] for trace in traces if trace.attention is not None]

    def _encode(self, source: str, target: str) -> tuple[list[int], list[int]]:
        tokenizer = self.engine.tokenizer
        target_ids = [*tokenizer.encode_targets([target])[0], tokenizer.end]
        return encode_for_search(tokenizer, [source])[0], target_ids

    def _source_members(self, text: str, ids: list[int], words: Sequence[Place]) -> Weights:
        tokenizer, nowhere = self.engine.tokenizer, [(0, 0)]
        skipped = len(tokenizer.prefix)
        places = token_places(text, [tokenizer.source_pieces[token] for token in ids[skipped:-1]])
        members = _members(nowhere * skipped + places + nowhere, words)
        # In a script without spaces, the characters of a token share the attention that it gets.
        shared: Weights = members / members.sum(axis=1, keepdims=True).clip(1)
        return shared

    def _target_members(self, text: str, ids: list[int], words: Sequence[Place]) -> Weights:
        pieces = self.engine.tokenizer.pieces
        return _members(token_places(text, [pieces[token] for token in ids[:-1]]), words)


def _probes(engine: Engine) -> Iterator[_Probe]:
    """Yield lists of words and numbers, with the model's translation of each in another order."""
    chance, tokenizer, greedy = random.Random(0), engine.tokenizer, SearchSettings(1)
    common = list(filter(_WHOLE_WORD.fullmatch, tokenizer.source_pieces))[:_COMMON_WORDS]
    words = [piece.lstrip(SPACE) for piece in chance.sample(common, min(len(common), _PROBE_WORDS))]
    requests = engine.make_requests(encode_for_search(tokenizer, words), greedy)
    found = engine.search([each.limit_to(_LONGEST_WORD) for each in requests], greedy)
    written = output_texts(tokenizer, [hypotheses[0].tokens for hypotheses in found])
    pairs = [
        (word, word if hypotheses[0].cut_off else text.strip(".!?。") or word)
        for word, text, hypotheses in zip(words, written, found, strict=True)
    ]
    numbers = chance.sample(range(12, 100), _PROBE_WORDS + _PROBE_NUMBERS - len(pairs))
    pairs += [(str(number), str(number)) for number in numbers]
    for _ in range(_SHUFFLES):
        chance.shuffle(pairs)
        for first in range(0, len(pairs), _WORDS_IN_A_PROBE):
            listed = pairs[first : first + _WORDS_IN_A_PROBE]
            origins = chance.sample(range(len(listed)), len(listed))
            yield _Probe([word for word, _ in listed], [listed[at][1] for at in origins], origins)


def _places_in_list(words: Sequence[str]) -> list[Place]:
    ends = accumulate(len(word) + 1 for word in words)
    return [(end - 1 - len(word), end - 1) for word, end in zip(words, ends, strict=True)]


def _members(tokens: Sequence[Place], words: Sequence[Place]) -> Weights:
    """Return (tokens, words): 1 where they overlap."""
    import numpy as np

    token, word = np.reshape(tokens, (-1, 1, 2)), np.reshape(words, (1, -1, 2))
    overlap = (token[..., 0] < word[..., 1]) & (token[..., 1] > word[..., 0])
    members: Weights = overlap.astype(np.float32)
    return members


def _shares(weights: Weights) -> Weights:
    """Return the weights scaled so that each row sums to 1."""
    weights = weights + _TINY
    shares: Weights = weights / weights.sum(axis=-1, keepdims=True)
    return shares
