"""Have the compiled model read given pairs, and turn the bytes that it returns into traces."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from nmt.engines.interface import Trace
from nmt.engines.native import _core
from nmt.engines.pairs import Pair, trace_in_batches
from nmt.errors import NmtError
from nmt.model.architecture import Architecture

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_BATCH_TOKENS = 512


def trace(
    model: "_core.Model",
    architecture: Architecture,
    forced: Sequence[int],
    sources: Sequence[list[int]],
    targets: Sequence[list[int]],
    threads: int,
    *,
    scores: bool,
    states: bool,
    attention: bool,
) -> list[Trace]:
    """As `Engine.trace`. The tokens `forced` are put before each target, and get no rows."""
    layers, heads = architecture.decoder_layers, architecture.stack("decoder").heads
    own_rows = slice(len(forced), None)

    def trace_batch(batch: list[Pair]) -> list[Trace]:
        inputs = [source for source, _ in batch]
        outputs = [[*forced, *target] for _, target in batch]
        results = _core.trace(model, inputs, outputs, scores, states, attention)
        return [read(len(source), *result) for source, result in zip(inputs, results, strict=True)]

    def read(
        length: int, scores: bytearray | None, states: bytearray | None, weights: bytearray | None
    ) -> Trace:
        return Trace(
            None if scores is None else list(memoryview(scores).cast("f")[own_rows]),
            None if states is None else as_array(states, -1, architecture.width)[own_rows],
            None if weights is None else as_array(weights, -1, layers, heads, length)[own_rows],
        )

    pairs = list(zip(sources, targets, strict=True))
    # A share for each thread, however few tokens there are.
    share = math.ceil(sum(max(map(len, pair)) for pair in pairs) / threads)
    pool = ThreadPoolExecutor(threads, "nmt-trace")
    try:
        return trace_in_batches(
            lambda batches: pool.map(trace_batch, batches), pairs, min(share, _BATCH_TOKENS)
        )
    except MemoryError as error:
        raise NmtError("Out of memory. Free some, or use fewer --threads.") from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def as_array(floats: bytes | bytearray, *shape: int) -> "NDArray[np.float32]":
    import numpy as np  # only here, since translating and scoring need not wait for it

    return np.frombuffer(floats, np.float32).reshape(shape)
