"""Beam search that computes only the hypotheses that still have a chance.

Without shortcuts it finds what `beam.py` finds. The bookkeeping is in NumPy, whose small
operations cost a fraction of torch's, and never wait for a GPU.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nmt.search.hypotheses import (
    DEFAULT_BEAM,
    FinishedHypotheses,
    Hypothesis,
    SearchSettings,
    Vocabulary,
)

Indices = NDArray[np.int64]

# A hypothesis this many nats behind its sentence's best is dropped. A wider beam allows more.
MARGIN = 2.25


class Decoder(Protocol):
    """All that this search knows of a model; `FastDecoder` explains the arguments."""

    @property
    def device(self) -> torch.device: ...

    @property
    def position_bytes(self) -> int: ...

    def encode(
        self,
        sources: Sequence[list[int]],
        end: int,
        banned: list[int],
        count: int,
        exact: bool,
    ) -> Any: ...

    def step(
        self,
        cache: Any,
        hypotheses: tuple[Indices, Indices, Indices],
        blocked: Indices | None,
    ) -> tuple[NDArray[np.float32], Indices]: ...


@torch.inference_mode()
def pruned_search(
    decoder: Decoder, sources: Sequence[list[int]], vocabulary: Vocabulary, settings: SearchSettings
) -> list[list[Hypothesis]]:
    """Return each source's finished hypotheses, best first. No hypothesis is empty."""
    beam, end = settings.beam, vocabulary.end
    margin = np.inf if settings.is_exact else MARGIN + max(0, math.log(beam / DEFAULT_BEAM))
    text = vocabulary.text if settings.n_best > 1 else tuple
    results = [FinishedHypotheses(len(source), settings) for source in sources]
    limits, bars = np.array([each.limit for each in results]), np.full(len(sources), -np.inf)
    banned, lacking = _restrictions(sources, vocabulary)
    cache = decoder.encode(sources, end, banned, beam, settings.is_exact)

    # One row for each live hypothesis. A sentence's are adjacent, best first.
    active = sentences = parents = groups = np.arange(len(sources))
    slots, chosen = np.zeros_like(active), np.zeros_like(active)
    totals, tokens = np.zeros(len(sources), np.float32), np.empty((len(sources), 0), np.int64)
    while len(sentences):
        length = tokens.shape[1]
        blocked = _blocked(
            tokens, settings.no_repeat, None if lacking is None else lacking[sentences], end
        )
        scores, best = decoder.step(cache, (sentences, parents, chosen), blocked)
        if length == 0:
            scores[:, 0] = -np.inf  # the first column is the end token's
        scores[limits[sentences] == length, 1:] = -np.inf

        # (active sentences, candidates), best first. At most `beam` of them can be ends.
        width = scores.shape[1]
        grid = np.full((len(active), slots.max() + 1, width), -np.inf, np.float32)
        grid[groups, slots] = scores + totals[:, None]
        grid, each = grid.reshape(len(active), -1), np.arange(len(active))[:, None]
        order = np.argsort(-grid, axis=1, kind="stable")[:, : 2 * beam]
        values, columns = grid[each, order], order % width
        rows = np.flatnonzero(slots == 0)[:, None] + order // width

        live = columns > 0
        leader = np.where(live, values, -np.inf).max(axis=1, keepdims=True)
        hopeful = values > leader - margin
        group, rank = np.nonzero((hopeful & ~live)[:, :beam])
        for index, prefix, total in zip(
            active[group].tolist(),
            tokens[rows[group, rank]].tolist(),
            values[group, rank].tolist(),
            strict=True,
        ):
            result = results[index]
            result.add(
                Hypothesis(prefix, total, length == result.limit, settings.no_repeat > 0),
                text(prefix),
            )
            bars[index] = result.rank_to_beat if beam > 1 else np.inf

        # The test of `FinishedHypotheses.is_open` at the new length. An exact search applies it to
        # the best live hypothesis; a pruned search applies it to each one.
        live &= hopeful & (
            (leader if margin == np.inf else values) / (length + 3) > bars[active, None]
        )
        group, rank = np.nonzero(live & (live.cumsum(axis=1) <= beam))
        parents = rows[group, rank]
        tokens = np.concatenate(
            [tokens[parents], best[parents, columns[group, rank], None]], axis=1
        )
        slots = np.arange(len(group)) - np.searchsorted(group, group)
        totals, sentences, chosen = values[group, rank], active[group], tokens[:, -1]
        active, groups = sentences[slots == 0], (slots == 0).cumsum() - 1
    return [result.best_first() for result in results]


def _restrictions(
    sources: Sequence[list[int]], vocabulary: Vocabulary
) -> tuple[list[int], Indices | None]:
    """Return the tokens banned in every sentence, and those banned in each sentence.

    The second is (sentences, any number), padded with the end token, or None if there are none.
    """
    present = {*vocabulary.copied}.intersection(token for source in sources for token in source)
    banned = [*vocabulary.banned, *({*vocabulary.copied} - present)]
    if not present:
        return banned, None
    return banned, np.array(
        [[vocabulary.end if t in ids else t for t in present] for ids in sources]
    )


def _blocked(tokens: Indices, size: int, lacking: Indices | None, end: int) -> Indices | None:
    """Return the tokens that each hypothesis may not emit next, padded with the end token.

    They are those in `lacking`, and each that would repeat an n-gram of `size` tokens.
    """
    if not 0 < size <= tokens.shape[1]:
        return lacking
    runs = sliding_window_view(tokens, size, axis=1)  # (hypotheses, starts, size)
    repeats = np.where((runs[:, :, :-1] == runs[:, -1:, 1:]).all(axis=2), runs[:, :, -1], end)
    return repeats if lacking is None else np.concatenate([lacking, repeats], axis=1)
