"""A run's model, optimiser and state, and the order in which they reach the disk."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.checkpoint import save_weights
from nmt.config import WEIGHTS, write_config
from nmt.files import write_whole
from nmt.model.transformer import Transformer
from nmt.training.folder import RunFolder
from nmt.training.optimiser import Optimiser
from nmt.training.state import RunState, damaged_run, read_state, read_tensors, write_state


@dataclass
class Run:
    folder: RunFolder
    state: RunState
    model: Transformer
    optimiser: Optimiser

    @classmethod
    def of(cls, folder: RunFolder, state: RunState, model: Transformer) -> "Run":
        return cls(
            folder, state, model, Optimiser(model, state.plan.weight_decay, bool(state.base))
        )

    @classmethod
    def load(cls, folder: RunFolder, device: torch.device, state: RunState | None = None) -> "Run":
        state = state or read_state(folder.state)
        run = cls.of(folder, state, Transformer(state.config.architecture).to(device))
        saved = read_tensors(folder.state)
        try:
            for name, tensor in run._tensors().items():
                tensor.copy_(saved[name])
        except (KeyError, RuntimeError) as error:
            raise damaged_run(folder.state) from error
        return run

    def save(self) -> None:
        """The state first: a folder that has it is a run, whatever else a kill leaves unwritten.

        The config last: a folder that has it is a model.
        """
        state, folder = self.state, self.folder
        state.log_bytes = folder.log_size()
        write_state(folder.state, state, self._tensors())
        for name in state.config.tokenizer.files.values():
            write_whole(folder.path / name, (folder.run / name).read_bytes())
        if state.best is None or state.steps == 0 or not (folder.path / WEIGHTS).exists():
            self.keep_weights(self.model)
        write_config(folder.path, state.kept_config)

    def keep_weights(self, model: Transformer) -> None:
        """Make these weights the folder's model."""
        half = self.state.plan.storage == "fp16"
        save_weights(self.folder.path, model, torch.float16 if half else torch.float32)

    def log(self, **figures: float) -> None:
        state = self.state
        epochs, seconds = round(state.epochs, 3), round(state.seconds, 1)
        self.folder.log(step=state.steps, epochs=epochs, seconds=seconds, **figures)

    def _tensors(self) -> dict[str, Tensor]:
        weights = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        return weights | {f"optimiser.{name}": t for name, t in self.optimiser.state.items()}
