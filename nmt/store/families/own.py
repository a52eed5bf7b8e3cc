"""Folders that `nmt train` wrote: a config, a tokenizer and weights, with nothing pickled."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from nmt.errors import NmtError, explained
from nmt.store.config import RESTORE, WEIGHTS, ModelConfig, read_config
from nmt.store.folder import ModelFolder
from nmt.store.tensor_names import require_shapes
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
        """The file's header shows whether it is whole, and has the tensors that it should."""
        path = self.weights_file()
        try:
            with explained(f"read {path}", RESTORE), safe_open(path, framework="numpy") as file:
                names = file.keys()
                shapes = {name: file.get_slice(name).get_shape() for name in names}
        except SafetensorError as error:
            raise NmtError(f"{path} is damaged or cut short. {RESTORE}") from error
        require_shapes(shapes, self.config.architecture, path)
