"""This process's place among those that torchrun started, and how they agree."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist

from nmt.errors import NmtError

# The others wait while the leader tokenises a corpus. A rank that dies is noticed at once.
_LONGEST_WAIT = timedelta(hours=12)


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    index: int = 0
    count: int = 1
    control: "dist.ProcessGroup | None" = None  # on the CPU, so `highest` never stalls a GPU

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0, which alone prepares the data, validates and writes files."""
        return self.index == 0

    def highest(self, *values: float) -> list[float]:
        """Wait for every rank, and return the highest that any gave for each value."""
        if self.count == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(shared, dist.ReduceOp.MAX, self.control)
        return shared.tolist()

    def wait_for_all(self) -> None:
        self.highest(0)


def _own_gpu() -> torch.device:
    index, count = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= count:
        raise NmtError(
            f"There are more ranks than GPUs here. Give torchrun --nproc-per-node {count}."
        )
    return torch.device("cuda", index)


@contextmanager
def join_ranks(device: torch.device) -> Iterator[Ranks]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Ranks(device)
        return
    device = _own_gpu() if device.type == "cuda" else torch.device("cpu")
    # NCCL uses the current GPU. The caller's own choice is put back afterwards.
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        yield from _meet(device)


def _meet(device: torch.device) -> Iterator[Ranks]:
    try:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    except (ValueError, RuntimeError) as error:
        raise NmtError(
            f"WORLD_SIZE is set, but the ranks cannot meet ({str(error).splitlines()[0]}). "
            "Start nmt with torchrun, or unset WORLD_SIZE."
        ) from error
    try:
        control = dist.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        yield Ranks(device, dist.get_rank(), dist.get_world_size(), control)
    except RuntimeError as error:
        # Gloo reports a lost peer as a plain RuntimeError, from whichever operation was waiting.
        if not isinstance(error, dist.DistError) and "gloo" not in str(error).lower():
            raise
        raise NmtError(
            f"Rank {dist.get_rank()} stops because another rank has failed or cannot be reached "
            f"({str(error).splitlines()[0][-120:]}). The same command resumes from the last save."
        ) from error
    finally:
        dist.destroy_process_group()
