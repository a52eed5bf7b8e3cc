"""Two waits beside a peer: one line through a new process, and comparing two systems."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

from common import TASKS, machine

from nmt.system.lines import read_lines


def compare(rounds: int, **commands: list[object]) -> None:
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            line = [sys.executable, *map(str, command)]
            subprocess.run(line, input=b"Good morning.\n", capture_output=True, check=True)
            times[name].append(time.perf_counter() - start)
    ours, theirs = medians = list(map(median, times.values()))
    print(
        *(f"{n} {s:.2f} s;" for n, s in zip(commands, medians, strict=True)),
        f"ratio {ours / theirs:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    _, target = TASKS["europarl"].files(parser.parse_args().data, "train")
    print(machine())
    compare(7, nmt=["-m", "nmt", "translate"], torch=["-c", "import torch"])
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        ref, one, other = files = [Path(folder, name) for name in ("ref", "one", "other")]
        for path, kept in zip(files, (1, 0.8, 0.78), strict=True):
            lines = (line.split() for line in islice(read_lines(target), 3000))
            text = "".join(
                " ".join(w for w in words if rng.random() < kept) + "\n" for words in lines
            )
            path.write_text(text, "utf-8")
        compare(
            3,
            nmt=["-m", "nmt", "evaluate", "--ref", ref, "--hyp", one, "--hyp", other],
            sacrebleu=[
                "-m",
                "sacrebleu",
                ref,
                "-i",
                one,
                other,
                "-m",
                "bleu",
                "chrf",
                "--paired-bs",
                "-f",
                "text",
            ],
        )


if __name__ == "__main__":
    main()
