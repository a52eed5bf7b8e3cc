"""Search any number of sources, in batches of similar length that run side by side."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch

from nmt.engines.pytorch.search import Decoder, pruned_search
from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings, Vocabulary
from nmt.system.devices import enough_memory
from nmt.system.threads import Workers, worker_count

# A batch's limits: its sentences, and the bytes of its cache if each ran to its length limit.
_CPU_BATCH, _GPU_BATCH = (256, 120e6), (1024, 2e9)
_WORTH_A_THREAD = 8  # sentences


def search_all(
    decoder: Decoder,
    sources: Sequence[list[int]],
    vocabulary: Vocabulary,
    settings: SearchSettings,
    progress: OnBatchDone = None,
) -> list[list[Hypothesis]]:
    """Return the hypotheses for each source, in the order of `sources`."""
    search = partial(pruned_search, decoder, vocabulary=vocabulary, settings=settings)
    return in_batches(search, sources, settings, decoder.device, decoder.position_bytes, progress)


def in_batches(
    search_batch: Callable[[list[list[int]]], list[list[Hypothesis]]],
    sources: Sequence[list[int]],
    settings: SearchSettings,
    device: torch.device,
    position_bytes: int,
    progress: OnBatchDone,
) -> list[list[Hypothesis]]:
    """Run `search_batch` over all sources. `position_bytes` is the cache's size for one token."""
    workers = len(sources) // _WORTH_A_THREAD
    workers = min(workers, worker_count(device)) if workers > 1 else 1
    most, room = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
    # An equal share of the tokens for each worker, however few there are.
    rounds = math.ceil(len(sources) / (most * workers))
    share = sum(map(len, sources)) / max(rounds * workers, 1)
    batches: list[list[int]] = []
    tokens = size = math.inf
    # Longest first, so that the workers end together on short batches.
    for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
        length = len(sources[index])
        if tokens >= share or size >= room or len(batches[-1]) >= 2 * most:
            batches.append([])
            tokens = size = 0
        batches[-1].append(index)
        tokens += length
        size += (2 * length + settings.beam * settings.limit(length)) * position_bytes

    def search(batch: list[int]) -> list[list[Hypothesis]]:
        return search_batch([sources[index] for index in batch])

    results: dict[int, list[Hypothesis]] = {}
    advice = "Free some, or use a smaller --beam or another --device."
    with enough_memory(advice), Workers(min(workers, len(batches))) as pool:
        for batch, found in zip(batches, pool.map(search, batches), strict=True):
            results.update(zip(batch, found, strict=True))
            if progress:
                progress(len(batch))
    return [results[index] for index in range(len(sources))]
