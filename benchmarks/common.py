"""The benchmark tasks, and how a run and its machine are measured."""

import os
import platform
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from nmt.system.devices import has_bfloat16


@dataclass(frozen=True)
class Task:
    """File names under the data folder, with {} for the language."""

    source: str
    target: str
    train: str
    dev: str | None
    test: str
    tokenize: str = "13a"

    def files(self, data: Path, part: str) -> tuple[Path, Path]:
        pattern = getattr(self, part)
        return data / pattern.format(self.source), data / pattern.format(self.target)


def _multi30k(folder: str, tokenize: str) -> Task:
    names = (f"{folder}/{name}.{{}}.gz" for name in ("train", "val", "test_2016_flickr"))
    return Task("en", "de", *names, tokenize)


TASKS = {
    "multi30k": _multi30k("multi30k", "13a"),
    "multi30k-tok": _multi30k("multi30k/lc.tok", "none"),
    "tatoeba": Task(
        "en", "de", *(f"tatoeba/en-de/{name}" for name in ("train.{}.gz", "dev.{}", "test.{}"))
    ),
    "europarl": Task(
        "en", "fr", *(f"europarl-en-fr/{name}" for name in ("train.{}.gz", "dev.{}", "test.{}"))
    ),
    # Their dev files come from another domain, and serve as the test set.
    "wixarika": Task("es", "hch", "wixarika/train.{}", None, "wixarika/dev.{}"),
    "bribri": Task("es", "bzd", "bribri/train.{}", None, "bribri/dev.{}"),
}


def machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    bf16 = "bf16" if has_bfloat16(torch.device("cpu")) else "no bf16"
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return (
        f"{named[1] if named else platform.processor()} "
        f"({torch.backends.cpu.get_cpu_capability()}, {bf16}), {torch.get_num_threads()} "
        f"threads{gpu}, torch {torch.__version__}"
    )


def run_nmt(*arguments: object) -> tuple[float, float]:
    """Run the program. Return its seconds and its peak resident memory in GB."""
    command = [sys.executable, "-m", "nmt", *map(str, arguments)]
    print("$ nmt", *command[3:], file=sys.stderr, flush=True)
    start = time.perf_counter()
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("nmt failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9
