"""Claim a run's folder, begin or resume the run, and load it in every process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import torch

from nmt.store.finding import open_model
from nmt.system.devices import choose_device, enough_memory, has_bfloat16
from nmt.system.threads import Workers, using_threads, worker_count
from nmt.training.data.inputs import TrainingInputs
from nmt.training.plan.budget import Clock
from nmt.training.plan.methods import Method
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.workload import Machine
from nmt.training.run.folder import RunFolder
from nmt.training.run.session import Session, run_class
from nmt.training.run.signals import Signals
from nmt.training.run.state import read_state
from nmt.training.start.new_run import start_run
from nmt.training.start.record import record_of
from nmt.training.start.resume import resume_run
from nmt.training.step.native.choice import usable_kernels
from nmt.training.step.ranks import Ranks, join_ranks


@contextmanager
def open_session(options: TrainingOptions, clock: Clock) -> Iterator[Session]:
    folder = RunFolder(options.output)
    with (
        using_threads(options.threads),
        join_ranks(choose_device(options.device)) as ranks,
        folder.claimed() if ranks.is_leader else nullcontext(),
        Signals() as signals,
        enough_memory("Free some, or train a smaller --size. The last save is intact."),
    ):
        if ranks.is_leader:
            _start_or_resume(TrainingInputs(options, clock), folder, ranks, clock)
            gc.collect()  # the model that it made, before another is loaded
        # Every rank, and a new run as well as a resumed one, starts from what is on the disk.
        ranks.wait_for_all()
        if ranks.count > 1:  # which must all stop at the same point
            signals.defer_stop()
        state = read_state(folder.state)
        run = run_class(state).load(folder, state, ranks.device)
        count = min(_describe_machine(ranks, state.method).workers, state.plan.micro_batches)
        with Workers(count) as workers:
            yield Session(run, state, options.seed, ranks, workers, clock, signals)


def _start_or_resume(inputs: TrainingInputs, folder: RunFolder, ranks: Ranks, clock: Clock) -> None:
    """Save the state from which training goes on."""
    machine = _describe_machine(ranks, inputs.method)
    state = resume_run(inputs, folder, machine) if folder.state.exists() else None
    if state is None:
        state, model = start_run(inputs, folder, machine, ranks.device)
        run = run_class(state)(folder, state, model)
    elif state.schedule.finished:
        # The last save may have been killed between the state and the config.
        run_class(state).write_description(folder, state)
        open_model(folder.path).check_weights()
        return
    else:
        clock.seconds += state.spent.seconds
        run = run_class(state).load(folder, state, torch.device("cpu"))
    folder.rewind_log(state.log_bytes)
    spent = replace(state.spent, seconds=clock.read())
    run.save(replace(state, spent=spent, record=record_of(state, inputs.options)))


def _describe_machine(ranks: Ranks, method: Method) -> Machine:
    device, compiled = ranks.device, bool(usable_kernels()) and not method.uses_adapters
    workers = worker_count(device, compiled) if ranks.count == 1 or compiled else 1
    return Machine(device.type, torch.get_num_threads(), workers, has_bfloat16(device), ranks.count)
