"""A run that fine-tunes a pretrained model, into a folder that transformers loads as it is.

`run/base/` holds the frozen model, with its vocabulary already grown. The state file holds only
the adapters, so it is small, and quick to save.
"""

import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nmt.errors import NmtError
from nmt.store.config import CONFIG, NOTES, WEIGHTS
from nmt.store.families.pretrained.folder import PretrainedFolder, notes_file
from nmt.store.families.pretrained.model import PretrainedModel
from nmt.store.tensors import read_stored_tensors
from nmt.system.files import replacing, write_whole
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import Run
from nmt.training.run.state import RunState, damaged_run
from nmt.training.step.adapters import AdaptedModel

_PIECES = "trained_pieces"


class AdapterRun(Run[AdaptedModel]):
    @staticmethod
    def _model_for(
        folder: RunFolder, state: RunState, saved: dict[str, Tensor], device: torch.device
    ) -> AdaptedModel:
        try:
            base = PretrainedFolder(folder.frozen, state.config).load_in_torch()
        except NmtError as error:
            raise damaged_run(folder.frozen) from error
        model = AdaptedModel(base, state.plan.adapter_rank, saved[f"model.{_PIECES}"].clone())
        model.set_precision(state.plan.precision, device)
        return model.to(device)

    def _model_tensors(self) -> dict[str, Tensor]:
        trained = {name: weight.detach() for name, weight in self.optimiser.parameters.items()}
        return trained | {_PIECES: self.model.embeddings.pieces}

    @staticmethod
    def write_description(folder: RunFolder, state: RunState) -> None:
        names = sorted({path.name for path in folder.frozen.iterdir()} - {WEIGHTS, CONFIG})
        write_whole(folder.path / NOTES, notes_file(state.kept_config))
        for name in *names, CONFIG:
            if not (folder.path / name).exists():
                write_whole(folder.path / name, (folder.frozen / name).read_bytes())

    def _keep_unvalidated_weights(self, state: RunState) -> None:
        if state.spent.steps:
            self.keep_weights(self.model)
            return
        with (self.folder.frozen / WEIGHTS).open("rb") as base, replacing(self._kept) as kept:
            shutil.copyfileobj(base, kept)

    def keep_weights(self, model: AdaptedModel) -> None:
        """Write the base's file again, with the adapters merged in, one tensor at a time.

        A merged copy of the whole model would double the memory that a run needs.
        """
        path = self.folder.frozen / WEIGHTS
        tensors = read_stored_tensors(path)  # we wrote them in fp32, in this order
        header_bytes = path.stat().st_size - 4 * sum(each.size for each in tensors.values())
        with path.open("rb") as base, replacing(self._kept) as kept:
            kept.write(base.read(header_bytes))
            for name, tensor in tensors.items():
                values = np.empty(tensor.shape, "<f4")
                base.readinto(values.data.cast("B"))
                model.merge_into(name, torch.from_numpy(values))
                kept.write(values.data)

    @property
    def _kept(self) -> Path:
        return self.folder.path / WEIGHTS

    def kept_model(self) -> PretrainedModel:
        model = PretrainedFolder(self.folder.path, self._config).load_in_torch()
        return model.to(self.model.device)

    def blended(self, share: float) -> AdaptedModel:
        return self.model.blended(share)
