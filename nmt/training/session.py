"""One process's part in a run, from claiming the folder to the last save."""

from collections.abc import Callable
from contextlib import nullcontext

import torch

from nmt.config import write_config
from nmt.devices import Workers, choose_device, enough_memory, has_bfloat16, worker_count
from nmt.training.budget import Clock
from nmt.training.folder import RunFolder
from nmt.training.intake import Intake
from nmt.training.loop import Loop
from nmt.training.options import Options
from nmt.training.planner import Machine
from nmt.training.progress import Progress
from nmt.training.ranks import Ranks, join_ranks
from nmt.training.resume import resume
from nmt.training.run import Run
from nmt.training.signals import Signals
from nmt.training.start import start
from nmt.training.state import RunState, read_state
from nmt.weights import check_weights


def run_session(
    options: Options,
    device: str,
    threads: int | None,
    clock: Clock,
    progress: Callable[[Progress], object] | None,
) -> RunState:
    folder = RunFolder(options.output)
    with (
        join_ranks(choose_device(device, threads)) as ranks,
        folder.claimed() if ranks.leads else nullcontext(),
        Signals() as signals,
        enough_memory("Free some, or train a smaller --size. The last save is intact."),
    ):
        machine = _machine(ranks)
        if ranks.leads:
            _prepare(options, folder, machine, clock)
        # Every rank, and a new run as well as a resumed one, starts from what is on the disk.
        ranks.highest(0)
        signals.defer_stop()
        run = Run.load(folder, ranks.device)
        if not run.state.schedule.finished:
            with Workers(min(machine.workers, run.state.plan.micro_batches)) as workers:
                Loop(run, options.seed, ranks, workers, clock, progress).train(signals)
        ranks.highest(0)
        return read_state(folder.state)


def _machine(ranks: Ranks) -> Machine:
    device = ranks.device
    workers = worker_count(device) if ranks.count == 1 else 1
    return Machine(device.type, torch.get_num_threads(), workers, has_bfloat16(device), ranks.count)


def _prepare(options: Options, folder: RunFolder, machine: Machine, clock: Clock) -> None:
    intake = Intake(options, clock)
    state = resume(intake, folder, machine) if folder.state.exists() else None
    if state and state.schedule.finished:
        # The last save may have been killed between the state and the config.
        write_config(folder.path, state.kept_config)
        check_weights(folder.path, state.config.architecture)
        return
    if state:
        clock.seconds += state.seconds
        run = Run.load(folder, torch.device("cpu"), state)
    else:
        run = Run.of(folder, *start(intake, folder, machine))
    folder.rewind_log(run.state.log_bytes)
    run.state.seconds = clock.read()
    run.save()
