"""Search any number of requests, in batches of similar length that run side by side."""

import math
from collections.abc import Callable, Sequence

import torch

from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchRequest
from nmt.search.steps import Found
from nmt.system.devices import enough_memory
from nmt.system.threads import Workers, worker_count

# A batch's limits: its sentences, and the bytes of its cache if each ran to its length limit.
_CPU_BATCH, _GPU_BATCH = (64, 120e6), (1024, 2e9)
_WORTH_A_THREAD = 8  # sentences


def in_batches(
    search_batch: Callable[[list[SearchRequest]], Found],
    requests: Sequence[SearchRequest],
    beam: int,
    device: torch.device,
    position_bytes: int,
    progress: OnBatchDone,
) -> Found:
    """Run `search_batch` over all requests. `position_bytes` is the cache's size for one token."""
    lengths = [len(request.tokens) for request in requests]
    workers = len(requests) // _WORTH_A_THREAD
    workers = min(workers, worker_count(device)) if workers > 1 else 1
    most, room = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
    # An equal share of the tokens for each worker, however few there are.
    rounds = math.ceil(len(requests) / (most * workers))
    share = sum(lengths) / max(rounds * workers, 1)
    batches: list[list[int]] = []
    tokens = size = math.inf
    # Longest first, so that the workers end together on short batches.
    for index in sorted(range(len(requests)), key=lambda index: -lengths[index]):
        length = lengths[index]
        if tokens >= share or size >= room or len(batches[-1]) >= 2 * most:
            batches.append([])
            tokens = size = 0
        batches[-1].append(index)
        tokens += length
        size += (2 * length + beam * requests[index].limit) * position_bytes

    def search(batch: list[int]) -> Found:
        return search_batch([requests[index] for index in batch])

    results: dict[int, list[Hypothesis]] = {}
    advice = "Free some, or use a smaller --beam or another --device."
    with enough_memory(advice), Workers(min(workers, len(batches))) as pool:
        for batch, found in zip(batches, pool.map(search, batches), strict=True):
            results.update(zip(batch, found, strict=True))
            if progress:
                progress(len(batch))
    return [results[index] for index in range(len(requests))]
