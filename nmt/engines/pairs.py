"""Trace any number of pairs, in batches of similar length."""

from collections.abc import Callable, Iterable, Sequence

from nmt.engines.interface import Trace

Pair = tuple[list[int], list[int]]  # a source and a target


def trace_in_batches(
    trace_batches: Callable[[list[list[Pair]]], Iterable[list[Trace]]],
    pairs: Sequence[Pair],
    batch_tokens: int,
) -> list[Trace]:
    """Return a trace for each pair, in order. `batch_tokens` bounds each side, with any padding."""
    lengths = [max(len(source), len(target)) for source, target in pairs]
    # Longest first, so that threads end together on short batches.
    order = sorted(range(len(pairs)), key=lambda index: -lengths[index])
    batches, first = [], 0
    while first < len(order):
        size = max(1, batch_tokens // lengths[order[first]])
        batches.append([pairs[index] for index in order[first : first + size]])
        first += size
    traced = (trace for batch in trace_batches(batches) for trace in batch)
    by_index = dict(zip(order, traced, strict=True))
    return [by_index[index] for index in range(len(pairs))]
