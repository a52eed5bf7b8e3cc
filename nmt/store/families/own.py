"""Folders that `nmt train` wrote: a config, a tokenizer and weights, with nothing pickled."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from nmt.errors import NmtError, explained
from nmt.store.config import CONFIG, RESTORE, WEIGHTS, ModelConfig, read_config
from nmt.store.folder import ModelFolder
from nmt.store.tokenizer_files import TOKENIZER_NAMES

if TYPE_CHECKING:
    from nmt.model.transformer import Transformer


class OwnFolder(ModelFolder):
    WEIGHT_FILES = (WEIGHTS,)
    OTHER_FILES = TOKENIZER_NAMES

    @staticmethod
    def recognises(stored: dict[str, Any]) -> bool:
        return "model_type" not in stored  # which every Hugging Face folder has

    @staticmethod
    def describe(path: Path) -> ModelConfig:
        return read_config(path)

    def load_model(self) -> "Transformer":
        from nmt.store.weights import build_model, read_tensors

        self.check_weights()
        path = self.weights_file()
        return build_model(read_tensors(path), self.config.architecture, path)

    def check_weights(self) -> None:
        """The file's header shows whether it is whole, and of the size that the config gives."""
        path, architecture = self.weights_file(), self.config.architecture
        try:
            with explained(f"read {path}", RESTORE), safe_open(path, framework="numpy") as file:
                names = file.keys()
                count = sum(math.prod(file.get_slice(name).get_shape()) for name in names)
                count -= architecture.width * architecture.start_vector
        except SafetensorError as error:
            raise NmtError(f"{path} is damaged or cut short. {RESTORE}") from error
        if count != architecture.parameters:
            raise NmtError(
                f"{path} holds {count:,} parameters, but {CONFIG} describes "
                f"{architecture.parameters:,}. {RESTORE}"
            )
