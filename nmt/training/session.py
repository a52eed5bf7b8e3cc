"""One process's part in a run, from claiming the folder to the last save."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import torch

from nmt.store.config import write_config
from nmt.store.families.own import OwnFolder
from nmt.system.devices import choose_device, enough_memory, has_bfloat16
from nmt.system.threads import Workers, using_threads, worker_count
from nmt.training.data.inputs import TrainingInputs
from nmt.training.loop import Loop
from nmt.training.plan.budget import Clock
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import Machine
from nmt.training.progress import TrainingProgress
from nmt.training.resume import resume
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import Run
from nmt.training.run.state import RunState, read_state
from nmt.training.signals import Signals
from nmt.training.start import start
from nmt.training.step.ranks import Ranks, join_ranks


def run_session(
    options: TrainingOptions,
    device: str,
    threads: int | None,
    clock: Clock,
    progress: Callable[[TrainingProgress], object] | None,
) -> RunState:
    folder = RunFolder(options.output)
    with (
        using_threads(threads),
        join_ranks(choose_device(device)) as ranks,
        folder.claimed() if ranks.leads else nullcontext(),
        Signals() as signals,
        enough_memory("Free some, or train a smaller --size. The last save is intact."),
    ):
        machine = _machine(ranks)
        if ranks.leads:
            _prepare(options, folder, machine, clock)
        # Every rank, and a new run as well as a resumed one, starts from what is on the disk.
        ranks.wait_for_all()
        signals.defer_stop()
        state = read_state(folder.state)
        run = Run.load(folder, state, ranks.device)
        if not state.schedule.finished:
            with Workers(min(machine.workers, state.plan.micro_batches)) as workers:
                Loop(run, state, options.seed, ranks, workers, clock, progress).train(signals)
        ranks.wait_for_all()
        return read_state(folder.state)


def _machine(ranks: Ranks) -> Machine:
    device = ranks.device
    workers = worker_count(device) if ranks.count == 1 else 1
    return Machine(device.type, torch.get_num_threads(), workers, has_bfloat16(device), ranks.count)


def _prepare(options: TrainingOptions, folder: RunFolder, machine: Machine, clock: Clock) -> None:
    """Start the run or resume it, and save the state from which training goes on."""
    inputs = TrainingInputs(options, clock)
    state = resume(inputs, folder, machine) if folder.state.exists() else None
    if state and state.schedule.finished:
        # The last save may have been killed between the state and the config.
        write_config(folder.path, state.kept_config)
        OwnFolder(folder.path, state.config).check_weights()
        return
    if state:
        clock.seconds += state.spent.seconds
        run = Run.load(folder, state, torch.device("cpu"))
    else:
        state, model = start(inputs, folder, machine)
        run = Run(folder, state, model)
    folder.rewind_log(state.log_bytes)
    run.save(replace(state, spent=replace(state.spent, seconds=clock.read())))
