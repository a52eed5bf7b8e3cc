"""Translate a sentence, and draw the three kinds of attention that went into it."""

import re
import warnings
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nmt.engines.engine import engine_for
from nmt.errors import NmtError, UsageError
from nmt.pictures.canvas import canvas, font_families
from nmt.pictures.recording import record_attention
from nmt.search.hypotheses import SearchSettings
from nmt.spans.respelling import respell
from nmt.store.folder import Checkpoint
from nmt.text.normalisation import tidy
from nmt.tokenization.tokenizer import SPACE, encode_for_search, output_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TOKENS = 80
_BYTE = re.compile(r"<0x(..)>")


@dataclass(frozen=True)
class Panel:
    title: str
    queries: list[str]
    keys: list[str]
    weights: NDArray[np.float32]  # (queries, keys); NaN where masked


def draw_attention(
    checkpoint: Checkpoint, text: str, output: Path, layer: int | None, head: int | None
) -> str:
    """Translate `text`, save a picture of its attention to `output`, and return the translation."""
    with warnings.catch_warnings(), canvas(output) as figure:
        # `font_families` gives its own warning of missing glyphs.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        translation, panels = attention_panels(checkpoint, text, layer, head)
        _draw(figure, panels)
    return translation


def attention_panels(
    checkpoint: Checkpoint, text: str, layer: int | None, head: int | None
) -> tuple[str, list[Panel]]:
    """Return the translation of `text`, and a panel for each kind of attention.

    `layer` and `head` count from 1. The defaults are each stack's last layer, and the mean of the
    heads.
    """
    tokenizer, shape, decoding = (
        checkpoint.tokenizer,
        checkpoint.config.architecture,
        checkpoint.config.decoding,
    )
    depths = {"encoder": shape.encoder_layers, "decoder": shape.decoder_layers}
    for option, asked, most in (
        ("--layer", layer, max(depths.values())),
        ("--head", head, shape.heads),
    ):
        if asked is not None and not 1 <= asked <= most:
            raise UsageError(f"{option} must be from 1 to {most} for this model.")
    spelling = checkpoint.config.chosen_spellings.source
    (source,) = encode_for_search(tokenizer, [respell(tidy(text), spelling)])
    if not any(map(str.isalnum, text)) or len(source) > MAX_TOKENS:
        raise NmtError(f"Give one sentence, of 1 to {MAX_TOKENS} tokens.")
    settings = SearchSettings(
        length_ratio=decoding.length_ratio, length_penalty=decoding.length_penalty
    )
    engine = engine_for(checkpoint.model, tokenizer)
    tokens = engine.search(engine.make_requests([source], settings), settings)[0][0].tokens
    recorded = record_attention(checkpoint.model, source, [*tokens, tokenizer.end])
    sources = _labels([tokenizer.source_pieces[token] for token in source])
    written = _labels([tokenizer.pieces[token] for token in (*tokens, tokenizer.end)])
    read = ["(start)", *written[:-1]]  # the decoder reads what it wrote a step before

    panels = []
    for title, stack, module, queries, keys in (
        ("Encoder self-attention", "encoder", "self_attention", sources, sources),
        ("Masked decoder self-attention", "decoder", "self_attention", read, read),
        ("Decoder-to-encoder attention", "decoder", "cross_attention", written, sources),
    ):
        number = min(layer or depths[stack], depths[stack])
        heads = recorded[f"{stack}.{number - 1}.{module}"].cpu().numpy()
        weights = heads.mean(0) if head is None else heads[head - 1]
        if keys is read:
            weights[np.triu_indices(len(read), 1)] = np.nan
        which = f"head {head}" if head else f"mean of {shape.heads} heads"
        panels.append(
            Panel(f"{title}\nlayer {number} of {depths[stack]}, {which}", queries, keys, weights)
        )
    return output_text(tokenizer, tokens), panels


def _labels(pieces: list[str]) -> list[str]:
    """Return an axis label for each piece.

    A piece that continues a word starts with a dot. A character that is split into byte pieces
    labels the first of them, and "…" labels the rest.
    """
    labels = []
    for in_bytes, group in groupby(pieces, key=lambda piece: bool(_BYTE.fullmatch(piece))):
        if in_bytes:
            text = bytes.fromhex("".join(p[3:5] for p in group)).decode(errors="surrogateescape")
            for character in text:
                size = len(character.encode(errors="surrogateescape"))
                labels += [character if character.isprintable() else "?", *"…" * (size - 1)]
        else:
            for piece in group:
                dot = "·" if piece[0].isalnum() else ""
                labels.append((dot + piece.replace(SPACE, "")) or "␣")
    return labels


def _draw(figure: "Figure", panels: list[Panel]) -> None:
    from matplotlib import colormaps

    families = font_families("".join(label for p in panels for label in (*p.queries, *p.keys)))
    side = max(3.4, 1.2 + 0.2 * max(max(panel.weights.shape) for panel in panels))
    figure.set_size_inches(3 * side + 1, side + 0.5)
    colours = colormaps["Blues"].with_extremes(bad="0.8")
    font = {"fontfamily": families, "fontsize": 9, "parse_math": False}
    for axes, panel in zip(figure.subplots(1, 3), panels, strict=True):
        image = axes.imshow(panel.weights, cmap=colours, vmin=0, vmax=1, aspect="auto")
        axes.set_title(panel.title, fontsize=10)
        axes.set_xticks(range(len(panel.keys)), panel.keys, minor=False, rotation=90, **font)
        axes.set_yticks(range(len(panel.queries)), panel.queries, minor=False, **font)
        axes.tick_params(length=0)
    figure.supxlabel("Each row attends to the columns, and sums to 1. Grey is masked.", fontsize=9)
    figure.colorbar(image, ax=figure.axes, shrink=0.8, pad=0.01)
