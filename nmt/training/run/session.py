"""One process's part in a run that has been loaded."""

from dataclasses import dataclass
from typing import Any

from nmt.system.threads import Workers
from nmt.training.plan.budget import Clock
from nmt.training.run.run import Run, TransformerRun
from nmt.training.run.signals import Signals
from nmt.training.run.state import RunState, read_state
from nmt.training.step.ranks import Ranks


@dataclass(frozen=True)
class Session:
    run: Run[Any]
    state: RunState  # as it was loaded
    seed: int
    ranks: Ranks
    workers: Workers
    clock: Clock
    signals: Signals

    def read_saved_state(self) -> RunState:
        """Return what the leader last saved. Every rank must call this."""
        self.ranks.wait_for_all()
        return read_state(self.run.folder.state)


def run_class(state: RunState) -> type[Run[Any]]:
    if not state.method.uses_adapters:
        return TransformerRun
    from nmt.training.run.adapter_run import AdapterRun  # which imports transformers

    return AdapterRun
