"""Make a base model ready for a corpus: its target language, and the letters that it lacks."""

import logging
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from nmt.checkpoint import Checkpoint, build_model
from nmt.config import TokenizerFiles
from nmt.errors import UsageError
from nmt.text.marian_growth import grown
from nmt.text.marian_tokenizer import FILES, MarianTokenizer
from nmt.training.corpus import Corpus

log = logging.getLogger(__name__)


def adapted(base: Checkpoint, corpus: Corpus, language: str | None) -> Checkpoint:
    """Our own tokenizers can spell anything already, in bytes."""
    old = base.tokenizer
    if not isinstance(old, MarianTokenizer):
        return base
    if language is None:
        if len(base.config.target_languages) > 1:
            raise UsageError("The base model has several target languages. Name yours with --to.")
        language = base.config.target_language
    new = grown(old, (pair[0] for pair in corpus), (pair[1] for pair in corpus), language)
    added = [*new.pieces[old.size :], *new.source_pieces[len(old.source_pieces) :]]
    names = TokenizerFiles(new.kind, {role: FILES[role] for role in new.files})
    config = replace(base.config, tokenizer=names)
    if not added:
        return Checkpoint(config, new, base.model)
    added = list(dict.fromkeys(added))
    log.info(f"The vocabulary grows by {len(added):,}: {' '.join(added[:30])}")
    weights = base.model.state_dict()
    for name, pieces in (
        ("embeddings.weight", new.pieces),
        ("output_bias", new.pieces),
        ("source_embeddings.weight", new.source_pieces),
    ):
        if name in weights:
            weights[name] = _with_rows(weights[name], pieces)
    shape = replace(
        base.config.architecture, vocabulary=new.size, source_vocabulary=new.source_size
    )
    model = build_model(weights, shape, Path("the base model"))
    return Checkpoint(replace(config, architecture=shape), new, model)


def _with_rows(rows: Tensor, pieces: list[str]) -> Tensor:
    """A new piece starts as an average one of its kind, with enough noise to tell it apart."""
    old, generator, parts = pieces[: len(rows)], torch.Generator().manual_seed(0), [rows]
    letters = rows[[i for i, piece in enumerate(old) if len(piece) == 1] or slice(None)]
    tags = rows[[i for i, piece in enumerate(old) if piece.startswith(">>")] or slice(None)]
    kinds = [(like.mean(0), like.std(0, correction=0)) for like in (letters, tags)]
    for piece in pieces[len(rows) :]:
        mean, spread = kinds[piece.startswith(">>")]
        parts.append((mean + 0.5 * spread * torch.randn(mean.shape, generator=generator))[None])
    return torch.cat(parts)
