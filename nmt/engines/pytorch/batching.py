"""Search any number of sources, in batches of similar length that run side by side."""

import math
from collections.abc import Callable, Sequence

import torch

from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchSettings
from nmt.system.devices import enough_memory
from nmt.system.threads import Workers, worker_count

# A batch's limits: its sentences, and the bytes of its cache if each ran to its length limit.
_CPU_BATCH, _GPU_BATCH = (64, 120e6), (1024, 2e9)
_WORTH_A_THREAD = 8  # sentences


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
