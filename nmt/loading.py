"""Load a model folder, ours or Marian's, into our own Transformer."""

from pathlib import Path

import torch

from nmt.checkpoint import Checkpoint, build_model, load_model
from nmt.config import ModelConfig
from nmt.finding import describe_model
from nmt.interop.marian_config import is_hugging_face, weights_file
from nmt.interop.marian_weights import read_marian_weights
from nmt.tokenizer_files import read_tokenizer


def load_checkpoint(
    folder: Path, device: torch.device, config: ModelConfig | None = None
) -> Checkpoint:
    """`config` is the folder's, perhaps narrowed to one target language."""
    config = config or describe_model(folder)
    shape = config.architecture
    tokenizer = read_tokenizer(folder, config)
    if not is_hugging_face(folder):
        return Checkpoint(config, tokenizer, load_model(folder, shape, device))
    model = build_model(read_marian_weights(folder, shape), shape, weights_file(folder))
    return Checkpoint(config, tokenizer, model.to(device))
