"""A run's model and optimiser, and the order in which a save reaches the disk."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, Self, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nmt.errors import NmtError
from nmt.model.transformer import Transformer
from nmt.store.config import WEIGHTS, write_config
from nmt.store.families.own import OwnFolder
from nmt.store.folder import TorchModel
from nmt.store.weights import save_weights, serialise
from nmt.system.devices import is_out_of_memory
from nmt.system.files import write_whole
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import RunState, damaged_run, read_state_tensors, write_state
from nmt.training.step.optimiser import Optimiser
from nmt.training.step.trainable import Trainable, WholeModel

Model = TypeVar("Model", bound=Trainable)


class Run(ABC, Generic[Model]):
    """`TransformerRun` trains all of our own Transformer, and `AdapterRun` a pretrained model."""

    def __init__(self, folder: RunFolder, state: RunState, model: Model) -> None:
        self.folder, self.model, self._config = folder, model, state.config
        self.optimiser = Optimiser(model, state.plan, state.method.has_base)
        self._storage = torch.float16 if state.plan.storage == "fp16" else torch.float32

    @classmethod
    def load(cls, folder: RunFolder, state: RunState, device: torch.device) -> Self:
        """Load the model and the optimiser as they were at the last save."""
        saved = read_state_tensors(folder.state)
        try:
            run = cls(folder, state, cls._model_for(folder, state, saved, device))
            for name, tensor in run._tensors().items():
                tensor.copy_(saved[name])
        except (KeyError, IndexError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and is_out_of_memory(error):
                raise
            raise damaged_run(folder.state) from error
        return run

    def save(self, state: RunState) -> None:
        """Write the state first and the config last, so that a kill at any point does no harm.

        A folder that has the state is a run that can resume. One that has the config is a model.
        """
        folder = self.folder
        write_state(folder.state, replace(state, log_bytes=folder.log_size()), self._tensors())
        validated = state.history.best and state.spent.steps
        if not validated or not (folder.path / WEIGHTS).exists():
            self._keep_unvalidated_weights(state)
        self.write_description(folder, state)

    def _tensors(self) -> dict[str, Tensor]:
        """Return what the state file holds: the weights that are trained, and the optimiser's."""
        optimiser = {f"optimiser.{name}": t for name, t in self.optimiser.state.items()}
        return {f"model.{name}": t for name, t in self._model_tensors().items()} | optimiser

    def _keep_unvalidated_weights(self, state: RunState) -> None:
        self.keep_weights(self.model)

    @staticmethod
    @abstractmethod
    def _model_for(
        folder: RunFolder, state: RunState, saved: dict[str, Tensor], device: torch.device
    ) -> Model:
        """Return a model of the right shape, into which the saved tensors can be copied."""

    @abstractmethod
    def _model_tensors(self) -> dict[str, Tensor]: ...

    @staticmethod
    @abstractmethod
    def write_description(folder: RunFolder, state: RunState) -> None:
        """Write the tokenizer and the config into the model folder."""

    @abstractmethod
    def keep_weights(self, model: Model) -> None:
        """Make these weights the folder's model."""

    @abstractmethod
    def kept_model(self) -> TorchModel:
        """Load the folder's model."""

    @property
    def can_blend(self) -> bool:
        return True

    @abstractmethod
    def blended(self, share: float) -> Model:
        """Return the model with its layers only `share` of the way from the base model's."""


class TransformerRun(Run[WholeModel]):
    @staticmethod
    def _model_for(
        folder: RunFolder, state: RunState, saved: dict[str, Tensor], device: torch.device
    ) -> WholeModel:
        return WholeModel.blank(state.config.architecture).to_empty(device=device)

    def _model_tensors(self) -> dict[str, Tensor]:
        return self.model.state_dict()

    @staticmethod
    def write_description(folder: RunFolder, state: RunState) -> None:
        for name in state.config.tokenizer.files.values():
            write_whole(folder.path / name, (folder.run / name).read_bytes())
        write_config(folder.path, state.kept_config)

    def keep_weights(self, model: Transformer) -> None:
        save_weights(self.folder.path, model, self._storage)

    def kept_model(self) -> Transformer:
        return OwnFolder(self.folder.path, self._config).load_model().to(self.model.device)

    @property
    def can_blend(self) -> bool:
        return self.folder.base.exists()

    @torch.no_grad()
    def blended(self, share: float) -> WholeModel:
        path, weights = self.folder.base, self.model.state_dict()
        damaged = NmtError(f"{path} is damaged. Delete it, and the run goes on without blending.")
        try:
            base = load_file(path, str(self.model.device))
        except (SafetensorError, OSError) as error:
            raise damaged from error
        if not all(tensor.isfinite().all() for tensor in base.values()):
            raise damaged
        layers = {name: base[name].lerp(weights[name], share) for name in base}
        return WholeModel.holding(weights | layers, self.model.architecture)


def write_base_layers(folder: RunFolder, base: Transformer) -> None:
    """Store the layers as they are before fine-tuning, for `TransformerRun.blended`."""
    weights = base.state_dict()
    layers = {name: weights[name] for name in weights if name.startswith(("encoder.", "decoder."))}
    write_whole(folder.base, serialise(layers, {}))
