"""The Transformer's input: scaled token embeddings plus sinusoidal positions."""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.model.architecture import Architecture


def sinusoidal_positions(length: int, width: int, layout: str = "interleaved") -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i/d)) and PE(pos, 2i+1) = cos(the same).

    The layout "halves" is Marian's: all the sines, then all the cosines.
    """
    position = torch.arange(length, dtype=torch.float64)[:, None]
    angle = position / 10000 ** (torch.arange(0, width, 2, dtype=torch.float64) / width)
    table = torch.stack([angle.sin(), angle.cos()], dim=2 if layout == "interleaved" else 1)
    return table.flatten(1).float()  # (length, width)


@lru_cache(maxsize=32)
def _position_table(length: int, width: int, layout: str, device: torch.device) -> Tensor:
    return sinusoidal_positions(length, width, layout).to(device)


class Embeddings(nn.Module):
    """One matrix for source tokens, target tokens and the output layer."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.width, self.layout = architecture.width, architecture.sinusoids
        self.weight = nn.Parameter(torch.empty(architecture.vocabulary, self.width))

    def forward(self, tokens: Tensor, *, start: bool = False, offset: int = 0) -> Tensor:
        """Embed (batch, length) tokens, the first of them at position `offset`.

        With `start`, a zero vector goes before them: the decoder's first input.
        """
        vectors = F.embedding(tokens, self.weight) * math.sqrt(self.width)
        if start:
            vectors = F.pad(vectors, (0, 0, 1, 0))
        end = offset + vectors.shape[1]
        # Rounded up, so that a few cached tables serve every length.
        table = _position_table(512 * math.ceil(end / 512), self.width, self.layout, tokens.device)
        return vectors + table[offset:end]
