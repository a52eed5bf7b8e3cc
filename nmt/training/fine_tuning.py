"""What fine-tuning adds to training: a larger vocabulary, and blending with the base model."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nmt.errors import NmtError, UsageError
from nmt.formats.corpora.pairs import Pair
from nmt.model.transformer import Transformer
from nmt.store.config import TokenizerFiles
from nmt.store.folder import Checkpoint
from nmt.store.weights import build_model, serialise
from nmt.system.files import write_whole
from nmt.text.normalisation import tidy
from nmt.tokenization.marian import FILES
from nmt.tokenization.tokenizer import Tokenizer
from nmt.training.data.batches import Batch, fixed_batches
from nmt.training.data.cleaning import Corpus
from nmt.training.plan.settings import Plan

log = logging.getLogger(__name__)

SHARES = (2 / 3, 5 / 6, 1.0)  # the tuned layers' share in each blend with the base model's
_TOLERANCE = 1.01  # a blend that forgets less may have up to this multiple of the lowest loss
_DEV_PAIRS, _BATCH_TOKENS = 100, 512


def with_grown_vocabulary(base: Checkpoint, corpus: Corpus, language: str | None) -> Checkpoint:
    """Return the base model with the pieces that it lacks for this corpus and target language."""
    old = base.tokenizer
    if language is None:
        if len(base.config.target_languages) > 1:
            raise UsageError("The base model has several target languages. Name yours with --to.")
        language = base.config.target_language
    new = old.grown((pair[0] for pair in corpus), (pair[1] for pair in corpus), language)
    if new is old:
        return base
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
            weights[name] = _with_rows_for_new_pieces(weights[name], pieces)
    shape = replace(
        base.config.architecture, vocabulary=new.size, source_vocabulary=new.source_size
    )
    model = build_model(weights, shape, Path("the base model"))
    return Checkpoint(replace(config, architecture=shape), new, model)


def _with_rows_for_new_pieces(rows: Tensor, pieces: list[str]) -> Tensor:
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


def write_base_layers(path: Path, base: Transformer) -> None:
    weights = base.state_dict()
    layers = {name: weights[name] for name in weights if name.startswith(("encoder.", "decoder."))}
    write_whole(path, serialise(layers, {}))


class Blender:
    """Interpolates the fine-tuned layers with the base model's, so that less is forgotten."""

    def __init__(self, path: Path, dev: Sequence[Pair], tokenizer: Tokenizer, plan: Plan) -> None:
        self._path = path
        sample = random.Random(0).sample(dev, min(len(dev), plan.dev_sentences, _DEV_PAIRS))
        sources, targets = zip(*sample, strict=True)
        sides = tokenizer.encode_sources(sources), tokenizer.encode_targets([*map(tidy, targets)])
        cut = ([ids[: plan.max_length] for ids in side] for side in sides)
        self._batches = fixed_batches(*cut, end=tokenizer.end, room=_BATCH_TOKENS)

    @torch.no_grad()
    def best(self, tuned: Transformer) -> Transformer:
        """Return the blend nearest the base whose dev loss is within `_TOLERANCE` of the lowest.

        The loss tells close models apart where BLEU on so few lines cannot.
        """
        base, weights = self._base_layers(), tuned.state_dict()

        def blend(share: float) -> Transformer:
            layers = {name: base[name].to(tuned.device).lerp(weights[name], share) for name in base}
            return build_model(weights | layers, tuned.architecture, self._path)

        losses = [sum(_loss(model, b) for b in self._batches) for model in map(blend, SHARES)]
        good = (
            s for s, loss in zip(SHARES, losses, strict=True) if loss <= _TOLERANCE * min(losses)
        )
        return blend(next(good, 1.0))

    def _base_layers(self) -> dict[str, Tensor]:
        try:
            return load_file(self._path)
        except (SafetensorError, OSError) as error:
            raise NmtError(
                f"{self._path} is damaged. Delete it, and the run goes on without blending."
            ) from error


def _loss(model: Transformer, batch: Batch) -> float:
    source, source_mask, target, real = (
        tensor.to(model.device)
        for tensor in (batch.source, batch.source_mask, batch.target, batch.target_mask)
    )
    predicted = model.linear_and_softmax(model(source, source_mask, target)[real])
    return F.nll_loss(predicted, target[real], reduction="sum").item()
