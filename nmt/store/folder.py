"""`ModelFolder`: a model on disk, of whichever family. Only loading its weights imports torch."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from nmt.errors import NmtError
from nmt.store import hub
from nmt.store.config import CONFIG, RESTORE, Direction, ModelConfig
from nmt.store.tensors import StoredTensor, read_stored_tensors
from nmt.store.tokenizer_files import read_tokenizer
from nmt.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    import torch

    from nmt.model.transformer import Transformer
    from nmt.store.families.pretrained.folder import PretrainedFolder
    from nmt.store.families.pretrained.model import PretrainedModel

log = logging.getLogger(__name__)

# A model in torch. Both kinds have the methods that search and training use.
TorchModel: TypeAlias = "Transformer | PretrainedModel"


@dataclass(frozen=True)
class Checkpoint:
    """A model in memory, with its description and its tokenizer."""

    config: ModelConfig
    tokenizer: Tokenizer
    model: "Transformer"


@dataclass(frozen=True)
class ModelFolder(ABC):
    """Each family of models is a subclass, in `families/`. `open_model` picks the right one."""

    path: Path
    config: ModelConfig
    hub_name: str | None = None  # if set, `path` is in the hub's cache, and may lack the weights

    # Whether it must be told both languages of a direction. If not, they may stay unknown.
    NEEDS_LANGUAGES: ClassVar[bool] = False
    # The names that the weights may have, the preferred one first; and the folder's other files.
    WEIGHT_FILES: ClassVar[tuple[str, ...]]
    OTHER_FILES: ClassVar[tuple[str, ...]]

    @staticmethod
    @abstractmethod
    def recognises(stored: dict[str, Any]) -> bool:
        """Whether a folder whose config.json holds `stored` is of this family."""

    @staticmethod
    @abstractmethod
    def describe(path: Path) -> ModelConfig:
        """Read what a folder of this family says about its model."""

    @abstractmethod
    def load_model(self) -> "Transformer":
        """Load the weights into our own Transformer, on the CPU."""

    def load_in_torch(self) -> TorchModel:
        """Load the weights into whichever class runs them, on the CPU."""
        return self.load_model()

    @property
    def in_transformers(self) -> "PretrainedFolder | None":
        """The folder as transformers trains and converts it; None if our own code does that."""
        return None

    def load_tensors(self) -> dict[str, StoredTensor]:
        """Return the weights under the names of `tensor_names`. Only a pickle needs torch."""
        return read_stored_tensors(self.weights_file())

    def limit_length(self, tokens: int) -> int:
        """Return this length of a sentence, or less if the model has no positions for so many."""
        return tokens

    def check_weights(self) -> None:
        """Refuse weights that are missing or damaged, as far as that shows without loading them."""
        self.weights_file()

    def weights_file(self) -> Path:
        """Return the file of weights. For a model on the hub, the first call downloads it."""
        for name in self.WEIGHT_FILES:
            if (self.path / name).exists():
                return self.path / name
        names = " or ".join(self.WEIGHT_FILES[:2])
        if not self.hub_name:
            raise NmtError(f"Cannot find the weights, {self.path / names}. {RESTORE}")
        licence = f" Its licence is {self.config.licence}." if self.config.licence else ""
        log.info(f"Downloading {self.hub_name}, once, into {self.path}.{licence}")
        for name in self.WEIGHT_FILES:
            hub.download(self.hub_name, self.path, [name])
            if (self.path / name).exists():
                return self.path / name
        raise NmtError(f"The hub gave no {names} for {self.hub_name}. Check the connection.")

    def weight_files(self) -> list[Path]:
        """Return every file that holds weights, for a family that may split them over several."""
        return [self.weights_file()]

    def files(self) -> list[Path]:
        """The files that the model is made of."""
        names = CONFIG, *self.WEIGHT_FILES, *self.config.tokenizer.files.values()
        return [self.path / name for name in names if (self.path / name).exists()]

    def for_languages(self, source: str | None, target: str | None) -> Self:
        """Choose one direction of the model. A language that it lacks is refused."""
        return replace(self, config=self.config.for_languages(source, target))

    def in_direction(self, direction: Direction) -> Self:
        return replace(self, config=self.config.with_directions([direction]))

    def load_tokenizer(self) -> Tokenizer:
        return read_tokenizer(self.path, self.config)

    def load(self, device: "torch.device | str" = "cpu") -> Checkpoint:
        return Checkpoint(self.config, self.load_tokenizer(), self.load_model().to(device))
