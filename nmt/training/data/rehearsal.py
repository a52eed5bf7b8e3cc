"""Mix what a base model already knows into each epoch, so that fine-tuning does not erase it."""

from collections.abc import Sequence

from nmt.training.data.mixture import Mixture, Part


class RehearsingMixture(Mixture):
    """Each rehearsed part gives a set number of its pairs to an epoch, drawn anew each time."""

    def __init__(self, taught: Mixture, rehearsed: Sequence[tuple[Part, int]]) -> None:
        self.parts = [*taught.parts, *(part for part, _ in rehearsed)]
        self.sizes = [*taught.sizes, *(size for _, size in rehearsed)]
