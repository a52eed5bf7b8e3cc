"""The Transformer's input: scaled token embeddings plus sinusoidal positions."""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model.architecture import Architecture


def sinusoidal_positions(length: int, width: int, layout: str = "interleaved") -> Tensor:
    """Return the table PE(pos, 2i) = sin(pos / 10000^(2i/d)), PE(pos, 2i+1) = cos(the same).

    The layout "halves" is Marian's: all the sines, then all the cosines.
    """
    position = torch.arange(length, dtype=torch.float64)[:, None]
    angle = position / 10000 ** (torch.arange(0, width, 2, dtype=torch.float64) / width)
    table = torch.stack([angle.sin(), angle.cos()], dim=2 if layout == "interleaved" else 1)
    return table.flatten(1).float()  # (length, width)


def position_table(length: int, width: int, layout: str, device: torch.device) -> Tensor:
    """Return at least `length` positions, so that a few cached tables serve every length."""
    return _cached_table(512 * math.ceil(length / 512), width, layout, device)


@lru_cache(maxsize=32)
def _cached_table(length: int, width: int, layout: str, device: torch.device) -> Tensor:
    return sinusoidal_positions(length, width, layout).to(device)


class Embeddings(nn.Module):
    """One matrix for source tokens, target tokens and the output layer."""

    start: Tensor | None

    def __init__(self, architecture: Architecture, rows: int, stored_start: bool = False) -> None:
        super().__init__()
        self.width, self.layout = architecture.width, architecture.sinusoids
        self.weight = nn.Parameter(torch.empty(rows, self.width))
        self.register_buffer("start", torch.zeros(self.width) if stored_start else None)

    def forward(self, tokens: Tensor, *, start: bool = False, offset: int = 0) -> Tensor:
        """Embed (batch, length) tokens, the first of them at position `offset`.

        With `start`, the decoder's first input goes before them: a zero vector, unless stored.
        """
        vectors = F.embedding(tokens, self.weight)
        if start:
            first = vectors.new_zeros(self.width) if self.start is None else self.start
            vectors = torch.cat([first.expand(len(tokens), 1, -1), vectors], dim=1)
        end = offset + vectors.shape[1]
        table = position_table(end, self.width, self.layout, tokens.device)
        return torch.add(table[offset:end], vectors, alpha=math.sqrt(self.width))
