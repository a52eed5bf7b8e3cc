"""One process's part in a run, from claiming the folder to the last save."""

import gc
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch

from nmt.errors import UsageError
from nmt.store.families.pretrained.vocabulary import require_libraries
from nmt.store.finding import open_model
from nmt.system.devices import choose_device, enough_memory, has_bfloat16
from nmt.system.threads import Workers, using_threads, worker_count
from nmt.training.data.inputs import TrainingInputs
from nmt.training.loop import Loop
from nmt.training.plan.budget import Clock
from nmt.training.plan.options import TrainingOptions
from nmt.training.plan.planner import Machine
from nmt.training.run.folder import RunFolder
from nmt.training.run.progress import TrainingProgress
from nmt.training.run.run import Run, TransformerRun
from nmt.training.run.signals import Signals
from nmt.training.run.state import RunState, read_state
from nmt.training.start.new_run import start
from nmt.training.start.resume import resume
from nmt.training.step.native.choice import usable_kernels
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
        folder.claimed() if ranks.is_leader else nullcontext(),
        Signals() as signals,
        enough_memory("Free some, or train a smaller --size. The last save is intact."),
    ):
        if ranks.is_leader:
            _prepare(options, folder, ranks, clock)
            gc.collect()  # the model that it made, before another is loaded
        # Every rank, and a new run as well as a resumed one, starts from what is on the disk.
        ranks.wait_for_all()
        signals.defer_stop()
        state = read_state(folder.state)
        run = _kind_of_run(state).load(folder, state, ranks.device)
        if not state.schedule.finished:
            machine = _machine(ranks, is_pretrained=bool(state.plan.adapter_rank))
            with Workers(min(machine.workers, state.plan.micro_batches)) as workers:
                Loop(run, state, options.seed, ranks, workers, clock, progress).train(signals)
        ranks.wait_for_all()
        return read_state(folder.state)


def _machine(ranks: Ranks, is_pretrained: bool) -> Machine:
    device, compiled = ranks.device, bool(usable_kernels()) and not is_pretrained
    workers = worker_count(device, compiled) if ranks.count == 1 or compiled else 1
    return Machine(device.type, torch.get_num_threads(), workers, has_bfloat16(device), ranks.count)


def _prepare(options: TrainingOptions, folder: RunFolder, ranks: Ranks, clock: Clock) -> None:
    """Start the run or resume it, and save the state from which training goes on."""
    inputs, device = TrainingInputs(options, clock), ranks.device
    machine = _machine(ranks, inputs.is_pretrained)
    _require_suitable_base(inputs, folder, device)
    state = resume(inputs, folder, machine) if folder.state.exists() else None
    if state and state.schedule.finished:
        # The last save may have been killed between the state and the config.
        _kind_of_run(state).write_description(folder, state)
        open_model(folder.path).check_weights()
        return
    if state:
        clock.seconds += state.spent.seconds
        run = _kind_of_run(state).load(folder, state, torch.device("cpu"))
    else:
        state, run = start(inputs, folder, machine, device)
    folder.rewind_log(state.log_bytes)
    run.save(replace(state, spent=replace(state.spent, seconds=clock.read())))


def _require_suitable_base(inputs: TrainingInputs, folder: RunFolder, device: torch.device) -> None:
    overrides = inputs.options.overrides
    if not (inputs.base and inputs.is_pretrained):
        if overrides.get("adapter_rank"):
            raise UsageError("--set adapter_rank is only for fine-tuning a pretrained model.")
        return
    if overrides.get("adapter_rank") == 0:
        raise UsageError("--set adapter_rank=0: a pretrained model needs a rank of 1 or more.")
    if overrides.get("storage") == "fp16":
        raise UsageError("--set storage=fp16 is not for a pretrained model, which stays in fp32.")
    require_libraries("transformers", "psutil")
    from nmt.training.start.pretrained import require_room

    if not folder.state.exists():
        require_room(inputs.base.config.architecture, device, folder.path)


def _kind_of_run(state: RunState) -> type[Run[Any]]:
    if not state.plan.adapter_rank:
        return TransformerRun
    from nmt.training.run.adapter_run import AdapterRun  # which imports transformers

    return AdapterRun
