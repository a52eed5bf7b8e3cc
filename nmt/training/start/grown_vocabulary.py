"""Give one of our Transformers, which is to be fine-tuned, the pieces that it lacks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from nmt.formats.corpora.pairs import Pair
from nmt.store.config import TokenizerFiles
from nmt.store.folder import Checkpoint
from nmt.store.weights import build_model
from nmt.tokenization.joint import JointTokenizer
from nmt.tokenization.marian import FILES, MarianTokenizer
from nmt.tokenization.tags import TAG
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.languages import UNNAMED
from nmt.training.data.presentation import insert_stand_ins
from nmt.training.run import messages


def grow_vocabulary(
    base: Checkpoint, directions: Sequence[Iterable[Pair]], tagged: Sequence[str]
) -> Checkpoint:
    """Return the base model with the pieces that these pairs need, and tags for these languages."""
    old, config = base.tokenizer, base.config
    new: Tokenizer
    if isinstance(old, MarianTokenizer):
        sources = (insert_stand_ins(pair)[0] for pairs in directions for pair in pairs)
        targets = (insert_stand_ins(pair)[1] for pairs in directions for pair in pairs)
        new = old.grown(sources, targets, tagged)
        names = TokenizerFiles(new.kind, {role: FILES[role] for role in new.files})
        config = replace(config, tokenizer=names)
    else:
        assert isinstance(old, JointTokenizer)
        new = old.with_tags(tagged)  # byte fallback lets it encode any text already
    added = [*new.pieces[old.size :], *new.source_pieces[len(old.source_pieces) :]]
    if not added:
        return Checkpoint(config, new, base.model)
    letters = [piece for piece in dict.fromkeys(added) if not TAG.fullmatch(piece)]
    messages.additions(letters, [code for code in tagged if code != UNNAMED])
    weights = base.model.state_dict()
    for name, pieces in (
        ("embeddings.weight", new.pieces),
        ("output_bias", new.pieces),
        ("source_embeddings.weight", new.source_pieces),
    ):
        if name in weights:
            weights[name] = _add_rows(weights[name], pieces)
    shape = replace(
        base.config.architecture, vocabulary=new.size, source_vocabulary=new.source_size
    )
    model = build_model(weights, shape, Path("the base model"))
    return Checkpoint(replace(config, architecture=shape), new, model)


def _add_rows(rows: Tensor, pieces: list[str]) -> Tensor:
    """Return `rows` with a row added for each new piece.

    A new row is the mean row of its kind (letters, or language tags), with enough noise to tell it
    apart from the others.
    """
    old, generator, parts = pieces[: len(rows)], torch.Generator().manual_seed(0), [rows]
    letters = rows[[i for i, piece in enumerate(old) if len(piece) == 1] or slice(None)]
    tags = rows[[i for i, piece in enumerate(old) if piece.startswith(">>")] or slice(None)]
    kinds = [(like.mean(0), like.std(0, correction=0)) for like in (letters, tags)]
    for piece in pieces[len(rows) :]:
        mean, spread = kinds[piece.startswith(">>")]
        parts.append((mean + 0.5 * spread * torch.randn(mean.shape, generator=generator))[None])
    return torch.cat(parts)
