"""Ask a model's cross-attention which tokens of a source each token of a target came from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nmt.engines.interface import Engine

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Linker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def links(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]]
    ) -> "list[NDArray[np.float32]]":
        """Return (target without its end, source) weights. Both sides close with the end token."""
        traces = self.engine.trace(sources, targets, scores=False, attention=True)
        weights = (trace.attention for trace in traces if trace.attention is not None)
        return [each[1:, min(1, each.shape[1] - 1)].mean(1) for each in weights]
