"""Search any number of sources, in batches of similar length that run side by side."""

from collections.abc import Sequence

from nmt.devices import Workers, enough_memory, worker_count
from nmt.search.beam import Model, Vocabulary, beam_search
from nmt.search.hypotheses import Hypothesis, Progress, SearchSettings

# Source tokens times beam width. A CPU's batch is small enough to stay near its caches.
_CPU_BATCH, _GPU_BATCH = 5_000, 60_000


def search_all(
    model: Model,
    sources: Sequence[list[int]],
    vocabulary: Vocabulary,
    settings: SearchSettings,
    progress: Progress = None,
) -> list[list[Hypothesis]]:
    """Results in the order of `sources`."""
    workers = worker_count(model.device)
    room = (_CPU_BATCH if model.device.type == "cpu" else _GPU_BATCH) // settings.beam
    batches: list[list[int]] = []
    # Longest first, so that the workers end together on short batches.
    for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
        if not batches or (len(batches[-1]) + 1) * max(len(sources[batches[-1][0]]), 12) > room:
            batches.append([])
        batches[-1].append(index)

    def search(batch: list[int]) -> list[list[Hypothesis]]:
        return beam_search(model, [sources[index] for index in batch], vocabulary, settings)

    results: dict[int, list[Hypothesis]] = {}
    mend = "Free some, or use a smaller --beam or another --device."
    with enough_memory(mend), Workers(min(workers, len(batches))) as pool:
        for batch, found in zip(batches, pool.map(search, batches), strict=True):
            results.update(zip(batch, found, strict=True))
            if progress:
                progress(len(batch))
    return [results[index] for index in range(len(sources))]
