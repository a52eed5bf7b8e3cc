"""A run's model and optimiser, and the order in which a save reaches the disk."""

from dataclasses import replace
from typing import Self

import torch
from torch import Tensor

from nmt.model.transformer import Transformer
from nmt.store.config import WEIGHTS, write_config
from nmt.store.weights import save_weights
from nmt.system.files import write_whole
from nmt.training.run.folder import RunFolder
from nmt.training.run.state import RunState, damaged_run, read_state_tensors, write_state
from nmt.training.step.optimiser import Optimiser


class Run:
    def __init__(self, folder: RunFolder, state: RunState, model: Transformer) -> None:
        self.folder, self.model = folder, model
        self.optimiser = Optimiser(model, state.plan.weight_decay, fine_tuning=bool(state.base))
        self._storage = torch.float16 if state.plan.storage == "fp16" else torch.float32

    @classmethod
    def load(cls, folder: RunFolder, state: RunState, device: torch.device) -> Self:
        """Load the model and the optimiser as they were at the last save."""
        run = cls(folder, state, Transformer(state.config.architecture).to(device))
        saved = read_state_tensors(folder.state)
        try:
            for name, tensor in run._tensors().items():
                tensor.copy_(saved[name])
        except (KeyError, RuntimeError) as error:
            raise damaged_run(folder.state) from error
        return run

    def save(self, state: RunState) -> None:
        """Write the state first and the config last, so that a kill at any point does no harm.

        A folder that has the state is a run that can resume. One that has the config is a model.
        """
        folder = self.folder
        write_state(folder.state, replace(state, log_bytes=folder.log_size()), self._tensors())
        for name in state.config.tokenizer.files.values():
            write_whole(folder.path / name, (folder.run / name).read_bytes())
        validated = state.history.best and state.spent.steps
        if not validated or not (folder.path / WEIGHTS).exists():
            self.keep_weights(self.model)
        write_config(folder.path, state.kept_config)

    def keep_weights(self, model: Transformer) -> None:
        """Make these weights the folder's model."""
        save_weights(self.folder.path, model, self._storage)

    def _tensors(self) -> dict[str, Tensor]:
        weights = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        return weights | {f"optimiser.{name}": t for name, t in self.optimiser.state.items()}
