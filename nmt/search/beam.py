"""Plain batched beam search: the reference that faster searches are tested against."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nmt.search.hypotheses import (
    IMPOSSIBLE,
    FinishedHypotheses,
    Hypothesis,
    SearchRequest,
    SearchSettings,
    Vocabulary,
)
from nmt.search.steering import Steer, steers_of


class Model(Protocol):
    """All that search knows of a model.

    The cache has `select(hypotheses, sentences)`, and the decoder's `states` of the last step.
    """

    @property
    def device(self) -> torch.device: ...

    def encode(self, source: Tensor, source_mask: Tensor) -> Any: ...

    def step(self, tokens: Tensor, cache: Any) -> Tensor: ...


@torch.inference_mode()
def beam_search(
    model: Model,
    requests: Sequence[SearchRequest],
    vocabulary: Vocabulary,
    settings: SearchSettings,
) -> list[list[Hypothesis]]:
    """Return each request's finished hypotheses, best first. None is empty, if any can end."""
    device, end = model.device, vocabulary.end
    cache = model.encode(*padded([request.tokens for request in requests], device))
    restricted, penalties = _restrictions(requests, vocabulary, device)
    results = [FinishedHypotheses(request, settings) for request in requests]
    active, is_steered = results, any(request.steering for request in requests)
    totals = torch.zeros(len(requests), 1, device=device)  # (sentences, beam)
    tokens = torch.zeros(len(requests), 0, dtype=torch.long, device=device)  # (hypotheses, length)

    while True:
        length, width = tokens.shape[1], totals.shape[1]
        scores = model.step(tokens, cache)
        if is_steered:
            _steer(scores, cache.states, tokens, totals, [sentence.request for sentence in active])
        if length == 0:
            scores[:, end] = -math.inf
        _block_repeats(scores, tokens, [sentence.request.no_repeat for sentence in active])
        scores = scores.view(len(active), width, -1)  # (sentences, beam, vocabulary)
        scores.index_add_(2, restricted, penalties.expand(-1, width, -1))
        for index, sentence in enumerate(active):
            if length == sentence.request.limit:
                scores[index, :, :end] = scores[index, :, end + 1 :] = -math.inf

        # At most `width` extensions are end tokens, so `beam + width` leave a full live beam.
        totals, parents, chosen = _best_extensions(totals, scores, settings.beam + width)
        ended = chosen == end
        complete = (ended & totals.isfinite())[:, : settings.beam]
        for index, prefix, total in zip(
            complete.nonzero()[:, 0].tolist(),
            tokens[parents[:, : settings.beam][complete]].tolist(),
            totals[:, : settings.beam][complete].tolist(),
            strict=True,
        ):
            active[index].add(prefix, total, vocabulary.text(prefix))

        totals, live = totals.masked_fill(ended, -math.inf).topk(min(settings.beam, ended.shape[1]))
        parents, chosen = parents.gather(1, live), chosen.gather(1, live)
        still_open = [
            index
            for index, best in enumerate(totals[:, 0].tolist())
            if best > -math.inf and active[index].is_open(best, length + 1)
        ]
        if not still_open:
            return [sentence.best_first() or [Hypothesis([], IMPOSSIBLE)] for sentence in results]
        kept = None
        if len(still_open) < len(active):
            active = [active[index] for index in still_open]
            kept = torch.tensor(still_open, device=device)
            totals, parents, chosen = totals[kept], parents[kept], chosen[kept]
            penalties = penalties[kept]
        if kept is not None or settings.beam > 1:
            cache.select(parents.flatten(), kept)
        tokens = torch.cat([tokens[parents.flatten()], chosen.view(-1, 1)], dim=1)


def padded(texts: Sequence[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Return (texts, longest) tokens, and a mask that is true on the real ones."""
    tokens = pad_sequence([torch.tensor(ids) for ids in texts], batch_first=True)
    mask = torch.arange(tokens.shape[1]) < torch.tensor([len(ids) for ids in texts])[:, None]
    return tokens.to(device), mask.to(device)


def _steer(
    scores: Tensor, states: Tensor, tokens: Tensor, totals: Tensor, requests: list[SearchRequest]
) -> None:
    """Change each live hypothesis's row of `scores`, as its request's steering says."""
    arrays, prefixes = states.float().numpy(force=True), tokens.tolist()
    for row, total in enumerate(totals.flatten().tolist()):
        steering = requests[row // totals.shape[1]].steering
        is_live = total > -math.inf
        if steering and is_live and (steers := steers_of(steering, prefixes[row], arrays[row])):
            _apply_steers(scores[row], steers)


def _apply_steers(scores: Tensor, steers: list[Steer]) -> None:
    """The formula of `steering.py`, on one hypothesis's log-probabilities."""
    tokens, votes, bonuses = map(list, zip(*steers, strict=True))
    if not 0 <= min(tokens) <= max(tokens) < len(scores):
        raise ValueError("a steered token is out of range")
    weights = scores.new_tensor(votes)
    scores -= (weights * scores[tokens].exp()).sum().log1p()
    scores[tokens] += weights.log1p() + scores.new_tensor(bonuses)


def _restrictions(
    requests: Sequence[SearchRequest], vocabulary: Vocabulary, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return the restricted tokens, and a penalty to add to the score of each.

    The penalties are (sentences, 1, restricted tokens): 0 where allowed, and -inf where not.
    """
    never = [False] * len(vocabulary.banned)
    allowed = [
        [never + [token in each.allowed for token in vocabulary.symbols]] for each in requests
    ]
    tokens = torch.tensor(
        [*vocabulary.banned, *vocabulary.symbols], dtype=torch.long, device=device
    )
    return tokens, torch.tensor(allowed, dtype=torch.float32, device=device).log()


def _best_extensions(totals: Tensor, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return each sentence's best extensions: their total scores, parent rows and new tokens."""
    sentences, width, size = scores.shape
    candidates = scores.add_(totals[:, :, None]).flatten(1)
    totals, flat = candidates.topk(min(count, width * size))
    first_rows = torch.arange(sentences, device=flat.device)[:, None] * width
    return totals, first_rows + flat // size, flat % size


def _block_repeats(scores: Tensor, tokens: Tensor, sizes: list[int]) -> None:
    """Set to -inf the score of each token that would repeat an n-gram of its sentence's size."""
    for size in {size for size in sizes if 0 < size <= tokens.shape[1]}:
        applies = torch.tensor([each == size for each in sizes], device=tokens.device)
        applies = applies.repeat_interleave(len(tokens) // len(sizes))  # (hypotheses)
        runs = tokens.unfold(1, size, 1)  # (hypotheses, starts, size)
        repeats = (runs[:, :, :-1] == runs[:, -1:, 1:]).all(2) & applies[:, None]
        scores.scatter_add_(1, runs[:, :, -1], torch.where(repeats, -math.inf, 0.0))
